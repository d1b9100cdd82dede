//! A policy that follows its files, and stays as it was while they are invalid.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use interlock_ir::Policy;

use interlock_host::files::Stamp;
use crate::{Result, policy_file};

type Stamps = Vec<(PathBuf, Option<Stamp>)>;

/// The last good policy.
pub struct LivePolicy(Mutex<State>);

struct State {
    policy: Arc<Policy>,
    /// The policy's file, then its parents. Empty for a policy that never changes.
    files: Stamps,
    reloads: u64,
    error: Option<String>,
}

impl LivePolicy {
    /// A policy that never changes.
    pub fn fixed(policy: Arc<Policy>) -> Self {
        Self(Mutex::new(State {
            policy,
            files: Vec::new(),
            reloads: 0,
            error: None,
        }))
    }

    /// The policy in a file, which must be valid now.
    pub fn following(path: &Path) -> Result<Self> {
        let (policy, files) = load(path)?;
        Ok(Self(Mutex::new(State {
            policy,
            files,
            reloads: 0,
            error: None,
        })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The policy to decide from. The files are looked at each time, so a saved change applies to the next request.
    pub fn current(&self) -> Arc<Policy> {
        let mut state = self.state();
        // While it is invalid, the fix may be in a parent that is not known yet.
        if state.error.is_some()
            || state
                .files
                .iter()
                .any(|(path, known)| Stamp::of(path) != *known)
        {
            match load(&state.files[0].0) {
                Ok((policy, files)) => {
                    *state = State {
                        policy,
                        files,
                        reloads: state.reloads + 1,
                        error: None,
                    }
                }
                Err(error) => state.error = Some(error.to_string()),
            }
        }
        Arc::clone(&state.policy)
    }

    /// How often it has been loaded again.
    pub fn reloads(&self) -> u64 {
        self.state().reloads
    }

    /// Why the files are not what is in force.
    pub fn error(&self) -> Option<String> {
        self.state().error.clone()
    }
}

fn load(path: &Path) -> Result<(Arc<Policy>, Stamps)> {
    let before = (path.to_owned(), Stamp::of(path));
    let loaded = policy_file::load(path)?;
    interlock_engine::prepare(&loaded.policy);
    let parents = loaded
        .parents
        .into_iter()
        .map(|parent| (parent.clone(), Stamp::of(&parent)));
    Ok((
        loaded.policy.into(),
        [before].into_iter().chain(parents).collect(),
    ))
}
