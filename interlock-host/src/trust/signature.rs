//! `.interlock/policy.sig`: a key's word that a policy is a project's, and which version of it.

use std::path::{Path, PathBuf};

use interlock_ir::{Hash, Policy, canonical};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::store::TrustError;
use crate::files::{self, FormatV1, Replacement};
use crate::git::Repo;
use crate::paths::RealPath;
use crate::project;
use crate::signing::{self, Namespace, Signer};

/// What is signed. It is the file's first line, and the signature is the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignedPolicy {
    version: FormatV1,
    /// The project's name, which is the same in every clone.
    pub project: String,
    /// Higher for each later version.
    pub serial: u64,
    /// The policy's hash.
    pub policy: Hash,
}

/// The file that holds the signature of a project's policy.
pub fn signature_path(dir: &Path) -> PathBuf {
    dir.join(project::DIR).join("policy.sig")
}

/// What a project's file says, and the key that signed it. A file that is damaged signs nothing.
pub(super) fn read(dir: &Path) -> Option<(SignedPolicy, String)> {
    let path = signature_path(dir);
    // Opening a pipe would never return.
    if !path.is_file() {
        return None;
    }
    // Git may have converted its line ends.
    let text = files::read_text(&path).ok()?.replace("\r\n", "\n");
    let (statement, signature) = text.split_at(text.find('\n')? + 1);
    let key = signing::signer_of(Namespace::Policy, statement.as_bytes(), signature)?;
    Some((serde_json::from_str(statement).ok()?, key))
}

/// What the signature of a project's policy says, whoever's key made it.
pub fn signed_policy(dir: &Path) -> Option<SignedPolicy> {
    read(dir).map(|(signed, _)| signed)
}

/// Signs a policy as the newest version of a project's.
pub fn sign(
    dir: &RealPath,
    name: Option<String>,
    policy: &Policy,
    signer: &Signer,
) -> Result<SignedPolicy, TrustError> {
    let project = match name {
        Some(name) => name,
        None => usual_name(dir)?.unwrap_or_else(|| policy.id().into()),
    };
    // The time orders versions that were signed on different branches. The last serial guards against a slow clock.
    let now = u64::try_from(Timestamp::now().as_second()).unwrap_or(0);
    let signed = SignedPolicy {
        version: FormatV1,
        project,
        serial: read(dir).map_or(now, |(last, _)| now.max(last.serial.saturating_add(1))),
        policy: *policy.hash(),
    };
    let statement = canonical::to_line(&signed);
    let signature = signer.sign(Namespace::Policy, statement.as_bytes())?;
    let mut file = Replacement::with_mode(&signature_path(dir), 0o644)?;
    file.append((statement + &signature).as_bytes())?;
    file.commit()?;
    Ok(signed)
}

/// The address of its `origin`, and its folder there.
fn usual_name(dir: &RealPath) -> Result<Option<String>, TrustError> {
    let Some(repo) = Repo::discover(dir)? else {
        return Ok(None);
    };
    let Some(mut name) = repo.origin()? else {
        return Ok(None);
    };
    if let Some(folder) = dir
        .relative_to(repo.root())
        .filter(|folder| !folder.is_root())
    {
        name += &format!("/{}", folder.to_slashed());
    }
    Ok(Some(name))
}
