//! What a publish of many files is about to do, kept on disk so that the next one can finish it.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use interlock_host::files::{self, FileError, IoContext, if_there};
use interlock_host::home::Home;
use interlock_host::sys;
use interlock_ir::{Hash, canonical};
use serde::{Deserialize, Serialize};

use super::error::GenerateError;
use super::output::Content;

const LOCK_FILE: &str = "generate.lock";
const STEPS_FILE: &str = "generate.json";
const PACK_FILE: &str = "generate.pack";
const COPY_DIR: &str = "generated";

/// One file to replace, add or remove.
#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub(super) path: PathBuf,
    pub(super) actor: String,
    pub(super) old: Option<Hash>,
    pub(super) new: Option<Content>,
    /// Where the pack has the new bytes.
    pub(super) packed: Range<u64>,
}

/// One project's journal. Whoever holds it is the only one generating there.
pub(super) struct Journal {
    work_dir: PathBuf,
    _lock: File,
}

impl Journal {
    /// Waits until nobody else holds it.
    pub(super) fn open(work_dir: &Path) -> Result<Self, FileError> {
        let path = work_dir.join(LOCK_FILE);
        let lock = open_lock(&path)?;
        lock.lock().doing("lock", &path)?;
        Ok(Self {
            work_dir: work_dir.into(),
            _lock: lock,
        })
    }

    /// Gives `None` if somebody else holds it.
    fn open_if_free(work_dir: &Path) -> Result<Option<Self>, FileError> {
        let path = work_dir.join(LOCK_FILE);
        let lock = open_lock(&path)?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self {
                work_dir: work_dir.into(),
                _lock: lock,
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause).doing("lock", &path),
        }
    }

    /// The folder that stands for the project's root in the private copy.
    pub(super) fn copy_dir(&self) -> PathBuf {
        self.work_dir.join(COPY_DIR)
    }

    fn steps_path(&self) -> PathBuf {
        self.work_dir.join(STEPS_FILE)
    }

    /// The command and the steps of a publish that did not reach its end.
    pub(super) fn unfinished(&self) -> Result<Option<(String, Vec<Step>)>, GenerateError> {
        let path = self.steps_path();
        let Some(bytes) = if_there(fs::read(&path)).doing("read", &path)? else {
            return Ok(None);
        };
        serde_json::from_slice(&bytes)
            .map(Some)
            .map_err(|error| GenerateError::DamagedJournal(FileError::json(&path, 1, &error)))
    }

    /// The file that holds the new bytes of every step.
    pub(super) fn pack_path(&self) -> PathBuf {
        self.work_dir.join(PACK_FILE)
    }

    /// Moves the new files from the private copy into the pack, and saves the steps.
    ///
    /// Publishing syncs the file system. Many small files are far quicker to remove before that.
    pub(super) fn begin(&self, command: &str, steps: &mut [Step]) -> Result<(), FileError> {
        let (path, copy) = (self.pack_path(), self.copy_dir());
        let mut pack = BufWriter::new(File::create(&path).doing("write", &path)?);
        let mut length = 0;
        for step in steps.iter_mut().filter(|step| step.new.is_some()) {
            let source = copy.join(&step.path);
            let mut file = File::open(&source).doing("read", &source)?;
            let start = length;
            // As a plain writer, the pack keeps its buffer from one small file to the next.
            length += io::copy(&mut file, &mut pack as &mut dyn Write).doing("write", &path)?;
            step.packed = start..length;
        }
        pack.flush().doing("write", &path)?;
        self.remove_copy()?;
        // `leftovers` knows an attempt that was killed by this folder.
        fs::create_dir(&copy).doing("make", &copy)?;
        files::write(&self.steps_path(), canonical::to_line(&(command, steps)))
    }

    /// Removes the steps, and then the bytes that they need.
    pub(super) fn clear(&self) -> Result<(), FileError> {
        for path in [self.steps_path(), self.pack_path()] {
            if_there(fs::remove_file(&path)).doing("remove", &path)?;
        }
        self.remove_copy()
    }

    fn remove_copy(&self) -> Result<(), FileError> {
        let copy = self.copy_dir();
        if if_there(fs::remove_dir_all(&copy)).is_ok() {
            return Ok(());
        }
        unlock_dirs(&copy)
            .and_then(|()| fs::remove_dir_all(&copy))
            .doing("remove", &copy)
    }
}

fn open_lock(path: &Path) -> Result<File, FileError> {
    sys::private_file()
        .create(true)
        .append(true)
        .open(path)
        .doing("write", path)
}

/// A generator may leave folders that their owner can neither list nor empty.
fn unlock_dirs(top: &Path) -> io::Result<()> {
    let mut pending = vec![top.to_owned()];
    while let Some(dir) = pending.pop() {
        sys::set_mode(&dir, 0o700)?;
        for entry in fs::read_dir(&dir)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    Ok(())
}

/// The private copies that killed generators have left: no run holds them, and no unfinished
/// publish needs them.
pub fn leftovers(home: &Home) -> Result<Vec<PathBuf>, FileError> {
    visit_leftovers(home, |_| Ok(()))
}

/// Removes the [`leftovers`], and gives their paths.
pub fn remove_leftovers(home: &Home) -> Result<Vec<PathBuf>, FileError> {
    visit_leftovers(home, Journal::clear)
}

fn visit_leftovers(
    home: &Home,
    visit: impl Fn(&Journal) -> Result<(), FileError>,
) -> Result<Vec<PathBuf>, FileError> {
    let exists = |path: &Path| path.try_exists().doing("read", path);
    let top = home.work_dirs();
    let mut found = Vec::new();
    let Some(entries) = if_there(fs::read_dir(&top)).doing("read", &top)? else {
        return Ok(found);
    };
    for entry in entries {
        let entry = entry.doing("read", &top)?;
        let work_dir = entry.path();
        let is_dir = entry.file_type().doing("read", &work_dir)?.is_dir();
        if is_dir
            && exists(&work_dir.join(COPY_DIR))?
            && let Some(journal) = Journal::open_if_free(&work_dir)?
            && !exists(&journal.steps_path())?
        {
            visit(&journal)?;
            found.push(journal.copy_dir());
        }
    }
    found.sort_unstable();
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_copy_that_nobody_needs_is_a_leftover() {
        let scratch = tempfile::tempdir().unwrap();
        let home = Home::at(scratch.path()).unwrap();
        assert!(leftovers(&home).unwrap().is_empty());

        let [killed, held, unfinished] = ["killed", "held", "unfinished"].map(|name| {
            let work_dir = home.work_dirs().join(name);
            fs::create_dir_all(work_dir.join(COPY_DIR).join("closed/inner")).unwrap();
            work_dir
        });
        fs::write(home.work_dirs().join("a-file"), "").unwrap();
        sys::set_mode(&killed.join(COPY_DIR).join("closed"), 0).unwrap();
        let _running = Journal::open(&held).unwrap();
        Journal::open(&unfinished)
            .unwrap()
            .begin("make", &mut [])
            .unwrap();

        assert_eq!(leftovers(&home).unwrap(), [killed.join(COPY_DIR)]);
        assert_eq!(remove_leftovers(&home).unwrap(), [killed.join(COPY_DIR)]);
        let remain = [killed, held, unfinished].map(|work_dir| work_dir.join(COPY_DIR).exists());
        assert_eq!(remain, [false, true, true]);
    }
}
