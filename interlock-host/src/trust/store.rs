//! The trust store. It keeps the trusted IR itself, so editing or deleting a project's file switches nothing off.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use interlock_engine::diff;
use interlock_ir::{Hash, Policy};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::signature::{self, SignedPolicy};
use super::status::{ProjectStatus, SignedUpdate, TrustState};
use crate::files::{self, FileError, FormatV1, StateError};
use crate::git::{GitError, Layout};
use crate::home::Home;
use crate::organisation::{OrganisationError, OrganisationSettings};
use crate::paths::RealPath;
use crate::policy_file::{self, Disk, LoadError, Loaded};
use crate::signing::{self, SigningError};
use crate::{policy_cache, project};

/// Why it cannot be said what is trusted.
#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    /// The trust store cannot be used.
    #[error(transparent)]
    Store(#[from] StateError),
    /// It cannot be said which keys the organisation trusts.
    #[error(transparent)]
    Organisation(#[from] OrganisationError),
    /// A policy could not be signed.
    #[error(transparent)]
    Signing(#[from] SigningError),
    /// A linked work tree's repository cannot be found, so its trust cannot be either.
    #[error(transparent)]
    Git(#[from] GitError),
    /// A path cannot be worked out.
    #[error(transparent)]
    File(#[from] FileError),
    /// The path is a file, and not one that can be trusted.
    #[error("{} is not a project's {}/{}", .0.display(), project::DIR, project::POLICY)]
    NotAProjectPolicy(PathBuf),
}

/// Whether the store follows a project's file when that only tightens what was trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tightenings {
    /// Save it, so that the tighter version is the one that stays if the file is later loosened.
    Remember,
    /// Write nothing.
    LookOnly,
}

#[derive(Debug, Serialize, Deserialize)]
struct TrustedPolicy {
    /// The hash of a file that gives this IR and extends no other file, which spares loading it.
    source: Option<Hash>,
    /// What was last in force.
    policy: Box<RawValue>,
    /// What a person trusted, where `policy` has since followed the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    confirmed: Option<Box<RawValue>>,
    /// The name under which it was last signed. Another project's signed policy cannot take its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    signed_as: Option<String>,
    /// The serial of the later signed version that a person has gone back from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    instead_of: Option<u64>,
}

/// The newest signed version of a project's policy that any clone on this machine has had.
#[derive(Debug, Serialize, Deserialize)]
struct Newest {
    serial: u64,
    hash: Hash,
    policy: Box<RawValue>,
}

/// A project's file that loads.
struct Current {
    policy: Policy,
    /// As in [`TrustedPolicy`].
    source: Option<Hash>,
}

impl Current {
    fn of(loaded: Loaded, text: &str) -> Self {
        Self {
            source: loaded.parents.is_empty().then(|| Hash::of(text.as_bytes())),
            policy: loaded.policy,
        }
    }
}

fn stored(policy: &Policy) -> Box<RawValue> {
    RawValue::from_string(policy.canonical().trim_end().into()).expect("IR is JSON")
}

impl TrustedPolicy {
    fn new(current: &Current, signed_as: Option<String>) -> Self {
        Self {
            source: current.source,
            policy: stored(&current.policy),
            confirmed: None,
            signed_as,
            instead_of: None,
        }
    }

    fn confirmed(&self) -> &RawValue {
        self.confirmed.as_deref().unwrap_or(&self.policy)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct TrustFile {
    version: FormatV1,
    /// By the folder that holds `.interlock`, in the main work tree.
    projects: BTreeMap<PathBuf, TrustedPolicy>,
    /// The public keys whose signed policies apply with no prompt.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    signers: BTreeSet<String>,
    /// By the name under which a project is signed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    newest: BTreeMap<String, Newest>,
}

impl TrustFile {
    fn newer_than(&self, signed: &SignedPolicy) -> Option<&Newest> {
        let newest = self.newest.get(&signed.project)?;
        (newest.serial >= signed.serial && newest.hash != signed.policy).then_some(newest)
    }

    fn has_seen(&self, signed: &SignedPolicy) -> bool {
        let newest = self.newest.get(&signed.project);
        newest.is_some_and(|newest| newest.serial >= signed.serial)
    }

    fn note(&mut self, signed: &SignedPolicy, policy: &Policy) {
        if !self.has_seen(signed) {
            let newest = Newest {
                serial: signed.serial,
                hash: signed.policy,
                policy: stored(policy),
            };
            self.newest.insert(signed.project.clone(), newest);
        }
    }
}

/// The trust store, as it was when it was read.
#[derive(Debug)]
pub struct TrustStore {
    path: PathBuf,
    file: TrustFile,
    organisations_signers: Vec<String>,
}

/// A folder's place in its repository's main work tree, so that linked work trees share its trust.
fn store_key(dir: &RealPath) -> Result<PathBuf, GitError> {
    if let Some(root) = dir.work_tree()
        && root.join(".git").is_file()
        && let Some(main) = Layout::of(&root)?.and_then(|layout| layout.main_work_tree())
        && let Some(relative) = dir.relative_to(&root)
    {
        return Ok(relative.under(&main).into());
    }
    Ok(dir.to_path_buf())
}

/// The project that a written path means: its folder, its `.interlock`, or its policy file.
pub fn project_of(written: &Path) -> Result<RealPath, TrustError> {
    let path = RealPath::current_dir()?.locate(written);
    if path.is_file() && !path.ends_with(project::policy_path(Path::new(""))) {
        return Err(TrustError::NotAProjectPolicy(path.into()));
    }
    let own_dir = path
        .ancestors()
        .take(2)
        .find(|above| above.ends_with(project::DIR));
    Ok(RealPath::resolve(
        own_dir.and_then(Path::parent).unwrap_or(&path),
    ))
}

impl TrustStore {
    /// Reads the user's store. One that is not there trusts nothing but the organisation's keys.
    pub fn open(home: &Home) -> Result<Self, TrustError> {
        Ok(Self::at(
            &home.trust_store(),
            &OrganisationSettings::read(home)?,
        )?)
    }

    /// Reads the store at a path.
    pub fn at(path: &Path, organisation: &OrganisationSettings) -> Result<Self, StateError> {
        Ok(Self {
            path: path.into(),
            file: files::read_state(path)?,
            organisations_signers: organisation.signers.clone(),
        })
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The keys that the user trusts to sign policies.
    pub fn users_signers(&self) -> impl Iterator<Item = &String> {
        self.file.signers.iter()
    }

    /// The keys that the organisation trusts to.
    pub fn organisations_signers(&self) -> &[String] {
        &self.organisations_signers
    }

    /// The trusted projects' folders, as they were spelt when each was trusted.
    pub fn dirs(&self) -> impl Iterator<Item = &Path> {
        self.file.projects.keys().map(PathBuf::as_path)
    }

    /// The projects at or above a folder that have a policy, trusted or not. The nearest is first.
    pub fn projects_above(
        &self,
        start: &RealPath,
        home: &Path,
    ) -> Result<Vec<RealPath>, TrustError> {
        let top = start.work_tree();
        let mut keys = Vec::new();
        let mut found = Vec::new();
        for dir in start.and_above().filter(|dir| ***dir != *home) {
            let is_inside = top.as_ref().is_none_or(|top| dir.starts_with(top));
            let has_own =
                is_inside && (project::has_policy_file(&dir) || project::has_policy_source(&dir));
            let may_be_linked = top.as_ref() == Some(&dir) && !self.file.projects.is_empty();
            if !has_own && !may_be_linked && !self.file.projects.contains_key(&**dir as &Path) {
                continue;
            }
            let key = store_key(&dir)?;
            // A linked work tree inside the main one has the main one's key, and counts once.
            if (has_own || self.file.projects.contains_key(&key)) && !keys.contains(&key) {
                keys.push(key);
                found.push(dir);
            }
        }
        Ok(found)
    }

    /// The version of a project's policy that was last in force, if the project is trusted.
    pub fn last_in_force(&self, dir: &RealPath) -> Result<Option<Policy>, TrustError> {
        let key = store_key(dir)?;
        match self.file.projects.get(&key) {
            Some(trusted) => Ok(Some(self.load(&key, &trusted.policy)?)),
            None => Ok(None),
        }
    }

    /// How a project stands, and what is trusted for it: its file, if that is signed or permits no more
    /// than a person trusted, or else what was last in force.
    pub fn status(
        &self,
        dir: &RealPath,
        tightenings: Tightenings,
    ) -> Result<(ProjectStatus, Option<Policy>), TrustError> {
        let path = project::policy_path(dir);
        // A file that cannot be read is reported as changed below. Opening a pipe would never return.
        let text = if path.is_file() {
            files::read_text(&path).ok()
        } else {
            None
        };
        let source = text.as_ref().map(|text| Hash::of(text.as_bytes()));
        let status = |state, pending: Option<Current>| ProjectStatus {
            dir: dir.clone(),
            state,
            source,
            pending: pending.map(|current| current.policy.into()),
            update: None,
        };
        let key = store_key(dir)?;
        let trusted = self.file.projects.get(&key);
        let signature = self.signature(dir);
        let was_signed = signature.is_some();
        let current = match (trusted, &text) {
            (Some(trusted), Some(_)) if trusted.source == source => {
                let policy = self.load(&key, &trusted.policy)?;
                Some(Current { policy, source })
            }
            (_, Some(text)) if trusted.is_some() || signature.is_some() => {
                let loaded = policy_file::parse(&Disk, &path, text).ok();
                loaded.map(|loaded| Current::of(loaded, text))
            }
            _ => None,
        };
        let is_as_trusted = |current: &Current| match trusted {
            Some(trusted) if trusted.source == source => Ok(true),
            Some(trusted) => Ok::<_, StateError>(
                self.load(&key, &trusted.policy)?.hash() == current.policy.hash(),
            ),
            None => Ok(false),
        };
        let signed_as = trusted.and_then(|trusted| trusted.signed_as.as_ref());

        if let Some((signed, signer)) = signature
            && signed_as.is_none_or(|name| *name == signed.project)
            && let Some(now) = current
                .as_ref()
                .filter(|now| *now.policy.hash() == signed.policy)
        {
            let is_known = is_as_trusted(now)?;
            let Some(newer) = self.file.newer_than(&signed) else {
                let mut status = status(TrustState::Trusted, None);
                let is_new = !is_known && key == ***dir;
                if tightenings == Tightenings::Remember && (is_new || !self.file.has_seen(&signed))
                {
                    self.follow_signed(dir, &key, &signed, now)?;
                    status.update = (!is_known).then(|| SignedUpdate {
                        dir: dir.clone(),
                        policy: signed.policy,
                        signer: signing::fingerprint(&signer),
                    });
                }
                return Ok((status, current.map(|current| current.policy)));
            };
            if !is_known || trusted.and_then(|trusted| trusted.instead_of) != Some(newer.serial) {
                let newer = self.load(Path::new(&signed.project), &newer.policy)?;
                return Ok((status(TrustState::Outdated, current), Some(newer)));
            }
        }

        let Some(trusted) = trusted else {
            if was_signed && current.is_some() {
                return Ok((status(TrustState::Unsigned, current), None));
            }
            let is_uncompiled = !project::has_policy_file(dir) && project::has_policy_source(dir);
            let state = if is_uncompiled {
                TrustState::Uncompiled
            } else {
                TrustState::Untrusted
            };
            return Ok((status(state, None), None));
        };
        let last = || self.load(&key, &trusted.policy).map(Some);
        let Some(current) = current else {
            let state = if path.exists() {
                TrustState::Changed
            } else {
                TrustState::Missing
            };
            return Ok((status(state, None), last()?));
        };
        if !is_as_trusted(&current)? {
            let confirmed = policy_file::parse(&Disk, &self.path, trusted.confirmed().get())
                .map_err(|error| self.damaged(&key, &error))?;
            if !diff::is_within(&confirmed.policy, &current.policy) {
                return Ok((status(TrustState::Changed, Some(current)), last()?));
            }
            // A linked work tree is on another branch, which must not bind the others.
            if tightenings == Tightenings::Remember && key == ***dir {
                // If saving fails, the next call proves the tightening again.
                _ = self.follow_tighter(&key, trusted, &current);
            }
        }
        Ok((status(TrustState::Trusted, None), Some(current.policy)))
    }

    /// What a project's signature says, and its key, if that key is trusted.
    fn signature(&self, dir: &RealPath) -> Option<(SignedPolicy, String)> {
        let mut signers = self
            .users_signers()
            .chain(&self.organisations_signers)
            .peekable();
        signers.peek()?;
        signature::read(dir).filter(|(_, key)| signers.any(|signer| signer == key))
    }

    /// Loads every policy in the store, to find damage that only some projects would meet.
    pub fn check(&self) -> Result<(), StateError> {
        for (key, trusted) in &self.file.projects {
            for ir in [&trusted.policy].into_iter().chain(&trusted.confirmed) {
                policy_file::parse(&Disk, &self.path, ir.get())
                    .map_err(|error| self.damaged(key, &error))?;
            }
        }
        for (name, newest) in &self.file.newest {
            policy_file::parse(&Disk, &self.path, newest.policy.get())
                .map_err(|error| self.damaged(Path::new(name), &error))?;
        }
        Ok(())
    }

    fn load(&self, key: &Path, ir: &RawValue) -> Result<Policy, StateError> {
        match policy_cache::load(&self.path, ir.get(), key) {
            Ok((policy, _)) => Ok(policy),
            Err(error) => Err(self.damaged(key, &error)),
        }
    }

    fn damaged(&self, key: &Path, error: &LoadError) -> StateError {
        let why = format!(
            "the policy that it keeps for {} does not load: {error}",
            key.display()
        );
        StateError::Damaged {
            path: self.path.clone(),
            why,
        }
    }

    /// Follows a file that tightens, unless a person has changed their trust since `known` was read.
    fn follow_tighter(
        &self,
        key: &Path,
        known: &TrustedPolicy,
        current: &Current,
    ) -> Result<(), StateError> {
        files::update_state(&self.path, |file: &mut TrustFile| {
            if let Some(entry) = file.projects.get_mut(key)
                && entry.confirmed().get() == known.confirmed().get()
            {
                entry.confirmed = Some(known.confirmed().to_owned());
                entry.policy = stored(&current.policy);
                entry.source = current.source;
            }
            Ok(())
        })
    }

    fn follow_signed(
        &self,
        dir: &RealPath,
        key: &Path,
        signed: &SignedPolicy,
        current: &Current,
    ) -> Result<(), StateError> {
        files::update_state(&self.path, |file: &mut TrustFile| {
            file.note(signed, &current.policy);
            if key == &***dir && file.newer_than(signed).is_none() {
                let entry = TrustedPolicy::new(current, Some(signed.project.clone()));
                file.projects.insert(key.into(), entry);
            }
            Ok(())
        })
    }

    /// Trusts the policy that was loaded from this text.
    pub fn save(&self, dir: &RealPath, loaded: Loaded, text: &str) -> Result<(), TrustError> {
        let (key, current) = (store_key(dir)?, Current::of(loaded, text));
        let signature = self.signature(dir).map(|(signed, _)| signed);
        let signed = signature.filter(|signed| signed.policy == *current.policy.hash());
        files::update_state(&self.path, |file: &mut TrustFile| {
            let earlier = file.projects.remove(&key);
            let mut entry = TrustedPolicy::new(&current, earlier.and_then(|entry| entry.signed_as));
            if let Some(signed) = signed {
                file.note(&signed, &current.policy);
                entry.instead_of = file.newer_than(&signed).map(|newer| newer.serial);
                entry.signed_as = Some(signed.project);
            }
            file.projects.insert(key, entry);
            Ok(())
        })
    }

    /// Trusts the policies that this public key signs.
    pub fn add_signer(&self, key: &str) -> Result<(), StateError> {
        files::update_state(&self.path, |file: &mut TrustFile| {
            file.signers.insert(key.into());
            Ok(())
        })
    }

    /// Stops following a key. What it has signed so far stays trusted in the clones that have had it.
    pub fn remove_signer(&self, key: &str) -> Result<(), StateError> {
        files::update_state(&self.path, |file: &mut TrustFile| {
            file.signers.remove(key);
            Ok(())
        })
    }

    /// Stops trusting a project, and says whether it was trusted.
    pub fn remove(&self, dir: &RealPath) -> Result<bool, TrustError> {
        files::update_state(&self.path, |file: &mut TrustFile| {
            Ok(file.projects.remove(&store_key(dir)?).is_some())
        })
    }
}
