//! The projects whose policies a person has trusted. The store keeps the trusted IR itself, so
//! editing or deleting a project's file switches nothing off.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::files::{self, FormatV1};
use crate::git::Layout;
use crate::policy_file::{self, Disk, Loaded};
use interlock_broker::{Error, Result, project};
use interlock_engine::diff;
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
    /// What was last in force.
    policy: Box<RawValue>,
    /// What a person trusted, where `policy` has since followed the file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    confirmed: Option<Box<RawValue>>,
}

impl Trusted {
    fn new(loaded: &Loaded, text: &str, confirmed: Option<Box<RawValue>>) -> Self {
        let policy =
            RawValue::from_string(loaded.policy.canonical().trim_end().into()).expect("IR is JSON");
        Self {
            source: loaded.parents.is_empty().then(|| Hash::of(text.as_bytes())),
            policy,
            confirmed,
        }
    }

    fn confirmed(&self) -> &RawValue {
        self.confirmed.as_deref().unwrap_or(&self.policy)
    }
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
    let in_main = linked.and_then(|root| {
        Some(
            Layout::of(root)?
                .main_work_tree()?
                .join(folder.strip_prefix(root).ok()?),
        )
    });
    in_main.map_or_else(|| folder.into(), |path| path.components().collect())
}

/// The folder that a path means: a project, its `.interlock`, or its policy file.
pub fn folder_of(path: &Path) -> Result<PathBuf> {
    let path = project::normalize(&project::current_dir()?.join(path));
    let folder = path
        .ancestors()
        .take(2)
        .find(|above| above.ends_with(project::FOLDER))
        .and_then(Path::parent);
    match folder {
        _ if path.is_file()
            && !path.ends_with(Path::new(project::FOLDER).join(project::POLICY)) =>
        {
            Err(Error::Refused(format!(
                "{} is not a project's {}/{}",
                path.display(),
                project::FOLDER,
                project::POLICY
            )))
        }
        folder => Ok(project::resolve(folder.unwrap_or(&path))),
    }
}

impl TrustStore {
    /// Reads the store at a path. One that is not there trusts nothing.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.into(),
            stored: files::read_versioned(path)?,
        })
    }

    /// The trusted projects.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.stored.projects.keys().map(PathBuf::as_path)
    }

    /// The folders at or above this one that have a policy, trusted or not. The nearest is first.
    pub fn folders_above(&self, start: &Path, home: &Path) -> Vec<PathBuf> {
        let top = project::work_tree(start);
        let is_own = |folder: &Path| {
            top.is_none_or(|top| folder.starts_with(top))
                && project::policy_path(folder).symlink_metadata().is_ok()
        };
        let is_trusted = |folder: &Path| {
            let projects = &self.stored.projects;
            !projects.is_empty()
                && (projects.contains_key(folder)
                    || Some(folder) == top && projects.contains_key(&key(folder)))
        };
        let found = start
            .ancestors()
            .filter(|folder| *folder != home && (is_trusted(folder) || is_own(folder)));
        let mut folders: Vec<PathBuf> = found.map(Into::into).collect();
        // A linked work tree inside the main one has the same policy.
        folders.dedup_by(|outer, inner| key(outer) == key(inner));
        folders
    }

    /// The IR that is trusted for a project.
    pub fn trusted(&self, folder: &Path) -> Result<Option<Policy>> {
        let found = self.stored.projects.get_key_value(&key(folder));
        found
            .map(|(project, trusted)| self.load(project, trusted))
            .transpose()
    }

    /// What is in force for a project: its file, if that permits no more than a person trusted, or else what was
    /// last in force. With `may_save`, the store remembers such a file.
    pub fn overlay(&self, folder: &Path, may_save: bool) -> Result<Overlay> {
        let path = project::policy_path(folder);
        let text = Some(&path)
            .filter(|path| path.is_file())
            .and_then(|path| files::read_text(path).ok());
        let source = text.as_ref().map(|text| Hash::of(text.as_bytes()));
        let overlay = |state, policy| {
            Ok(Overlay {
                folder: folder.into(),
                state,
                policy,
                source,
            })
        };
        let Some((project, known)) = self.stored.projects.get_key_value(&key(folder)) else {
            return overlay(State::Untrusted, None);
        };
        let last = self.load(project, known)?;
        let Some(text) = text else {
            return overlay(
                if path.exists() {
                    State::Changed
                } else {
                    State::Missing
                },
                Some(last),
            );
        };
        if known.source == source {
            return overlay(State::Trusted, Some(last));
        }
        match policy_file::parse(&Disk, &path, &text) {
            Ok(loaded) if loaded.policy.hash() == last.hash() => {
                overlay(State::Trusted, Some(last))
            }
            Ok(loaded) if self.is_within(known.confirmed(), &loaded.policy)? => {
                // A linked work tree is on another branch, which must not bind the others. A failed save only costs time.
                if may_save && project == folder {
                    _ = self.follow(
                        project,
                        known,
                        Trusted::new(&loaded, &text, Some(known.confirmed().to_owned())),
                    );
                }
                overlay(State::Trusted, Some(loaded.policy))
            }
            _ => overlay(State::Changed, Some(last)),
        }
    }

    fn load(&self, project: &Path, trusted: &Trusted) -> Result<Policy> {
        crate::cache::policy(&self.path, trusted.policy.get(), project)
    }

    fn is_within(&self, confirmed: &RawValue, policy: &Policy) -> Result<bool> {
        let confirmed = policy_file::parse(&Disk, &self.path, confirmed.get())?.policy;
        Ok(diff::is_within(&confirmed, policy))
    }

    /// Replaces a project's entry, unless a person has changed their trust since `known` was read.
    fn follow(&self, project: &Path, known: &Trusted, next: Trusted) -> Result<()> {
        files::update(&self.path, |stored: &mut Stored| {
            let entry = stored.projects.get_mut(project);
            if let Some(entry) =
                entry.filter(|entry| entry.confirmed().get() == known.confirmed().get())
            {
                *entry = next;
            }
            Ok(())
        })
    }

    /// Trusts the policy that was loaded from this text.
    pub fn save(&self, folder: &Path, loaded: &Loaded, text: &str) -> Result<()> {
        files::update(&self.path, |stored: &mut Stored| {
            stored
                .projects
                .insert(key(folder), Trusted::new(loaded, text, None));
            Ok(())
        })
    }

    /// Stops trusting a project, and says whether it was trusted.
    pub fn remove(&self, folder: &Path) -> Result<bool> {
        files::update(&self.path, |stored: &mut Stored| {
            Ok(stored.projects.remove(&key(folder)).is_some())
        })
    }
}

impl Overlay {
    /// What is amiss and what mends it, unless all is well.
    pub fn problem(&self) -> Option<(String, &'static str)> {
        let (what, fix) = match self.state {
            State::Trusted => return None,
            State::Untrusted => (
                "is not trusted, so its rules do not apply",
                "Review it with `interlock trust add`",
            ),
            State::Changed => (
                "has changed, and the version that you trusted stays in force, without any of the new rules",
                "Review the change with `interlock trust add`",
            ),
            State::Missing => (
                "is missing, and the version that you trusted stays in force",
                "`interlock trust remove` drops it",
            ),
        };
        Some((
            format!("{} {what}", project::policy_path(&self.folder).display()),
            fix,
        ))
    }

    /// The same, as sentences for the user.
    pub fn warning(&self) -> Option<String> {
        self.problem().map(|(what, fix)| format!("{what}. {fix}."))
    }
}
