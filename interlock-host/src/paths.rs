//! A type for each sense of a path.
//!
//! | Type | Sense |
//! |---|---|
//! | [`Path`] | As someone wrote it. It may be relative, and may hold `..` |
//! | [`AbsPath`] | Absolute, with `.` and `..` worked out from the text alone |
//! | [`RealPath`] | As the system finds it: no folder on the way is a symlink |
//! | [`RepoPath`] | From the root of a work tree, and never leading out of it |

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::ops::Deref;
use std::path::{Component, Path, PathBuf};

use icu_normalizer::ComposingNormalizerBorrowed;
use serde::Serialize;

use crate::files::{FileError, IoContext};

/// Linux refuses a path that leads through more symlinks than this, so nothing is at such a path.
const MAX_SYMLINKS: usize = 40;

/// An absolute path with no `.` or `..` in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct AbsPath(PathBuf);

/// An absolute path in which no folder is a symlink. What it names need not exist.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct RealPath(AbsPath);

/// A path from the root of a work tree. The root itself is the empty path.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct RepoPath(PathBuf);

/// Whether a path stands for a folder, whose URI ends in `/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PathKind {
    /// A file, a symlink, or anything else that holds no entries.
    File,
    /// A folder.
    Dir,
}

impl PathKind {
    /// The kind of a directory entry.
    pub fn of(file_type: std::fs::FileType) -> Self {
        if file_type.is_dir() {
            Self::Dir
        } else {
            Self::File
        }
    }
}

impl AbsPath {
    /// An absolute path, tidied. It is `None` for a relative one.
    pub fn new(path: &Path) -> Option<Self> {
        path.has_root().then(|| Self(normalize(path)))
    }

    /// A written path, taken from the current directory.
    pub fn from_cwd(written: &Path) -> Result<Self, FileError> {
        Ok(RealPath::current_dir()?.locate(written))
    }

    /// A written path, taken from this folder.
    pub fn locate(&self, written: impl AsRef<Path>) -> Self {
        let joined = self.0.join(written);
        if is_tidy(&joined) {
            return Self(joined);
        }
        Self(normalize(&joined))
    }

    /// This path from a root, if it lies at or beneath that root.
    pub fn relative_to(&self, root: &AbsPath) -> Option<RepoPath> {
        let rest = self.0.strip_prefix(&root.0).ok()?;
        Some(RepoPath(rest.into()))
    }
}

impl RealPath {
    /// The current directory.
    pub fn current_dir() -> Result<Self, FileError> {
        let dir = std::env::current_dir().doing("find", "the current directory")?;
        Ok(Self::spelt_as_stored(dir))
    }

    /// Follows every symlink in an absolute path, as far as it exists. A link to nothing is followed too.
    pub fn resolve(absolute: &Path) -> Self {
        // What cannot be read as a link by this user cannot be followed as one by this user either.
        Self::resolve_with(absolute, |path| path.read_link().ok())
    }

    /// As [`Self::resolve`], for a written path that is taken from the current directory.
    pub fn resolve_from_cwd(written: &Path) -> Result<Self, FileError> {
        Ok(Self::resolve(&Self::current_dir()?.join(written)))
    }

    /// As [`Self::resolve`], with `target_of` to say where a symlink leads.
    pub fn resolve_with(absolute: &Path, target_of: impl Fn(&Path) -> Option<PathBuf>) -> Self {
        let names_last_first =
            |path: &Path| path.iter().rev().map(OsStr::to_owned).collect::<Vec<_>>();
        let mut pending = names_last_first(absolute);
        let mut real = PathBuf::new();
        let mut links = 0;
        while let Some(name) = pending.pop() {
            if name == "." {
                continue;
            }
            if name == ".." {
                real.pop();
                continue;
            }
            real.push(name);
            if links < MAX_SYMLINKS
                && let Some(target) = target_of(&real)
            {
                links += 1;
                real.pop();
                pending.extend(names_last_first(&target));
            }
        }
        Self::spelt_as_stored(real)
    }

    /// The entry that a delete or a rename of this absolute path acts on.
    ///
    /// That is a symlink itself, unless the path goes on through it, as `link/` and `link/.` do.
    pub fn resolve_entry(absolute: &Path) -> Self {
        let goes_through = absolute
            .to_string_lossy()
            .trim_end_matches('.')
            .ends_with('/');
        match (absolute.parent(), absolute.file_name()) {
            (Some(dir), Some(name)) if !goes_through => {
                Self::spelt_as_stored(Self::resolve(dir).join(name))
            }
            _ => Self::resolve(absolute),
        }
    }

    /// The entry with this name in this folder. The entry itself is not followed.
    pub fn child(&self, name: impl AsRef<OsStr>) -> Self {
        Self(self.locate(name.as_ref()))
    }

    /// The folder that holds this path.
    pub fn parent_dir(&self) -> Option<Self> {
        self.parent().map(Self::of_ancestor)
    }

    /// This path, then each folder above it.
    pub fn and_above(&self) -> impl Iterator<Item = Self> {
        self.ancestors().map(Self::of_ancestor)
    }

    /// The root of the git work tree that holds this path. Linked work trees and submodules count.
    pub fn work_tree(&self) -> Option<Self> {
        let has_git = |dir: &&Path| dir.join(".git").symlink_metadata().is_ok();
        self.ancestors().find(has_git).map(Self::of_ancestor)
    }

    fn of_ancestor(path: &Path) -> Self {
        Self(AbsPath(path.into()))
    }

    fn spelt_as_stored(path: PathBuf) -> Self {
        if cfg!(target_os = "macos") {
            Self(AbsPath(stored_spelling(&path)))
        } else {
            Self(AbsPath(path))
        }
    }
}

/// One spelling for the names that macOS takes as the same: it ignores case, and how an accent is
/// composed. Git composes accents there too.
fn stored_spelling(path: &Path) -> PathBuf {
    let mut stored = path.to_owned();
    // The last name is left as it is if it is a symlink, which `canonicalize` would follow.
    for existing in path.ancestors().filter(|above| !above.is_symlink()) {
        if let (Ok(start), Ok(rest)) = (existing.canonicalize(), path.strip_prefix(existing)) {
            stored = start.join(rest);
            break;
        }
    }
    let normalizer = ComposingNormalizerBorrowed::new_nfc();
    stored
        .iter()
        .map(|name| normalizer.normalize(&name.to_string_lossy()).into_owned())
        .collect()
}

impl RepoPath {
    /// A relative path, tidied. It is `None` if the path is absolute or leads out of the root.
    pub fn new(relative: impl AsRef<Path>) -> Option<Self> {
        let path = normalize(relative.as_ref());
        let stays_inside = path
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        stays_inside.then_some(Self(path))
    }

    /// Whether this is the root itself.
    pub fn is_root(&self) -> bool {
        self.0.as_os_str().is_empty()
    }

    /// Where it lies under a root. A folder on the way may be a symlink.
    pub fn under(&self, root: &AbsPath) -> AbsPath {
        root.locate(&self.0)
    }

    /// Its names with `/` between them, as URIs and git spell it.
    pub fn to_slashed(&self) -> String {
        slashed(&self.0)
    }
}

macro_rules! reads_as_path {
    ($($name:ident => $target:ty),+) => {$(
        impl Deref for $name {
            type Target = $target;

            fn deref(&self) -> &$target {
                &self.0
            }
        }

        impl AsRef<Path> for $name {
            fn as_ref(&self) -> &Path {
                self
            }
        }

        impl Borrow<Path> for $name {
            fn borrow(&self) -> &Path {
                self
            }
        }

        impl From<$name> for PathBuf {
            fn from(path: $name) -> Self {
                path.0.into()
            }
        }
    )+};
}

reads_as_path!(AbsPath => Path, RealPath => AbsPath, RepoPath => Path);

impl From<RealPath> for AbsPath {
    fn from(path: RealPath) -> Self {
        path.0
    }
}

/// As [`Path::starts_with`], for two tidy absolute paths. Comparing bytes is many times quicker.
pub fn is_within(path: &Path, dir: &Path) -> bool {
    if cfg!(windows) {
        return path.starts_with(dir);
    }
    let [path, dir] = [path, dir].map(|path| path.as_os_str().as_encoded_bytes());
    match path.strip_prefix(dir) {
        Some(rest) => matches!(rest, [] | [b'/', ..]) || dir == b"/",
        None => false,
    }
}

/// Whether a path is plainly in its shortest form. Most are, and taking one apart is slow.
fn is_tidy(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    let mut names = bytes
        .strip_prefix(b"/")
        .unwrap_or(bytes)
        .split(|byte| *byte == b'/');
    cfg!(unix) && names.all(|name| !matches!(name, b"" | b"." | b".."))
}

/// A path without `.` and `..`, worked out from its text alone. A relative path stays relative.
pub fn normalize(path: &Path) -> PathBuf {
    if is_tidy(path) {
        return path.into();
    }
    let mut clean = PathBuf::new();
    for part in path.components() {
        match (part, clean.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => {
                clean.pop();
            }
            _ => clean.push(part),
        }
    }
    clean
}

/// A path's names with `/` between them, and none at the start.
pub fn slashed(path: &Path) -> String {
    if is_tidy(path) {
        return path.to_string_lossy().trim_start_matches('/').into();
    }
    let names = path.components().filter(|part| *part != Component::RootDir);
    let names: Vec<_> = names
        .map(|name| name.as_os_str().to_string_lossy())
        .collect();
    names.join("/")
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    fn scratch() -> (tempfile::TempDir, RealPath) {
        let dir = tempfile::tempdir().unwrap();
        let root = RealPath::resolve(dir.path());
        fs::create_dir_all(root.join("real/inner")).unwrap();
        symlink("real/inner", root.join("link")).unwrap();
        symlink("absent", root.join("dangling")).unwrap();
        (dir, root)
    }

    #[test]
    fn a_real_path_is_where_the_system_leads() {
        let (_dir, root) = scratch();
        for written in ["link", "link/..", "./link/../inner/."] {
            let path = root.join(written);
            assert_eq!(**RealPath::resolve(&path), path.canonicalize().unwrap());
        }
        assert_eq!(
            **RealPath::resolve(&root.join("dangling/new")),
            root.join("absent/new")
        );
        assert_eq!(*root.locate("link/.."), **root);
    }

    #[test]
    fn a_delete_acts_on_a_symlink_unless_it_goes_through() {
        let (_dir, root) = scratch();
        for (written, entry) in [
            ("link", "link"),
            ("link/", "real/inner"),
            ("link/x", "real/inner/x"),
        ] {
            assert_eq!(
                **RealPath::resolve_entry(&root.join(written)),
                root.join(entry)
            );
        }
    }

    #[test]
    fn a_folder_holds_only_what_lies_beneath_its_whole_name() {
        let [root, a, ab, a_b] =
            ["/", "/a/", "/ab", "//a/./b"].map(|text| AbsPath::new(Path::new(text)).unwrap());
        for path in [&root, &a, &ab, &a_b] {
            for dir in [&root, &a, &ab, &a_b] {
                assert_eq!(
                    is_within(path, dir),
                    path.starts_with(dir),
                    "{path:?} {dir:?}"
                );
            }
        }
    }

    #[test]
    fn a_repo_path_cannot_leave_its_root() {
        assert_eq!(RepoPath::new("./a/../b/").unwrap().to_slashed(), "b");
        assert!(RepoPath::new("a/..").unwrap().is_root());
        assert_eq!(
            [RepoPath::new("a/../.."), RepoPath::new("/a")],
            [None, None]
        );
    }

    #[test]
    fn accents_are_composed_in_names_that_exist_and_in_new_ones() {
        let (_dir, root) = scratch();
        fs::create_dir(root.join("cafe\u{301}")).unwrap();
        assert_eq!(
            stored_spelling(&root.join("cafe\u{301}/ne\u{301}")),
            root.join("café/né")
        );
    }
}
