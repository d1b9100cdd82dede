//! The quick part of a scan: which stamps no longer match. It lists no folder and reads no file.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use cap_std::fs::Dir;
use interlock_host::sys;

use super::baseline::{Baseline, DirState, Node};
use super::stamp::Stamp;
use super::tree_path::TreePath;

/// Starting a thread costs about as much as looking at a few hundred files.
const FILES_FOR_A_THREAD: usize = 600;
const MAX_THREADS: usize = 8;

/// What a scan has to look at in one folder.
#[derive(Debug)]
pub(super) enum Stale {
    /// Its list of entries, and so all of them.
    Listing,
    /// These files alone.
    Files(Vec<Vec<u8>>),
}

/// The folders in which something may have changed, each before those that are in it.
///
/// Once the deadline has passed, every folder that is left counts as changed.
pub(super) fn stale_dirs(
    root: &Dir,
    baseline: &Baseline,
    deadline: Instant,
) -> Vec<(TreePath, Stale)> {
    let dirs: Vec<_> = baseline.dirs.iter().collect();
    let next = AtomicUsize::new(0);
    let work = || {
        let mut found = Vec::new();
        while let Some((path, state)) = dirs.get(next.fetch_add(1, Relaxed)) {
            let stale = if Instant::now() < deadline {
                check(root, path, state)
            } else {
                Some(Stale::Listing)
            };
            if let Some(stale) = stale {
                found.push(((*path).clone(), stale));
            }
        }
        found
    };
    let files: usize = dirs.iter().map(|(_, state)| state.entries.len()).sum();
    let mut found = std::thread::scope(|scope| {
        // If no thread can be started, this one does all the work.
        let helpers: Vec<_> = (1..threads_for(files))
            .flat_map(|_| std::thread::Builder::new().spawn_scoped(scope, work))
            .collect();
        let mut found = work();
        for helper in helpers {
            found.extend(helper.join().expect("looking at stamps does not panic"));
        }
        found
    });
    found.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    found
}

fn threads_for(files: usize) -> usize {
    let useful = (files / FILES_FOR_A_THREAD).min(MAX_THREADS);
    if useful < 2 {
        return 1;
    }
    useful.min(std::thread::available_parallelism().map_or(1, usize::from))
}

/// Opens a folder of the tree. No symlink can lead this out of the root.
pub(super) fn open_dir(root: &Dir, path: &TreePath) -> std::io::Result<Dir> {
    if path.is_root() {
        root.try_clone()
    } else {
        root.open_dir(path.to_path())
    }
}

fn check(root: &Dir, path: &TreePath, state: &DirState) -> Option<Stale> {
    // Whatever is wrong with the folder shows when it is listed.
    let Ok(dir) = open_dir(root, path) else {
        return Some(Stale::Listing);
    };
    if !dir
        .dir_metadata()
        .is_ok_and(|found| Some(Stamp::of(&found)) == state.stamp)
    {
        return Some(Stale::Listing);
    }
    let mut names = Vec::new();
    for entry in &state.entries {
        let Node::File { stamp, .. } = &entry.node else {
            continue;
        };
        let now = dir.symlink_metadata(sys::path_from_bytes(&entry.name));
        if !now.is_ok_and(|found| Some(Stamp::of(&found)) == *stamp) {
            names.push(entry.name.clone());
        }
    }
    (!names.is_empty()).then_some(Stale::Files(names))
}
