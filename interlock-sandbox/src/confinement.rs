//! What a confined command really can and cannot do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_host::paths::{AbsPath, PathKind, RealPath};
use interlock_host::project;
use interlock_ir::Policy;

use crate::access::Access;
use crate::backend::Mechanism;
use crate::bubblewrap::{self, MountTable};
use crate::ceiling::Ceiling;
use crate::error::SandboxError;
use crate::file_tree::FileKind;
use crate::judge::Action;
use crate::options::{Network, Options, Tier};
use crate::plan::{NameRules, Scope};

/// A plan as a back end holds it.
///
/// That can be less than the policies ask for: no mount protects a lone file that does not exist.
/// So every answer here is the back end's, and whoever relies on a path's protection asks here.
#[derive(Clone, Debug)]
pub struct Confinement {
    root: RealPath,
    policy_files: Vec<AbsPath>,
    ceiling: Option<Ceiling>,
    rules: NameRules,
    mechanism: Mechanism,
}

impl Confinement {
    /// Plans for the files as they are now. It changes nothing.
    pub fn plan(policies: &[Arc<Policy>], options: &Options) -> Result<Self, SandboxError> {
        let rules = NameRules::new(policies, options)?;
        let scope = match options.tier {
            Tier::Supervisor => Scope::Hidden,
            Tier::Mounts => Scope::Everything,
        };
        let mut table = rules.with_plan(scope, bubblewrap::lay_out)?;
        rules.note_hidden(table.hidden().cloned());
        if options.tier == Tier::Supervisor {
            table.supervised = Some(rules.clone());
        }
        Ok(Self {
            root: options.root.clone(),
            policy_files: options.policy_files.clone(),
            ceiling: Ceiling::of(options),
            rules,
            mechanism: Mechanism::Bubblewrap(table),
        })
    }

    /// What holds the rules about changing files.
    pub fn tier(&self) -> Tier {
        self.table().tier()
    }

    /// What a command has of the network.
    pub fn network(&self) -> Network {
        self.table().network()
    }

    /// The rules themselves, which only the supervisor holds exactly.
    pub fn rules(&self) -> &NameRules {
        &self.rules
    }

    /// The work tree.
    pub fn root(&self) -> &RealPath {
        &self.root
    }

    /// How the plan is held, for showing to a person.
    pub fn mechanism(&self) -> &Mechanism {
        &self.mechanism
    }

    fn table(&self) -> &MountTable {
        let Mechanism::Bubblewrap(table) = &self.mechanism;
        table
    }

    /// What a confined command can do with the host's file at this real path.
    pub fn access(&self, real: &Path) -> Access {
        self.table().access(real)
    }

    /// Whether a mount hides this real path, or a rule would hide such a file.
    pub fn hides(&self, real: &AbsPath, kind: PathKind) -> bool {
        self.table().mounted(real) == Some(Access::Hidden)
            || kind == PathKind::File && self.rules.hides(real)
    }

    /// Whether a path lies in a folder that the command has an empty one of its own for.
    pub fn is_private(&self, real: &Path) -> bool {
        self.table().is_out_of_sight(real)
    }

    /// Whether anything strictly beneath a folder is writable, whatever the folder's own access.
    pub fn has_writable_beneath(&self, dir: &AbsPath) -> bool {
        match self.tier() {
            Tier::Supervisor => !dir.is_file() && self.rules.has_writable_beneath(dir),
            Tier::Mounts => {
                (self.table().beneath(dir)).any(|mount| mount.access == Access::Writable)
            }
        }
    }

    /// Whether a confined command can put something else in the place of this folder.
    pub fn can_replace(&self, dir: &AbsPath) -> bool {
        if self.tier() == Tier::Supervisor {
            return !matches!(
                self.rules.stop(dir, FileKind::Dir, Action::MoveAway),
                Ok(Some(_))
            );
        }
        !self.must_stay(dir)
            && dir
                .parent()
                .is_some_and(|parent| self.access(parent) == Access::Writable)
    }

    /// Whether removing this folder from outside would break the sandbox.
    pub fn must_stay(&self, dir: &Path) -> bool {
        self.table().mounts().contains_key(dir)
    }

    /// The folder inside that holds this program, and whatever a job is supplied with.
    pub fn own_dir(&self) -> &'static Path {
        self.table().own_dir()
    }

    /// The paths at which the back end sets an access, parents before children.
    pub fn held_paths(&self) -> Result<Vec<(PathBuf, Access)>, SandboxError> {
        let table = self.table();
        let mut held = BTreeMap::new();
        for (path, mount) in table.mounts() {
            held.insert(path.to_path_buf(), mount.access);
        }
        for place in table.supervised_places() {
            if place.exists() {
                held.insert(place.into(), Access::Writable);
            }
        }
        if self.tier() == Tier::Supervisor {
            // It needs no list of the protected paths, so one is made only to be shown.
            let named = self.rules.with_plan(Scope::Everything, |plan| {
                Ok(Vec::from_iter(plan.paths.keys().cloned()))
            })?;
            for path in named {
                let access = self.access(&path);
                if path.parent().is_some_and(|dir| self.access(dir) != access) && path.exists() {
                    held.entry(path.into()).or_insert(access);
                }
            }
        }
        Ok(held.into_iter().collect())
    }

    /// The files that the policies are read from, and the folder that one is built from.
    pub fn policy_paths(&self) -> Vec<PathBuf> {
        let files = self.policy_files.iter().map(|file| file.to_path_buf());
        files.chain(project::policy_crate(&self.root)).collect()
    }

    /// The organisation's rule that keeps the broker from publishing this file of the work tree at `root`.
    pub fn ceiling_over(&self, root: &RealPath, file: &Path) -> Option<String> {
        self.ceiling.as_ref()?.rule_against(root, file)
    }

    /// Whether this path is or lies in one of those, so that the broker must never replace it.
    pub fn is_policy(&self, path: &Path) -> bool {
        self.policy_paths().iter().any(|own| path.starts_with(own))
    }
}
