//! From paths to the URIs that rules name them by.

use std::path::{Path, PathBuf};

use interlock_engine::Nearness;
use interlock_ir::{Uri, uri};

use crate::home::Home;
use crate::paths::{AbsPath, PathKind, RealPath, is_within, slashed};
use crate::project;

const USUAL_TEMPORARY_DIRS: [&str; 5] = [
    "/tmp",
    "/var/tmp",
    "/private/tmp",
    "/private/var/tmp",
    "/dev/shm",
];

/// The folders that the roots of path URIs stand for.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// `repo://`: the project's work trees.
    pub repos: Vec<RealPath>,
    /// `home://`: the home folder as it is given, and then its real path if that differs.
    pub homes: Vec<AbsPath>,
    /// `tmp://`
    pub temporary: Vec<AbsPath>,
}

/// Where a command or a tool call is made.
#[derive(Clone, Debug)]
pub struct Location {
    /// The working directory.
    pub cwd: RealPath,
    /// Its `repos` are the project: the work tree around `cwd`, then those of the agent's workspaces.
    pub places: Places,
}

impl Places {
    /// These work trees, with this home folder and the temporary folders of this process.
    pub fn new(repos: Vec<RealPath>, home: &Home) -> Self {
        let mut temporary: Vec<_> = USUAL_TEMPORARY_DIRS
            .iter()
            .filter_map(|dir| AbsPath::new(Path::new(dir)))
            .collect();
        if let Some(own) = AbsPath::new(&std::env::temp_dir())
            && !temporary.contains(&own)
            && own.parent().is_some()
            && own != home.user
        {
            temporary.splice(..0, both_spellings(own));
        }
        Self {
            repos,
            homes: both_spellings(home.user.clone()),
            temporary,
        }
    }

    /// A path that starts with `~`, in the home folder.
    pub fn expand_home(&self, written: &Path) -> Option<PathBuf> {
        let rest = written.strip_prefix("~").ok()?;
        Some(self.homes.first()?.join(rest))
    }

    /// The folders that a URI's root stands for.
    pub fn dirs_of(&self, root: &str) -> Vec<AbsPath> {
        match root {
            uri::REPO => self.repos.iter().cloned().map(AbsPath::from).collect(),
            uri::HOME => self.homes.clone(),
            uri::TMP => self.temporary.clone(),
            uri::FILE => AbsPath::new(Path::new("/")).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// A path's URI under the nearest root.
    pub fn nearest_uri(&self, path: &AbsPath, kind: PathKind) -> Uri {
        let (root, rest) = self.roots_above(path)[0];
        uri_under(root, rest, kind)
    }

    /// Every URI of a path, the nearest first.
    pub fn uris(&self, path: &AbsPath, kind: PathKind) -> Vec<(Uri, Nearness)> {
        let mut uris = Vec::new();
        for (root, rest) in self.roots_above(path) {
            let nearness = if uris.is_empty() {
                Nearness::Nearest
            } else {
                Nearness::Outer
            };
            uris.push((uri_under(root, rest, kind), nearness));
        }
        uris
    }

    /// Each root that holds a path, with the rest of the path. The last is always `file:///`.
    fn roots_above<'p>(&self, path: &'p AbsPath) -> Vec<(&'static str, &'p Path)> {
        let repos = self.repos.iter().map(|dir| (uri::REPO, &**dir));
        let homes = self.homes.iter().map(|dir| (uri::HOME, dir));
        let temporary = self.temporary.iter().map(|dir| (uri::TMP, dir));
        let mut found = Vec::new();
        for (root, dir) in repos.chain(homes).chain(temporary) {
            if is_within(path, dir)
                && let Ok(rest) = path.strip_prefix(dir)
            {
                found.push((root, rest));
            }
        }
        found.sort_by_key(|(_, rest)| rest.as_os_str().len());
        found.push((uri::FILE, &**path));
        found
    }

    /// The home folder is no project, even if it is kept in git. Nor is `/`, or `/tmp` itself.
    pub fn can_be_project(&self, dir: &RealPath) -> bool {
        dir.parent().is_some()
            && !self.homes.iter().any(|home| home.starts_with(dir))
            && !self.temporary.contains(dir)
    }
}

fn both_spellings(dir: AbsPath) -> Vec<AbsPath> {
    let real = AbsPath::from(RealPath::resolve(&dir));
    if real == dir {
        vec![dir]
    } else {
        vec![dir, real]
    }
}

impl Location {
    /// The location of a call in `cwd`, by an agent that was started on the `workspaces`.
    pub fn new(home: &Home, cwd: RealPath, workspaces: &[RealPath]) -> Self {
        let mut places = Places::new(Vec::new(), home);
        let work_tree = |dir: &RealPath| dir.work_tree().filter(|root| places.can_be_project(root));
        let mut roots = Vec::new();
        if let Some(root) = work_tree(&cwd) {
            roots.push(root);
        } else if workspaces.is_empty() {
            let root = project::root(&cwd);
            roots.push(if places.can_be_project(&root) {
                root
            } else {
                cwd.clone()
            });
        }
        for workspace in workspaces {
            roots.push(work_tree(workspace).unwrap_or_else(|| workspace.clone()));
        }
        for root in roots {
            if places.can_be_project(&root) && !places.repos.contains(&root) {
                places.repos.push(root);
            }
        }
        Self { cwd, places }
    }

    /// The location of a call for which the model chose `cwd`, in a session that works in `dir`.
    /// As after a `cd`, a folder outside the session's project does not join that.
    pub fn chosen(home: &Home, cwd: RealPath, dir: RealPath, workspaces: &[RealPath]) -> Self {
        let session = Self::new(home, dir.clone(), workspaces);
        if !session.places.repos.is_empty() && !session.is_in_work_tree(&cwd) {
            return Self { cwd, ..session };
        }
        let all = [workspaces, &session.places.repos, &[dir]].concat();
        Self::new(home, cwd, &all)
    }

    /// The location of this process.
    pub fn here(home: &Home) -> Result<Self, crate::files::FileError> {
        Ok(Self::new(home, RealPath::current_dir()?, &[]))
    }

    /// Whether a path is at or beneath one of the project's work trees.
    pub fn is_in_work_tree(&self, path: &Path) -> bool {
        self.places.repos.iter().any(|root| path.starts_with(root))
    }
}

/// The URI of a path under a root.
pub fn uri_under(root: &str, relative: &Path, kind: PathKind) -> Uri {
    let mut body = slashed(relative);
    if kind == PathKind::Dir && !body.is_empty() {
        body.push('/');
    }
    Uri::under(root, &body)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_a_uri_under_each_root_that_holds_it() {
        let home = Home::at(Path::new("/nowhere/dev")).unwrap();
        let places = Places::new(vec![RealPath::resolve(&home.user.join("app"))], &home);
        let uris = places.uris(&home.user.locate("app/src"), PathKind::Dir);
        let expected = [
            ("repo://src/", Nearness::Nearest),
            ("home://app/src/", Nearness::Outer),
            ("file:///nowhere/dev/app/src/", Nearness::Outer),
        ];
        assert_eq!(
            uris,
            expected.map(|(text, nearness)| (Uri::new(text), nearness))
        );
    }
}
