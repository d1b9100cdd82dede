//! What an administrator has laid down for every user of this machine: a policy, and a few settings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_ir::Policy;
use serde::Deserialize;

use crate::files::{self, FileError, FormatV1, IoContext, if_there};
use crate::home::Home;
use crate::policy_file::{self, LoadError};
use crate::settings::Collector;
use crate::{project, signing, sys};

const SETTINGS: &str = "settings.json";

/// Why the organisation's files cannot be used. No call is judged without them.
#[derive(Debug, thiserror::Error)]
#[error("the organisation's files do not load, and an administrator must mend them: {0}")]
pub struct OrganisationError(#[from] Cause);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Policy(#[from] LoadError),
    #[error("{} and its folder must be root's, and writable by nobody else", .0.display())]
    Writable(PathBuf),
    #[error("{}: `{key}` is no SSH public key", path.display())]
    NotAKey { path: PathBuf, key: String },
}

/// The content of the organisation's `settings.json`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OrganisationSettings {
    /// The format.
    pub version: FormatV1,
    /// The public keys whose signed policies apply with no prompt.
    #[serde(default)]
    pub signers: Vec<String>,
    /// Each secret variable with the only hosts that it is lent to.
    #[serde(default)]
    pub lend: BTreeMap<String, Vec<String>>,
    /// Where every ledger is sent.
    pub otlp: Option<Collector>,
}

/// The organisation's folder on this system.
pub fn dir() -> &'static Path {
    Path::new(if cfg!(target_os = "macos") {
        "/Library/Application Support/Interlock"
    } else if cfg!(windows) {
        r"C:\Program Files\Interlock"
    } else {
        "/etc/interlock"
    })
}

/// Whether this machine has an organisation's policy, or it cannot be said that it has none.
pub fn may_have_policy() -> bool {
    !matches!(
        if_there(dir().join(project::POLICY).symlink_metadata()),
        Ok(None)
    )
}

/// The organisation's two files, whether or not they exist.
pub(crate) fn files(home: &Home) -> Vec<PathBuf> {
    let dirs = home.organisation.iter();
    dirs.flat_map(|dir| [dir.join(project::POLICY), dir.join(SETTINGS)])
        .collect()
}

impl OrganisationSettings {
    /// Reads them. A file that is not there sets nothing.
    pub fn read(home: &Home) -> Result<Self, OrganisationError> {
        let Some(path) = own_file(home, SETTINGS)? else {
            return Ok(Self::default());
        };
        let text = files::read_text(&path).map_err(Cause::File)?;
        let parsed = serde_json::from_str::<Self>(&text);
        let mut settings =
            parsed.map_err(|error| Cause::File(FileError::json(&path, 1, &error)))?;
        for key in &mut settings.signers {
            *key = signing::public_key(key).ok_or_else(|| Cause::NotAKey {
                path: path.clone(),
                key: key.clone(),
            })?;
        }
        Ok(settings)
    }
}

/// A policy, with the files that it was read from.
type PolicyAndFiles = (Arc<Policy>, Vec<PathBuf>);

/// The organisation's policy, if it has one. The user's cache must not stand in for it.
pub(crate) fn policy(home: &Home) -> Result<Option<PolicyAndFiles>, OrganisationError> {
    let Some(path) = own_file(home, project::POLICY)? else {
        return Ok(None);
    };
    let loaded = policy_file::load(&path).map_err(Cause::Policy)?;
    for parent in &loaded.parents {
        check_owner(parent)?;
    }
    Ok(Some((
        loaded.policy.into(),
        [vec![path], loaded.parents].concat(),
    )))
}

fn own_file(home: &Home, name: &str) -> Result<Option<PathBuf>, Cause> {
    let Some(path) = home.organisation.map(|dir| dir.join(name)) else {
        return Ok(None);
    };
    if if_there(path.symlink_metadata())
        .doing("read", &path)?
        .is_none()
    {
        return Ok(None);
    }
    check_owner(&path.canonicalize().doing("read", &path)?)?;
    check_owner(&path)?;
    Ok(Some(path))
}

fn check_owner(path: &Path) -> Result<(), Cause> {
    if sys::only_root_can_change(path) {
        Ok(())
    } else {
        Err(Cause::Writable(path.into()))
    }
}
