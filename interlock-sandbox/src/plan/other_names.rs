//! The other names by which a protected file could be changed: hard links, and where symlinks lead.
//!
//! Finding them takes a walk of the work tree, so each kind is looked for when it first matters.

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

use interlock_host::paths::{AbsPath, is_within};
use interlock_host::sys::Inode;
use rustc_hash::FxHashMap;

use super::candidates::Scope;
use super::link_search::LinkSearch;
use super::path_access::Cause;
use super::planner::{Alias, Plan};
use super::rules::PathRules;
use crate::access::Access;
use crate::error::SandboxError;

type FileId = (u64, u64);

/// A file's time of change may be this much earlier than the clock's.
const COARSE_SECONDS: i64 = 2;

/// The symlinks at protected names, and on the way to them.
pub(super) struct Symlinks(Vec<Alias>);

impl Symlinks {
    pub(super) fn find(rules: PathRules<'_>) -> Result<Self, SandboxError> {
        Ok(Self(Plan::new(rules, Scope::Symlinks)?.aliases))
    }

    /// The protected paths that lead to this one.
    pub(super) fn names_of<'s>(&'s self, path: &'s AbsPath) -> impl Iterator<Item = AbsPath> + 's {
        let leading_here = self.0.iter().filter(|alias| is_within(path, &alias.path));
        leading_here.filter_map(|alias| Some(alias.of.locate(path.strip_prefix(&alias.path).ok()?)))
    }
}

/// The protected files that have several hard links.
#[derive(Default)]
pub(super) struct HardLinks {
    protected: FxHashMap<FileId, Vec<AbsPath>>,
    /// A link changes its file's time, so the search covers every file that is older than this.
    searched_at: Option<i64>,
    /// Files that had no protected name when they had so many links.
    free: FxHashMap<FileId, u64>,
}

impl HardLinks {
    pub(super) fn protected_names(
        &mut self,
        inode: Inode,
        changed_at: i64,
        rules: PathRules<'_>,
    ) -> Result<Vec<AbsPath>, SandboxError> {
        if self
            .free
            .get(&inode.id)
            .is_some_and(|links| inode.links <= *links)
        {
            return Ok(Vec::new());
        }
        if self
            .searched_at
            .is_none_or(|searched| changed_at >= searched)
        {
            self.search(rules)?;
        }
        let names = self.protected.get(&inode.id).cloned().unwrap_or_default();
        if names.is_empty() {
            self.free.insert(inode.id, inode.links);
        }
        Ok(names)
    }

    /// Takes in a link that the supervisor has made, and so has judged.
    pub(super) fn note_new_link(&mut self, before: Inode) {
        if before.links <= 1 || self.free.contains_key(&before.id) {
            self.free.insert(before.id, before.links + 1);
        }
    }

    fn search(&mut self, rules: PathRules<'_>) -> Result<(), SandboxError> {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        let plan = Plan::new(rules, Scope::Everything)?;
        let mut causes = BTreeMap::new();
        for (path, found) in &plan.paths {
            // A hidden file with another link has been refused at the start.
            if found.access == Access::ReadOnly && found.cause != Cause::Location {
                causes.insert(path.clone(), found.cause);
            }
        }
        let mut search = LinkSearch::new(rules.tree, &causes);
        if causes.values().any(|cause| *cause == Cause::DefaultDeny) {
            search.add(&rules.options.root)?;
        }
        search.add_named()?;
        self.protected.clear();
        for (id, file) in search.found {
            let names = file.names.iter().filter_map(|name| AbsPath::new(name));
            self.protected.insert(id, names.collect());
        }
        self.searched_at = Some(now.as_secs() as i64 - COARSE_SECONDS);
        Ok(())
    }
}
