//! The start and the end of a call, in all of the work trees that it reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use interlock_host::files::{IoContext, if_there};
use interlock_host::paths::RealPath;
use serde::{Deserialize, Serialize};

use super::calls::CallInfo;
use super::error::CheckpointError;
use super::objects::{ContentId, write_new};
use super::recorder::{Checkpoint, Finished, Scope};
use super::store::{Checkpoints, entries};
use super::tree_path::raw_path;
use super::version::{Unsaved, UnsavedReason};

type Result<T> = std::result::Result<T, CheckpointError>;

/// Where a call that has not ended was made, and the work trees in which it began.
#[derive(Serialize, Deserialize)]
struct Reach {
    cwd: StoredPath,
    roots: Vec<StoredPath>,
}

#[derive(Serialize, Deserialize)]
struct StoredPath(#[serde(with = "raw_path")] PathBuf);

impl Checkpoints {
    /// Saves what a call may change in each work tree, before the call runs.
    pub fn begin(
        &self,
        scopes: &BTreeMap<RealPath, Scope>,
        call: &CallInfo,
        deadline: Instant,
    ) -> Result<Checkpoint> {
        let mut all = Checkpoint::default();
        for (root, scope) in scopes {
            match self.begin_in(root, scope, call, deadline) {
                Ok(checkpoint) => {
                    all.unsaved.extend(checkpoint.unsaved);
                    all.git_errors.extend(checkpoint.git_errors);
                }
                Err(CheckpointError::Busy) => all.unsaved.push(out_of_time(root)),
                Err(error) => return Err(error),
            }
        }
        let reach = Reach {
            cwd: StoredPath(call.cwd.clone()),
            roots: scopes
                .keys()
                .map(|root| StoredPath(root.to_path_buf()))
                .collect(),
        };
        let path = self.reach_path(call.key);
        let json = serde_json::to_vec(&reach).expect("it holds only strings");
        write_new(&path, &json).doing("write", &path)?;
        self.tidy(deadline)?;
        Ok(all)
    }

    /// Records what a call has changed in each work tree in which it began. A call that only reads began in none.
    pub fn finish(&self, key: ContentId, deadline: Instant) -> Result<Vec<Finished>> {
        let path = self.reach_path(key);
        let Some(reach) = read_reach(&path)? else {
            return Ok(Vec::new());
        };
        let mut all = Vec::new();
        for StoredPath(root) in reach.roots {
            all.extend(self.finish_in(&RealPath::resolve(&root), key, deadline)?);
        }
        if_there(fs::remove_file(&path)).doing("remove", &path)?;
        self.tidy(deadline)?;
        Ok(all)
    }

    /// Brings the timeline up to date, for calls whose end was not reported. That covers these work
    /// trees, and any other that a call in one of them reached.
    pub fn catch_up(&self, roots: &[RealPath], deadline: Instant) -> Result<()> {
        let mut all: BTreeSet<_> = roots.iter().cloned().collect();
        for path in entries(&self.reaches_dir())? {
            if let Some(reach) = read_reach(&path)?
                && roots.iter().any(|root| reach.cwd.0.starts_with(root))
            {
                all.extend(reach.roots.iter().map(|root| RealPath::resolve(&root.0)));
            }
        }
        for root in &all {
            self.catch_up_in(root, deadline)?;
        }
        self.tidy(deadline)
    }

    fn reach_path(&self, key: ContentId) -> PathBuf {
        self.reaches_dir().join(key.to_string())
    }
}

/// A damaged file counts as none. The next scan of each work tree then finds what the call changed.
fn read_reach(path: &Path) -> Result<Option<Reach>> {
    let bytes = if_there(fs::read(path)).doing("read", path)?;
    Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

fn out_of_time(root: &Path) -> Unsaved {
    Unsaved {
        path: root.into(),
        reason: UnsavedReason::OutOfTime,
        is_news: true,
    }
}
