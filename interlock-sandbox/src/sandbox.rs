//! A sandbox that is ready to run commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use interlock_host::files::FileError;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_ir::Policy;

use crate::backend::{Backend, Runner};
use crate::confinement::Confinement;
use crate::equipment::Equipment;
use crate::error::SandboxError;
use crate::job::Job;
use crate::judge::Judge;
use crate::observer::Observer;
use crate::options::{Options, Purpose};
use crate::owner::Owner;
use crate::plan::make_cache_dir;

/// Runs any number of commands under one plan.
pub struct Sandbox {
    confinement: Confinement,
    runner: Runner,
    owner: Owner,
    work_dir: WorkDir,
    home: Home,
}

struct WorkDir {
    path: PathBuf,
    purpose: Purpose,
}

impl Drop for WorkDir {
    fn drop(&mut self) {
        if self.purpose == Purpose::ScratchCheckout {
            // Nothing will ask for this folder again, and one that stays only takes up space.
            _ = fs::remove_dir_all(&self.path);
        }
    }
}

impl Sandbox {
    /// Plans for the files as they are now, and makes what the back end needs to hold that plan.
    pub fn prepare(policies: &[Arc<Policy>], options: &Options) -> Result<Self, SandboxError> {
        let backend = Backend::choose(options)?;
        let work_dir = WorkDir {
            path: options.home.work_dir(&options.root)?,
            purpose: options.purpose,
        };
        make_cache_dir(options);
        let confinement = Confinement::plan(policies, options)?;
        let runner = backend.start(&confinement, options, &work_dir.path)?;
        Ok(Self {
            owner: Owner {
                judge: Arc::new(Mutex::new(Box::new(confinement.rules().clone()))),
                observer: None,
                equipment: Equipment::default(),
                #[cfg(target_os = "linux")]
                gateway: None,
            },
            confinement,
            runner,
            work_dir,
            home: options.home.clone(),
        })
    }

    /// Has the supervisor ask this judge. Until then it refuses all that the rules stop, and records nothing.
    pub fn set_judge(&mut self, judge: impl Judge + 'static) {
        self.owner.judge = Arc::new(Mutex::new(Box::new(judge)));
    }

    /// Tells this observer of each path that is hidden again, and asks it for the policies when their files change.
    pub fn set_observer(&mut self, observer: impl Observer + 'static) {
        self.owner.observer = Some(Box::new(observer));
    }

    /// What every job is given.
    pub fn equipment(&mut self) -> &mut Equipment {
        &mut self.owner.equipment
    }

    /// Has this gateway carry the jobs' connections.
    #[cfg(target_os = "linux")]
    pub fn set_gateway(&mut self, gateway: Arc<dyn crate::Gateway>) {
        self.owner.gateway = Some(gateway);
    }

    /// Puts another judge before the one that it has.
    pub fn wrap_judge<J: Judge + 'static>(&mut self, wrap: impl FnOnce(Box<dyn Judge>) -> J) {
        let mut judge = self.owner.judge.lock().expect("no command has run yet");
        let inner = std::mem::replace(&mut *judge, Box::new(self.confinement.rules().clone()));
        *judge = Box::new(wrap(inner));
    }

    /// Does some work while the supervisor makes no change for any command.
    pub fn while_paused<T>(&self, work: impl FnOnce() -> T) -> T {
        // After a panic of the judge's, no change is made at all.
        let _judge = self.owner.judge.lock();
        work()
    }

    /// What its commands can and cannot do.
    pub fn confinement(&self) -> &Confinement {
        &self.confinement
    }

    /// The work tree.
    pub fn root(&self) -> &RealPath {
        self.confinement.root()
    }

    /// A folder for work on this project, which no confined command can see.
    pub fn work_dir(&self) -> &Path {
        &self.work_dir.path
    }

    /// As [`Self::work_dir`], for any of the repository's work trees.
    pub fn work_dir_for(&self, work_tree: &RealPath) -> Result<PathBuf, FileError> {
        self.home.work_dir(work_tree)
    }

    /// Runs a command to its end and gives its exit code. It fails if protection was lost meanwhile.
    pub fn run(&self, job: Job) -> Result<u8, SandboxError> {
        self.runner
            .run(self.confinement.mechanism(), &self.owner, job)
    }

    /// Stops every command that is running, and any that starts later. Each of them fails.
    pub fn close(&self) {
        self.runner.close();
    }
}
