//! The protected files that a git command changes: each write is diverted, checked, and only then lands.

use std::fs::{self, File};

use interlock_host::files::IoContext;
use interlock_host::git::TreeFile;
use interlock_host::paths::{RealPath, RepoPath};
use interlock_sandbox::{Action, Change, FileKind, ProcessId, Stop, Verdict};

use super::Window;
use crate::git_window::disk::{self, Written};
use crate::git_window::error::WindowError;
use crate::git_window::group::{Group, GroupKind};
use crate::git_window::journal::Fate;
use crate::git_window::process;
use crate::git_window::repository::Repository;
use crate::git_window::step::Touched;

/// A protected file that git is writing, to a file that has no name.
pub(super) struct Diverted {
    pub process: ProcessId,
    root: RealPath,
    path: RepoPath,
    file: File,
    has_placeholder: bool,
}

impl Window {
    /// The verdict on a change in the work tree `root` that the rules stop.
    pub(crate) fn change_of_protected(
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

    pub(super) fn land(&mut self, repo: &mut Repository, diverted: &Diverted) {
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
}
