//! Interlock's own JSON stores, each of which carries a format version.

use std::path::Path;

use serde::Deserialize;

use super::{Replacement, read_text_if_there};
use crate::{Error, IoContext, Result, sys};

/// Reads a JSON file that carries a format version, changes it, and saves it. Writers take turns.
pub fn update<T: serde::de::DeserializeOwned + serde::Serialize + Default, R>(
    path: &Path,
    change: impl FnOnce(&mut T) -> Result<R>,
) -> Result<R> {
    let lock_path = std::path::absolute(path)
        .doing("write", path)?
        .with_added_extension("lock");
    let turn = sys::private_folder()
        .create(lock_path.with_file_name(""))
        .and_then(|()| {
            sys::private_file()
                .create(true)
                .append(true)
                .open(&lock_path)
        });
    let _turn = turn
        .and_then(|turn| turn.lock().map(|()| turn))
        .doing("lock", path)?;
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
    let Some(text) = read_text_if_there(path)? else {
        return Ok(T::default());
    };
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
            Err(format!(
                "format version {version} is newer than this Interlock; upgrade"
            ))
        }
    }
}
