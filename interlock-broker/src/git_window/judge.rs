//! Stands before the run's judge: it watches refs, and answers for git's processes in a window.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use interlock_host::git::Layout;
use interlock_host::home::Home;
use interlock_host::paths::{AbsPath, RealPath};
use interlock_sandbox::{
    Action, Change, FileKind, Judge, Launch, ProcessId, Sandbox, Stop, Tier, Verdict,
};

use super::error::WindowError;
use super::journal::Fate;
use super::protocol::{Closed, Opened};
use super::refs::{self, GitFile};
use super::repository::Repository;
use super::window::Window;
use super::{group, process};

/// The git windows of one sandbox. Its clones share them.
#[derive(Clone)]
pub struct GitWindows(Arc<Mutex<State>>);

pub(super) struct State {
    pub repo: Repository,
    windows: Vec<Window>,
}

impl GitWindows {
    /// Stands before a sandbox's judge. Under mounts it only notes that refs cannot be watched.
    pub(crate) fn install(sandbox: &mut Sandbox, home: &Home) -> Result<Self, WindowError> {
        let confinement = sandbox.confinement();
        let mut repo = Repository::new(confinement.rules(), sandbox.root(), home)?;
        if confinement.tier() == Tier::Mounts {
            repo.refs()?.stop_watching()?;
        }
        let windows = Vec::new();
        let shared = Self(Arc::new(Mutex::new(State { repo, windows })));
        let windows = shared.clone();
        sandbox.wrap_judge(|inner| GitJudge { windows, inner });
        Ok(shared)
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("no change of git's has panicked")
    }

    /// Opens a window for a process and those beneath it, if `dir` is in the run's repository.
    pub(crate) fn open<'s>(
        &'s self,
        sandbox: &'s Sandbox,
        shim: ProcessId,
        dir: &Path,
    ) -> (Opened, Option<OpenWindow<'s>>) {
        let State { repo, windows } = &mut *self.state();
        let tree = AbsPath::new(dir).and_then(|dir| RealPath::resolve(&dir).work_tree());
        let layout = tree.and_then(|tree| Layout::of(&tree).ok()?);
        if layout.is_none_or(|layout| layout.common != repo.git_dir)
            || sandbox.confinement().tier() != Tier::Supervisor
            || windows.iter().any(|window| window.shim == shim)
        {
            return (Opened::default(), None);
        }
        windows.push(Window::new(shim, repo));
        let (generated, not_generated) = group::generated_patterns(&repo.rules);
        let opened = Opened {
            generated,
            is_open: true,
            not_generated,
        };
        let window = OpenWindow {
            windows: self,
            sandbox,
            shim: Some(shim),
        };
        (opened, Some(window))
    }
}

/// A window, which closes when this is dropped.
pub(crate) struct OpenWindow<'s> {
    windows: &'s GitWindows,
    sandbox: &'s Sandbox,
    shim: Option<ProcessId>,
}

impl OpenWindow<'_> {
    pub(crate) fn close(&mut self) -> Closed {
        let Some(shim) = self.shim.take() else {
            return Closed::default();
        };
        // No folder can be swapped for a symlink while files are put back.
        self.sandbox.while_paused(|| {
            let State { repo, windows } = &mut *self.windows.state();
            let at = windows.iter().position(|window| window.shim == shim);
            windows.remove(at.expect("only this closes it")).close(repo)
        })
    }
}

impl Drop for OpenWindow<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

struct GitJudge {
    windows: GitWindows,
    inner: Box<dyn Judge>,
}

impl Judge for GitJudge {
    fn change(&mut self, change: &Change<'_>) -> Verdict {
        let state = &mut *self.windows.state();
        let Some(at) = state.window_of(change.process) else {
            let verdict = self.inner.change(change);
            return state
                .watch(change, verdict, None)
                .unwrap_or_else(|error| Verdict::Refuse(format!("interlock: {error}")));
        };
        let had_failed = state.windows[at].failure.is_some();
        let result = state.change_in_window(at, change, &mut *self.inner);
        result.unwrap_or_else(|error| {
            if !had_failed {
                state.windows[at].fail(error);
            }
            // The shim says why, once git has ended.
            Verdict::Refuse(String::new())
        })
    }

    fn may_write(&mut self, path: &AbsPath, kind: FileKind) -> bool {
        self.inner.may_write(path, kind)
    }

    fn launch(&mut self, launch: &Launch<'_>) -> Result<(), String> {
        self.inner.launch(launch)
    }

    fn before_call(&mut self, process: ProcessId) {
        self.inner.before_call(process);
        let State { repo, windows } = &mut *self.windows.state();
        repo.trees.look();
        for window in windows {
            window.before_call(repo, process);
        }
    }
}

impl State {
    /// The work trees whose protected files git is not changing just now.
    pub(super) fn settled_trees(&self) -> Vec<RealPath> {
        let mut trees = self.repo.rules.work_trees();
        trees.retain(|tree| !self.windows.iter().any(|window| window.is_changing(tree)));
        trees
    }

    fn window_of(&mut self, process: ProcessId) -> Option<usize> {
        let windows = &mut self.windows;
        if windows.is_empty() {
            return None;
        }
        if let Some(at) = windows
            .iter()
            .position(|window| window.members.contains(&process))
        {
            return Some(at);
        }
        let place_of = |shim| windows.iter().position(|window| window.shim == shim);
        let at = place_of(process::shim_above(process, |above| {
            place_of(above).is_some()
        })?)?;
        windows[at].members.insert(process);
        Some(at)
    }

    fn git_file(&self, path: &AbsPath) -> Option<GitFile> {
        path.strip_prefix(&self.repo.git_dir).ok().map(GitFile::at)
    }

    fn change_in_window(
        &mut self,
        at: usize,
        change: &Change<'_>,
        inner: &mut dyn Judge,
    ) -> Result<Verdict, WindowError> {
        let path = change.path;
        let git_file = self.git_file(path);
        let tree = self.repo.trees.holding(path).filter(|_| git_file.is_none());
        let is_taken = |tree: &&RealPath| {
            self.windows
                .iter()
                .enumerate()
                .any(|(other, window)| other != at && window.has_claimed(tree))
        };
        let taken = tree.as_ref().filter(is_taken);
        let (repo, window) = (&mut self.repo, &mut self.windows[at]);

        let is_moved_in = matches!(change.action, Action::MoveIn { .. });
        if git_file == Some(GitFile::Index) && is_moved_in {
            window.end_steps(repo);
        }
        // Git goes on past a file that it cannot write, but not past its index or a ref.
        if window.is_undone() || window.failure.is_some() && git_file.is_some() && is_moved_in {
            return Ok(Verdict::Refuse(String::new()));
        }
        if git_file.is_none()
            && taken.is_none()
            && let Some(verdict) = window.change_of_tree(repo, change)?
        {
            return Ok(verdict);
        }
        if let Some(tree) = &tree
            && let Some(stop) = repo.rules.stop(path, change.kind, change.action)?
        {
            if taken.is_some() && !matches!(stop, Stop::Outside) {
                return Err(WindowError::Busy(tree.to_path_buf()));
            }
            return window.change_of_protected(repo, tree, &stop, change);
        }

        let verdict = inner.change(change);
        // The judge has written such a file itself.
        if matches!(verdict, Verdict::Divert(_)) && !change.exists {
            window.journal.note_made(path);
        }
        let is_made = matches!(verdict, Verdict::Allow | Verdict::Copy(_));
        // Objects that no ref leads to do no harm.
        if is_made && (tree.is_some() || git_file.is_some_and(|file| file != GitFile::Object)) {
            let fate = match change.action {
                Action::Remove | Action::MoveIn { .. } => Fate::Unlinked,
                _ => Fate::Changed,
            };
            window.journal.save(path, fate)?;
        }
        self.watch(change, verdict, Some(at))
    }

    /// Takes note of a change that is about to be made, if it bears on what is trusted.
    fn watch(
        &mut self,
        change: &Change<'_>,
        verdict: Verdict,
        window: Option<usize>,
    ) -> Result<Verdict, WindowError> {
        if !matches!(verdict, Verdict::Allow | Verdict::Copy(_)) {
            return Ok(verdict);
        }
        match self.git_file(change.path) {
            Some(GitFile::Index | GitFile::Object | GitFile::Other) => Ok(verdict),
            Some(file) => self.watch_ref(file, change, verdict),
            None => self.watch_for_new_tree(change, window).map(|()| verdict),
        }
    }

    fn watch_for_new_tree(
        &mut self,
        change: &Change<'_>,
        window: Option<usize>,
    ) -> Result<(), WindowError> {
        let (repo, path) = (&mut self.repo, change.path);
        if change.action == Action::Write
            && path.ends_with(".git")
            && repo.trees.is_being_made(path)
            && !repo.rules.is_in_tool_dir(path)
        {
            let tree = RealPath::resolve(&path.locate(".."));
            let record = &mut repo.refs()?.record;
            record.catch_up()?;
            // A run under mounts does not protect it.
            let is_sound = record.watched_period().is_some();
            repo.trees.add(&tree, is_sound)?;
            if let Some(at) = window {
                self.windows[at].note_new_tree(tree);
            }
        }
        Ok(())
    }

    fn watch_ref(
        &mut self,
        file: GitFile,
        change: &Change<'_>,
        verdict: Verdict,
    ) -> Result<Verdict, WindowError> {
        let refs = self.repo.refs()?;
        let bytes = match (change.action, change.kind, verdict) {
            (Action::SetAttributes, _, verdict) | (Action::Make, FileKind::Dir, verdict) => {
                return Ok(verdict);
            }
            (Action::Remove | Action::MoveAway, _, verdict) => {
                refs.note_values(&[], change.process)?;
                return Ok(verdict);
            }
            // What will be written cannot be known.
            (Action::Write, _, verdict) | (Action::MoveIn { .. }, _, verdict)
                if file == GitFile::RefTable || change.action == Action::Write =>
            {
                // Git starts a new work tree's `HEAD` in this way, and no commit comes of that.
                if change.exists || !change.path.starts_with(self.repo.git_dir.join("worktrees")) {
                    self.repo.refs()?.stop_watching()?;
                }
                return Ok(verdict);
            }
            (Action::MoveIn { .. }, FileKind::File, Verdict::Copy(bytes)) => bytes,
            (
                Action::MoveIn {
                    source,
                    is_in_folder: false,
                },
                FileKind::File,
                _,
            ) => refs::read_regular(source)?,
            _ => return Err(WindowError::OddRef(change.path.to_path_buf())),
        };
        if file == GitFile::Config {
            refs.note_config(&bytes)?;
            return Ok(Verdict::Copy(bytes));
        }
        let values = refs::ids_in(&bytes);
        refs.note_values(&values, change.process)?;
        if let (GitFile::Branch, [id]) = (file, &values[..]) {
            let trees = self.settled_trees();
            // A commit that cannot be compared is only not trusted.
            _ = self.repo.witness_new(*id, &trees);
        }
        // A copy, so that no descriptor can give the ref another value later.
        Ok(Verdict::Copy(bytes))
    }
}
