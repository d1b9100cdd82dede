//! What a plan takes from this process and from the repository's layout.

use std::env;
use std::path::{Path, PathBuf};

use interlock_host::git::{GitError, Layout};
use interlock_host::paths::{AbsPath, RealPath};
use interlock_host::places::Places;
use interlock_host::{programs, project};

use super::caches;
use crate::options::Options;

/// The facts about a host that are neither options nor a listing of files.
pub(crate) struct Surroundings {
    /// What the roots of URIs stand for. `repos` holds all of the repository's work trees.
    pub places: Places,
    /// The git folder that those work trees share.
    pub git_dir: Option<RealPath>,
    /// The policy crates of those work trees.
    pub policy_crates: Vec<AbsPath>,
    /// `CARGO_HOME`
    pub cargo_home: Option<AbsPath>,
    /// `XDG_CACHE_HOME`
    pub cache_dir: Option<AbsPath>,
    /// `XDG_RUNTIME_DIR`
    pub runtime_dir: Option<AbsPath>,
    /// Interlock's own programs.
    pub programs: Vec<PathBuf>,
    /// The folders on `PATH`.
    pub search_path: Vec<AbsPath>,
}

impl Surroundings {
    pub(crate) fn of_this_process(options: &Options) -> Result<Self, GitError> {
        let root = &options.root;
        let layout = Layout::of(root)?;
        let mut work_trees = vec![root.clone()];
        if let Some(layout) = &layout {
            work_trees.extend(layout.work_trees()?.into_iter().filter(|tree| tree != root));
        }
        let policy_crates = work_trees
            .iter()
            .filter_map(|tree| Some(tree.locate(project::policy_crate(tree)?)))
            .collect();
        let mut places = Places::new(work_trees, &options.home);
        // A plan is about real paths.
        places.homes = vec![RealPath::resolve(&options.home.user).into()];

        let mut own_programs = Vec::new();
        // A job fails later, and says why, if this program cannot be found.
        if let Ok(own) = env::current_exe() {
            own_programs.extend(programs::beside(&own, programs::HOOK));
            own_programs.push(own);
        }
        let dir_in = |variable| AbsPath::new(Path::new(&env::var_os(variable)?));
        let search_path = env::var_os("PATH").unwrap_or_default();
        Ok(Self {
            places,
            git_dir: layout.map(|layout| layout.common),
            policy_crates,
            cargo_home: dir_in("CARGO_HOME"),
            cache_dir: caches::moved_cache_dir(options),
            runtime_dir: dir_in("XDG_RUNTIME_DIR"),
            programs: own_programs,
            search_path: env::split_paths(&search_path)
                .filter_map(|dir| AbsPath::new(&dir))
                .collect(),
        })
    }
}
