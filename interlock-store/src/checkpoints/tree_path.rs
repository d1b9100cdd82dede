//! A path within a work tree, under any name that the system allows.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use interlock_host::paths::RepoPath;
use interlock_host::sys;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

const DATABASE_ENDINGS: [&[u8]; 4] = [b".db", b".db3", b".sqlite", b".sqlite3"];
const JOURNAL_ENDINGS: [&[u8]; 3] = [b"-wal", b"-shm", b"-journal"];

/// The bytes of a path from a work tree's root, with `/` between its names. The root is empty.
///
/// JSON has it percent-encoded, since a name need not be UTF-8.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TreePath(Vec<u8>);

impl TreePath {
    /// The path with these bytes, unless it could lead out of the tree.
    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let path = Self(bytes.into());
        let is_plain = |name: &[u8]| !matches!(name, b"" | b"." | b"..");
        let is_inside = bytes.is_empty() || bytes.split(|byte| *byte == b'/').all(is_plain);
        (is_inside && RepoPath::new(path.to_path()).is_some()).then_some(path)
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether this is the root itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// This path with more names after it.
    pub(super) fn join(&self, rest: &[u8]) -> Self {
        if self.is_root() || rest.is_empty() {
            return Self([&self.0, rest].concat());
        }
        Self([&self.0[..], b"/", rest].concat())
    }

    /// The folder that holds it, and its name there. The root has neither.
    pub(super) fn split_last(&self) -> Option<(Self, &[u8])> {
        match memchr::memrchr(b'/', &self.0) {
            Some(at) => Some((Self(self.0[..at].into()), &self.0[at + 1..])),
            None if self.is_root() => None,
            None => Some((Self::default(), &self.0)),
        }
    }

    fn is_database(&self) -> bool {
        DATABASE_ENDINGS
            .iter()
            .any(|ending| self.0.ends_with(ending))
    }

    /// The files that SQLite keeps beside it, if it is named like a database.
    pub(super) fn journals(&self) -> Vec<Self> {
        if !self.is_database() {
            return Vec::new();
        }
        JOURNAL_ENDINGS
            .map(|ending| Self([&self.0[..], ending].concat()))
            .into()
    }

    /// The database that it would belong to, if it is named like one of those.
    pub(super) fn database_of_journal(&self) -> Option<Self> {
        let database = JOURNAL_ENDINGS
            .iter()
            .find_map(|ending| self.0.strip_suffix(*ending))?;
        Self::from_bytes(database).filter(Self::is_database)
    }

    /// The folders on the way to it, the outermost first. The root is not among them.
    pub(super) fn parents(&self) -> Vec<Self> {
        memchr::memchr_iter(b'/', &self.0)
            .map(|at| Self(self.0[..at].into()))
            .collect()
    }

    /// The rest of this path, if it lies at or beneath `dir`.
    pub(super) fn strip(&self, dir: &Self) -> Option<&[u8]> {
        let rest = self.0.strip_prefix(dir.as_bytes())?;
        if dir.is_root() || rest.is_empty() {
            Some(rest)
        } else {
            rest.strip_prefix(b"/")
        }
    }

    /// Whether it lies at or beneath `dir`.
    pub fn is_within(&self, dir: &Self) -> bool {
        self.strip(dir).is_some()
    }

    /// Whether it is a `.git`, or lies in one.
    pub fn is_gits_own(&self) -> bool {
        self.0
            .split(|byte| *byte == b'/')
            .any(|name| name.eq_ignore_ascii_case(b".git"))
    }

    /// It as a relative path of this system.
    pub fn to_path(&self) -> Cow<'_, Path> {
        sys::path_from_bytes(&self.0)
    }

    /// Where it lies under a root.
    pub fn under(&self, root: &Path) -> PathBuf {
        if self.is_root() {
            root.into()
        } else {
            root.join(self.to_path())
        }
    }
}

impl From<&RepoPath> for TreePath {
    fn from(path: &RepoPath) -> Self {
        path.iter().fold(Self::default(), |start, name| {
            start.join(name.as_encoded_bytes())
        })
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.escape_ascii())
    }
}

impl Serialize for TreePath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        raw_bytes::serialize(&self.0, serializer)
    }
}

impl<'de> Deserialize<'de> for TreePath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = raw_bytes::deserialize(deserializer)?;
        Self::from_bytes(&bytes)
            .ok_or_else(|| D::Error::custom("a path leads out of its work tree"))
    }
}

/// Bytes that are mostly text: percent-encoded in JSON, and as they are in a binary file.
pub(super) mod raw_bytes {
    use super::*;

    pub(in super::super) fn serialize<S: Serializer>(
        bytes: &[u8],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(&percent_encode(bytes, ESCAPED))
        } else {
            serializer.serialize_bytes(bytes)
        }
    }

    pub(in super::super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<u8>, D::Error> {
        if deserializer.is_human_readable() {
            Ok(percent_decode_str(&String::deserialize(deserializer)?).collect())
        } else {
            Ok(<&[u8]>::deserialize(deserializer)?.into())
        }
    }
}

/// An absolute path, stored as [`raw_bytes`] are.
pub(super) mod raw_path {
    use super::*;

    pub(in super::super) fn serialize<S: Serializer>(
        path: &Path,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        raw_bytes::serialize(path.as_os_str().as_encoded_bytes(), serializer)
    }

    pub(in super::super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<PathBuf, D::Error> {
        Ok(sys::path_from_bytes(&raw_bytes::deserialize(deserializer)?).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_json_and_none_leads_out() {
        let path = TreePath::from_bytes(b"caf\xe9/100% \n.txt").unwrap();
        let json = serde_json::to_string(&path).unwrap();
        assert_eq!(json, r#""caf%E9/100%25 %0A.txt""#);
        assert_eq!(serde_json::from_str::<TreePath>(&json).unwrap(), path);
        for outside in [r#""../a""#, r#""/a""#, r#""a/%2E%2E/b""#] {
            assert!(
                serde_json::from_str::<TreePath>(outside).is_err(),
                "{outside}"
            );
        }
    }
}
