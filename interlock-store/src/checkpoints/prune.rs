//! Keeps the store within its age and its size.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use interlock_host::files::{FileError, IoContext, if_there};
use interlock_host::sys;
use jiff::{SignedDuration, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::MAX_CALL_TIME;
use super::error::CheckpointError;
use super::history::SavedCommit;
use super::objects::{ContentId, size_on_disk};
use super::store::{Checkpoints, Sharing, TreeFiles, entries, open_private};

type Result<T> = std::result::Result<T, CheckpointError>;

const PRUNE_EVERY: SignedDuration = SignedDuration::from_hours(6);
/// If a full store cannot be made smaller, trying again on every call would only slow each down.
const RETRY_WHEN_FULL: u64 = 16;

/// The `usage` file: three numbers of eight bytes each. A damaged one only brings a pruning forward.
#[derive(Clone, Copy, Default)]
struct Usage {
    bytes: u64,
    /// What `bytes` was after the last pruning.
    bytes_then: u64,
    /// When that was, in seconds.
    pruned_at: i64,
}

/// A file that could be deleted to make room.
struct Evictable {
    path: PathBuf,
    size: u64,
    age: SignedDuration,
}

/// The contents that are in use.
#[derive(Default)]
struct Marks {
    /// Those of a work tree as it is now. Deleting one would leave the next call without its undo.
    current: FxHashSet<ContentId>,
    /// Those that only the timeline needs, each with the time of the newest step that does.
    earlier: FxHashMap<ContentId, Timestamp>,
}

impl Checkpoints {
    /// Counts what this process has added, and prunes the store if that is due and no call is using it.
    pub(super) fn tidy(&self, deadline: Instant) -> Result<()> {
        if !self.dir.exists() {
            return Ok(());
        }
        let now = Timestamp::now();
        let added = self.objects.take_added();
        let usage = self.update_usage(|usage| usage.bytes = usage.bytes.saturating_add(added))?;
        let limit = self.limits.store_bytes;
        let is_full =
            usage.bytes > limit.max(usage.bytes_then.saturating_add(limit / RETRY_WHEN_FULL));
        let is_due =
            now.as_second().abs_diff(usage.pruned_at) > PRUNE_EVERY.as_secs().unsigned_abs();
        if !is_full && !is_due {
            return Ok(());
        }
        // Other calls hold the lock for milliseconds, but a busy machine is never without one.
        let _lock = match self.lock(
            Sharing::Exclusive,
            if is_full { deadline } else { Instant::now() },
        ) {
            Err(CheckpointError::Busy) => return Ok(()),
            lock => lock?,
        };
        // Noted first, so that a pruning which fails or is killed does not hold up every call.
        self.update_usage(|usage| {
            (usage.pruned_at, usage.bytes_then) = (now.as_second(), usage.bytes)
        })?;
        let bytes = self.prune(now, deadline)?;
        self.update_usage(|usage| (usage.bytes, usage.bytes_then) = (bytes, bytes))?;
        Ok(())
    }

    fn update_usage(
        &self,
        change: impl FnOnce(&mut Usage),
    ) -> std::result::Result<Usage, FileError> {
        let path = self.dir.join("usage");
        let update = || {
            let file = open_private(&path)?;
            file.lock()?;
            let mut before = [[0; 8]; 3];
            sys::read_at(&file, before.as_flattened_mut(), 0)?;
            let mut usage = Usage {
                bytes: u64::from_le_bytes(before[0]),
                bytes_then: u64::from_le_bytes(before[1]),
                pruned_at: i64::from_le_bytes(before[2]),
            };
            change(&mut usage);
            let after = [
                usage.bytes.to_le_bytes(),
                usage.bytes_then.to_le_bytes(),
                usage.pruned_at.to_le_bytes(),
            ];
            if after != before {
                sys::write_at(&file, after.as_flattened(), 0)?;
            }
            std::io::Result::Ok(usage)
        };
        update().doing("write", &path)
    }

    /// Deletes what has expired, then what does not fit. It gives the size that is left.
    fn prune(&self, now: Timestamp, deadline: Instant) -> Result<u64> {
        let target = self.limits.store_bytes / 4 * 3;
        self.forget_unended_calls(now)?;
        let mut marks = Marks::default();
        let mut evictable = Vec::new();
        let mut bytes = self.mark_trees(now, target, &mut marks)?;
        bytes += self.mark_steps(now, &mut marks, &mut evictable)?;

        for fan in entries(self.objects.dir())? {
            for path in entries(&fan)? {
                let digits = [fan.file_name(), path.file_name()]
                    .map(|name| name.unwrap_or_default().to_string_lossy());
                let id = ContentId::parse(&digits.concat());
                let needed_at = id.and_then(|id| marks.earlier.get(&id));
                let is_current = id.is_some_and(|id| marks.current.contains(&id));
                // What time does not allow to be deleted waits for the next pruning.
                if !is_current && needed_at.is_none() && Instant::now() < deadline {
                    remove(&path)?;
                    continue;
                }
                let size = size_of(&path)?;
                bytes += size;
                if !is_current {
                    let age =
                        needed_at.map_or(self.limits.kept_for, |time| now.duration_since(*time));
                    evictable.push(Evictable { path, size, age });
                }
            }
        }

        // Large and old goes first, so a database that changes with every call cannot push edits of source out.
        evictable
            .sort_by_key(|file| u128::from(file.size) * (file.age.as_millis().unsigned_abs() + 1));
        while bytes > target
            && let Some(file) = evictable.pop()
        {
            remove(&file.path)?;
            bytes -= file.size;
        }
        Ok(bytes)
    }

    fn forget_unended_calls(&self, now: Timestamp) -> Result<()> {
        for path in entries(&self.reaches_dir())? {
            let begun = if_there(path.metadata().and_then(|found| found.modified()))
                .doing("read", &path)?;
            let begun = begun.and_then(|time| Timestamp::try_from(time).ok());
            if begun.is_some_and(|time| now.duration_since(time) > MAX_CALL_TIME) {
                remove(&path)?;
            }
        }
        Ok(())
    }

    /// Keeps the work trees that were used most lately, as far as they fit, and gives their own files' size.
    fn mark_trees(&self, now: Timestamp, room: u64, marks: &mut Marks) -> Result<u64> {
        let mut trees = Vec::new();
        for dir in entries(&self.trees_dir())? {
            let used = dir
                .metadata()
                .and_then(|found| found.modified())
                .doing("read", &dir)?;
            trees.push((Timestamp::try_from(used).unwrap_or(now), dir));
        }
        trees.sort_by(|a, b| b.cmp(a));
        let mut own_bytes = 0;
        let mut saved_bytes = 0;
        for (used, dir) in trees {
            if now.duration_since(used) > self.limits.kept_for || saved_bytes > room {
                fs::remove_dir_all(&dir).doing("remove", &dir)?;
                continue;
            }
            let files = TreeFiles::unlocked(dir);
            own_bytes += size_of(&files.baseline_path())? + size_of(&files.calls_path())?;
            marks.current.extend(files.calls()?.contents());
            let Some(baseline) = files.baseline()? else {
                continue;
            };
            for (content, size) in baseline.saved() {
                if marks.current.insert(content) {
                    saved_bytes += size_on_disk(size);
                }
            }
            for repo in baseline.repos.values() {
                marks
                    .current
                    .extend(repo.staged.values().filter_map(|staged| staged.content));
                for copy in repo.commits.values().flatten() {
                    // Git has these too, so they give way like any earlier version.
                    self.mark_commit(*copy, used, marks)?;
                }
            }
        }
        Ok(own_bytes)
    }

    /// Deletes the steps that have expired, and gives the size of the others.
    fn mark_steps(
        &self,
        now: Timestamp,
        marks: &mut Marks,
        evictable: &mut Vec<Evictable>,
    ) -> Result<u64> {
        let mut bytes = 0;
        let mut kept = FxHashSet::default();
        for step in self.timeline()?.steps {
            let time = step.kept_since();
            let age = now.duration_since(time);
            if age > self.limits.kept_for {
                continue;
            }
            for content in step.contents() {
                marks.earlier.entry(content).or_insert(time);
            }
            for copy in step.repos.values().flat_map(|repo| repo.commits.values()) {
                self.mark_commit(*copy, time, marks)?;
            }
            let path = self.step_path(&step.id);
            let size = size_of(&path)?;
            bytes += size;
            kept.insert(path.clone());
            evictable.push(Evictable { path, size, age });
        }
        // This also takes damaged steps, and temporary files that a kill has left.
        for path in entries(&self.steps_dir())? {
            if !kept.contains(&path) {
                remove(&path)?;
            }
        }
        Ok(bytes)
    }

    fn mark_commit(&self, copy: ContentId, time: Timestamp, marks: &mut Marks) -> Result<()> {
        if marks.earlier.contains_key(&copy) {
            return Ok(());
        }
        marks.earlier.insert(copy, time);
        for content in SavedCommit::load(&self.objects, copy)?
            .iter()
            .flat_map(SavedCommit::contents)
        {
            marks.earlier.entry(content).or_insert(time);
        }
        Ok(())
    }
}

fn size_of(path: &Path) -> std::result::Result<u64, FileError> {
    Ok(if_there(path.metadata())
        .doing("read", path)?
        .map_or(0, |found| size_on_disk(found.len())))
}

fn remove(path: &Path) -> std::result::Result<(), FileError> {
    if_there(fs::remove_file(path)).doing("remove", path)?;
    Ok(())
}
