//! The projects whose policies a person has trusted.
//!
//! The store keeps the trusted IR itself, so editing or deleting a project's file switches nothing off.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use interlock_engine::diff;
use interlock_ir::{Hash, Policy, named_enum};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::files::{self, FileError, FormatV1, StateError};
use crate::git::{GitError, Layout};
use crate::paths::RealPath;
use crate::policy_file::{self, Disk, LoadError, Loaded};
use crate::{policy_cache, project};

named_enum! {
    /// How a project's policy file stands to what is trusted.
    pub enum TrustState {
        /// It is in force.
        Trusted = "ok",
        /// Nobody has trusted it, so it does not apply.
        Untrusted = "UNTRUSTED",
        /// It permits more than what is trusted, or does not load. What is trusted stays in force.
        Changed = "CHANGED",
        /// It is gone. What is trusted stays in force.
        Missing = "MISSING",
        /// The project has a source that has never been compiled, so nothing of it applies.
        Uncompiled = "UNCOMPILED",
    }
}

/// Why it cannot be said what is trusted.
#[derive(Debug, thiserror::Error)]
pub enum TrustError {
    /// The trust store cannot be used.
    #[error(transparent)]
    Store(#[from] StateError),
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

/// How one project stands.
#[derive(Clone, Debug)]
pub struct ProjectStatus {
    /// The folder that holds `.interlock`.
    pub dir: RealPath,
    /// How its file stands.
    pub state: TrustState,
    /// The hash of its file's text, if that can be read.
    pub source: Option<Hash>,
    /// Whether it has changed because it no longer loads.
    is_broken: bool,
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
}

impl TrustedPolicy {
    fn new(loaded: &Loaded, text: &str, confirmed: Option<Box<RawValue>>) -> Self {
        let ir = loaded.policy.canonical().trim_end().to_owned();
        Self {
            source: loaded.parents.is_empty().then(|| Hash::of(text.as_bytes())),
            policy: RawValue::from_string(ir).expect("IR is JSON"),
            confirmed,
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
}

/// The trust store, as it was when it was read.
#[derive(Debug)]
pub struct TrustStore {
    path: PathBuf,
    file: TrustFile,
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
    /// Reads the store at a path. One that is not there trusts nothing.
    pub fn open(path: &Path) -> Result<Self, StateError> {
        Ok(Self {
            path: path.into(),
            file: files::read_state(path)?,
        })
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
            Some(trusted) => Ok(Some(self.load(&key, trusted)?)),
            None => Ok(None),
        }
    }

    /// How a project stands, and what is in force for it: its file, if that permits no more than a
    /// person trusted, or else what was last in force.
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
        let status = |state| ProjectStatus {
            dir: dir.clone(),
            state,
            source,
            is_broken: false,
        };
        let broken = ProjectStatus {
            is_broken: true,
            ..status(TrustState::Changed)
        };

        let key = store_key(dir)?;
        let Some(trusted) = self.file.projects.get(&key) else {
            let is_uncompiled = !project::has_policy_file(dir) && project::has_policy_source(dir);
            let state = if is_uncompiled {
                TrustState::Uncompiled
            } else {
                TrustState::Untrusted
            };
            return Ok((status(state), None));
        };
        let last = self.load(&key, trusted)?;
        let Some(text) = text else {
            let status = if path.exists() {
                broken
            } else {
                status(TrustState::Missing)
            };
            return Ok((status, Some(last)));
        };
        if trusted.source == source {
            return Ok((status(TrustState::Trusted), Some(last)));
        }
        let Ok(loaded) = policy_file::parse(&Disk, &path, &text) else {
            return Ok((broken, Some(last)));
        };
        if loaded.policy.hash() == last.hash() {
            return Ok((status(TrustState::Trusted), Some(last)));
        }
        let confirmed = policy_file::parse(&Disk, &self.path, trusted.confirmed().get())
            .map_err(|error| self.damaged(&key, &error))?;
        if !diff::is_within(&confirmed.policy, &loaded.policy) {
            return Ok((status(TrustState::Changed), Some(last)));
        }
        // A linked work tree is on another branch, which must not bind the others.
        if tightenings == Tightenings::Remember && key == ***dir {
            let next = TrustedPolicy::new(&loaded, &text, Some(trusted.confirmed().to_owned()));
            // If saving fails, the next call proves the tightening again.
            _ = self.follow(&key, trusted, next);
        }
        Ok((status(TrustState::Trusted), Some(loaded.policy)))
    }

    /// Loads every policy in the store, to find damage that only some projects would meet.
    pub fn check(&self) -> Result<(), StateError> {
        for (key, trusted) in &self.file.projects {
            for ir in [&trusted.policy].into_iter().chain(&trusted.confirmed) {
                policy_file::parse(&Disk, &self.path, ir.get())
                    .map_err(|error| self.damaged(key, &error))?;
            }
        }
        Ok(())
    }

    fn load(&self, key: &Path, trusted: &TrustedPolicy) -> Result<Policy, StateError> {
        match policy_cache::load(&self.path, trusted.policy.get(), key) {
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

    /// Replaces a project's entry, unless a person has changed their trust since `known` was read.
    fn follow(
        &self,
        key: &Path,
        known: &TrustedPolicy,
        next: TrustedPolicy,
    ) -> Result<(), StateError> {
        files::update_state(&self.path, |file: &mut TrustFile| {
            if let Some(entry) = file.projects.get_mut(key)
                && entry.confirmed().get() == known.confirmed().get()
            {
                *entry = next;
            }
            Ok(())
        })
    }

    /// Trusts the policy that was loaded from this text.
    pub fn save(&self, dir: &RealPath, loaded: &Loaded, text: &str) -> Result<(), TrustError> {
        files::update_state(&self.path, |file: &mut TrustFile| {
            file.projects
                .insert(store_key(dir)?, TrustedPolicy::new(loaded, text, None));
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

impl ProjectStatus {
    /// What is amiss and what mends it, unless all is well.
    pub fn problem(&self) -> Option<(String, &'static str)> {
        let (what, fix) = match self.state {
            TrustState::Trusted => return None,
            TrustState::Untrusted => (
                "is not trusted, so its rules do not apply",
                "Review it with `interlock trust add`",
            ),
            TrustState::Changed if self.is_broken => (
                "does not load, and the version that you trusted stays in force",
                "`interlock check` shows what is wrong with it",
            ),
            TrustState::Changed => (
                "has changed, and the version that you trusted stays in force, without any of the new rules",
                "Review the change with `interlock trust add`",
            ),
            TrustState::Missing => (
                "is missing, and the version that you trusted stays in force",
                "`interlock trust remove` drops it",
            ),
            TrustState::Uncompiled => (
                "has not been compiled from its source, so the project's rules do not apply",
                "Run `interlock compile`, then `interlock trust add`",
            ),
        };
        Some((
            format!("{} {what}", project::policy_path(&self.dir).display()),
            fix,
        ))
    }

    /// The same, as sentences for the user.
    pub fn warning(&self) -> Option<String> {
        let (what, fix) = self.problem()?;
        Some(format!("{what}. {fix}."))
    }
}
