//! Interlock's own JSON files, such as the trust store. Each carries a format version.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::{FileError, IoContext};
use super::replace::Replacement;
use super::text::read_text_if_there;
use crate::sys;

/// What every message about a damaged file of Interlock's ends with.
pub const REPAIR_ADVICE: &str =
    "a person can run `interlock doctor --repair`, which sets that file aside";

/// Why one of Interlock's own files cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    /// It cannot be reached, read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// It is cut short, or is not in its format. [`set_aside`] is the way out.
    #[error("{} is damaged ({why}); {REPAIR_ADVICE}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
    /// A later release wrote it. It is whole, and must not be set aside.
    #[error("{}: format version {version} is newer than this Interlock; upgrade", path.display())]
    Newer {
        /// The file.
        path: PathBuf,
        /// The version that it names.
        version: u64,
    },
}

/// The `version` field of a file in the first format.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u32", try_from = "u32")]
pub struct FormatV1;

impl From<FormatV1> for u32 {
    fn from(_: FormatV1) -> Self {
        1
    }
}

impl TryFrom<u32> for FormatV1 {
    type Error = &'static str;

    fn try_from(version: u32) -> Result<Self, Self::Error> {
        if version == 1 {
            Ok(Self)
        } else {
            Err("`version` must be 1")
        }
    }
}

/// Reads a JSON file that has a [`FormatV1`] field. A file that is not there is empty.
pub fn read_state<T: DeserializeOwned + Default>(path: &Path) -> Result<T, StateError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    let damaged = |why: String| StateError::Damaged {
        path: path.into(),
        why,
    };
    let text = match read_text_if_there(path) {
        Ok(Some(text)) => text,
        Ok(None) => return Ok(T::default()),
        Err(error) if error.io_kind() == Some(ErrorKind::InvalidData) => {
            return Err(damaged("it is not UTF-8 text".into()));
        }
        Err(error) => return Err(error.into()),
    };
    // The number of values is not limited here: what was stored must open.
    serde_json::from_str(&text).map_err(|error| match serde_json::from_str(&text) {
        // A later version may have changed any shape, and then the shape is not the problem.
        Ok(Versioned {
            version: version @ 2..,
        }) => StateError::Newer {
            path: path.into(),
            version,
        },
        _ => damaged(error.to_string()),
    })
}

/// Reads such a file, changes it and saves it, under a lock. If `change` fails, nothing is saved.
pub fn update_state<T, R, E>(
    path: &Path,
    change: impl FnOnce(&mut T) -> Result<R, E>,
) -> Result<R, E>
where
    T: DeserializeOwned + Serialize + Default,
    E: From<StateError>,
{
    let _lock = lock_beside(path)
        .doing("lock", path)
        .map_err(StateError::File)?;
    let mut value = read_state(path)?;
    let result = change(&mut value)?;
    save(path, &value).map_err(StateError::File)?;
    Ok(result)
}

fn lock_beside(path: &Path) -> std::io::Result<std::fs::File> {
    let lock_path = std::path::absolute(path)?.with_added_extension("lock");
    sys::private_dir().create(lock_path.with_file_name(""))?;
    let lock = sys::private_file()
        .create(true)
        .append(true)
        .open(&lock_path)?;
    lock.lock()?;
    Ok(lock)
}

fn save(path: &Path, value: &impl Serialize) -> Result<(), FileError> {
    let mut replacement = Replacement::with_mode(path, 0o600)?;
    replacement.append(interlock_ir::canonical::to_line(value).as_bytes())?;
    replacement.sync()?;
    replacement.commit()
}

/// Renames a damaged file to `NAME.damaged`, or `NAME.damaged-2` and so on, and gives the new path.
pub fn set_aside(path: &Path) -> Result<PathBuf, FileError> {
    let mut kept = path.with_added_extension("damaged");
    let mut count = 1;
    while kept.symlink_metadata().is_ok() {
        count += 1;
        kept = path.with_added_extension(format!("damaged-{count}"));
    }
    std::fs::rename(path, &kept).doing("set aside", path)?;
    Ok(kept)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[derive(Debug, Default, Serialize, Deserialize)]
    struct Counter {
        version: FormatV1,
        count: u32,
    }

    #[test]
    fn damage_is_told_from_a_newer_format() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("state.json");
        for bytes in [
            &b""[..],
            b"{\"version\":1,\"cou",
            b"{\"version\":0,\"count\":1}",
            b"\xff\xfe",
        ] {
            fs::write(&path, bytes).unwrap();
            assert!(
                matches!(
                    read_state::<Counter>(&path),
                    Err(StateError::Damaged { .. })
                ),
                "{bytes:?}"
            );
        }
        fs::write(&path, r#"{"count":"another shape","version":2}"#).unwrap();
        assert!(matches!(
            read_state::<Counter>(&path),
            Err(StateError::Newer { version: 2, .. })
        ));
    }

    #[test]
    fn setting_a_file_aside_replaces_no_earlier_one() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("state.json");
        let kept = ["first", "second"].map(|text| {
            fs::write(&path, text).unwrap();
            set_aside(&path).unwrap()
        });
        assert_eq!(
            kept.map(|path| fs::read_to_string(path).unwrap()),
            ["first", "second"]
        );
        assert_eq!(read_state::<Counter>(&path).unwrap().count, 0);
    }
}
