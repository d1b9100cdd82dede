//! What a job has installed in its work tree, such as `node_modules`, copied into a scratch checkout.

use std::fs;
use std::io;
use std::path::Path;

use interlock_host::files::IoContext;
use interlock_host::git::{FileState, PathFilter, Repo, UntrackedDirs};
use interlock_host::paths::RepoPath;
use interlock_host::sys;
use walkdir::{DirEntry, WalkDir};

use super::error::GateError;
use crate::generate::Output;

/// The work tree's ignored files and folders, less the generator's own output.
pub(super) fn installed(repo: &Repo, output: &Output<'_>) -> Result<Vec<RepoPath>, GateError> {
    let ignored = repo.status(
        PathFilter::All,
        &[FileState::Ignored],
        UntrackedDirs::Entered,
    )?;
    let paths = ignored.into_iter().map(|entry| entry.path);
    let tops = output.tops();
    let is_output =
        |path: &RepoPath| output.contains(path) || tops.iter().any(|top| top.starts_with(path));
    Ok(paths
        .filter(|path| path.ends_with("node_modules") || !is_output(path))
        .collect())
}

/// Copies these paths of a work tree, unless the checkout has something of its own there.
pub(super) fn copy(paths: &[RepoPath], work_tree: &Path, checkout: &Path) -> Result<(), GateError> {
    for path in paths {
        // The checkout's links are the change's, and may lead anywhere.
        let is_behind_link = path
            .ancestors()
            .any(|above| checkout.join(above).is_symlink());
        let target = checkout.join(path);
        if is_behind_link || target.exists() {
            continue;
        }
        let source = work_tree.join(path);
        let dir = target.parent().unwrap_or(checkout);
        fs::create_dir_all(dir).doing("make", dir)?;
        let walk = WalkDir::new(&source).follow_root_links(false).into_iter();
        for entry in walk.filter_entry(|entry| !is_cache_or_clone(entry)) {
            let entry = entry.doing("read", &source)?;
            let relative = entry
                .path()
                .strip_prefix(work_tree)
                .expect("the walk starts there");
            copy_entry(&entry, &checkout.join(relative)).doing("copy", entry.path())?;
        }
    }
    Ok(())
}

/// A build's cache can be huge, and is made again. Python's environments have the same tag, and are not.
fn is_cache_or_clone(entry: &DirEntry) -> bool {
    let has = |name| entry.path().join(name).exists();
    let is_work_tree = entry.depth() > 0 && entry.path().join(".git").is_file();
    entry.file_type().is_dir() && (has("CACHEDIR.TAG") && !has("pyvenv.cfg") || is_work_tree)
}

fn copy_entry(entry: &DirEntry, target: &Path) -> io::Result<()> {
    let file_type = entry.file_type();
    if file_type.is_dir() {
        fs::create_dir(target)
    } else if file_type.is_symlink() {
        sys::symlink(entry.path().read_link()?, target)
    } else if file_type.is_file() {
        fs::copy(entry.path(), target).map(drop)
    } else {
        Ok(())
    }
}
