//! From paths to the URIs that rules name them by.

use std::path::{Path, PathBuf};

use interlock_engine::{Decision, Outcome};
use interlock_ir::{Pattern, uri};

use crate::project::uri_body;

/// The folders that the roots of path URIs stand for.
#[derive(Clone, Debug, Default)]
pub struct Places {
    /// `repo://`: the project's work trees.
    pub repos: Vec<PathBuf>,
    /// `home://`
    pub homes: Vec<PathBuf>,
    /// `tmp://`
    pub temporary: Vec<PathBuf>,
}

impl Places {
    /// These work trees, with the home and temporary folders of this process.
    pub fn of_this_user(repos: Vec<PathBuf>) -> Self {
        Self::new(repos, std::env::home_dir(), std::env::temp_dir())
    }

    /// Each folder counts under its given and its real path.
    pub fn new(repos: Vec<PathBuf>, home: Option<PathBuf>, temporary: PathBuf) -> Self {
        let with_real = |folder: PathBuf| {
            let real = folder.canonicalize().ok().filter(|real| *real != folder);
            [folder].into_iter().chain(real)
        };
        let usual = [
            "/tmp",
            "/var/tmp",
            "/private/tmp",
            "/private/var/tmp",
            "/dev/shm",
        ]
        .map(PathBuf::from);
        let own = Some(temporary).filter(|folder| {
            !usual.contains(folder) && folder.parent().is_some() && Some(folder) != home.as_ref()
        });
        Self {
            repos,
            homes: home.into_iter().flat_map(with_real).collect(),
            temporary: own.into_iter().flat_map(with_real).chain(usual).collect(),
        }
    }

    /// A path that starts with `~`, in the home folder.
    pub fn expand_home(&self, path: &Path) -> Option<PathBuf> {
        Some(self.homes.first()?.join(path.strip_prefix("~").ok()?))
    }

    /// The folders that a root stands for.
    pub fn folders_of(&self, root: &str) -> Vec<&Path> {
        let folders = match root {
            uri::REPO => &self.repos,
            uri::HOME => &self.homes,
            uri::TMP => &self.temporary,
            uri::FILE => return vec![Path::new("/")],
            _ => return Vec::new(),
        };
        folders.iter().map(PathBuf::as_path).collect()
    }

    /// Every URI of an absolute, normalised path. The first is under the nearest root, and the
    /// others count only as [`stops`] says.
    pub fn names(&self, path: &Path, is_folder: bool) -> Vec<String> {
        let mut holders: Vec<_> = [
            (uri::REPO, &self.repos),
            (uri::HOME, &self.homes),
            (uri::TMP, &self.temporary),
        ]
        .into_iter()
        .flat_map(|(root, folders)| {
            folders
                .iter()
                .filter_map(move |folder| Some((root, path.strip_prefix(folder).ok()?)))
        })
        .collect();
        holders.sort_by_key(|(_, rest)| rest.as_os_str().len());
        holders
            .into_iter()
            .chain([(uri::FILE, path)])
            .map(|(root, rest)| uri_under(root, rest, is_folder))
            .collect()
    }
}

/// The URI of a path under a root.
pub fn uri_under(root: &str, relative: &Path, is_folder: bool) -> String {
    let body = uri_body(relative);
    format!(
        "{root}{body}{}",
        if is_folder && !body.is_empty() {
            "/"
        } else {
            ""
        }
    )
}

/// Whether a decision about one of a path's names stops the effect.
///
/// A file in a project is also in the home folder. A rule on `home://work/**` holds for it, but the
/// default deny and a rule on all of `home://**` are about what has no nearer root.
pub fn stops(decision: &Decision<'_, '_>, is_nearest: bool) -> bool {
    decision.outcome != Outcome::Allow && (is_nearest || is_named(decision, false))
}

/// Whether the rule that decided names the URI in particular, and not only as part of everything.
///
/// A glob with no scheme is about a path's nearest name, where the exceptions to it are too.
pub fn is_named(decision: &Decision<'_, '_>, is_nearest: bool) -> bool {
    let is_specific = |pattern: &&Pattern| {
        !(pattern.is_tree() && pattern.body().is_empty())
            && (is_nearest || pattern.root().is_some())
    };
    let mut patterns = decision
        .rule
        .into_iter()
        .flat_map(|rule| rule.patterns())
        .filter(is_specific);
    patterns.any(|pattern| pattern.matches(&decision.request.resource.uri))
}
