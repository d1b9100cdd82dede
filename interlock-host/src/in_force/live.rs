//! What is in force for a server: it follows the files, and stays as it was while they are invalid.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::layer::InForce;
use super::load::{InForceError, ProjectPolicies, in_force};
use crate::files::FileStamp;
use crate::home::Home;
use crate::places::Location;
use crate::settings::{Flags, Settings, UserPolicy};
use crate::{organisation, project, trust};

type Stamps = Vec<(PathBuf, Option<FileStamp>)>;

/// A run may go on for hours beside a policy that does not load, and asks at each change to a file.
const RUN_RETRY_INTERVAL: Duration = Duration::from_secs(1);

/// The last good answer of [`in_force`].
///
/// It does not follow pauses. Judge a tool call by asking [`in_force`] afresh.
pub struct LiveInForce {
    /// `None` if it never changes.
    query: Option<Query>,
    first: Arc<InForce>,
    state: Mutex<State>,
}

struct Query {
    mode: Mode,
    location: Location,
    projects: ProjectPolicies,
}

enum Mode {
    /// The settings are read again, and the new policies take the place of the old.
    Replacing(Home, Flags),
    /// The settings stay, and the new policies hold as well as the old.
    Tightening(Settings),
}

struct State {
    current: Arc<InForce>,
    stamps: Stamps,
    reloads: u64,
    /// Why the last load failed, and when.
    error: Option<(String, Instant)>,
}

impl LiveInForce {
    /// One that never changes.
    pub fn fixed(in_force: InForce) -> Self {
        Self::new(None, in_force, Stamps::new())
    }

    /// One that follows its files, which must be valid now.
    pub fn following(
        home: Home,
        flags: Flags,
        location: Location,
        projects: ProjectPolicies,
    ) -> Result<Self, InForceError> {
        let query = Query {
            mode: Mode::Replacing(home, flags),
            location,
            projects,
        };
        let mut stamps = query.stamps(&[]);
        let first = query.load(&mut stamps)?;
        Ok(Self::new(Some(query), first, stamps))
    }

    /// One for a run. Every version that its files have had stays in force, so an edit can only tighten.
    pub fn tightening(
        settings: Settings,
        location: Location,
        projects: ProjectPolicies,
    ) -> Result<Self, InForceError> {
        let mut query = Query {
            mode: Mode::Tightening(settings),
            location,
            projects,
        };
        let mut stamps = query.stamps(&[]);
        let first = query.load(&mut stamps)?;
        query.keep_to(&first);
        Ok(Self::new(Some(query), first, stamps))
    }

    fn new(query: Option<Query>, first: InForce, stamps: Stamps) -> Self {
        let first = Arc::new(first);
        let state = State {
            current: Arc::clone(&first),
            stamps,
            reloads: 0,
            error: None,
        };
        Self {
            query,
            first,
            state: Mutex::new(state),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What was in force at the start.
    pub fn first(&self) -> Arc<InForce> {
        Arc::clone(&self.first)
    }

    /// What to decide from. The files are looked at each time, so a saved change applies to the next request.
    pub fn current(&self) -> Arc<InForce> {
        let Some(query) = &self.query else {
            return self.first();
        };
        let state = &mut *self.state();
        let is_run = matches!(query.mode, Mode::Tightening(_));
        let has_changed = state
            .stamps
            .iter()
            .any(|(path, known)| FileStamp::of(path) != *known);
        // While a policy is invalid, the fix may be in a parent file that is not being watched yet.
        let is_worth_a_retry = (state.error.as_ref())
            .is_some_and(|(_, at)| !is_run || at.elapsed() >= RUN_RETRY_INTERVAL);
        if has_changed || is_worth_a_retry {
            state.stamps = query.stamps(&state.stamps);
            match query.load(&mut state.stamps) {
                Ok(found) => {
                    if !is_run {
                        state.current = found.into();
                    } else if let Some(tightened) = state.current.tightened_by(&found) {
                        state.current = tightened.into();
                    }
                    state.reloads += 1;
                    state.error = None;
                }
                Err(error) => state.error = Some((error.to_string(), Instant::now())),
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
        self.state().error.as_ref().map(|(why, _)| why.clone())
    }
}

impl Query {
    /// A stamp that is taken before its file is read also shows a change made during the load.
    fn stamps(&self, earlier: &[(PathBuf, Option<FileStamp>)]) -> Stamps {
        let mut stamps = Stamps::new();
        for path in self
            .deciding_files()
            .iter()
            .chain(earlier.iter().map(|(path, _)| path))
        {
            watch(&mut stamps, path);
        }
        stamps
    }

    fn load(&self, stamps: &mut Stamps) -> Result<InForce, InForceError> {
        let found = match &self.mode {
            Mode::Tightening(settings) => in_force(settings, &self.location, &self.projects)?,
            Mode::Replacing(home, flags) => {
                let settings = Settings::load(home.clone(), flags.clone())?;
                let found = in_force(&settings, &self.location, &self.projects)?;
                for layer in found.layers() {
                    interlock_engine::prepare(&layer.unpaused);
                }
                found
            }
        };
        for path in found.layers().iter().flat_map(|layer| &layer.files) {
            watch(stamps, path);
        }
        Ok(found)
    }

    /// Keeps a run to the project that it was started for, and from reading a pipe a second time.
    fn keep_to(&mut self, first: &InForce) {
        if let Mode::Tightening(settings) = &mut self.mode
            && matches!(&settings.policy, UserPolicy::Pinned(path) if !path.is_file())
        {
            settings.policy = UserPolicy::Loaded(Arc::clone(&first.user().unpaused));
        }
        match (
            &self.projects,
            first
                .projects()
                .next()
                .and_then(|layer| layer.owner.project()),
        ) {
            (ProjectPolicies::Nearest, Some(dir)) => {
                self.projects = ProjectPolicies::Project(dir.clone())
            }
            (ProjectPolicies::File(path), _) if !path.is_file() => {
                self.projects = ProjectPolicies::Omitted
            }
            _ => {}
        }
    }

    /// The files whose coming, going or change could alter the answer, besides the policies' parents.
    fn deciding_files(&self) -> Vec<PathBuf> {
        let (home, mut files) = match &self.mode {
            Mode::Replacing(home, flags) => match &flags.policy {
                Some(pinned) => (home, vec![pinned.clone()]),
                None => (home, vec![home.settings(), home.policy()]),
            },
            Mode::Tightening(Settings { home, policy, .. }) => match policy {
                UserPolicy::Own => (home, vec![home.policy()]),
                UserPolicy::Pinned(pinned) => (home, vec![pinned.clone()]),
                UserPolicy::Loaded(_) => (home, Vec::new()),
            },
        };
        files.extend(organisation::files(home));
        if !matches!(
            self.projects,
            ProjectPolicies::Omitted | ProjectPolicies::Loaded(_)
        ) {
            files.push(home.trust_store());
            for dir in project::dirs_up(&self.location.cwd) {
                files.push(project::policy_path(&dir));
                files.push(trust::signature_path(&dir));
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
