//! Whether the ledger's chain holds, and setting aside one that does not.

use std::fs;
use std::path::{Path, PathBuf};

use interlock_host::files::{self, FileError, IoContext};
use interlock_host::settings::{LedgerFiles, LedgerSetting};
use interlock_store::ledger::{
    Integrity, Key, LedgerError, Reader, head_path, is_begun, is_newer, segments,
};

use super::check::{Check, REPAIR};

const NAME: &str = "ledger";

/// How a ledger stands.
pub(super) enum State {
    /// A later release wrote it, and may keep its key in another way.
    Newer,
    /// It has neither a record nor a key.
    NotSetUp,
    /// It has a key and no record.
    Empty,
    /// It has records, and the key that could vouch for them is gone.
    KeyMissing,
    /// Its key's file is too short to be a key.
    KeyDamaged,
    Read {
        integrity: Integrity,
        lost: u64,
    },
}

impl State {
    pub(super) fn of(files: &LedgerFiles) -> Result<Self, LedgerError> {
        if is_newer(&files.records)? {
            return Ok(Self::Newer);
        }
        let key = match Key::read_if_there(&files.key) {
            Err(LedgerError::KeyTooShort { .. }) => return Ok(Self::KeyDamaged),
            other => other?,
        };
        Ok(match (key, is_begun(&files.records)?) {
            (None, false) => Self::NotSetUp,
            (None, true) => Self::KeyMissing,
            (Some(_), false) => Self::Empty,
            (Some(key), true) => {
                let mut reader = Reader::new(&files.records, Some(key));
                let integrity = reader.advance(|_| ())?;
                let lost = reader.pending_losses();
                Self::Read { integrity, lost }
            }
        })
    }
}

pub(super) fn check(setting: &LedgerSetting, known: Option<&Integrity>) -> Check {
    let Some(files) = setting.files() else {
        return Check::well(NAME, "recording is off");
    };
    let state = match known.cloned() {
        Some(integrity) => Ok(State::Read { integrity, lost: 0 }),
        None => State::of(files),
    };
    let (records, key) = (files.records.display(), files.key.display());
    let restore = |detail| {
        Check::failed(
            NAME,
            detail,
            format!("restore the key, or run `{REPAIR}` to start afresh"),
        )
    };
    match state {
        Err(error) => Check::failed(NAME, error.to_string(), "mend that, then run this again"),
        Ok(State::Newer) => Check::failed(
            NAME,
            format!("{records} is from a newer Interlock"),
            "upgrade Interlock",
        ),
        Ok(State::NotSetUp) if matches!(setting, LedgerSetting::Chosen(_)) => Check::failed(
            NAME,
            format!("neither {records} nor its key {key} is there"),
            "check those paths, or run `interlock setup` to begin a ledger",
        ),
        Ok(State::NotSetUp) => Check::degraded(
            NAME,
            "there is no key, so the hook records nothing",
            "interlock setup",
        ),
        Ok(State::Empty) => Check::well(NAME, "it has no record yet"),
        Ok(State::KeyMissing) => restore(format!("the key {key} is missing")),
        Ok(State::KeyDamaged) => restore(format!("{key} is too short to be a key")),
        Ok(State::Read { integrity, lost }) => match integrity {
            Integrity::Broken { why } => Check::failed(
                NAME,
                format!("the chain is broken: {why}, in {records}"),
                REPAIR,
            ),
            _ if lost > 0 => Check::degraded(
                NAME,
                format!("{lost} records could not be written"),
                "make room on its disk",
            ),
            Integrity::Intact { last, .. } => {
                Check::well(NAME, format!("the chain is intact up to record {last}"))
            }
            Integrity::Unverified => {
                Check::degraded(NAME, "the chain has not been verified", "interlock report")
            }
        },
    }
}

/// Renames all of a ledger's files, and gives the new paths. The head and the earlier files take
/// their names from the current one, so that `report` can still read the whole.
pub(super) fn set_aside(records: &Path) -> Result<Vec<PathBuf>, LedgerError> {
    let mut companions = segments(records)?;
    companions.pop();
    companions.push(head_path(records));

    let mut current = None;
    if is_there(records)? {
        current = Some(files::set_aside(records)?);
    }
    let mut kept = Vec::from_iter(current.clone());
    for path in companions {
        if !is_there(&path)? {
            continue;
        }
        let beside_current = current.as_ref().zip(path.extension());
        match beside_current.map(|(current, end)| current.with_added_extension(end)) {
            Some(target) if !is_there(&target)? => {
                fs::rename(&path, &target).doing("set aside", &path)?;
                kept.push(target);
            }
            _ => kept.push(files::set_aside(&path)?),
        }
    }
    Ok(kept)
}

fn is_there(path: &Path) -> Result<bool, FileError> {
    Ok(files::if_there(path.symlink_metadata())
        .doing("read", path)?
        .is_some())
}
