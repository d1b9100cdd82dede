//! Opens a repository that libgit2 would refuse for its owner or for a harmless extension.
//!
//! libgit2 checks both only while it opens a git folder, and reads all else later, by path. So it
//! is given a private, empty git folder of the same format, which is then replaced by a symlink to
//! the real one. Its switches for these checks are process-wide, and need `unsafe`.

use std::fs;
use std::io;
use std::path::Path;

use git2::{Config, Repository, RepositoryOpenFlags};
use tempfile::TempDir;

use super::error::{GitContext, GitError};
use super::layout::Layout;
use crate::files::{IoContext, if_there};
use crate::paths::RealPath;

const OPEN: &str = "open the git repository";

/// A temporary folder of symlinks. Dropping it removes them, and not what they lead to.
pub(super) struct PlaceholderDir {
    _dir: TempDir,
}

impl PlaceholderDir {
    /// `extensions` are those that libgit2 is to see.
    pub(super) fn open(
        root: &RealPath,
        layout: &Layout,
        extensions: &[(String, String)],
    ) -> Result<(Self, Repository), GitError> {
        let dir = private_dir().doing("make a folder in", std::env::temp_dir())?;
        let common = dir.path().join("common");
        make_common(&common, &layout.common).doing("make", &common)?;
        write_format(&common.join("config"), extensions).trying_to(OPEN)?;
        let is_linked = layout.own != layout.common;
        let own = dir.path().join(if is_linked { "own" } else { "common" });
        if is_linked {
            make_linked(&own).doing("make", &own)?;
        }

        let flags = RepositoryOpenFlags::NO_SEARCH
            | RepositoryOpenFlags::NO_DOTGIT
            | RepositoryOpenFlags::BARE;
        let mut git = Repository::open_ext(&own, flags, [] as [&Path; 0]).trying_to(OPEN)?;
        replace_with_link(&common, &layout.common).doing("link", &common)?;
        if is_linked {
            replace_with_link(&own, &layout.own).doing("link", &own)?;
        }
        git.set_workdir(root, false).trying_to(OPEN)?;
        Ok((Self { _dir: dir }, git))
    }
}

fn private_dir() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("interlock-git-").tempdir()
}

fn make_common(dir: &Path, real: &Path) -> io::Result<()> {
    for name in ["info", "objects", "refs"] {
        fs::create_dir_all(dir.join(name))?;
    }
    // These say where history ends, and are the only files that are read while opening.
    for name in ["shallow", "info/grafts"] {
        if_there(fs::copy(real.join(name), dir.join(name)))?;
    }
    fs::write(dir.join("HEAD"), "")
}

fn make_linked(dir: &Path) -> io::Result<()> {
    fs::create_dir(dir)?;
    fs::write(dir.join("HEAD"), "")?;
    fs::write(dir.join("commondir"), "../common\n")?;
    // This file marks a linked work tree. The owner of what it names is checked, so it names its own folder.
    fs::write(dir.join("gitdir"), "../own\n")
}

fn write_format(file: &Path, extensions: &[(String, String)]) -> Result<(), git2::Error> {
    let mut config = Config::open(file)?;
    config.set_i32("core.repositoryformatversion", 1)?;
    for (name, value) in extensions {
        config.set_str(&format!("extensions.{name}"), value)?;
    }
    Ok(())
}

fn replace_with_link(dir: &Path, target: &Path) -> io::Result<()> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_dir as symlink;

    fs::remove_dir_all(dir)?;
    symlink(target, dir)
}
