//! Contents, each kept once under the name of its hash.

use std::fmt;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use interlock_host::files::{FileError, IoContext, if_there};
use interlock_host::sys;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

/// The SHA-256 of some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContentId([u8; 32]);

impl ContentId {
    /// The id of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Reads 64 hex digits.
    pub fn parse(digits: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        let length = base16ct::lower::decode(digits, &mut bytes).ok()?.len();
        (length == bytes.len()).then_some(Self(bytes))
    }
}

impl fmt::Display for ContentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", base16ct::HexDisplay(&self.0))
    }
}

impl Serialize for ContentId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_bytes(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for ContentId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = if deserializer.is_human_readable() {
            Self::parse(&String::deserialize(deserializer)?)
        } else {
            <&[u8]>::deserialize(deserializer)?
                .try_into()
                .ok()
                .map(Self)
        };
        id.ok_or_else(|| D::Error::custom("a content's id is no SHA-256"))
    }
}

/// The space that a file of this length takes on a disk with the usual block size.
pub(super) fn size_on_disk(length: u64) -> u64 {
    length.next_multiple_of(4096)
}

/// The folder of contents.
pub(super) struct Objects {
    dir: PathBuf,
    /// The space that this process has added, and has not yet counted in the store's usage.
    added: AtomicU64,
}

impl Objects {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self {
            dir,
            added: AtomicU64::new(0),
        }
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    fn path(&self, id: ContentId) -> PathBuf {
        let digits = id.to_string();
        self.dir.join(&digits[..2]).join(&digits[2..])
    }

    /// Keeps these bytes, unless they are kept already.
    pub(super) fn put(&self, bytes: &[u8]) -> Result<ContentId, FileError> {
        let id = ContentId::of(bytes);
        if !self.has(id, bytes.len() as u64) {
            let path = self.path(id);
            write_new(&path, bytes).doing("write", &path)?;
            self.count(bytes.len() as u64);
        }
        Ok(id)
    }

    /// Whether a content is here. A power cut can leave a new file empty, which the length shows.
    pub(super) fn has(&self, id: ContentId, length: u64) -> bool {
        self.path(id)
            .metadata()
            .is_ok_and(|found| found.len() == length)
    }

    /// A content, or `None` if it has been pruned or is damaged.
    pub(super) fn get(&self, id: ContentId) -> Result<Option<Vec<u8>>, FileError> {
        let path = self.path(id);
        let bytes = if_there(fs::read(&path)).doing("read", &path)?;
        Ok(bytes.filter(|bytes| ContentId::of(bytes) == id))
    }

    /// Counts a new file of this length towards the store's usage.
    pub(super) fn count(&self, length: u64) {
        self.added.fetch_add(size_on_disk(length), Relaxed);
    }

    pub(super) fn take_added(&self) -> u64 {
        self.added.swap(0, Relaxed)
    }
}

/// Writes a private file that appears whole or not at all. It does not wait for the disk.
pub(super) fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let dir = path.with_file_name("");
    let mut file = match if_there(tempfile::NamedTempFile::new_in(&dir))? {
        Some(file) => file,
        None => {
            sys::private_dir().create(&dir)?;
            tempfile::NamedTempFile::new_in(&dir)?
        }
    };
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
