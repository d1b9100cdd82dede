//! What a delete would cost: the system, the project, or work that is in no commit.

use std::path::{Path, PathBuf};

use git2::{Status, StatusOptions};
use interlock_host::project::{self, resolve};
use interlock_ir::{Hazard, Operation};

use super::{Certainty, Effects, Extent, Loss};

/// Folders at the top of the file system whose own children are the system too.
const DEEP_SYSTEM: &[&str] = &["usr", "home", "Users", "System", "private"];
const SYSTEM: &[&str] = &[
    "bin",
    "boot",
    "dev",
    "etc",
    "lib",
    "lib32",
    "lib64",
    "media",
    "mnt",
    "opt",
    "proc",
    "root",
    "sbin",
    "srv",
    "sys",
    "var",
    "Applications",
    "Library",
    "Volumes",
    "Windows",
    "Program Files",
];

pub(super) fn is_disk(device: &str) -> bool {
    [
        "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper",
    ]
    .iter()
    .any(|start| device.starts_with(start))
}

fn is_system_folder(path: &Path) -> bool {
    let names: Vec<_> = path
        .components()
        .filter(|part| matches!(part, std::path::Component::Normal(_)))
        .map(|part| part.as_os_str().to_string_lossy())
        .collect();
    match names.iter().map(AsRef::as_ref).collect::<Vec<&str>>()[..] {
        [] | ["var", "lib" | "db"] => true,
        ["private", "tmp"] => false,
        ["mnt", drive] => drive.len() == 1,
        [top] => SYSTEM.contains(&top) || DEEP_SYSTEM.contains(&top),
        [top, _] => DEEP_SYSTEM.contains(&top),
        _ => false,
    }
}

/// What a delete removes: a symlink itself, unless the path goes on through it.
pub(crate) fn removed_path(path: &Path) -> PathBuf {
    let goes_through = path.to_string_lossy().trim_end_matches('.').ends_with('/');
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if !goes_through => resolve(folder).join(name),
        _ => resolve(path),
    }
}

impl Effects<'_> {
    pub fn delete(&mut self, path: PathBuf, is_recursive: bool) {
        self.note_destruction(&path, is_recursive);
        let real = removed_path(&path);
        if let Some(found) = real
            .symlink_metadata()
            .ok()
            .filter(|found| is_recursive || !found.is_dir())
        {
            self.doomed.push((real, found.is_dir()));
        }
        self.path(
            Operation::Delete,
            path,
            if is_recursive {
                Extent::Tree
            } else {
                Extent::One
            },
            Certainty::Sure,
        );
    }

    /// Notes the hazard of removing a path, or everything in it.
    pub fn note_destruction(&mut self, path: &Path, is_recursive: bool) {
        let (written, real) = (project::normalize(path), removed_path(path));
        let holds = |inner: &PathBuf| is_recursive && inner.starts_with(&real);
        let is_history = |root: &PathBuf| {
            let inside = real
                .strip_prefix(root.join(".git"))
                .ok()
                .map(|rest| rest.iter().next().and_then(|name| name.to_str()));
            matches!(inside, Some(None | Some("objects" | "refs" | "HEAD" | "packed-refs")))
                // Without recursion a folder goes only if it is empty.
                && (is_recursive || !real.is_dir())
                && real.extension().is_none_or(|end| end != "lock")
        };
        let places = &self.site.places;
        if places.homes.iter().any(holds)
            || is_recursive && (is_system_folder(&written) || is_system_folder(&real))
        {
            self.hazard(Hazard::WipeSystem);
        } else if places
            .repos
            .iter()
            .any(|root| holds(root) || is_history(root))
        {
            self.hazard(Hazard::DeleteProject);
        }
    }

    /// Looks once at all that the call deletes, for tracked files whose edits are in no commit.
    pub fn note_deleted_work(&mut self) {
        let mut doomed = std::mem::take(&mut self.doomed);
        while let Some((first, _)) = doomed.first() {
            let root = first
                .parent()
                .and_then(project::work_tree)
                .map_or_else(|| first.clone(), Path::to_owned);
            let (here, rest): (Vec<_>, Vec<_>) = doomed
                .into_iter()
                .partition(|(path, _)| path.starts_with(&root));
            doomed = rest;
            if self.site.is_in_work_tree(&root) {
                self.note_deleted_in(&root, &here);
            }
        }
    }

    fn note_deleted_in(&mut self, root: &Path, doomed: &[(PathBuf, bool)]) {
        let Some(Ok(repo)) = self.site.repo(root) else {
            return;
        };
        let Ok(index) = repo.library().index() else {
            return;
        };
        let (mut options, mut named, mut is_tracked) = (StatusOptions::new(), Vec::new(), false);
        for (path, is_folder) in doomed {
            let Ok(relative) = path.strip_prefix(root).map(project::uri_body) else {
                continue;
            };
            if index.find_prefix(relative.as_str()).is_ok() {
                is_tracked = true;
                _ = options.pathspec(&relative);
                named.extend((!is_folder).then(|| PathBuf::from(relative)));
            }
        }
        if is_tracked {
            self.discard(root, options.disable_pathspec_match(true), UNSTAGED, &named);
        }
    }

    /// Notes the files with one of these states as lost. Those in `named` were each named by the call.
    pub fn discard(
        &mut self,
        root: &Path,
        options: &mut StatusOptions,
        states: Status,
        named: &[PathBuf],
    ) {
        let Some(repo) = self.site.repo(root) else {
            return;
        };
        let statuses = repo.as_ref().ok().and_then(|repo| {
            repo.library()
                .statuses(Some(options.exclude_submodules(true)))
                .ok()
        });
        // A repository that cannot be read may hold anything.
        let Some(statuses) = statuses else {
            return self.hazard(Hazard::DiscardWork);
        };
        let lost = statuses
            .iter()
            .filter(|entry| entry.status().intersects(states));
        self.lose(
            root,
            lost.map(|entry| PathBuf::from(&*String::from_utf8_lossy(entry.path_bytes())))
                .collect(),
            named,
        );
    }

    pub fn lose(&mut self, root: &Path, files: Vec<PathBuf>, named: &[PathBuf]) {
        if !files.is_empty() {
            self.hazard(if files.iter().all(|file| named.contains(file)) {
                Hazard::DiscardFiles
            } else {
                Hazard::DiscardWork
            });
            self.losses.push(Loss {
                root: root.into(),
                files,
            });
        }
    }
}

/// Content in the work tree that the index does not have.
pub(crate) const UNSTAGED: Status = Status::WT_MODIFIED
    .union(Status::WT_TYPECHANGE)
    .union(Status::CONFLICTED);
/// Content that no commit has.
pub(crate) const UNCOMMITTED: Status = UNSTAGED
    .union(Status::INDEX_MODIFIED)
    .union(Status::INDEX_NEW)
    .union(Status::INDEX_TYPECHANGE);
