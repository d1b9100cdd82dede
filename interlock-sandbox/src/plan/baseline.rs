//! What is writable and what is protected, before any policy has its say.

use std::path::Path;

use interlock_host::paths::{AbsPath, PathKind, RealPath, is_within};
use interlock_host::places::Places;
use interlock_host::project;

use super::caches;
use super::surroundings::Surroundings;
use crate::access::Access;
use crate::file_tree::{FileKind, FileTree};
use crate::options::{AgentFiles, AgentSetting, Options, Tier};

/// Sockets in these folders lead to programs that would act for the agent.
pub(super) const PRIVATE_DIRS: [&str; 3] = ["/tmp", "/var/tmp", "/run"];

/// A path that is protected whatever the policies say.
pub(crate) struct BuiltIn {
    pub path: AbsPath,
    pub access: Access,
    pub kind: PathKind,
    /// For a file that is protected even while it is absent, the text that means the same as no file.
    pub empty_text: Option<&'static str>,
}

/// A place that is writable unless something protects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Area {
    /// The work tree proper, where the default deny holds too.
    WorkTree,
    /// Git's folder, a cache or the like, where only a rule that names a path protects it.
    Other,
}

pub(crate) struct Baseline {
    root: RealPath,
    tier: Tier,
    /// What the roots of URIs stand for.
    pub places: Places,
    /// The writable places besides the work tree.
    pub writable: Vec<RealPath>,
    /// Those of them that are a tool's own: caches, agents' state and git's folder.
    pub tool_dirs: Vec<RealPath>,
    /// Git's hooks. A mount keeps them read-only, and the supervisor's judge has a rule of its own.
    pub git_hooks: Option<AbsPath>,
    /// Folders that the command has empty ones of its own for.
    pub private: Vec<RealPath>,
    /// Paths to keep readable although they lie in a private folder.
    pub visible: Vec<AbsPath>,
    pub built_in: Vec<BuiltIn>,
}

/// What cannot be seen is not made writable or visible, so an error counts as "no".
fn is_seen(tree: &dyn FileTree, path: &Path) -> bool {
    matches!(tree.kind(&tree.resolve(path)), Ok(Some(_)))
}

fn is_seen_as_dir(tree: &dyn FileTree, dir: &RealPath) -> bool {
    matches!(tree.kind(dir), Ok(Some(FileKind::Dir)))
}

impl Baseline {
    pub(crate) fn new(options: &Options, around: &Surroundings, tree: &dyn FileTree) -> Self {
        let mut baseline = Self {
            root: options.root.clone(),
            tier: options.tier,
            places: around.places.clone(),
            writable: Vec::new(),
            tool_dirs: Vec::new(),
            git_hooks: None,
            private: Vec::new(),
            visible: Vec::new(),
            built_in: Vec::new(),
        };
        baseline.add_caches(options, around, tree);
        if let Some(git_dir) = &around.git_dir {
            baseline.protect(git_dir.locate("hooks"), Access::ReadOnly, PathKind::Dir);
            baseline.git_hooks = Some(git_dir.locate("hooks"));
            baseline.writable.push(git_dir.clone());
        }
        baseline.add_agent_state(&options.agents, tree);
        baseline.tool_dirs = baseline.writable.clone();
        baseline.writable.extend(options.writable.iter().cloned());
        baseline.protect_agent_settings(&options.agents, tree);
        for work_tree in &around.places.repos {
            if baseline.area(work_tree).is_some() {
                baseline.protect_project(work_tree, &options.agents, tree);
            }
        }
        for dir in &around.policy_crates {
            baseline.protect(dir.clone(), Access::ReadOnly, PathKind::Dir);
        }
        for file in &options.policy_files {
            baseline.protect(file.clone(), Access::ReadOnly, PathKind::File);
        }
        for file in &options.secret_files {
            baseline.protect(file.clone().into(), Access::Hidden, PathKind::File);
        }
        let own_dir = tree.resolve(&options.home.user).locate(project::DIR);
        baseline.protect(own_dir, Access::Hidden, PathKind::Dir);
        baseline.add_private_dirs(options, around, tree);
        baseline.add_visible(options, around, tree);
        baseline
    }

    /// The writable place that a path lies in.
    pub(super) fn area(&self, path: &Path) -> Option<Area> {
        let is_in_work_tree = is_within(path, &self.root);
        // A place that holds the whole work tree does not lift the default deny there.
        let holds_path = |place: &RealPath| {
            is_within(path, place) && !(is_in_work_tree && is_within(&self.root, place))
        };
        if self.writable.iter().any(holds_path) {
            Some(Area::Other)
        } else if is_in_work_tree {
            Some(Area::WorkTree)
        } else {
            None
        }
    }

    fn protect(&mut self, path: AbsPath, access: Access, kind: PathKind) {
        self.built_in.push(BuiltIn {
            path,
            access,
            kind,
            empty_text: None,
        });
    }

    fn make_writable_if_there(&mut self, path: &Path, tree: &dyn FileTree) {
        if is_seen(tree, path) {
            self.writable.push(tree.resolve(path));
        }
    }

    /// The supervisor can make a cache when it is first needed. A mount needs one that exists.
    fn add_cache(&mut self, path: &Path, tree: &dyn FileTree) {
        match self.tier {
            Tier::Supervisor => self.writable.push(tree.resolve(path)),
            Tier::Mounts => self.make_writable_if_there(path, tree),
        }
    }

    fn add_caches(&mut self, options: &Options, around: &Surroundings, tree: &dyn FileTree) {
        for cache in caches::IN_HOME {
            self.add_cache(&options.home.user.join(cache), tree);
        }
        if let Some(dir) = &around.cache_dir {
            self.add_cache(dir, tree);
        }
        let usual = options.home.user.join(".cargo");
        let cargo_home = around.cargo_home.as_deref().unwrap_or(&usual);
        for cache in caches::IN_CARGO_HOME {
            self.add_cache(&cargo_home.join(cache), tree);
        }
    }

    fn add_agent_state(&mut self, agents: &[AgentFiles], tree: &dyn FileTree) {
        for agent in agents {
            let dir = tree.resolve(&agent.state_dir);
            if is_seen_as_dir(tree, &dir) {
                self.writable.push(dir);
            }
            for file in &agent.state_files {
                self.make_writable_if_there(file, tree);
            }
        }
    }

    fn protect_agent_settings(&mut self, agents: &[AgentFiles], tree: &dyn FileTree) {
        for agent in agents {
            let dir = tree.resolve(&agent.state_dir);
            // A state folder that is absent counts too if it lies where the command could make it.
            if self.area(&dir).is_none() {
                continue;
            }
            for setting in &agent.settings {
                let (name, kind, empty_text) = match *setting {
                    AgentSetting::Dir(name) => (name, PathKind::Dir, None),
                    AgentSetting::File { name, empty } => (name, PathKind::File, Some(empty)),
                };
                let path = dir.locate(name);
                self.built_in.push(BuiltIn {
                    path,
                    access: Access::ReadOnly,
                    kind,
                    empty_text,
                });
            }
        }
    }

    fn protect_project(
        &mut self,
        work_tree: &RealPath,
        agents: &[AgentFiles],
        tree: &dyn FileTree,
    ) {
        self.protect(
            work_tree.locate(project::DIR),
            Access::ReadOnly,
            PathKind::Dir,
        );
        let kind_of = |path: &AbsPath| match tree.kind(&tree.resolve(path)) {
            Ok(None) => None,
            Ok(Some(FileKind::Dir)) => Some(PathKind::Dir),
            Ok(Some(_)) | Err(_) => Some(PathKind::File),
        };
        for name in agents.iter().flat_map(|agent| &agent.project_settings) {
            let path = work_tree.locate(name);
            match (kind_of(&path), self.tier) {
                (Some(kind), _) => self.protect(path, Access::ReadOnly, kind),
                (None, Tier::Supervisor) => self.protect(path, Access::ReadOnly, PathKind::File),
                (None, Tier::Mounts) => {}
            }
        }
        // A `.git` file says which folder the next run makes writable.
        let git = work_tree.locate(".git");
        if kind_of(&git) == Some(PathKind::File) {
            self.protect(git, Access::ReadOnly, PathKind::File);
        }
    }

    fn add_private_dirs(&mut self, options: &Options, around: &Surroundings, tree: &dyn FileTree) {
        for dir in PRIVATE_DIRS
            .map(Path::new)
            .into_iter()
            .chain(around.runtime_dir.as_deref())
        {
            let dir = tree.resolve(dir);
            let is_covered = self.private.iter().any(|above| dir.starts_with(above));
            // A folder that this user cannot reach shows no socket either.
            if !is_covered && !options.writable.contains(&dir) && is_seen_as_dir(tree, &dir) {
                self.private.push(dir);
            }
        }
    }

    fn add_visible(&mut self, options: &Options, around: &Surroundings, tree: &dyn FileTree) {
        let mut files = vec![&*options.home.user, Path::new("/etc/resolv.conf")];
        files.extend(around.programs.iter().map(|program| &**program));
        files.extend(options.policy_files.iter().map(|file| &**file));
        let real = files
            .into_iter()
            .map(|path| AbsPath::from(tree.resolve(path)));
        // A folder on `PATH` must be found under the name that it has there.
        for path in real.chain(around.search_path.iter().cloned()) {
            let is_covered = self
                .private
                .iter()
                .any(|dir| path.starts_with(dir) && path != **dir);
            if is_covered && is_seen(tree, &path) {
                self.visible.push(path);
            }
        }
    }
}
