//! Goes through the folders that may have changed.

use std::io;

use cap_std::fs::Dir;
use interlock_host::files::IoContext;
use interlock_host::sys;

use super::state::{Entry, Scan};
use crate::checkpoints::baseline::{DirEntry, DirState, Node};
use crate::checkpoints::error::CheckpointError;
use crate::checkpoints::rebuildable::sign_in_name;
use crate::checkpoints::save_file::is_gone;
use crate::checkpoints::stamp::Stamp;
use crate::checkpoints::step::Findings;
use crate::checkpoints::tree_path::TreePath;
use crate::checkpoints::verify::{Stale, open_dir, stale_dirs};
use crate::checkpoints::version::{Unsaved, UnsavedReason, Version};

/// What is saved of a `.git` folder as plain files. Git can give the rest back, or `Repos` saves it.
const SAVED_OF_GIT: [&[u8]; 2] = [b"config", b"hooks"];

type Result<T> = std::result::Result<T, CheckpointError>;

impl Scan<'_> {
    pub(in crate::checkpoints) fn run(mut self) -> Result<Findings> {
        let has_git_changed = self.repos.refresh_known(self.baseline, &mut self.found)?;
        match Dir::open_ambient_dir(self.root, cap_std::ambient_authority()) {
            Ok(root) => self.scan_tree(&root, has_git_changed)?,
            Err(error) if is_gone(&error) => self.remove_dir(&TreePath::default()),
            Err(error) => Err(error).doing("read", self.root)?,
        }
        self.repos.name_sources(&mut self.found.changes);
        self.list_unsaved();
        Ok(self.found)
    }

    fn scan_tree(&mut self, root: &Dir, has_git_changed: bool) -> Result<()> {
        self.baseline.dirs.entry(TreePath::default()).or_default();
        self.queue
            .extend(stale_dirs(root, self.baseline, self.deadline));
        self.work_off_queue(root)?;

        let is_ignore_file = |path: &TreePath| {
            path.split_last()
                .is_some_and(|(_, name)| name == b".gitignore")
        };
        if has_git_changed || self.found.changes.files.keys().any(is_ignore_file) {
            self.rejudges_dirs = true;
            let may_be_rebuildable = |entry: &DirEntry| match entry.node {
                Node::Rebuildable => true,
                Node::Dir => sign_in_name(&entry.name).is_some(),
                Node::File { .. } => false,
            };
            for (path, state) in &self.baseline.dirs {
                if state.entries.iter().any(may_be_rebuildable) {
                    self.queue.push_back((path.clone(), Stale::Listing));
                }
            }
            self.work_off_queue(root)?;
        }
        self.save_large_files(root)
    }

    fn work_off_queue(&mut self, root: &Dir) -> Result<()> {
        while let Some((path, stale)) = self.queue.pop_front() {
            // It may have gone with a folder above it.
            let Some(mut state) = self.baseline.dirs.remove(&path) else {
                continue;
            };
            self.found.needs_saving = true;
            if self.is_out_of_time() {
                self.give_up_on(&path, &mut state);
            } else {
                self.visit(root, &path, &mut state, stale)?;
            }
            self.baseline.dirs.insert(path, state);
        }
        Ok(())
    }

    fn give_up_on(&mut self, path: &TreePath, state: &mut DirState) {
        state.stamp = None;
        self.note_out_of_time(path);
    }

    fn visit(
        &mut self,
        root: &Dir,
        path: &TreePath,
        state: &mut DirState,
        stale: Stale,
    ) -> Result<()> {
        let listed = open_dir(root, path).and_then(|dir| {
            let names = match stale {
                Stale::Files(names) => names,
                Stale::Listing => self.list(&dir, path, state)?,
            };
            Ok((dir, names))
        });
        let (dir, names) = match listed {
            Ok(listed) => listed,
            Err(error) => {
                // If it has just been removed, the next scan of the folder above finds that.
                state.stamp = None;
                if !is_gone(&error) && !std::mem::replace(&mut state.is_unreadable, true) {
                    self.newly_unsaved.insert(path.clone());
                }
                return Ok(());
            }
        };
        if names.iter().any(|name| name == b".git") {
            self.repos.discover(path, self.baseline, &mut self.found)?;
        }

        // Both lists are in order, so one pass merges them.
        let mut earlier = std::mem::take(&mut state.entries).into_iter().peekable();
        let mut is_whole = true;
        for name in names {
            if self.is_out_of_time() {
                is_whole = false;
                break;
            }
            while let Some(entry) = earlier.next_if(|entry| entry.name < name) {
                state.entries.push(entry);
            }
            let old = earlier
                .next_if(|entry| entry.name == name)
                .map(|entry| entry.node);
            let entry = Entry {
                dir: &dir,
                name: &name,
                path: path.join(&name),
                is_known: state.is_known,
            };
            if let Some(node) = self.examine(&entry, old)? {
                state.entries.push(DirEntry { name, node });
            }
        }
        state.entries.extend(earlier);
        if is_whole {
            state.is_known = true;
        } else {
            self.give_up_on(path, state);
        }
        Ok(())
    }

    /// Takes a folder's new stamp and mode, and gives the names that it has or had, in order.
    fn list(
        &mut self,
        dir: &Dir,
        path: &TreePath,
        state: &mut DirState,
    ) -> io::Result<Vec<Vec<u8>>> {
        let metadata = dir.dir_metadata()?;
        let is_git_dir = path.split_last().is_some_and(|(_, name)| name == b".git");
        let mut names: Vec<_> = state
            .entries
            .iter()
            .map(|entry| entry.name.clone())
            .collect();
        for entry in dir.entries()? {
            let name = entry?.file_name().into_encoded_bytes();
            if !is_git_dir || SAVED_OF_GIT.contains(&name.as_slice()) {
                names.push(name);
            }
        }
        names.sort_unstable();
        names.dedup();

        let mode = sys::permission_bits(&metadata);
        if state.is_known && state.mode != mode {
            self.found.changes.note(
                path.clone(),
                Some(Version::Dir { mode: state.mode }),
                Some(Version::Dir { mode }),
            );
        }
        state.mode = mode;
        state.stamp = self.time.trust(Stamp::of(&metadata));
        state.is_unreadable = false;
        Ok(names)
    }

    fn list_unsaved(&mut self) {
        let mut note = |path: TreePath, reason| {
            let is_news = self.newly_unsaved.contains(&path);
            self.found.unsaved.push(Unsaved {
                path: path.under(self.root),
                reason,
                is_news,
            });
        };
        for (path, state) in &self.baseline.dirs {
            if state.is_unreadable {
                note(path.clone(), UnsavedReason::Unreadable);
            }
            for (name, version) in state.versions() {
                if let Version::Unsaved(reason) = version {
                    note(path.join(name), *reason);
                }
            }
        }
    }
}
