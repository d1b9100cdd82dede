//! One git command: the protected files that it may change, and its undoing if it goes too far.

mod files;
mod trees;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use interlock_host::git::{FileMode, Repo};
use interlock_host::paths::{AbsPath, RealPath};
use interlock_sandbox::{Action, FileKind, ProcessId};
use rustc_hash::FxHashSet;

use self::files::Diverted;
use self::trees::Move;
use super::disk;
use super::error::WindowError;
use super::journal::Journal;
use super::protocol::Closed;
use super::repository::Repository;
use super::step::{Outcome, Step};

/// How long protected files may stay between two states.
const STEP_TIME_LIMIT: Duration = Duration::from_secs(300);

pub(super) struct Window {
    pub shim: ProcessId,
    /// The processes that are known to be git's, beneath the shim.
    pub members: FxHashSet<ProcessId>,
    pub journal: Journal,
    pub failure: Option<WindowError>,
    steps: Vec<Step>,
    step_began: Option<Instant>,
    diverted: Vec<Diverted>,
    /// The work trees whose protected files it has changed. No other window may, until it closes.
    claimed: BTreeSet<RealPath>,
    /// The work trees that it has made, or moved to.
    new_trees: Vec<RealPath>,
    trees_made_before: usize,
    moving: Option<Move>,
    /// What came of asking the remote, which is done once.
    remote: Option<Result<(), WindowError>>,
    needs_generating: bool,
    /// The hidden files that it has written, which stay in sight until it closes.
    spared: Vec<AbsPath>,
    /// What came of undoing the command.
    undone: Option<Result<(), WindowError>>,
}

impl Window {
    pub(super) fn new(shim: ProcessId, repo: &Repository) -> Self {
        Self {
            shim,
            members: FxHashSet::default(),
            journal: Journal::new(&repo.work_dir),
            failure: None,
            steps: Vec::new(),
            step_began: None,
            diverted: Vec::new(),
            claimed: BTreeSet::new(),
            new_trees: Vec::new(),
            trees_made_before: repo.trees.made_count(),
            moving: None,
            remote: None,
            needs_generating: false,
            spared: Vec::new(),
            undone: None,
        }
    }

    pub(super) fn fail(&mut self, error: WindowError) {
        self.failure.get_or_insert(error);
    }

    pub(super) fn is_undone(&self) -> bool {
        self.undone.is_some()
    }

    pub(super) fn has_claimed(&self, tree: &RealPath) -> bool {
        self.claimed.contains(tree)
    }

    /// Whether a work tree's protected files may be in no trusted state.
    pub(super) fn is_changing(&self, tree: &RealPath) -> bool {
        self.steps.iter().any(|step| step.root == *tree)
    }

    /// Git finishes one file before it changes another, so a process that calls again has finished.
    pub(super) fn before_call(&mut self, repo: &mut Repository, process: ProcessId) {
        self.moving = None;
        if let Some(at) = self
            .diverted
            .iter()
            .position(|file| file.process == process)
        {
            let diverted = self.diverted.swap_remove(at);
            self.land(repo, &diverted);
        }
        if self
            .step_began
            .is_some_and(|at| at.elapsed() > STEP_TIME_LIMIT)
        {
            self.fail(WindowError::TimedOut(STEP_TIME_LIMIT.as_secs()));
            self.undo(repo);
        }
    }

    /// The step that is under way in a work tree.
    fn step(&mut self, repo: &mut Repository, root: &RealPath) -> Result<&mut Step, WindowError> {
        if let Some(at) = self.steps.iter().position(|step| step.root == *root) {
            return Ok(&mut self.steps[at]);
        }
        if !self.claimed.contains(root) {
            repo.refs()?.look()?;
            if !repo.stands_alone(root)? {
                return Err(WindowError::NoWorkTree(root.to_path_buf()));
            }
        }
        let head = Repo::at(root)?
            .map(|repo| repo.head_commit())
            .transpose()?
            .flatten();
        let head = head
            .map(|id| Ok::<_, WindowError>(repo.trust()?.commits.commit(id)?))
            .transpose()?;
        if self.claimed.insert(root.clone())
            && let Some(head) = &head
        {
            // So that git can come back to a commit that no ref was seen to get.
            repo.witness(head, root)?;
            repo.witness_autostash(root)?;
        }
        self.step_began.get_or_insert_with(Instant::now);
        self.steps.push(Step {
            root: root.clone(),
            head,
            files: Default::default(),
        });
        Ok(self.steps.last_mut().expect("one has just been added"))
    }

    /// Asks the remote if that has not been done, and says whether more may be trusted now.
    fn ask_remote(&mut self, repo: &mut Repository) -> bool {
        self.remote.is_none() && self.remote.insert(repo.ask_remote()).is_ok()
    }

    /// Lands what git has written, and checks the state that it has come to.
    pub(super) fn end_steps(&mut self, repo: &mut Repository) {
        for diverted in std::mem::take(&mut self.diverted) {
            self.land(repo, &diverted);
        }
        while self.failure.is_none()
            && let Some(step) = self.steps.pop()
        {
            match self.check(repo, &step) {
                Ok(outcome) => self.needs_generating |= outcome == Outcome::Merged,
                Err(error) => {
                    self.steps.push(step);
                    self.fail(error);
                }
            }
        }
        if self.steps.is_empty() {
            self.step_began = None;
        }
    }

    fn check(&mut self, repo: &mut Repository, step: &Step) -> Result<Outcome, WindowError> {
        if step.root != *repo.trees.root() {
            if is_gone(&step.root) {
                return Ok(Outcome::Whole);
            }
            if is_gone(&step.root.join(".git")) {
                return Err(WindowError::NoWorkTree(step.root.to_path_buf()));
            }
        }
        let rules = repo.rules.clone();
        let restored = repo.displaced.restored_by(step);
        let outcome = match step.check(repo.trust()?, &rules, &restored) {
            Err(WindowError::Mixed { .. }) if self.ask_remote(repo) => {
                step.check(repo.trust()?, &rules, &restored)?
            }
            result => result?,
        };
        repo.displaced.note(step);
        let mut landed = step.files.values().filter_map(|file| file.after);
        if landed.any(|file| file.mode == FileMode::Symlink) {
            // The rules then look afresh for what protected symlinks lead to.
            rules.set_policies(rules.policies());
        }
        Ok(outcome)
    }

    fn undo(&mut self, repo: &mut Repository) {
        if self.undone.is_none() {
            let doubted = repo.trees.doubt_made_after(self.trees_made_before);
            self.undone = Some(self.journal.undo().and(doubted).map_err(Into::into));
        }
        self.diverted.clear();
        self.steps.clear();
        self.step_began = None;
    }

    /// Lets the command stand, or undoes it.
    pub(super) fn close(mut self, repo: &mut Repository) -> Closed {
        self.end_steps(repo);
        if !self.new_trees.is_empty() {
            let linked = repo.trees.linked();
            let is_stray = |tree: &&RealPath| !linked.contains(tree) && !is_gone(tree);
            if let Some(tree) = self.new_trees.iter().find(is_stray) {
                self.fail(WindowError::NoWorkTree(tree.to_path_buf()));
            }
        }
        match self.failure {
            Some(_) => self.undo(repo),
            None => self.remove_empty_dirs(repo),
        }
        self.settle_trees(repo);
        for file in &self.spared {
            repo.rules.stop_sparing(file);
        }
        if self.failure.is_some() {
            self.claimed.insert(repo.trees.root().clone());
        }
        let written = self.claimed.iter().filter(|tree| !is_gone(tree));
        Closed {
            needs_generating: self.needs_generating && self.failure.is_none(),
            written: written
                .filter_map(|tree| Some(tree.to_str()?.into()))
                .collect(),
            refusal: self.refusal(),
        }
    }

    /// A folder with a protected name stays only if git has put something in it.
    fn remove_empty_dirs(&self, repo: &Repository) {
        for dir in self.journal.new_dirs().filter_map(AbsPath::new) {
            let is_free = matches!(repo.rules.stop(&dir, FileKind::Dir, Action::Make), Ok(None));
            if !is_free && disk::is_direct(&dir) && !is_submodule(repo, &dir) {
                // It fails for one that is not empty.
                _ = fs::remove_dir(&dir);
            }
        }
    }

    fn refusal(&self) -> Option<String> {
        let mut text = format!("{}.", self.failure.as_ref()?);
        if let Some(Err(error)) = &self.remote {
            text += &format!(" Also, {error}.");
        }
        text += &match &self.undone {
            Some(Err(error)) => format!(" The command could not be undone in full: {error}"),
            _ => " The command has been undone: HEAD, the branches, the index and the files are as they were.".into(),
        };
        Some(text)
    }
}

fn is_gone(path: &Path) -> bool {
    path.symlink_metadata()
        .is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound)
}

/// Git makes an empty folder for a submodule that is not checked out.
fn is_submodule(repo: &Repository, dir: &AbsPath) -> bool {
    let staged = || {
        let tree = repo.trees.holding(dir)?;
        Repo::at(&tree)
            .ok()??
            .staged_file(&dir.relative_to(&tree)?)
            .ok()?
    };
    dir.read_dir()
        .is_ok_and(|mut entries| entries.next().is_none())
        && staged().is_some_and(|file| file.mode == FileMode::Submodule)
}
