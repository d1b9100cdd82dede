//! The verdict on a change to one of git's files, or on one that makes a folder a repository.

use std::io;
use std::path::Path;

use interlock_host::files::if_there;
use interlock_host::paths::AbsPath;
use interlock_ir::Hash;
use interlock_ir::text::list_some;
use interlock_sandbox::{Action, FileKind, ProcessId, Verdict};

use super::disk::{put, read_candidate, renew};
use super::folders::{
    GitFiles, Markers, REDIRECTION, Role, SETTINGS_FILES, USUAL_REDIRECTION, common_dir_of,
    hook_obstacle, is_named, is_sample,
};
use super::rename::Rename;
use super::{lfs, settings};
use crate::supervision::caller;
use crate::supervision::files::Name;
use crate::supervision::obstacle::{Ask, GIT_SETTINGS, Obstacle};
use crate::supervision::shared::{Rules, Supervision};
use crate::supervision::subject::{Need, Scope};

/// A person cannot be expected to read more than this in a review.
const MAX_SHOWN_BYTES: usize = 64 << 10;
const REDIRECTS: &str =
    "git would take its settings and hooks from another folder; use `git worktree add`";

/// The error is what the caller is told.
type Judged<T> = Result<T, String>;

/// One change that the policies have let through.
pub(in crate::supervision) struct GitCall<'a> {
    pub supervision: &'a Supervision,
    pub rules: &'a Rules,
    pub name: &'a Name<'a>,
    pub process: ProcessId,
    pub rename: &'a mut Rename,
}

impl GitCall<'_> {
    pub(in crate::supervision) fn judge(&mut self) -> Judged<Verdict> {
        let Name {
            path,
            action,
            kind,
            exists,
            ..
        } = *self.name;
        match action {
            Action::MoveAway => self.rename.note_leaving(path),
            Action::MoveIn {
                is_in_folder: false,
                ..
            } if kind == FileKind::Dir => self.rename.note_folder(path),
            _ => {}
        }
        let role = self.git().role(path);
        if let Action::MoveIn {
            is_in_folder: true, ..
        } = action
        {
            self.judge_in_folder()?;
        } else if !exists && let Some(marker) = Markers::named(path) {
            if is_named(path, REDIRECTION) && self.is_new_work_tree() {
                return self.write_instead(USUAL_REDIRECTION, 0o644);
            }
            let dir = path.locate("..");
            let before = Markers::of(&dir);
            if !before.make_a_repository()
                && before.and(marker).make_a_repository()
                && self.git().is_judged(&dir)
            {
                if is_named(path, REDIRECTION) {
                    return self.refuse(REDIRECTS);
                }
                self.admit_repository(&dir, &dir)?;
            }
        }
        match role {
            None => Ok(Verdict::Allow),
            Some(Role::Hook) => self.judge_hook(),
            Some(_)
                if matches!(
                    action,
                    Action::Remove | Action::MoveAway | Action::SetAttributes
                ) =>
            {
                Ok(Verdict::Allow)
            }
            Some(Role::Redirection) => self.refuse(REDIRECTS),
            Some(Role::Settings) => self.judge_settings(),
        }
    }

    fn git(&self) -> &GitFiles {
        self.supervision.git()
    }

    fn settle(&self, obstacle: &Obstacle) -> Judged<()> {
        self.supervision.settle(self.rules, obstacle, self.process)
    }

    fn obstacle(&self, reason: &str, ask: Option<Ask>) -> Obstacle {
        let text = format!(
            "The sandbox stops {}: {reason}.",
            self.name.effect(self.supervision)
        );
        Obstacle {
            ask,
            ..self
                .name
                .obstacle(self.supervision, Some(GIT_SETTINGS), text)
        }
    }

    fn refuse<T>(&self, reason: &str) -> Judged<T> {
        Err(self
            .supervision
            .refuse(self.rules, &self.obstacle(reason, None)))
    }

    fn or_refuse<T>(&self, result: io::Result<T>, file: &Path) -> Judged<T> {
        result.or_else(|error| {
            self.refuse(&format!(
                "{} could not be checked: {error}",
                self.supervision.shown(file)
            ))
        })
    }

    /// An ask whose approval is bound to what its review shows. `bytes` is all that the lines stand for.
    fn ask_exactly(&self, about: &Path, details: Vec<String>, bytes: &[u8]) -> Judged<Ask> {
        if details.iter().map(String::len).sum::<usize>() > MAX_SHOWN_BYTES {
            return self.refuse(
                "git would obey this later, outside the sandbox, and it is too long for a review",
            );
        }
        let bound = (about.as_os_str().as_encoded_bytes(), &details, bytes);
        Ok(Ask {
            need: Need::Scope(Scope::Exact(Hash::of_value(&bound, &mut Vec::new()))),
            details,
        })
    }

    /// What an open will write is not known. So the broker writes the file, and the caller writes nowhere.
    fn write_instead(&self, bytes: &[u8], mode: u32) -> Judged<Verdict> {
        let path = self.name.path;
        let nowhere = put(path, bytes, mode).and_then(|()| tempfile::tempfile());
        self.or_refuse(nowhere, path).map(Verdict::Divert)
    }

    /// Whether the call is the one with which `git worktree add` points a work tree to its repository.
    fn is_new_work_tree(&self) -> bool {
        let dir = self.name.path.locate("..");
        // With `HEAD` there already, the folder counts at once. So it must hold nothing yet that git obeys.
        let is_bare = || {
            SETTINGS_FILES
                .iter()
                .all(|name| dir.join(name).symlink_metadata().is_err())
        };
        self.name.action == Action::Write
            && common_dir_of(&dir).is_some_and(|common| self.git().is_whole_repository(common))
            && self.git().is_judged(&dir)
            && is_bare()
    }

    fn judge_settings(&self) -> Judged<Verdict> {
        let name = self.name;
        let source = match name.action {
            _ if name.makes_a_link() || name.kind != FileKind::File => {
                return self.refuse(
                    "git's settings must stay a plain file with one name; use `git config`",
                );
            }
            Action::MoveIn {
                source,
                is_in_folder: false,
            } => source,
            _ => {
                let reason = "what git's settings would gain cannot be seen, and some have git run a program outside the sandbox; use `git config`";
                let ask = Ask::of(Need::Scope(Scope::File(name.path.clone())));
                return self
                    .settle(&self.obstacle(reason, Some(ask)))
                    .map(|()| Verdict::Allow);
            }
        };
        let text = self.or_refuse(read_candidate(source), name.path)?;
        // What cannot be read vouches for no line.
        let before = read_candidate(name.path).unwrap_or_default();
        let gained = settings::gained(&self.supervision.names, name.path, &before, &text);
        if !gained.is_empty() {
            let mut details = vec![format!("{} gains:", self.supervision.shown(name.path))];
            details.extend(gained.iter().map(ToString::to_string));
            let bytes: Vec<_> = gained
                .iter()
                .flat_map(|line| [line.header, line.text])
                .collect();
            let ask = self.ask_exactly(name.path, details, &bytes.join(&b'\n'))?;
            // The values are left out, as one may be a credential.
            let keys: Vec<_> = gained
                .iter()
                .map(|line| format!("`{}`", line.key()))
                .collect();
            let reason = format!(
                "it gains {}, which may have git run a program later, outside the sandbox",
                list_some(&keys)
            );
            self.settle(&self.obstacle(&reason, Some(ask)))?;
        }
        Ok(Verdict::Copy(text))
    }

    fn judge_hook(&self) -> Judged<Verdict> {
        let (supervision, name) = (self.supervision, self.name);
        if !self.git().asks_about_hook(name) {
            return Ok(Verdict::Allow);
        }
        // Any program can take that name, and gains nothing by it but this harmless text.
        if name.action == Action::Write
            && (!name.exists || lfs::is_hook(name.path))
            && let Some(text) = lfs::hook(name.path)
            && caller::program(self.process).is_some_and(|program| program == "git-lfs")
        {
            return self.write_instead(text.as_bytes(), 0o755);
        }
        let link_to = |target: &Path| {
            let line = format!(
                "{} becomes a symlink to {}",
                supervision.shown(name.path),
                target.display()
            );
            self.ask_exactly(name.path, vec![line], target.as_os_str().as_encoded_bytes())
        };
        let mut verdict = Verdict::Allow;
        let ask = match name.action {
            Action::Symlink { target } => link_to(target)?,
            _ if name.makes_a_link() => {
                let mut obstacle = hook_obstacle(supervision, name, None);
                obstacle.text += " No approval covers this link; write the file itself.";
                return Err(supervision.refuse(self.rules, &obstacle));
            }
            Action::MoveIn {
                source,
                is_in_folder: false,
            } if name.kind == FileKind::File => {
                let bytes = self.or_refuse(read_candidate(source), name.path)?;
                let mut ask = Ask::of(self.rules.files.need(name));
                let shown = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_SHOWN_BYTES)]);
                ask.details.push("The first try would have written:".into());
                ask.details.extend(shown.lines().map(String::from));
                verdict = Verdict::Copy(bytes);
                ask
            }
            _ => Ask::of(self.rules.files.need(name)),
        };
        self.settle(&hook_obstacle(supervision, name, Some(ask)))?;
        self.rules.files.note_allowed(name);
        Ok(verdict)
    }

    /// For an entry that arrives as part of a folder.
    fn judge_in_folder(&mut self) -> Judged<()> {
        let path = self.name.path;
        if !self.rename.completes_a_repository(path) || !self.git().is_judged(path) {
            return Ok(());
        }
        let dir = path.locate("..");
        // The caller can change its temporary folders between this check and the copy.
        let Some(origin) = self.rename.origin(&dir) else {
            return self.refuse("a repository cannot be checked as it moves in from a temporary folder; clone it into place");
        };
        if self.git().is_judged(&origin) {
            self.check_redirection(&origin, &dir)
        } else {
            self.admit_repository(&origin, &dir)
        }
    }

    /// Fails unless the folder that is now at `now` has no redirection, or the usual one once it is at `then`.
    fn check_redirection(&self, now: &AbsPath, then: &AbsPath) -> Judged<()> {
        let file = now.locate(REDIRECTION);
        let Some(bytes) = self.or_refuse(if_there(read_candidate(&file)), &file)? else {
            return Ok(());
        };
        let is_checked = |common: &Path| match self.rename.origin(common) {
            // It moves along, and is checked in this call if it has not been before.
            Some(origin) => Markers::of(&origin).make_a_repository(),
            None => self.git().is_whole_repository(common),
        };
        if bytes != USUAL_REDIRECTION || !common_dir_of(then).is_some_and(is_checked) {
            return self.refuse(REDIRECTS);
        }
        self.or_refuse(renew(&file, &bytes), &file)
    }

    /// Judges all that git would obey in a folder that has been an ordinary one until now.
    fn admit_repository(&self, now: &AbsPath, then: &AbsPath) -> Judged<()> {
        self.check_redirection(now, then)?;
        let mut details = Vec::new();
        let mut checked = Vec::new();
        for name in SETTINGS_FILES {
            let file = now.locate(name);
            if let Some(text) = self.or_refuse(if_there(read_candidate(&file)), &file)? {
                let gained =
                    settings::gained(&self.supervision.names, &then.locate(name), b"", &text);
                details.extend(gained.iter().map(|line| format!("{name}: {line}")));
                checked.push((file, text));
            }
        }
        let hooks = now.locate("hooks");
        let mut lfs_hooks = Vec::new();
        for hook in self.or_refuse(hooks_in(&hooks), &hooks)? {
            match lfs::hook(&hook).filter(|_| lfs::is_hook(&hook)) {
                Some(text) => lfs_hooks.push((hook, text.into_bytes())),
                None => details.push(format!(
                    "{}, whatever it holds",
                    self.supervision.shown(&hook)
                )),
            }
        }
        if !details.is_empty() {
            let shown = self.supervision.shown(then);
            details.insert(0, format!("{shown} becomes a git repository, with:"));
            let texts: Vec<_> = checked.iter().map(|(_, text)| &text[..]).collect();
            let ask = self.ask_exactly(then, details, &texts.join(&0))?;
            let reason = format!(
                "{shown} would become a repository with settings or hooks that git would obey later, outside the sandbox"
            );
            self.settle(&self.obstacle(&reason, Some(ask)))?;
        }
        // Until now they could be opened for writing, or given other names.
        for (file, text) in checked.iter().chain(&lfs_hooks) {
            self.or_refuse(renew(file, text), file)?;
        }
        Ok(())
    }
}

/// What git might run from a hooks folder, in order. If it is no plain folder, that is the entry itself.
fn hooks_in(dir: &AbsPath) -> io::Result<Vec<AbsPath>> {
    match if_there(dir.symlink_metadata())? {
        None => return Ok(Vec::new()),
        Some(found) if !found.is_dir() => return Ok(vec![dir.clone()]),
        Some(_) => {}
    }
    let mut hooks = Vec::new();
    for entry in dir.read_dir()? {
        hooks.push(dir.locate(entry?.file_name()));
    }
    hooks.retain(|hook| !is_sample(hook));
    hooks.sort_unstable();
    Ok(hooks)
}
