//! Where a project keeps its policy.

use std::path::{Component, Path, PathBuf};

use interlock_ir::uri;

use crate::{Error, IoContext, Result};

/// The folder that holds a project's policy, and the user's in the home folder.
pub const FOLDER: &str = ".interlock";
/// The policy's file in [`FOLDER`].
pub const POLICY: &str = "policy.json";
/// The test vectors' file in [`FOLDER`].
pub const TESTS: &str = "tests.jsonl";
/// The folder in which `init` writes a policy crate.
pub const CRATE: &str = "policy";

/// The current directory, with an error that says so if it is gone.
pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().doing("find", "the current directory")
}

/// The git work tree that holds a path, linked ones included.
pub fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").symlink_metadata().is_ok())
}

/// A folder and those above it, up to its work tree. The home folder's policy is the user's, not a project's.
pub fn folders_up(start: &Path) -> impl Iterator<Item = &Path> {
    let top = work_tree(start);
    let home = std::env::home_dir();
    let inside = start.ancestors().take_while(move |folder| top.is_none_or(|top| folder.starts_with(top)));
    inside.filter(move |folder| Some(*folder) != home.as_deref() || *folder == start)
}

/// The policy file of the project at `root`.
pub fn policy_path(root: &Path) -> PathBuf {
    root.join(FOLDER).join(POLICY)
}

/// The nearest policy file at or above a folder.
pub fn find_policy(start: &Path) -> Result<PathBuf> {
    folders_up(start).map(policy_path).find(|path| path.symlink_metadata().is_ok()).ok_or_else(|| {
        let next = "run `interlock init`, or `cargo interlock compile` if there is a policy crate";
        Error::Unavailable(format!("there is no {FOLDER}/{POLICY} at or above {}; {next}", start.display()))
    })
}

/// A path without `.` and `..`, worked out from its text alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match (part, clean.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = clean.pop(),
            _ => clean.push(part),
        }
    }
    clean
}

/// A relative path as the body of a URI, with `/` between its names.
pub fn uri_body(relative: &Path) -> String {
    let names = relative.components().filter(|part| *part != Component::RootDir);
    names.map(|name| name.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// The folders that the roots of path URIs stand for.
#[derive(Clone, Debug)]
pub struct Places {
    /// `repo://`
    pub repo: PathBuf,
    /// `home://`
    pub home: Option<PathBuf>,
    /// `tmp://`
    pub temporary: Vec<PathBuf>,
}

impl Places {
    /// This work tree, with the home and temporary folders of this process.
    pub fn of_this_user(repo: PathBuf) -> Self {
        let usual = ["/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp", "/dev/shm"].map(PathBuf::from);
        Self { repo, home: std::env::home_dir(), temporary: [std::env::temp_dir()].into_iter().chain(usual).collect() }
    }

    /// A path that starts with `~`, in the home folder.
    pub fn expand_home(&self, path: &Path) -> Option<PathBuf> {
        Some(self.home.as_ref()?.join(path.strip_prefix("~").ok()?))
    }

    /// The URI of an absolute, normalised path, under the nearest root that holds it.
    pub fn uri(&self, path: &Path, is_folder: bool) -> String {
        let temporary = self.temporary.iter().map(|folder| (uri::TMP, folder));
        let roots = temporary.chain(self.home.iter().map(|home| (uri::HOME, home))).chain([(uri::REPO, &self.repo)]);
        let nearest =
            roots.filter(|(_, folder)| path.starts_with(folder)).max_by_key(|(_, folder)| folder.components().count());
        match nearest {
            Some((root, folder)) => uri_under(root, path.strip_prefix(folder).unwrap_or(path), is_folder),
            None => uri_under(uri::FILE, path, is_folder),
        }
    }
}

/// The URI of a path under a root.
pub fn uri_under(root: &str, relative: &Path, is_folder: bool) -> String {
    let body = uri_body(relative);
    format!("{root}{body}{}", if is_folder && !body.is_empty() { "/" } else { "" })
}
