//! The store's files and locks.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use interlock_host::files::{self, FileError, FormatV1, IoContext, StateError, if_there};
use interlock_host::home::Home;
use interlock_host::random::random_hex;
use interlock_host::sys;
use serde::{Deserialize, Serialize};

use super::baseline::Baseline;
use super::calls::OpenCalls;
use super::error::CheckpointError;
use super::limits::Limits;
use super::objects::{ContentId, Objects, write_new};
use super::step::{Cause, Changes, RepoChange, Step};

type Result<T> = std::result::Result<T, CheckpointError>;

const FORMAT: &str = "format";

#[derive(Default, Serialize, Deserialize)]
struct FormatFile {
    version: FormatV1,
}

/// The checkpoint store of one user.
pub struct Checkpoints {
    pub(super) dir: PathBuf,
    pub(super) objects: Objects,
    pub(super) limits: Limits,
}

/// The steps that the store has.
#[derive(Debug, Default)]
pub struct Timeline {
    /// The newest first.
    pub steps: Vec<Step>,
    /// The files of the steps that cannot be read. The next pruning deletes them.
    pub damaged: Vec<PathBuf>,
}

/// Whether others may hold a lock at the same time.
#[derive(Clone, Copy)]
pub(super) enum Sharing {
    Shared,
    Exclusive,
}

impl Checkpoints {
    /// The user's store. It makes no file, and refuses a store that a later release wrote.
    pub fn open(home: &Home, limits: Limits) -> Result<Self> {
        let dir = home.checkpoints();
        let _: FormatFile = files::read_state(&Self::format_path(home))?;
        Ok(Self {
            objects: Objects::new(dir.join("objects")),
            dir,
            limits,
        })
    }

    /// The file that gives the version of a user's store.
    pub fn format_path(home: &Home) -> PathBuf {
        home.checkpoints().join(FORMAT)
    }

    /// Whether a checkpoint could be written. A store that is not there yet is no fault.
    pub fn check_writable(&self) -> Result<()> {
        for dir in [
            self.objects.dir(),
            &self.steps_dir(),
            &self.trees_dir(),
            &self.reaches_dir(),
            &self.dir,
        ] {
            if_there(tempfile::tempfile_in(dir)).doing("write in", dir)?;
        }
        Ok(())
    }

    /// The time by which work that starts now must be done.
    pub fn deadline(&self) -> Instant {
        Instant::now() + self.limits.time
    }

    /// Every step that is kept.
    pub fn timeline(&self) -> Result<Timeline> {
        let mut timeline = Timeline::default();
        for path in entries(&self.steps_dir())? {
            if path.extension().is_none_or(|extension| extension != "json") {
                continue;
            }
            match files::read_state::<Option<Step>>(&path) {
                Ok(step) => timeline.steps.extend(step),
                Err(StateError::Damaged { .. }) => timeline.damaged.push(path),
                Err(error) => return Err(error.into()),
            }
        }
        timeline
            .steps
            .sort_by(|a, b| b.position().cmp(&a.position()));
        Ok(timeline)
    }

    pub(super) fn steps_dir(&self) -> PathBuf {
        self.dir.join("steps")
    }

    pub(super) fn trees_dir(&self) -> PathBuf {
        self.dir.join("trees")
    }

    pub(super) fn reaches_dir(&self) -> PathBuf {
        self.dir.join("calls")
    }

    pub(super) fn step_path(&self, id: &str) -> PathBuf {
        self.steps_dir().join(id).with_extension("json")
    }

    pub(super) fn new_step(&self, cause: Cause, root: &Path, cwd: &Path) -> Result<Step> {
        Ok(Step::new(
            random_hex::<5>()?,
            cause,
            root.into(),
            cwd.into(),
        ))
    }

    /// Adds changes to a step, and gives the step with all that it holds. One with none gets no file.
    pub(super) fn add_to_step(&self, empty: &Step, changes: Changes) -> Result<Step> {
        let path = self.step_path(&empty.id);
        let mut step = files::read_state::<Option<Step>>(&path)?.unwrap_or_else(|| empty.clone());
        // Staging a file loses nothing, but whoever undoes a restore wants that undone too.
        let stages = |change: &RepoChange| !change.staged.is_empty();
        let is_restore = matches!(step.cause, Cause::Restore(_));
        if !changes.is_empty() || is_restore && changes.repos.values().any(stages) {
            step.ended = empty.ended.or(step.ended);
            step.absorb(changes);
            self.save_step(&step)?;
        }
        Ok(step)
    }

    pub(super) fn save_step(&self, step: &Step) -> Result<()> {
        let path = self.step_path(&step.id);
        let json = serde_json::to_vec(step).expect("a step has string keys");
        write_new(&path, &json).doing("write", &path)?;
        self.objects.count(json.len() as u64);
        Ok(())
    }

    /// Writers share this lock. Pruning holds it alone, so it never deletes what one is about to name.
    pub(super) fn lock(&self, sharing: Sharing, deadline: Instant) -> Result<File> {
        let format = self.dir.join(FORMAT);
        if !format.exists() {
            files::update_state(&format, |_: &mut FormatFile| Ok::<_, StateError>(()))?;
        }
        lock(&self.dir.join("lock"), sharing, deadline)
    }

    /// The folder of one work tree's baseline.
    pub(super) fn tree_dir(&self, root: &Path) -> PathBuf {
        let name = ContentId::of(root.as_os_str().as_encoded_bytes()).to_string();
        self.trees_dir().join(&name[..24])
    }

    /// Whether any call has been saved in this work tree.
    pub fn has_tree(&self, root: &Path) -> bool {
        self.tree_dir(root).exists()
    }

    /// Waits until no other call is saving this work tree.
    pub(super) fn lock_tree(&self, root: &Path, deadline: Instant) -> Result<TreeFiles> {
        let dir = self.tree_dir(root);
        Ok(TreeFiles {
            _lock: Some(lock(&dir.join("lock"), Sharing::Exclusive, deadline)?),
            dir,
        })
    }
}

/// The files that the store keeps about one work tree.
pub(super) struct TreeFiles {
    dir: PathBuf,
    _lock: Option<File>,
}

impl TreeFiles {
    /// For whoever holds the store's lock alone, or only reads.
    pub(super) fn unlocked(dir: PathBuf) -> Self {
        Self { dir, _lock: None }
    }

    pub(super) fn baseline_path(&self) -> PathBuf {
        self.dir.join("baseline")
    }

    pub(super) fn calls_path(&self) -> PathBuf {
        self.dir.join("calls.json")
    }

    /// The baseline, or `None` if there is none that can be read. A scan then saves the tree afresh.
    pub(super) fn baseline(&self) -> Result<Option<Baseline>> {
        Ok(read_swapped(&self.baseline_path())?.and_then(|bytes| Baseline::decode(&bytes)))
    }

    pub(super) fn save_baseline(&self, baseline: &Baseline) -> Result<()> {
        Ok(swap_in(&self.baseline_path(), &baseline.encode())?)
    }

    /// The open calls. If their list is damaged, what they change is put down to no call.
    pub(super) fn calls(&self) -> Result<OpenCalls> {
        let bytes = read_swapped(&self.calls_path())?;
        Ok(bytes
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default())
    }

    pub(super) fn save_calls(&self, calls: &OpenCalls) -> Result<()> {
        let json = serde_json::to_vec(calls).expect("it has string keys");
        Ok(swap_in(&self.calls_path(), &json)?)
    }
}

/// Replaces a file in three steps: write `NAME.next`, remove `NAME`, rename.
///
/// Renaming over a file makes ext4 and Btrfs write the new one out at once, which takes longer than
/// a whole checkpoint. [`read_swapped`] finds the file if a kill comes between the last two steps.
fn swap_in(path: &Path, bytes: &[u8]) -> std::result::Result<(), FileError> {
    let next = path.with_added_extension("next");
    let swap = || {
        if !path.exists() {
            // It is the only copy.
            if_there(fs::rename(&next, path))?;
        }
        sys::private_file()
            .write(true)
            .create(true)
            .truncate(true)
            .open(&next)?
            .write_all(bytes)?;
        if_there(fs::remove_file(path))?;
        fs::rename(&next, path)
    };
    swap().doing("write", path)
}

fn read_swapped(path: &Path) -> std::result::Result<Option<Vec<u8>>, FileError> {
    match if_there(fs::read(path)).doing("read", path)? {
        Some(bytes) => Ok(Some(bytes)),
        None => if_there(fs::read(path.with_added_extension("next"))).doing("read", path),
    }
}

pub(super) fn open_private(path: &Path) -> io::Result<File> {
    let open = || {
        sys::private_file()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(path)
    };
    match if_there(open())? {
        Some(file) => Ok(file),
        None => {
            sys::private_dir().create(path.with_file_name(""))?;
            open()
        }
    }
}

fn lock(path: &Path, sharing: Sharing, deadline: Instant) -> Result<File> {
    let file = open_private(path).doing("write", path)?;
    loop {
        let attempt = match sharing {
            Sharing::Shared => file.try_lock_shared(),
            Sharing::Exclusive => file.try_lock(),
        };
        match attempt {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Ok(Err(cause).doing("lock", path)?),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => {
                return Err(CheckpointError::Busy);
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
        }
    }
}

/// The paths in a folder. One that is not there has none.
pub(super) fn entries(dir: &Path) -> std::result::Result<Vec<PathBuf>, FileError> {
    let Some(entries) = if_there(dir.read_dir()).doing("read", dir)? else {
        return Ok(Vec::new());
    };
    entries
        .map(|entry| Ok(entry.doing("read", dir)?.path()))
        .collect()
}
