//! The states that protected files may be put in.
//!
//! A commit that was made outside is trusted, but for what it inherits from commits that were made
//! inside. One that was made inside is trusted only for what the broker saw on disk at the time.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;

use interlock_host::git::{Commit, Commits, GitError, ObjectId, TreeFile};
use interlock_host::paths::RepoPath;
use rustc_hash::{FxHashMap, FxHashSet};

use super::record::Event;

/// How many commits are followed back from the tips that are learnt at one time.
const MAX_HISTORY: usize = 10_000;
/// How many of the states that last held a file are tried first for the next.
const RECENT_STATES: usize = 4;

/// A commit that is trusted for some or all of its files.
pub(super) struct State {
    pub commit: Commit,
    pub source: Source,
}

/// Why a commit is trusted.
pub(super) enum Source {
    /// It was made outside.
    Outside,
    /// It is on the remote's default branch.
    Merged,
    /// Where it differs from the tree `base` in these groups, it was on disk.
    Witnessed {
        base: Option<ObjectId>,
        groups: Vec<String>,
    },
}

impl State {
    pub(super) fn speaks_for(&self, group: &str) -> bool {
        match &self.source {
            Source::Outside | Source::Merged => true,
            Source::Witnessed { groups, .. } => groups.iter().any(|known| known == group),
        }
    }
}

/// What commits from inside did to each path, where a commit from outside builds on them.
type Inherited = FxHashSet<(RepoPath, Option<TreeFile>)>;

pub(super) struct TrustedStates {
    pub commits: Commits,
    learnt_events: usize,
    /// The newest first.
    states: Vec<State>,
    outside: FxHashSet<ObjectId>,
    merged: FxHashSet<ObjectId>,
    inside: FxHashSet<ObjectId>,
    /// The commits from inside that are parents of ones from outside.
    built_on: Vec<ObjectId>,
    /// It holds `None` if those commits cannot all be read.
    inherited: OnceCell<Option<Inherited>>,
    recent: RefCell<Vec<usize>>,
}

impl TrustedStates {
    pub(super) fn new(git_dir: &Path) -> Result<Self, GitError> {
        Ok(Self {
            commits: Commits::open(git_dir)?,
            learnt_events: 0,
            states: Vec::new(),
            outside: FxHashSet::default(),
            merged: FxHashSet::default(),
            inside: FxHashSet::default(),
            built_on: Vec::new(),
            inherited: OnceCell::new(),
            recent: RefCell::default(),
        })
    }

    /// Takes in those of the record's events that it has not seen.
    pub(super) fn learn(&mut self, events: &[Event]) {
        let news = &events[self.learnt_events..];
        if news.is_empty() {
            return;
        }
        self.learnt_events = events.len();
        for batch in news.chunk_by(|a, b| std::mem::discriminant(a) == std::mem::discriminant(b)) {
            let tips = batch.iter().filter_map(|event| match event {
                Event::Outside(id) | Event::Inside(id) | Event::Merged(id) => Some(*id),
                _ => None,
            });
            match batch[0] {
                Event::Outside(_) => self.add_outside(tips.collect()),
                Event::Inside(_) => self.add_inside(tips.collect()),
                Event::Merged(_) => self.add_merged(tips.collect()),
                _ => batch.iter().for_each(|event| self.add_witnessed(event)),
            }
        }
        self.states.sort_by_key(|state| Reverse(state.commit.time));
        self.recent.get_mut().clear();
    }

    fn is_classed(&self, id: ObjectId) -> bool {
        self.outside.contains(&id) || self.inside.contains(&id)
    }

    fn add_outside(&mut self, tips: Vec<ObjectId>) {
        for commit in self.history(tips, |id| self.is_classed(id)) {
            for parent in &commit.parents {
                if self.inside.contains(parent) {
                    self.built_on.push(*parent);
                    self.inherited.take();
                }
            }
            self.outside.insert(commit.id);
            let source = Source::Outside;
            self.states.push(State { commit, source });
        }
    }

    fn add_inside(&mut self, tips: Vec<ObjectId>) {
        let history = self.history(tips.clone(), |id| self.is_classed(id));
        // A tip counts even if its object is not there yet.
        for id in history.iter().map(|commit| commit.id).chain(tips) {
            if !self.outside.contains(&id) {
                self.inside.insert(id);
            }
        }
    }

    fn add_merged(&mut self, tips: Vec<ObjectId>) {
        let history = self.history(tips, |id| self.merged.contains(&id));
        let ids: FxHashSet<_> = history.iter().map(|commit| commit.id).collect();
        self.states.retain(|state| !ids.contains(&state.commit.id));
        self.inside.retain(|id| !ids.contains(id));
        self.outside.extend(&ids);
        self.merged.extend(ids);
        self.inherited.take();
        for commit in history {
            let source = Source::Merged;
            self.states.push(State { commit, source });
        }
    }

    /// A commit that has been pruned since is passed over.
    fn add_witnessed(&mut self, event: &Event) {
        if let Event::Witnessed {
            commit,
            base,
            groups,
        } = event
            && let Ok(commit) = self.commits.commit(*commit)
            && let Ok(base) = base.map(|id| self.commits.commit(id)).transpose()
        {
            let source = Source::Witnessed {
                base: base.map(|base| base.tree),
                groups: groups.clone(),
            };
            self.states.push(State { commit, source });
        }
    }

    /// The tips and their newest ancestors, down to those that are known. What cannot be read is left out.
    fn history(&self, tips: Vec<ObjectId>, is_known: impl Fn(ObjectId) -> bool) -> Vec<Commit> {
        let limit = tips.len() + MAX_HISTORY;
        let mut found = FxHashMap::default();
        let mut by_time = BinaryHeap::new();
        let mut next = tips;
        loop {
            for id in next {
                if !is_known(id)
                    && !found.contains_key(&id)
                    && let Ok(commit) = self.commits.commit(id)
                    && !is_known(commit.id)
                {
                    by_time.push((commit.time, commit.id));
                    found.insert(commit.id, commit);
                }
            }
            match by_time.pop() {
                Some((_, id)) if found.len() < limit => next = found[&id].parents.clone(),
                _ => return found.into_values().collect(),
            }
        }
    }

    fn find_inherited(&self) -> Option<Inherited> {
        let mut inherited = Inherited::default();
        let mut seen = FxHashSet::default();
        let mut pending = self.built_on.clone();
        while let Some(id) = pending.pop() {
            if self.outside.contains(&id) || !seen.insert(id) {
                continue;
            }
            if seen.len() > MAX_HISTORY {
                return None;
            }
            let commit = self.commits.commit(id).ok()?;
            let parents = self.parent_trees(&commit).ok()?;
            for change in self
                .commits
                .changes(parents.first().copied(), commit.tree)
                .ok()?
            {
                if !self.any_has(&parents, &change.path, change.new).ok()? {
                    inherited.insert((change.path, change.new));
                }
            }
            pending.extend(commit.parents);
        }
        Some(inherited)
    }

    fn parent_trees(&self, commit: &Commit) -> Result<Vec<ObjectId>, GitError> {
        let trees = commit
            .parents
            .iter()
            .map(|id| Ok(self.commits.commit(*id)?.tree));
        trees.collect()
    }

    fn any_has(
        &self,
        trees: &[ObjectId],
        path: &RepoPath,
        file: Option<TreeFile>,
    ) -> Result<bool, GitError> {
        for tree in trees {
            if self.commits.file(Some(*tree), path)? == file {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a trusted state has this file at a path of this group, or for `None`, has no file there.
    pub(super) fn holds(&self, group: &str, path: &RepoPath, file: Option<TreeFile>) -> bool {
        let inherited = self
            .inherited
            .get_or_init(|| self.find_inherited())
            .as_ref();
        let may_be_inherited = inherited.is_none_or(|known| known.contains(&(path.clone(), file)));
        let holds_it = |state: &State| -> Result<bool, GitError> {
            if !state.speaks_for(group) || self.commits.file(Some(state.commit.tree), path)? != file
            {
                return Ok(false);
            }
            Ok(match state.source {
                Source::Outside if may_be_inherited => {
                    !self.any_has(&self.parent_trees(&state.commit)?, path, file)?
                }
                Source::Outside | Source::Merged => true,
                Source::Witnessed { base, .. } => self.commits.file(base, path)? != file,
            })
        };
        let mut recent = self.recent.borrow_mut();
        let mut places = recent.iter().copied().chain(0..self.states.len());
        // A state that cannot be read holds nothing.
        let Some(found) = places.find(|at| holds_it(&self.states[*at]).unwrap_or(false)) else {
            return false;
        };
        if !recent.contains(&found) {
            recent.insert(0, found);
            recent.truncate(RECENT_STATES);
        }
        true
    }

    /// All states, the newest first.
    pub(super) fn states(&self) -> &[State] {
        &self.states
    }

    /// The nearest commit from outside among a commit and its first parents.
    pub(super) fn outside_base(&self, commit: &Commit) -> Result<Option<Commit>, GitError> {
        let mut commit = commit.clone();
        for _ in 0..MAX_HISTORY {
            if self.outside.contains(&commit.id) {
                return Ok(Some(commit));
            }
            let Some(parent) = commit.parents.first() else {
                break;
            };
            commit = self.commits.commit(*parent)?;
        }
        Ok(None)
    }
}
