//! Where a call is made: the folders that its paths are named from, and the repositories around it.

use std::cell::RefCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use icu_normalizer::ComposingNormalizerBorrowed;
use interlock_host::git::{Layout, Repo};
use interlock_host::home::Home;
use interlock_host::places::Places;
use interlock_host::project::{self, resolve};

/// A repository, or the fact that it cannot be read.
pub(crate) type Opened = Result<Rc<Repo>, ()>;

/// The surroundings of one call.
pub struct Site {
    /// The working directory, as a real path.
    pub cwd: PathBuf,
    /// Its `repos` are the project: the folder that the agent works in, and those that it was started on.
    pub places: Places,
    /// The user's Interlock folder.
    pub home: Home,
    repos: RefCell<Vec<(PathBuf, Opened)>>,
}

impl Site {
    /// The site of a call in `cwd`, by an agent that was started on the `workspaces`.
    pub fn new(home: &Home, cwd: &Path, workspaces: &[PathBuf]) -> Self {
        let cwd = real(cwd);
        let mut places = Places::new(Vec::new(), Some(home.user.clone()), std::env::temp_dir());
        // The home folder is no project, even if it is kept in git.
        let can_be_project = |folder: &&Path| {
            folder.parent().is_some()
                && !places.homes.iter().any(|home| home.starts_with(folder))
                && !places.temporary.iter().any(|tmp| tmp == folder)
        };
        let workspaces: Vec<_> = workspaces
            .iter()
            .filter(|folder| folder.is_absolute())
            .map(|folder| real(folder))
            .collect();
        let root_of = |folder| project::work_tree(folder).filter(can_be_project);
        let own = root_of(&cwd).or_else(|| {
            Some(project::root(&cwd))
                .filter(can_be_project)
                .or(Some(&cwd))
                .filter(|_| workspaces.is_empty())
        });
        let mut roots: Vec<PathBuf> = Vec::new();
        for root in own
            .into_iter()
            .chain(
                workspaces
                    .iter()
                    .map(|folder| root_of(folder).unwrap_or(folder)),
            )
            .filter(can_be_project)
        {
            if !roots.iter().any(|known| known == root) {
                roots.push(root.into());
            }
        }
        places.repos = roots;
        Self {
            cwd,
            places,
            home: home.clone(),
            repos: RefCell::default(),
        }
    }

    /// The repository whose work tree holds a folder, if there is one.
    pub(crate) fn repo(&self, folder: &Path) -> Option<Opened> {
        let root = project::work_tree(folder)?;
        let mut repos = self.repos.borrow_mut();
        if !repos.iter().any(|(known, _)| known == root) {
            repos.push((root.into(), Repo::discover(root).map(Rc::new).map_err(drop)));
        }
        repos
            .iter()
            .find(|(known, _)| known == root)
            .map(|(_, repo)| repo.clone())
    }

    /// Whether a path is at or beneath one of the project's own work trees.
    pub(crate) fn is_in_work_tree(&self, path: &Path) -> bool {
        self.places.repos.iter().any(|root| path.starts_with(root))
    }

    /// Whether a work tree is the project's: one of its own, one inside those, or one linked to them.
    pub(crate) fn is_in_project(&self, work_tree: &Path) -> bool {
        let common = |root: &Path| Layout::of(root).map(|layout| layout.common);
        let repos = &self.places.repos;
        self.is_in_work_tree(work_tree)
            || common(work_tree).is_some_and(|shared| {
                repos
                    .iter()
                    .any(|root| common(root).as_ref() == Some(&shared))
            })
    }

    /// The ports on which consoles have been started.
    pub(crate) fn console_ports(&self) -> Vec<u16> {
        let listed = std::fs::read_to_string(self.home.console_ports()).unwrap_or_default();
        listed
            .lines()
            .filter_map(|port| port.parse().ok())
            .collect()
    }
}

/// A path with its symlinks followed, in the one spelling of those that the file system takes as the same.
pub(crate) fn real(path: &Path) -> PathBuf {
    let resolved = resolve(path);
    if cfg!(target_os = "macos") {
        as_on_record(&resolved)
    } else {
        resolved
    }
}

/// For a file system that is blind to case and to how accents are composed. Git, too, composes them there.
fn as_on_record(path: &Path) -> PathBuf {
    let on_record = path.ancestors().find_map(|above| {
        Some(
            above
                .canonicalize()
                .ok()?
                .join(path.strip_prefix(above).ok()?),
        )
    });
    let composed = |name: &OsStr| {
        ComposingNormalizerBorrowed::new_nfc()
            .normalize(&name.to_string_lossy())
            .into_owned()
    };
    on_record
        .as_deref()
        .unwrap_or(path)
        .iter()
        .map(composed)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accents_are_composed_in_names_that_exist_and_in_new_ones() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::fs::create_dir(root.join("cafe\u{301}")).unwrap();
        assert_eq!(
            as_on_record(&root.join("cafe\u{301}/ne\u{301}")),
            root.join("café/né")
        );
    }
}
