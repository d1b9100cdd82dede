//! Records each value that a confined command gives a ref. Any other value is the user's.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use interlock_host::files::{FileError, IoContext};
use interlock_host::git::{LocalConfig, ObjectId, Remote};
use interlock_host::paths::RealPath;
use interlock_host::sys;
use interlock_ir::Hash;
use interlock_sandbox::ProcessId;

use super::error::WindowError;
use super::record::{Event, Record};
use super::refs;

/// A process that writes many refs, as a fetch does, has all refs read no more often than this.
const LOOK_EVERY: Duration = Duration::from_secs(1);

pub(super) struct RefWatch {
    git_dir: RealPath,
    root: RealPath,
    pub record: Record,
    lock_path: PathBuf,
    /// Each run that can write refs unseen holds this lock, shared, until it ends or is killed.
    unwatched: Option<File>,
    looked: Option<(ProcessId, Instant)>,
    /// The last URL that the user gave `origin`.
    pub origin: Option<String>,
}

impl RefWatch {
    pub(super) fn open(
        git_dir: &RealPath,
        root: &RealPath,
        work_dir: &Path,
    ) -> Result<Self, FileError> {
        Ok(Self {
            git_dir: git_dir.clone(),
            root: root.clone(),
            record: Record::open(work_dir)?,
            lock_path: work_dir.join("unwatched.lock"),
            unwatched: None,
            looked: None,
            origin: None,
        })
    }

    /// Records the values that refs have been given from outside.
    pub(super) fn look(&mut self) -> Result<(), WindowError> {
        self.record.catch_up()?;
        let Some(period) = self.record.watched_period() else {
            return self.watch_again();
        };
        let values = refs::values(&self.git_dir, &self.root)?;
        let config = self.config()?;
        // Another run records a value before it writes it, so the record is read second.
        self.record.catch_up()?;
        if self.record.watched_period() != Some(period) {
            return Ok(());
        }
        let events = values.into_iter().map(Event::Outside);
        self.record
            .append(events.chain(urls_in(&config).map(Event::OutsideUrl)))?;
        self.keep_if_users(&config);
        Ok(())
    }

    fn config(&self) -> Result<LocalConfig, FileError> {
        Ok(LocalConfig::parse(&refs::read_regular(
            &self.git_dir.join("config"),
        )?))
    }

    fn keep_if_users(&mut self, config: &LocalConfig) {
        // Git fetches from the first.
        if let Some(url) = config.values("remote.origin.url").into_iter().next()
            && (self.record.has(&Event::OutsideUrl(hash_of(&url))) || is_vouched_for(config, &url))
        {
            self.origin = Some(url);
        }
    }

    /// The remotes of which no confined command has set a URL.
    pub(super) fn users_remotes(
        &mut self,
        config: &LocalConfig,
    ) -> Result<Vec<Remote>, WindowError> {
        if self.record.watched_period().is_none() {
            self.look()?;
        }
        let is_users = |url: &String| {
            let hash = hash_of(url);
            let is_unseen =
                self.record.watched_period().is_some() && !self.record.has(&Event::InsideUrl(hash));
            is_unseen || self.record.has(&Event::OutsideUrl(hash)) || is_vouched_for(config, url)
        };
        let mut remotes = config.remotes();
        remotes.retain(|remote| remote.all_urls().all(is_users));
        Ok(remotes)
    }

    /// Takes in that a confined process is about to give refs these values.
    pub(super) fn note_values(
        &mut self,
        values: &[ObjectId],
        process: ProcessId,
    ) -> Result<(), WindowError> {
        let is_recent =
            |(last, at): (ProcessId, Instant)| last == process && at.elapsed() < LOOK_EVERY;
        // The new value may be one that the user gave another ref, and the old one is about to be lost.
        if !self.looked.is_some_and(is_recent) {
            self.look()?;
            self.looked = Some((process, Instant::now()));
        }
        Ok(self
            .record
            .append(values.iter().copied().map(Event::Inside))?)
    }

    /// Takes in that a confined process is about to give the config file this text.
    pub(super) fn note_config(&mut self, text: &[u8]) -> Result<(), WindowError> {
        self.look()?;
        Ok(self
            .record
            .append(urls_in(&LocalConfig::parse(text)).map(Event::InsideUrl))?)
    }

    /// From now until this run ends, no new value of a ref counts as the user's.
    pub(super) fn stop_watching(&mut self) -> Result<(), WindowError> {
        if self.unwatched.is_none() {
            self.look()?;
            let lock = self.open_lock()?;
            lock.lock_shared().doing("lock", &self.lock_path)?;
            self.record.append([Event::Unwatched])?;
            self.unwatched = Some(lock);
        }
        Ok(())
    }

    /// If no run can write refs unseen any more, blames those runs for every value that is new.
    fn watch_again(&mut self) -> Result<(), WindowError> {
        self.keep_if_users(&self.config()?);
        let lock = self.open_lock()?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(()),
            Err(TryLockError::Error(error)) => Err(error).doing("lock", &self.lock_path)?,
        }
        let mut values = refs::values(&self.git_dir, &self.root)?;
        values.extend(refs::detached_heads(&self.git_dir)?);
        let mut events: Vec<_> = values.into_iter().map(Event::Inside).collect();
        events.extend(urls_in(&self.config()?).map(Event::InsideUrl));
        events.push(Event::Watched);
        Ok(self.record.append(events)?)
    }

    fn open_lock(&self) -> Result<File, FileError> {
        let file = sys::private_file()
            .create(true)
            .append(true)
            .open(&self.lock_path);
        file.doing("open", &self.lock_path)
    }
}

impl Drop for RefWatch {
    fn drop(&mut self) {
        if self.unwatched.take().is_some() {
            // If this fails, the next run does it, and blames this one for more.
            _ = self.watch_again();
        }
    }
}

fn hash_of(url: &str) -> Hash {
    Hash::of(url.as_bytes())
}

/// Every URL of a remote, whatever else its section says.
fn urls_in(config: &LocalConfig) -> impl Iterator<Item = Hash> + use<> {
    config.remote_urls().into_iter().map(|url| hash_of(&url))
}

/// A confined command cannot make this setting without a review.
fn is_vouched_for(config: &LocalConfig, url: &str) -> bool {
    config
        .values("interlock.remote")
        .iter()
        .any(|own| own == url)
}
