//! Publishes many files, with one wait for the disk and one append to the ledger for each batch.
//!
//! The order is that of a single publish: the copies are on disk, then the records, and only then
//! is each target replaced.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use interlock_engine::{Evidence, Outcome, decide, explain};
use interlock_host::files::{IoContext, if_there};
use interlock_host::sys;
use interlock_ir::Hash;
use interlock_store::ledger::{Decided, Event, Publish, PublishChange};
use rustc_hash::FxHashSet;

use super::broker::{Broker, Order};
use super::error::{PublishError, TargetError};
use super::flush::Flusher;
use super::target::{ReadyChange, Staged, Target};

/// A copy has no name until it is in place, so it stays open. Most systems allow 1,024 descriptors.
const MAX_DESCRIPTORS: usize = 600;

/// One file to replace, add or remove.
pub(crate) struct Member<'a> {
    pub(crate) order: Order<'a>,
    /// Where the pack has the new bytes, with the hash that they must have. `None` removes the target.
    pub(crate) source: Option<(Range<u64>, Hash)>,
}

/// Why none of a batch was published, or for [`Self::Failed`], perhaps only some.
pub(crate) enum BatchError {
    /// The source of the member at this index is missing, or has other bytes.
    Damaged(usize),
    /// The policy does not allow the member at this index, as the text explains.
    Denied(usize, String),
    Failed(PublishError),
}

impl<E: Into<PublishError>> From<E> for BatchError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

/// The members whose targets were not as their orders expect, by index.
pub(crate) type Skipped = Vec<(usize, TargetError)>;

/// How many of the files at these paths fit in the next batch.
pub(crate) fn batch_length<'p>(paths: impl Iterator<Item = &'p Path>) -> usize {
    let mut descriptors = 0;
    let mut last_dir = None;
    let fits = |path: &&'p Path| {
        let is_new_dir = last_dir.replace(path.parent()) != Some(path.parent());
        descriptors += if is_new_dir { 3 } else { 1 };
        descriptors <= MAX_DESCRIPTORS
    };
    paths.take_while(fits).count()
}

/// One publish of many files.
pub(crate) struct Batches<'a> {
    broker: Broker<'a>,
    evidence: Evidence<'a>,
    /// The file that holds every member's bytes, unless it has gone.
    pack: Option<File>,
    pack_path: PathBuf,
    flusher: Flusher,
}

impl<'a> Batches<'a> {
    /// For `total` files, each of which has this evidence.
    pub(crate) fn new(
        broker: Broker<'a>,
        evidence: Evidence<'a>,
        pack_path: PathBuf,
        total: usize,
    ) -> Result<Self, PublishError> {
        Ok(Self {
            broker,
            evidence,
            pack: if_there(File::open(&pack_path)).doing("read", &pack_path)?,
            pack_path,
            flusher: Flusher::for_count(total),
        })
    }

    /// Publishes members of which none lies beneath another.
    pub(crate) fn publish(&mut self, members: &[Member<'_>]) -> Result<Skipped, BatchError> {
        let mut skipped = Vec::new();
        let mut targets: Vec<(usize, Target)> = Vec::new();
        for (at, member) in members.iter().enumerate() {
            match self.reach(member, targets.last().map(|(_, last)| last)) {
                Ok(target) => targets.push((at, target)),
                Err(PublishError::Target(why)) => skipped.push((at, why)),
                Err(error) => return Err(error.into()),
            }
        }
        let _locks = self.lock_dirs(targets.iter().map(|(_, target)| target))?;

        let mut ready = Vec::new();
        for (at, target) in &targets {
            let Member { order, source } = &members[*at];
            let existing = match self.check(target, order) {
                Ok(existing) => existing,
                Err(PublishError::Target(why)) => {
                    skipped.push((*at, why));
                    continue;
                }
                Err(error) => return Err(error.into()),
            };
            let mut staged = None;
            if let Some((bytes, hash)) = source {
                let copy = self.stage(target, bytes)?.filter(|copy| copy.hash == *hash);
                staged = Some(copy.ok_or(BatchError::Damaged(*at))?);
            }
            let change = target.make_ready(staged, existing.as_ref(), order.mode)?;
            self.flusher.add_copy(&change)?;
            ready.push((*at, change));
        }
        self.flusher.flush().doing("write", self.broker.root)?;
        self.record(members, &ready)?;
        for (at, change) in ready {
            self.broker.apply(&members[at].order, change)?;
        }
        self.flusher.end_batch().doing("write", self.broker.root)?;
        Ok(skipped)
    }

    /// Waits until every change is on disk.
    pub(crate) fn finish(self) -> Result<(), PublishError> {
        Ok(self.flusher.flush().doing("write", self.broker.root)?)
    }

    fn reach(
        &mut self,
        member: &Member<'_>,
        last: Option<&Target>,
    ) -> Result<Target, PublishError> {
        let order = &member.order;
        let mut target = match last {
            Some(last) => last.open_near(order.uri)?,
            None => Target::open_under_real(self.broker.root, order.uri)?,
        };
        target.make_dir_for(order.expected, |dir| self.flusher.add_dir(dir))?;
        Ok(target)
    }

    /// Each folder is locked once, since a second lock would wait for the first.
    fn lock_dirs<'t>(
        &mut self,
        targets: impl Iterator<Item = &'t Target>,
    ) -> Result<Vec<File>, PublishError> {
        let mut locks = Vec::new();
        let mut locked = FxHashSet::default();
        let mut last: Option<&Target> = None;
        for target in targets {
            if last
                .replace(target)
                .is_some_and(|last| last.shares_dir(target))
            {
                continue;
            }
            let mut lock_dir = || {
                let lock = sys::lock_handle(target.dir())?;
                if locked.insert(sys::inode(&lock.metadata()?).id) {
                    lock.lock()?;
                    locks.push(lock);
                }
                self.flusher.add_dir(target.dir())
            };
            lock_dir().doing("lock", target.path())?;
        }
        Ok(locks)
    }

    fn check(
        &self,
        target: &Target,
        order: &Order<'_>,
    ) -> Result<Option<cap_std::fs::File>, PublishError> {
        match target.check(order.expected) {
            // An empty folder is no part of the old output, and may be in the way.
            Err(PublishError::Target(TargetError::NotRegular(_)))
                if order.expected.is_none()
                    && target.dir().remove_dir(target.file_name()).is_ok() =>
            {
                Ok(None)
            }
            checked => checked,
        }
    }

    fn stage<'t>(
        &self,
        target: &'t Target,
        bytes: &Range<u64>,
    ) -> Result<Option<Staged<'t>>, PublishError> {
        let Some(mut pack) = self.pack.as_ref() else {
            return Ok(None);
        };
        pack.seek(SeekFrom::Start(bytes.start))
            .doing("read", &self.pack_path)?;
        let length = bytes.end.saturating_sub(bytes.start);
        Ok(Some(target.stage(pack.take(length), &self.pack_path)?))
    }

    /// Decides each change, and returns once all of the records are on disk.
    fn record(
        &self,
        members: &[Member<'_>],
        ready: &[(usize, ReadyChange<'_>)],
    ) -> Result<(), BatchError> {
        let broker = &self.broker;
        let mut requests = Vec::new();
        for (at, change) in ready {
            let order = &members[*at].order;
            let evidence = broker.evidence(order, change.new_hash(), vec![self.evidence.clone()]);
            requests.push(broker.request(order, evidence));
        }
        let authority = broker.authority();
        let mut entries = Vec::new();
        for (request, (at, change)) in requests.iter().zip(ready) {
            let started = Instant::now();
            let decision = decide(broker.policy, request);
            if decision.outcome != Outcome::Allow {
                return Err(BatchError::Denied(*at, explain::refusal(&decision)));
            }
            let decided = Decided {
                micros: started.elapsed().as_micros() as u64,
                ..Decided::of_decision(&decision)
            };
            let change = (change.new_hash()).map_or(PublishChange::Removal, PublishChange::Staged);
            entries.extend(authority.entry(decided, request, |decided| {
                Event::Publish(Publish { decided, change })
            }));
        }
        Ok(authority.record_all(&entries)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_is_shorter_if_its_files_lie_in_many_folders() {
        let length = |name: fn(usize) -> String| {
            let paths: Vec<_> = (0..1_000).map(name).collect();
            batch_length(paths.iter().map(Path::new))
        };
        assert_eq!(length(|n| format!("gen/{n}")), 598);
        assert_eq!(length(|n| format!("gen/{n}/index")), 200);
    }
}
