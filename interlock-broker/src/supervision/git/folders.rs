//! Which folders git would take for a repository, and which of their files it obeys.

use std::ffi::OsStr;
use std::path::Path;

use interlock_host::git::Layout;
use interlock_host::paths::{AbsPath, RealPath};
use interlock_sandbox::{Action, FileKind, NameRules};

use crate::supervision::files::Name;
use crate::supervision::obstacle::{Ask, GIT_HOOKS, Obstacle};
use crate::supervision::shared::{Rules, Supervision};

pub(super) const SETTINGS_FILES: [&str; 2] = ["config", "config.worktree"];
/// The file that sends git to another folder for its settings and hooks.
pub(super) const REDIRECTION: &str = "commondir";
/// What it holds in a linked work tree's folder.
pub(super) const USUAL_REDIRECTION: &[u8] = b"../..\n";
/// The entries by which git knows a repository.
const MARKERS: [&str; 4] = ["HEAD", "objects", "refs", REDIRECTION];

/// What a file is to git.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Settings,
    Redirection,
    /// The hooks folder, or anything in it but a sample.
    Hook,
}

/// Which of the markers a folder has. Their kind does not matter, as it hardly does to git.
#[derive(Clone, Copy, Default)]
pub(super) struct Markers([bool; MARKERS.len()]);

impl Markers {
    pub(super) fn of(dir: &Path) -> Self {
        Self(MARKERS.map(|name| is_there(&dir.join(name))))
    }

    /// The marker that an entry would be. A file system may ignore case.
    pub(super) fn named(path: &Path) -> Option<Self> {
        let name = path.file_name()?;
        let found = MARKERS.map(|marker| name.eq_ignore_ascii_case(marker));
        found.contains(&true).then_some(Self(found))
    }

    pub(super) fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] || other.0[at]))
    }

    pub(super) fn make_a_repository(self) -> bool {
        let [head, objects, refs, redirection] = self.0;
        head && (redirection || objects && refs)
    }
}

fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(super) fn is_named(path: &Path, name: &str) -> bool {
    path.file_name()
        .is_some_and(|own| own.eq_ignore_ascii_case(name))
}

pub(super) fn is_sample(hook: &Path) -> bool {
    hook.extension() == Some(OsStr::new("sample"))
        && hook.parent().is_some_and(|dir| is_named(dir, "hooks"))
}

/// The repository whose linked work tree this folder would belong to.
pub(super) fn common_dir_of(dir: &Path) -> Option<&Path> {
    dir.parent()
        .filter(|list| list.ends_with("worktrees"))?
        .parent()
}

/// Finds git's files by their names.
pub(in crate::supervision) struct GitFiles {
    names: NameRules,
    /// The run's own repository, which counts whatever is taken out of it.
    own: Option<RealPath>,
    /// Where the symlinks among its settings and hooks lead.
    linked: Vec<(RealPath, Role)>,
}

impl GitFiles {
    pub(in crate::supervision) fn new(root: &RealPath, names: NameRules) -> Self {
        // A run does not start if this fails. Any repository is still known by its markers.
        let own = Layout::of(root).ok().flatten().map(|layout| layout.common);
        let mut linked = Vec::new();
        if let Some(dir) = &own {
            let hooks = dir.join("hooks");
            let each_hook = hooks.read_dir().into_iter().flatten().flatten();
            let files = each_hook
                .map(|entry| entry.path())
                .chain([hooks.clone()])
                .map(|path| (path, Role::Hook));
            for (path, role) in
                files.chain(SETTINGS_FILES.map(|name| (dir.join(name), Role::Settings)))
            {
                if path.is_symlink() {
                    linked.push((RealPath::resolve(&path), role));
                }
            }
        }
        Self { names, own, linked }
    }

    /// Whether a git outside may be run in this place. Nobody works in a cache.
    pub(super) fn is_judged(&self, path: &Path) -> bool {
        !self.names.is_in_tool_dir(path)
    }

    /// Whether a folder is a repository by its own entries. Its files were judged when it became one.
    pub(super) fn is_whole_repository(&self, dir: &Path) -> bool {
        self.own.as_ref().is_some_and(|own| ***own == *dir)
            || is_there(&dir.join("HEAD")) && Markers::of(dir).make_a_repository()
    }

    /// Whether git would read settings from this folder.
    fn is_repository(&self, dir: &Path) -> bool {
        if self.is_whole_repository(dir) {
            return true;
        }
        // A linked work tree works on though its repository has lost `HEAD`.
        let mut work_trees = dir
            .join("worktrees")
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        work_trees.any(|entry| is_there(&entry.path().join(REDIRECTION)))
    }

    pub(super) fn role(&self, path: &AbsPath) -> Option<Role> {
        if let Some((_, role)) = self
            .linked
            .iter()
            .find(|(target, _)| path.starts_with(target))
        {
            return Some(*role);
        }
        let is_in_repository =
            |entry: &Path| entry.parent().is_some_and(|dir| self.is_repository(dir));
        let mut hooks_dirs = path.ancestors().filter(|dir| is_named(dir, "hooks"));
        let role =
            if SETTINGS_FILES.iter().any(|name| is_named(path, name)) && is_in_repository(path) {
                Role::Settings
            } else if is_named(path, REDIRECTION) && is_in_repository(path) {
                Role::Redirection
            } else if hooks_dirs.any(is_in_repository) && !is_sample(path) {
                Role::Hook
            } else {
                return None;
            };
        self.is_judged(path).then_some(role)
    }

    /// Whether a change to a hook needs a person. A clone may be thrown away with its hooks, but the
    /// project's own are checks that are there on purpose.
    pub(super) fn asks_about_hook(&self, name: &Name<'_>) -> bool {
        let is_own = || {
            self.own
                .as_ref()
                .is_some_and(|own| name.path.starts_with(own.join("hooks")))
                || self
                    .linked
                    .iter()
                    .any(|(target, _)| name.path.starts_with(target))
        };
        match name.action {
            Action::Make if name.kind == FileKind::Dir && is_named(name.path, "hooks") => false,
            _ if name.kind == FileKind::Dir => is_own(),
            Action::Remove | Action::MoveAway => is_own(),
            _ => true,
        }
    }

    /// The ask about a change to a hook whose content is not known.
    pub(in crate::supervision) fn foresee(
        &self,
        supervision: &Supervision,
        rules: &Rules,
        name: &Name<'_>,
    ) -> Option<Obstacle> {
        let is_asked = self.role(name.path) == Some(Role::Hook) && self.asks_about_hook(name);
        is_asked.then(|| hook_obstacle(supervision, name, Some(Ask::of(rules.files.need(name)))))
    }
}

pub(super) fn hook_obstacle(
    supervision: &Supervision,
    name: &Name<'_>,
    ask: Option<Ask>,
) -> Obstacle {
    let text = format!(
        "The sandbox stops {}: git would run this hook later, outside the sandbox.",
        name.effect(supervision)
    );
    Obstacle {
        ask,
        ..name.obstacle(supervision, Some(GIT_HOOKS), text)
    }
}
