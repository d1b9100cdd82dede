//! What the broker knows of the run's repository. Nothing is read until it is needed.

use std::path::PathBuf;

use interlock_host::git::{Commit, Layout, ObjectId};
use interlock_host::home::Home;
use interlock_host::paths::{AbsPath, RealPath};
use interlock_sandbox::NameRules;

use super::displaced::Displaced;
use super::error::WindowError;
use super::record::Event;
use super::ref_watch::RefWatch;
use super::trust::TrustedStates;
use super::work_trees::WorkTrees;
use super::{refs, remote, witness};
use crate::users_programs::UsersPrograms;

const AUTOSTASH_FILES: [&str; 3] = [
    "rebase-merge/autostash",
    "rebase-apply/autostash",
    "MERGE_AUTOSTASH",
];

pub(super) struct Repository {
    pub rules: NameRules,
    /// The folder that the work trees share. It need not exist yet.
    pub git_dir: RealPath,
    pub home: AbsPath,
    /// The broker's folder for this repository, which all of its work trees share.
    pub work_dir: PathBuf,
    pub trees: WorkTrees,
    pub displaced: Displaced,
    refs: Option<RefWatch>,
    trust: Option<TrustedStates>,
}

impl Repository {
    pub(super) fn new(
        rules: &NameRules,
        root: &RealPath,
        home: &Home,
    ) -> Result<Self, WindowError> {
        let git_dir = Layout::of(root)?.map_or_else(|| root.child(".git"), |layout| layout.common);
        let work_dir = home.work_dir(&git_dir)?;
        Ok(Self {
            trees: WorkTrees::new(rules, root, &git_dir, &work_dir)?,
            rules: rules.clone(),
            home: RealPath::resolve(&home.user).into(),
            git_dir,
            work_dir,
            displaced: Displaced::default(),
            refs: None,
            trust: None,
        })
    }

    pub(super) fn refs(&mut self) -> Result<&mut RefWatch, WindowError> {
        let refs = match self.refs.take() {
            Some(refs) => refs,
            None => RefWatch::open(&self.git_dir, self.trees.root(), &self.work_dir)?,
        };
        Ok(self.refs.insert(refs))
    }

    /// The states, without what has been recorded since they were last asked for.
    fn known_states(&mut self) -> Result<&mut TrustedStates, WindowError> {
        let trust = match self.trust.take() {
            Some(trust) => trust,
            None => TrustedStates::new(&self.git_dir)?,
        };
        Ok(self.trust.insert(trust))
    }

    /// The states that the record makes trusted.
    pub(super) fn trust(&mut self) -> Result<&TrustedStates, WindowError> {
        self.refs()?;
        self.known_states()?;
        let (Some(refs), Some(trust)) = (&self.refs, &mut self.trust) else {
            unreachable!("both have just been opened");
        };
        trust.learn(refs.record.events());
        Ok(trust)
    }

    /// Trusts the remote's default branch, as the remote itself reports it.
    pub(super) fn ask_remote(&mut self) -> Result<(), WindowError> {
        let Some(url) = self.refs()?.origin.clone() else {
            return Ok(());
        };
        let tip = remote::default_branch_tip(
            &url,
            self.trees.root(),
            &UsersPrograms::avoiding(self.rules.writable_places()),
        )?;
        if self.trust()?.commits.commit(tip).is_err() {
            return Err(WindowError::Remote(
                "it has moved on, so run `git fetch` and try again".into(),
            ));
        }
        Ok(self.refs()?.record.append([Event::Merged(tip)])?)
    }

    /// Trusts what these work trees show of a commit that a branch is about to get.
    pub(super) fn witness_new(
        &mut self,
        id: ObjectId,
        trees: &[RealPath],
    ) -> Result<(), WindowError> {
        if self.refs()?.record.has(&Event::Outside(id)) {
            return Ok(());
        }
        let (rules, root) = (self.rules.clone(), self.trees.root().clone());
        let commit = self.known_states()?.commits.commit(id)?;
        // The third parent of a stash has the untracked files.
        for id in [id].iter().chain(commit.parents.get(2)) {
            let commits = &self.known_states()?.commits;
            let commit = commits.commit(*id)?;
            if witness::is_of_interest(commits, &rules, &root, &commit)? {
                for tree in trees {
                    self.witness(&commit, tree)?;
                }
            }
        }
        Ok(())
    }

    /// Trusts what a work tree shows of a commit. No step may be under way there.
    pub(super) fn witness(&mut self, commit: &Commit, tree: &RealPath) -> Result<(), WindowError> {
        if !self.trees.is_sound(tree)? {
            return Ok(());
        }
        let rules = self.rules.clone();
        let event = witness::witness(self.trust()?, &rules, tree, commit)?;
        Ok(self.refs()?.record.append(event)?)
    }

    /// As [`Self::witness`], for the stash that `--autostash` keeps in a file of its own and in no branch.
    pub(super) fn witness_autostash(&mut self, tree: &RealPath) -> Result<(), WindowError> {
        let Some(layout) = Layout::of(tree)? else {
            return Ok(());
        };
        for name in AUTOSTASH_FILES {
            for id in refs::ids_in(&refs::read_regular(&layout.own.join(name))?) {
                let commit = self.known_states()?.commits.commit(id)?;
                self.witness(&commit, tree)?;
            }
        }
        Ok(())
    }

    /// Whether a work tree lies where the one around it has no files, whose rules it would get round.
    pub(super) fn stands_alone(&mut self, tree: &RealPath) -> Result<bool, WindowError> {
        let outer = tree.parent().and_then(|above| self.trees.holding(above));
        let Some(place) = outer.and_then(|outer| tree.relative_to(&outer)) else {
            return Ok(true);
        };
        if self.trees.is_sound(tree)? {
            return Ok(true);
        }
        let trust = self.trust()?;
        let mut states = trust.states().iter();
        Ok(!states.any(|state| {
            trust
                .commits
                .contains(state.commit.tree, &place)
                .unwrap_or(false)
        }))
    }
}
