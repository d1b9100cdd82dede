//! One git command: the protected files that it may change, and its undoing if it goes too far.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, Instant};

use interlock_host::files::IoContext;
use interlock_host::git::{FileMode, Repo, TreeFile};
use interlock_host::paths::{AbsPath, RealPath, RepoPath};
use interlock_sandbox::{Action, Change, FileKind, ProcessId, Stop, Verdict};
use rustc_hash::FxHashSet;

use super::disk::{self, Written};
use super::error::WindowError;
use super::group::{Group, GroupKind};
use super::journal::{Fate, Journal};
use super::protocol::Closed;
use super::repository::Repository;
use super::step::{Outcome, Step, Touched};
use super::{process, sibling};

/// How long protected files may stay between two states.
const STEP_TIME_LIMIT: Duration = Duration::from_secs(300);

/// A protected file that git is writing, to a file that has no name.
struct Diverted {
    process: ProcessId,
    root: RealPath,
    path: RepoPath,
    file: File,
    has_placeholder: bool,
}

/// The rename of a whole work tree, while the supervisor asks about each name in it.
struct Move {
    from: RealPath,
    to: Option<RealPath>,
}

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

    /// The verdict on a change that makes, moves or removes a whole work tree, if it is such a one.
    pub(super) fn change_of_tree(
        &mut self,
        repo: &mut Repository,
        change: &Change<'_>,
    ) -> Result<Option<Verdict>, WindowError> {
        if let Some(moving) = self.moving.take() {
            return self.move_tree(repo, moving, change).map(Some);
        }
        let path = change.path;
        let tree = repo.trees.holding(path);
        let linked = tree
            .clone()
            .filter(|tree| !repo.trees.root().starts_with(tree));
        let linked = linked.filter(|tree| {
            repo.rules
                .writable_places()
                .iter()
                .any(|place| tree.starts_with(place))
        });
        match (change.action, linked) {
            (Action::Make, None) if change.kind == FileKind::Dir && tree.is_none() => {
                if !matches!(
                    repo.rules.stop(path, change.kind, change.action)?,
                    Some(Stop::Outside)
                ) {
                    return Ok(None);
                }
                self.add_tree(repo, path, true)?;
                self.journal.save(path, Fate::Unlinked)?;
            }
            (Action::MoveAway, Some(tree)) if *tree == *path && repo.stands_alone(&tree)? => {
                self.moving = Some(Move {
                    from: tree,
                    to: None,
                });
            }
            (Action::Remove, Some(tree))
                if *tree == *path
                    || tree.locate(".git") == *path && change.kind == FileKind::File =>
            {
                self.step(repo, &tree)?;
                self.journal.save(path, Fate::Unlinked)?;
            }
            (Action::Write, Some(tree))
                if tree.locate(".git") == *path
                    && change.exists
                    && self.new_trees.contains(&tree) =>
            {
                self.journal.save(path, Fate::Changed)?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Verdict::Allow))
    }

    fn add_tree(
        &mut self,
        repo: &mut Repository,
        path: &AbsPath,
        is_sound: bool,
    ) -> Result<RealPath, WindowError> {
        let root = repo.trees.root();
        let search_path: Vec<_> =
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let is_allowed = match repo.rules.stop(path, FileKind::Dir, Action::MoveAway)? {
            None => !repo.rules.is_in_tool_dir(path),
            Some(Stop::Outside) => sibling::is_safe(path, root, &repo.home, &search_path),
            Some(_) => false,
        };
        if !is_allowed || path.symlink_metadata().is_ok() {
            return Err(WindowError::BadPlace {
                path: path.to_path_buf(),
                prefix: sibling::safe_prefix(root),
            });
        }
        let tree = RealPath::resolve(path);
        self.new_trees.push(tree.clone());
        repo.trees.add(&tree, is_sound)?;
        Ok(tree)
    }

    /// Takes in that git is making a work tree in a folder that the run could already write.
    pub(super) fn note_new_tree(&mut self, tree: RealPath) {
        self.new_trees.push(tree);
    }

    fn move_tree(
        &mut self,
        repo: &mut Repository,
        mut moving: Move,
        change: &Change<'_>,
    ) -> Result<Verdict, WindowError> {
        let path = change.path;
        match (change.action, &moving.to) {
            (Action::MoveIn { .. }, None) => {
                let is_sound = repo.trees.is_sound(&moving.from)?;
                moving.to = Some(self.add_tree(repo, path, is_sound)?);
                self.claimed.insert(moving.from.clone());
            }
            (Action::MoveIn { .. }, Some(to)) => {
                // What the agent could write must not arrive under a name that it cannot.
                let old = path
                    .relative_to(to)
                    .map(|within| within.under(&moving.from));
                let stop = |name| repo.rules.stop(name, change.kind, Action::Write);
                if stop(path)?.is_some() && old.as_ref().map(stop).transpose()?.flatten().is_none()
                {
                    return Err(WindowError::Refused(path.to_path_buf()));
                }
            }
            _ => {}
        }
        self.moving = Some(moving);
        Ok(Verdict::Allow)
    }

    /// The verdict on a change in the work tree `root` that the rules stop.
    pub(super) fn change_of_protected(
        &mut self,
        repo: &mut Repository,
        root: &RealPath,
        stop: &Stop,
        change: &Change<'_>,
    ) -> Result<Verdict, WindowError> {
        let refused = || WindowError::Refused(change.path.to_path_buf());
        let path = change.path.relative_to(root).ok_or_else(refused)?;
        let group = Group::of_stop(stop, root, &path).ok_or_else(refused)?;
        let may_be_covered = group.kind == GroupKind::Hidden || matches!(stop, Stop::BuiltIn(_));
        if may_be_covered && process::is_covered(change.process, change.path) {
            return self.remove_hidden(repo, root, &path, group, change);
        }
        match (change.kind, change.action) {
            // Only an empty folder can be removed, and nothing gets into a new one unchecked.
            (FileKind::Dir, Action::Make | Action::Remove) => {
                self.journal.save(change.path, Fate::Unlinked)?;
                Ok(Verdict::Allow)
            }
            (_, Action::Remove) => {
                self.touch(repo, root, &path, group)?.after = None;
                Ok(Verdict::Allow)
            }
            (_, Action::Symlink { target }) => {
                self.touch(repo, root, &path, group.clone())?;
                let link = disk::symlink_to(&repo.trust()?.commits, target)?;
                self.require_trusted(repo, &group, &path, link)?;
                self.touch(repo, root, &path, group)?.after = Some(link);
                Ok(Verdict::Allow)
            }
            (FileKind::File, Action::Write) => {
                self.touch(repo, root, &path, group)?;
                self.divert(repo, root, path, change).map(Verdict::Divert)
            }
            _ => Err(refused()),
        }
    }

    /// A file under a mount cannot be removed from inside. One that is as a trusted commit has it holds no secret.
    fn remove_hidden(
        &mut self,
        repo: &mut Repository,
        root: &RealPath,
        path: &RepoPath,
        group: Group,
        change: &Change<'_>,
    ) -> Result<Verdict, WindowError> {
        self.step(repo, root)?;
        let trust = repo.trust()?;
        let is_committed = || {
            Ok::<_, WindowError>(
                disk::file_at(&trust.commits, change.path)?
                    .is_some_and(|file| trust.holds(&group.name, path, Some(file))),
            )
        };
        if (change.action, change.kind) != (Action::Remove, FileKind::File) || !is_committed()? {
            return Err(WindowError::Hidden(path.to_path_buf()));
        }
        self.touch(repo, root, path, group)?.after = None;
        fs::remove_file(change.path).doing("remove", change.path)?;
        Ok(Verdict::Pretend)
    }

    fn divert(
        &mut self,
        repo: &Repository,
        root: &RealPath,
        path: RepoPath,
        change: &Change<'_>,
    ) -> Result<File, WindowError> {
        let file = tempfile::tempfile_in(&repo.work_dir).doing("write in", &repo.work_dir)?;
        let has_placeholder = !change.exists && process::applies_patches(change.process);
        if has_placeholder {
            File::create_new(change.path).doing("write", change.path)?;
        }
        self.diverted.push(Diverted {
            process: change.process,
            root: root.clone(),
            path,
            file: file.try_clone().doing("write", change.path)?,
            has_placeholder,
        });
        Ok(file)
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

    /// Gets ready for a change to a protected file, unless that would lose content for good.
    fn touch(
        &mut self,
        repo: &mut Repository,
        root: &RealPath,
        path: &RepoPath,
        group: Group,
    ) -> Result<&mut Touched, WindowError> {
        let step = self.step(repo, root)?;
        if !step.files.contains_key(path) {
            let trust = repo.trust()?;
            let before = disk::file_at(&trust.commits, &path.under(root))?;
            let is_recoverable = before.is_none()
                || group.kind == GroupKind::Generated
                || before
                    == trust
                        .commits
                        .file(step.head.as_ref().map(|head| head.tree), path)?
                || trust.holds(&group.name, path, before);
            if !is_recoverable {
                return Err(WindowError::Uncommitted(path.to_path_buf()));
            }
            let after = before;
            step.files.insert(
                path.clone(),
                Touched {
                    group,
                    before,
                    after,
                },
            );
        }
        self.journal.save(&path.under(root), Fate::Unlinked)?;
        Ok(self
            .step(repo, root)?
            .files
            .get_mut(path)
            .expect("it has just been added"))
    }

    /// Asks the remote if that has not been done, and says whether more may be trusted now.
    fn ask_remote(&mut self, repo: &mut Repository) -> bool {
        self.remote.is_none() && self.remote.insert(repo.ask_remote()).is_ok()
    }

    fn require_trusted(
        &mut self,
        repo: &mut Repository,
        group: &Group,
        path: &RepoPath,
        file: TreeFile,
    ) -> Result<(), WindowError> {
        while !repo.trust()?.holds(&group.name, path, Some(file)) {
            if !self.ask_remote(repo) {
                return Err(WindowError::Untrusted {
                    path: path.to_path_buf(),
                    rule: group.name.clone(),
                    remedy: group.remedy(),
                });
            }
        }
        Ok(())
    }

    fn land(&mut self, repo: &mut Repository, diverted: &Diverted) {
        if self.failure.is_none()
            && let Err(error) = self.try_to_land(repo, diverted)
        {
            self.fail(error);
        }
        if self.failure.is_some() && diverted.has_placeholder {
            // Undoing the command sees to it if this fails.
            _ = fs::remove_file(diverted.path.under(&diverted.root));
        }
    }

    fn try_to_land(
        &mut self,
        repo: &mut Repository,
        Diverted {
            root, path, file, ..
        }: &Diverted,
    ) -> Result<(), WindowError> {
        let place = path.under(root);
        let written = Written::read(file).doing("write", &place)?;
        let content = written.identify(&repo.trust()?.commits)?;
        let touched = self.step(repo, root)?.files.get(path);
        let touched = touched.ok_or_else(|| WindowError::Refused(place.to_path_buf()))?;
        let group = touched.group.clone();
        if touched.before != Some(content) && !repo.displaced.holds(root, path, content) {
            self.require_trusted(repo, &group, path, content)?;
        }
        // Git would take a stand-in for a change that someone else has made.
        if group.kind == GroupKind::Hidden {
            repo.rules.spare(&place, written.hash());
            self.spared.push(place.clone());
        }
        written.land(&place)?;
        self.touch(repo, root, path, group)?.after = Some(content);
        Ok(())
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

    /// Has the rules forget the work trees that have gone or were never finished.
    fn settle_trees(&self, repo: &mut Repository) {
        let root = repo.trees.root().clone();
        for tree in self
            .new_trees
            .iter()
            .chain(&self.claimed)
            .filter(|tree| **tree != root)
        {
            if repo.trees.linked().contains(tree) {
                repo.trees.note_complete(tree.clone());
            } else if is_gone(tree) || self.new_trees.contains(tree) {
                // If this fails, the folder only stays protected.
                _ = repo.trees.remove(tree);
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
