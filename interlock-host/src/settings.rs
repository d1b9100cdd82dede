//! Interlock's own settings: which file is the user's policy, and where records go.
//!
//! A flag outranks `~/.interlock/settings.json`, which outranks the default. No variable has a say.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_ir::{Policy, packs};
use serde::{Deserialize, Serialize};

use crate::files::{self, FormatV1, StateError};
use crate::home::Home;

/// What a command line says. Whatever it leaves out comes from the settings file.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// The file to use as the user's policy.
    pub policy: Option<PathBuf>,
    /// The ledger.
    pub receipts: Option<PathBuf>,
    /// The ledger's key.
    pub key_file: Option<PathBuf>,
    /// Whether to keep a ledger at all.
    pub recording: Recording,
    /// The review queue.
    pub reviews: Option<PathBuf>,
}

/// Whether decisions are recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Recording {
    /// They are.
    #[default]
    On,
    /// `--no-receipts`
    Off,
}

/// The content of `~/.interlock/settings.json`. A relative path in it starts at that folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    /// The format.
    pub version: FormatV1,
    /// The file to use as the user's policy, or `builtin:NAME`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<PathBuf>,
    /// The ledger.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipts: Option<PathBuf>,
    /// The ledger's key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key_file: Option<PathBuf>,
    /// The hidden files that a confined command may read as they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pass_through: Vec<PathBuf>,
    /// The secret variables that a confined command gets as they are.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pass_env: Vec<String>,
    /// Each secret variable with the hosts that it is lent to, in place of its usual ones.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub lend: BTreeMap<String, Vec<String>>,
    /// Where the ledger is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub otlp: Option<Collector>,
}

/// An OpenTelemetry collector.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Collector {
    /// The URL that takes logs.
    pub endpoint: String,
    /// The headers of each request, such as one that authenticates it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
}

impl SettingsFile {
    /// Reads the file. One that is not there sets nothing.
    pub fn read(home: &Home) -> Result<Self, StateError> {
        files::read_state(&home.settings())
    }

    /// Changes the file, under a lock.
    pub fn update(home: &Home, change: impl FnOnce(&mut Self)) -> Result<(), StateError> {
        files::update_state(&home.settings(), |file| {
            change(file);
            Ok(())
        })
    }
}

/// Where the user's policy comes from.
#[derive(Clone, Debug)]
pub enum UserPolicy {
    /// `~/.interlock/policy.json`, or the default pack if there is no such file.
    Own,
    /// The file, or `builtin:NAME`, that a flag or a setting names.
    Pinned(PathBuf),
    /// A policy that is loaded already: a server's last good one, or a draft to try.
    Loaded(Arc<Policy>),
}

/// A ledger and its key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LedgerFiles {
    /// The current file of records.
    pub records: PathBuf,
    /// The key.
    pub key: PathBuf,
}

/// The ledger in use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LedgerSetting {
    /// There is none.
    Off,
    /// The one in `~/.interlock`.
    Usual(LedgerFiles),
    /// One that a flag or a setting names.
    Chosen(LedgerFiles),
}

impl LedgerSetting {
    /// Its files, unless recording is off.
    pub fn files(&self) -> Option<&LedgerFiles> {
        match self {
            Self::Off => None,
            Self::Usual(files) | Self::Chosen(files) => Some(files),
        }
    }

    /// As [`Self::files`], but `None` for the usual ledger until setting Interlock up has begun it.
    /// Trying the hook out then leaves nothing behind.
    pub fn files_if_set_up(&self) -> Option<&LedgerFiles> {
        // Only "not found" means that it was never begun. Any other error shows when it is opened.
        let is_absent = |path: &Path| matches!(files::if_there(path.symlink_metadata()), Ok(None));
        match self {
            Self::Usual(files) if is_absent(&files.key) && is_absent(&files.records) => None,
            other => other.files(),
        }
    }
}

/// The settings that hold for one command.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The user's Interlock folder.
    pub home: Home,
    /// The user's policy.
    pub policy: UserPolicy,
    /// The ledger.
    pub ledger: LedgerSetting,
    /// The review queue.
    pub reviews: PathBuf,
    /// The hidden files that a confined command may read as they are.
    pub pass_through: Vec<PathBuf>,
    /// The secret variables that a confined command gets as they are.
    pub pass_env: Vec<String>,
    /// Each secret variable with the hosts that it is lent to, in place of its usual ones.
    pub lend: BTreeMap<String, Vec<String>>,
}

impl Settings {
    /// Reads the settings file, and lays the flags over it.
    pub fn load(home: Home, flags: Flags) -> Result<Self, StateError> {
        let file = SettingsFile::read(&home)?;
        Ok(Self::new(home, flags, file))
    }

    /// Lays the flags over the content of a settings file.
    pub fn new(home: Home, flags: Flags, file: SettingsFile) -> Self {
        let saved = |path: Option<PathBuf>| path.map(|path| locate(&home, path));
        let pinned = flags.policy.or_else(|| saved(file.policy));
        // A ledger and its key belong together, so a flag for either sets both saved values aside.
        let (records, key) = match (flags.receipts, flags.key_file) {
            (None, None) => (saved(file.receipts), saved(file.key_file)),
            given => given,
        };
        let is_usual = records.is_none() && key.is_none();
        let files = LedgerFiles {
            records: records.unwrap_or_else(|| home.receipts()),
            key: key.unwrap_or_else(|| home.key()),
        };
        let ledger = match flags.recording {
            Recording::Off => LedgerSetting::Off,
            Recording::On if is_usual => LedgerSetting::Usual(files),
            Recording::On => LedgerSetting::Chosen(files),
        };
        let passed = file.pass_through.into_iter();
        Self {
            pass_through: passed.map(|path| locate(&home, path)).collect(),
            pass_env: file.pass_env,
            lend: file.lend,
            policy: pinned.map_or(UserPolicy::Own, UserPolicy::Pinned),
            ledger,
            reviews: flags.reviews.unwrap_or_else(|| home.reviews()),
            home,
        }
    }
}

/// A path from the settings file, which must mean the same in every working directory.
fn locate(home: &Home, path: PathBuf) -> PathBuf {
    if path.to_string_lossy().starts_with(packs::PREFIX) {
        return path;
    }
    match path.strip_prefix("~") {
        Ok(rest) => home.user.join(rest),
        Err(_) => home.dir.join(path),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn settings(flags: Flags, file: &str) -> Settings {
        Settings::new(
            Home::at(Path::new("/h")).unwrap(),
            flags,
            serde_json::from_str(file).unwrap(),
        )
    }

    fn pinned(settings: &Settings) -> Option<&str> {
        match &settings.policy {
            UserPolicy::Pinned(path) => path.to_str(),
            _ => None,
        }
    }

    #[test]
    fn a_flag_outranks_a_setting() {
        let file =
            r#"{"version":1,"policy":"~/team.json","receipts":"audit.jsonl","key_file":"/k"}"#;
        let saved = settings(Flags::default(), file);
        assert_eq!(pinned(&saved), Some("/h/team.json"));
        let files = LedgerFiles {
            records: "/h/.interlock/audit.jsonl".into(),
            key: "/k".into(),
        };
        assert_eq!(saved.ledger, LedgerSetting::Chosen(files));

        let flags = Flags {
            policy: Some("/p".into()),
            receipts: Some("/r".into()),
            ..Flags::default()
        };
        let flagged = settings(flags, file);
        assert_eq!(pinned(&flagged), Some("/p"));
        let files = LedgerFiles {
            records: "/r".into(),
            key: "/h/.interlock/receipts.key".into(),
        };
        assert_eq!(flagged.ledger, LedgerSetting::Chosen(files));
    }

    #[test]
    fn a_misspelt_key_is_an_error_and_a_pack_is_no_path() {
        assert!(serde_json::from_str::<SettingsFile>(r#"{"version":1,"polcy":"/p"}"#).is_err());
        let file = r#"{"version":1,"policy":"builtin:coding-agent"}"#;
        assert_eq!(
            pinned(&settings(Flags::default(), file)),
            Some("builtin:coding-agent")
        );
    }
}
