//! Reading the files that people save, and replacing files whole.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::{Error, IoContext, Result, sys};

/// The most bytes in a document, such as a policy.
pub const LARGEST_DOCUMENT: u64 = 64 << 20;
/// The most bytes in one line of JSON Lines.
pub const LONGEST_LINE: u64 = 16 << 20;
/// The most values in a JSON document. Each takes many times its text in memory.
const MOST_VALUES: usize = 500_000;

const BYTE_ORDER_MARK: &str = "\u{feff}";
const BUFFER: usize = 256 << 10;

/// Opens a file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>> {
    Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path).doing("read", path)?) })
}

/// A document's text, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    text_from(open(path)?).doing("read", path)
}

/// As [`read_text`], with `None` for a file that does not exist.
pub fn read_text_if_there(path: &Path) -> Result<Option<String>> {
    if_there(File::open(path).and_then(text_from)).doing("read", path)
}

/// `None` in place of the error that a path does not exist.
pub fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// All of a stream, up to [`LARGEST_DOCUMENT`].
pub fn bytes_from(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    if reader.take(LARGEST_DOCUMENT + 1).read_to_end(&mut bytes)? as u64 > LARGEST_DOCUMENT {
        return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_DOCUMENT >> 20)));
    }
    Ok(bytes)
}

/// All of a stream as text, without a byte-order mark.
pub fn text_from(reader: impl Read) -> io::Result<String> {
    let mut text = exact_text_from(reader)?;
    if text.starts_with(BYTE_ORDER_MARK) {
        text.drain(..BYTE_ORDER_MARK.len());
    }
    Ok(text)
}

/// All of a stream as text, byte for byte.
pub fn exact_text_from(reader: impl Read) -> io::Result<String> {
    String::from_utf8(bytes_from(reader)?).map_err(|error| not_utf8(error.utf8_error()))
}

fn not_utf8(error: std::str::Utf8Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("it is not UTF-8 text ({error}); save it as UTF-8"))
}

/// Refuses JSON text that has too many values, without building any.
pub fn check_values(text: &str) -> serde_json::Result<()> {
    let (mut in_string, mut is_escaped) = (false, false);
    let starts_value = |byte: &u8| {
        in_string ^= *byte == b'"' && !is_escaped;
        is_escaped = *byte == b'\\' && !is_escaped;
        !in_string && matches!(byte, b',' | b'[' | b'{')
    };
    if text.len() > MOST_VALUES && text.bytes().filter(starts_value).nth(MOST_VALUES).is_some() {
        return Err(serde::de::Error::custom(format!("it has more than {MOST_VALUES} values")));
    }
    Ok(())
}

/// Reads JSON text, unless it has too many values.
pub fn from_json<'t, T: Deserialize<'t>>(text: &'t str) -> serde_json::Result<T> {
    check_values(text).and_then(|()| serde_json::from_str(text))
}

/// Reads the JSON text of the file at `path`.
pub fn parse<'t, T: Deserialize<'t>>(path: &Path, text: &'t str) -> Result<T> {
    from_json(text).map_err(|error| Error::json(path, 1, &error))
}

/// Reads every value in the JSON Lines text of the file at `path`.
pub fn parse_lines<'t, T: Deserialize<'t>>(path: &Path, text: &'t str) -> Result<Vec<T>> {
    let values = text.lines().zip(1..).filter(|(line, _)| holds_value(line.as_bytes()));
    values.map(|(text, number)| Line { path, number, text }.parse()).collect()
}

fn holds_value(line: &[u8]) -> bool {
    !matches!(line.trim_ascii_start().first(), None | Some(b'#'))
}

/// Streams JSON Lines, skipping blank lines and `#` comments.
pub struct Lines<R> {
    path: PathBuf,
    reader: BufReader<R>,
    line: Vec<u8>,
    number: usize,
}

/// One line that holds a value.
#[derive(Clone, Copy)]
pub struct Line<'p, 'l> {
    /// Its file.
    pub path: &'p Path,
    /// Its number, from 1.
    pub number: usize,
    /// Its text, without the line's end.
    pub text: &'l str,
}

impl<'l> Line<'_, 'l> {
    /// Its value.
    pub fn parse<T: Deserialize<'l>>(&self) -> Result<T> {
        from_json(self.text).map_err(|error| {
            let mut malformed = Error::json(self.path, self.number, &error);
            if let (Error::Malformed { message, .. }, false) = (&mut malformed, error.is_data()) {
                message.push_str("; write one whole JSON object on each line, and end lines with LF or CRLF");
            }
            malformed
        })
    }
}

impl<R: Read> Lines<R> {
    /// The lines of a stream that errors call `path`.
    pub fn new(path: impl Into<PathBuf>, reader: R) -> Self {
        Self { path: path.into(), reader: BufReader::with_capacity(BUFFER, reader), line: Vec::new(), number: 0 }
    }

    /// The next line that holds a value.
    pub fn next_line(&mut self) -> Result<Option<Line<'_, '_>>> {
        let malformed = |path: &Path, line, message| Error::Malformed { path: path.into(), line, column: 1, message };
        loop {
            self.line.clear();
            self.number += 1;
            let read = (&mut self.reader).take(LONGEST_LINE + 1).read_until(b'\n', &mut self.line);
            match read.doing("read", &self.path)? as u64 {
                0 => return Ok(None),
                length if length > LONGEST_LINE => {
                    return Err(malformed(
                        &self.path,
                        self.number,
                        format!("the line is over {} MiB", LONGEST_LINE >> 20),
                    ));
                }
                _ => {}
            }
            if self.line.starts_with(BYTE_ORDER_MARK.as_bytes()) {
                self.line.drain(..BYTE_ORDER_MARK.len());
            }
            if holds_value(&self.line) {
                break;
            }
        }
        match str::from_utf8(self.line.trim_ascii_end()) {
            Ok(text) => Ok(Some(Line { path: &self.path, number: self.number, text })),
            Err(error) => Err(malformed(&self.path, self.number, not_utf8(error).to_string())),
        }
    }
}

/// New content for a file. Until [`Self::commit`] the file is untouched.
pub struct Replacement {
    path: PathBuf,
    file: BufWriter<File>,
    /// `None` when the destination is a device or a pipe, which is written to directly.
    temporary: Option<tempfile::TempPath>,
}

impl Replacement {
    /// Starts to replace a file, or the one that a symlink leads to. An existing file keeps its mode.
    pub fn new(path: &Path) -> Result<Self> {
        Self::with_mode(path, 0o666)
    }

    /// As [`Self::new`], with the mode that a new file gets before the umask.
    pub fn with_mode(path: &Path, mode: u32) -> Result<Self> {
        let start = || {
            let existing = if_there(fs::metadata(path))?;
            if existing.as_ref().is_some_and(|found| !found.is_file()) {
                return Ok((path.into(), File::options().write(true).open(path)?, None));
            }
            let path = if existing.is_some() { fs::canonicalize(path)? } else { std::path::absolute(path)? };
            let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
            fs::create_dir_all(folder)?;
            let mut builder = sys::with_mode(tempfile::Builder::new(), if existing.is_some() { 0o600 } else { mode });
            let (file, temporary) = builder.prefix(".interlock-").tempfile_in(folder)?.into_parts();
            existing.map_or(Ok(()), |found| file.set_permissions(found.permissions()))?;
            io::Result::Ok((path, file, Some(temporary)))
        };
        let (path, file, temporary) = start().doing("write", path)?;
        Ok(Self { path, file: BufWriter::with_capacity(BUFFER, file), temporary })
    }

    /// Adds bytes to the new content.
    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).doing("write", &self.path)
    }

    /// Waits until the new content is on disk, so that even a power cut leaves a whole file.
    pub fn sync(&mut self) -> Result<()> {
        self.file.flush().doing("write", &self.path)?;
        self.temporary.as_ref().map_or(Ok(()), |_| self.file.get_ref().sync_all()).doing("write", &self.path)
    }

    /// Puts the new content in place, in one step.
    pub fn commit(mut self) -> Result<()> {
        self.file.flush().doing("write", &self.path)?;
        self.temporary.map_or(Ok(()), |temporary| temporary.persist(&self.path)).doing("write", &self.path)
    }
}

/// Replaces files, each in one step and none before all are written.
pub fn write_all(files: &[(&Path, &[u8])]) -> Result<()> {
    let prepared = files.iter().map(|(path, bytes)| {
        let mut replacement = Replacement::new(path)?;
        replacement.append(bytes)?;
        replacement.sync()?;
        Ok(replacement)
    });
    prepared.collect::<Result<Vec<_>>>()?.into_iter().try_for_each(Replacement::commit)
}

/// Replaces a file in one step.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    write_all(&[(path, bytes.as_ref())])
}

/// Reads a JSON file that carries a format version, changes it, and saves it. Writers take turns.
pub fn update<T: serde::de::DeserializeOwned + serde::Serialize + Default, R>(
    path: &Path,
    change: impl FnOnce(&mut T) -> Result<R>,
) -> Result<R> {
    let lock_path = std::path::absolute(path).doing("write", path)?.with_added_extension("lock");
    let turn = sys::private_folder()
        .create(lock_path.with_file_name(""))
        .and_then(|()| sys::private_file().create(true).append(true).open(&lock_path));
    let _turn = turn.and_then(|turn| turn.lock().map(|()| turn)).doing("lock", path)?;
    let mut value = read_versioned(path)?;
    let result = change(&mut value)?;
    let mut replacement = Replacement::with_mode(path, 0o600)?;
    replacement.append(interlock_ir::canonical::to_line(&value).as_bytes())?;
    replacement.sync()?;
    replacement.commit().map(|()| result)
}

/// Reads a JSON file that has a [`FormatV1`] field. A file that is not there is empty.
pub fn read_versioned<T: serde::de::DeserializeOwned + Default>(path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Stamp {
        #[serde(rename = "version")]
        _version: FormatV1,
    }
    let Some(text) = read_text_if_there(path)? else { return Ok(T::default()) };
    // A later version may have changed any shape, and then the shape is not the problem.
    let cause = |error| serde_json::from_str::<Stamp>(&text).err().unwrap_or(error);
    // Its values are not limited: what was stored must open.
    serde_json::from_str(&text).map_err(|error| Error::json(path, 1, &cause(error)))
}

/// The `version` of a stored file. Any but 1 is from a newer Interlock.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub struct FormatV1;

impl From<FormatV1> for u32 {
    fn from(_: FormatV1) -> Self {
        1
    }
}

impl TryFrom<u32> for FormatV1 {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        if version == 1 {
            Ok(Self)
        } else {
            Err(format!("format version {version} is newer than this Interlock; upgrade"))
        }
    }
}
