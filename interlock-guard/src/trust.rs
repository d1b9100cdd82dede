//! The projects whose policies a person has trusted. The store keeps the trusted IR itself, so
//! editing or deleting a project's file switches nothing off.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use interlock_broker::files::{self, FormatV1};
use interlock_broker::git::Layout;
use interlock_broker::policy_file::{self, Disk, Loaded};
use interlock_broker::{Error, Result, project};
use interlock_engine::diff::diff;
use interlock_ir::regions::Budget;
use interlock_ir::{Hash, Policy, named_enum};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

named_enum! {
    /// How a project's policy file stands to what is trusted.
    pub enum State {
        /// It is in force.
        Trusted = "ok",
        /// Nobody has trusted it, so it does not apply.
        Untrusted = "UNTRUSTED",
        /// It permits more than what is trusted, or does not load. What is trusted stays in force.
        Changed = "CHANGED",
        /// It is gone. What is trusted stays in force.
        Missing = "MISSING",
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Trusted {
    /// The hash of a file that alone gives this IR, which spares loading it.
    source: Option<Hash>,
    policy: Box<RawValue>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Stored {
    version: FormatV1,
    /// By the folder that holds `.interlock`, in the main work tree.
    projects: BTreeMap<PathBuf, Trusted>,
}

/// The trust store, as it was when it was read.
#[derive(Debug)]
pub struct TrustStore {
    path: PathBuf,
    stored: Stored,
}

/// A project's policy, as the hook sees it.
#[derive(Debug)]
pub struct Overlay {
    /// The folder that holds `.interlock`.
    pub folder: PathBuf,
    /// How its file stands.
    pub state: State,
    /// What is in force.
    pub policy: Option<Policy>,
    /// The hash of its file's text.
    pub source: Option<Hash>,
}

/// A folder's place in its repository's main work tree, so that linked ones share its trust.
fn key(folder: &Path) -> PathBuf {
    let linked = project::work_tree(folder).filter(|root| root.join(".git").is_file());
    let in_main =
        linked.and_then(|root| Some(Layout::of(root)?.main_work_tree()?.join(folder.strip_prefix(root).ok()?)));
    in_main.map_or_else(|| folder.into(), |path| path.components().collect())
}

/// The folder that a path means: a project, its `.interlock`, or its policy file.
pub fn folder_of(path: &Path) -> Result<PathBuf> {
    let path = project::normalize(&project::current_dir()?.join(path));
    let folder = path.ancestors().take(2).find(|above| above.ends_with(project::FOLDER)).and_then(Path::parent);
    match folder {
        _ if path.is_file() && !path.ends_with(Path::new(project::FOLDER).join(project::POLICY)) => Err(
            Error::Refused(format!("{} is not a project's {}/{}", path.display(), project::FOLDER, project::POLICY)),
        ),
        folder => Ok(project::resolve(folder.unwrap_or(&path))),
    }
}

impl TrustStore {
    /// Reads the store at a path. One that is not there trusts nothing.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { path: path.into(), stored: files::read_versioned(path)? })
    }

    /// The trusted projects.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.stored.projects.keys().map(PathBuf::as_path)
    }

    /// The folders at or above this one that have a policy, trusted or not. The nearest is first.
    pub fn folders_above(&self, start: &Path, home: &Path) -> Vec<PathBuf> {
        let top = project::work_tree(start);
        let is_own = |folder: &Path| {
            top.is_none_or(|top| folder.starts_with(top)) && project::policy_path(folder).symlink_metadata().is_ok()
        };
        let is_trusted = |folder: &Path| {
            let projects = &self.stored.projects;
            !projects.is_empty()
                && (projects.contains_key(folder) || Some(folder) == top && projects.contains_key(&key(folder)))
        };
        let found = start.ancestors().filter(|folder| *folder != home && (is_trusted(folder) || is_own(folder)));
        let mut folders: Vec<PathBuf> = found.map(Into::into).collect();
        // A linked work tree inside the main one has the same policy.
        folders.dedup_by(|outer, inner| key(outer) == key(inner));
        folders
    }

    /// The IR that is trusted for a project.
    pub fn trusted(&self, folder: &Path) -> Result<Option<Policy>> {
        let found = self.stored.projects.get_key_value(&key(folder));
        found.map(|(project, trusted)| crate::cache::policy(&self.path, trusted.policy.get(), project)).transpose()
    }

    /// What is in force for a project. With `may_save`, a change that is proved only to tighten becomes what is trusted.
    pub fn overlay(&self, folder: &Path, may_save: bool) -> Result<Overlay> {
        let (path, policy) = (project::policy_path(folder), self.trusted(folder)?);
        let text = Some(&path).filter(|path| path.is_file()).and_then(|path| files::read_text(path).ok());
        let source = text.as_ref().map(|text| Hash::of(text.as_bytes()));
        let overlay = |state, policy| Ok(Overlay { folder: folder.into(), state, policy, source });
        let Some(trusted) = policy else { return overlay(State::Untrusted, None) };
        let Some(text) = text else {
            return overlay(if path.exists() { State::Changed } else { State::Missing }, Some(trusted));
        };
        if self.stored.projects.get(&key(folder)).is_some_and(|known| known.source == source) {
            return overlay(State::Trusted, Some(trusted));
        }
        match policy_file::parse(&Disk, &path, &text) {
            Ok(loaded) if loaded.policy.hash() == trusted.hash() => overlay(State::Trusted, Some(trusted)),
            Ok(loaded) if only_tightens(&trusted, &loaded.policy) => {
                // A linked work tree is on another branch, which must not bind the others. A failed save only costs time.
                if may_save && key(folder) == folder {
                    _ = self.save(folder, &loaded, &text, Some(&trusted));
                }
                overlay(State::Trusted, Some(loaded.policy))
            }
            _ => overlay(State::Changed, Some(trusted)),
        }
    }

    /// Trusts the policy that was loaded from this text. With `replacing`, only if that is still what is trusted.
    pub fn save(&self, folder: &Path, loaded: &Loaded, text: &str, replacing: Option<&Policy>) -> Result<()> {
        let policy = RawValue::from_string(loaded.policy.canonical().trim_end().into()).expect("IR is JSON");
        let source = loaded.parents.is_empty().then(|| Hash::of(text.as_bytes()));
        files::update(&self.path, |stored: &mut Stored| {
            let current = stored.projects.get(&key(folder)).map(|trusted| trusted.policy.get());
            if replacing.is_none_or(|old| current == Some(old.canonical().trim_end())) {
                stored.projects.insert(key(folder), Trusted { source, policy });
            }
            Ok(())
        })
    }

    /// Stops trusting a project, and says whether it was trusted.
    pub fn remove(&self, folder: &Path) -> Result<bool> {
        files::update(&self.path, |stored: &mut Stored| Ok(stored.projects.remove(&key(folder)).is_some()))
    }
}

/// Unlocking a rule changes no decision, but would let it be paused.
fn only_tightens(old: &Policy, new: &Policy) -> bool {
    let stays_locked = |id: &String| new.rules().iter().any(|rule| rule.id == *id && rule.locked);
    old.rules().iter().all(|rule| !rule.locked || stays_locked(&rule.id))
        && diff(old, new, &mut Budget::default()).is_ok_and(|found| found.only_tightens())
}

impl Overlay {
    /// What the user should be told, unless all is well.
    pub fn warning(&self) -> Option<String> {
        let path = project::policy_path(&self.folder);
        let (path, review) = (path.display(), "`interlock trust add`");
        match self.state {
            State::Trusted => None,
            State::Untrusted => {
                Some(format!("{path} is not trusted, so its rules do not apply. Review it with {review}."))
            }
            State::Changed => Some(format!(
                "{path} has changed, and the version that you trusted stays in force. Review the change with {review}."
            )),
            State::Missing => Some(format!(
                "{path} is missing, and the version that you trusted stays in force. `interlock trust remove` drops it."
            )),
        }
    }
}
