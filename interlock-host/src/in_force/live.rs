//! What is in force for a server: it follows the files, and stays as it was while they are invalid.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::layer::InForce;
use super::load::{InForceError, ProjectPolicies, in_force};
use crate::files::FileStamp;
use crate::home::Home;
use crate::places::Location;
use crate::project;
use crate::settings::{Flags, Settings};

type Stamps = Vec<(PathBuf, Option<FileStamp>)>;

/// The last good answer of [`in_force`].
///
/// It does not follow pauses. Judge a tool call by asking [`in_force`] afresh.
pub struct LiveInForce {
    /// `None` if it never changes.
    query: Option<Query>,
    state: Mutex<State>,
}

struct Query {
    home: Home,
    flags: Flags,
    location: Location,
    projects: ProjectPolicies,
}

struct State {
    current: Arc<InForce>,
    stamps: Stamps,
    reloads: u64,
    error: Option<String>,
}

impl LiveInForce {
    /// One that never changes.
    pub fn fixed(in_force: InForce) -> Self {
        let state = State {
            current: in_force.into(),
            stamps: Vec::new(),
            reloads: 0,
            error: None,
        };
        Self {
            query: None,
            state: Mutex::new(state),
        }
    }

    /// One that follows its files, which must be valid now.
    pub fn following(
        home: Home,
        flags: Flags,
        location: Location,
        projects: ProjectPolicies,
    ) -> Result<Self, InForceError> {
        let query = Query {
            home,
            flags,
            location,
            projects,
        };
        let (current, stamps) = query.load(&[])?;
        let state = State {
            current,
            stamps,
            reloads: 0,
            error: None,
        };
        Ok(Self {
            query: Some(query),
            state: Mutex::new(state),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What to decide from. The files are looked at each time, so a saved change applies to the next request.
    pub fn current(&self) -> Arc<InForce> {
        let mut state = self.state();
        let has_changed = state
            .stamps
            .iter()
            .any(|(path, known)| FileStamp::of(path) != *known);
        // While a policy is invalid, the fix may be in a parent file that is not being watched yet.
        if let Some(query) = &self.query
            && (has_changed || state.error.is_some())
        {
            match query.load(&state.stamps) {
                Ok((current, stamps)) => {
                    *state = State {
                        current,
                        stamps,
                        reloads: state.reloads + 1,
                        error: None,
                    };
                }
                Err(error) => state.error = Some(error.to_string()),
            }
        }
        Arc::clone(&state.current)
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

impl Query {
    fn load(
        &self,
        earlier: &[(PathBuf, Option<FileStamp>)],
    ) -> Result<(Arc<InForce>, Stamps), InForceError> {
        // A stamp that is taken before its file is read also shows a change made during the load.
        let mut stamps = Stamps::new();
        for path in self
            .deciding_files()
            .iter()
            .chain(earlier.iter().map(|(path, _)| path))
        {
            watch(&mut stamps, path);
        }
        let settings = Settings::load(self.home.clone(), self.flags.clone())?;
        let found = in_force(&settings, &self.location, &self.projects)?;
        for layer in found.layers() {
            interlock_engine::prepare(&layer.unpaused);
            for path in &layer.files {
                watch(&mut stamps, path);
            }
        }
        Ok((found.into(), stamps))
    }

    /// The files whose coming, going or change could alter the answer, besides the policies' parents.
    fn deciding_files(&self) -> Vec<PathBuf> {
        let mut files = match &self.flags.policy {
            Some(pinned) => vec![pinned.clone()],
            None => vec![self.home.settings(), self.home.policy()],
        };
        if !matches!(
            self.projects,
            ProjectPolicies::Omitted | ProjectPolicies::Loaded(_)
        ) {
            files.push(self.home.trust_store());
            for dir in project::dirs_up(&self.location.cwd) {
                files.push(project::policy_path(&dir));
            }
        }
        files
    }
}

fn watch(stamps: &mut Stamps, path: &PathBuf) {
    if !stamps.iter().any(|(known, _)| known == path) {
        stamps.push((path.clone(), FileStamp::of(path)));
    }
}
