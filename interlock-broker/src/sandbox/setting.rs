//! What is writable and what is out of reach, before any policy has its say.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Access;
use crate::git::Layout;
use crate::home::Home;
use crate::places::Places;
use crate::project::{self, resolve};

/// Build caches in the home folder. Folders of installed programs are left out.
const CACHES: &[&str] = &[
    ".cache",
    ".cargo/registry",
    ".cargo/git",
    ".npm",
    ".yarn/berry/cache",
    ".bun/install/cache",
    ".local/share/pnpm/store",
    ".pnpm-store",
    "go/pkg",
    ".gradle/caches",
    ".gradle/wrapper",
    ".m2/repository",
    ".nuget/packages",
    ".ccache",
];

/// Where an agent keeps its state, and what in there could switch its hooks off or add one.
struct AgentState {
    program: &'static str,
    variable: &'static str,
    folder: &'static str,
    /// Each is a folder, or a file with the text that means "nothing is set".
    settings: &'static [(&'static str, Option<&'static str>)],
}

const AGENTS: &[AgentState] = &[
    AgentState {
        program: "claude",
        variable: "CLAUDE_CONFIG_DIR",
        folder: ".claude",
        settings: &[("settings.json", Some("{}\n")), ("hooks", None), ("plugins", None)],
    },
    AgentState {
        program: "codex",
        variable: "CODEX_HOME",
        folder: ".codex",
        settings: &[("hooks.json", Some("{}\n")), ("config.toml", Some("")), ("hooks", None), ("rules", None)],
    },
    AgentState {
        program: "gemini",
        variable: "",
        folder: ".gemini",
        settings: &[("settings.json", Some("{}\n")), ("hooks", None), ("extensions", None)],
    },
    AgentState {
        program: "cursor-agent",
        variable: "",
        folder: ".cursor",
        settings: &[("hooks.json", Some("{\"version\":1,\"hooks\":{}}\n")), ("hooks", None)],
    },
];

/// A project's own hook settings, protected where they exist.
const PROJECT_SETTINGS: &[&str] = &[
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".cursor/hooks.json",
];

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The work tree, as a real path.
    pub root: PathBuf,
    /// Whose rules apply.
    pub actor: String,
    /// More folders to make writable.
    pub writable: Vec<PathBuf>,
    /// The files that the policies were read from.
    pub policy_files: Vec<PathBuf>,
    /// Keys and ledgers outside the user's Interlock folder.
    pub secret_files: Vec<PathBuf>,
    /// Whether to cut the network off.
    pub no_network: bool,
    /// Whether the top of the work tree may be sealed.
    pub may_seal_root: bool,
    /// Whether no broker publishes while the command runs, so that no folder needs sealing.
    pub is_brief: bool,
}

/// A path that is protected whatever the policies say.
#[derive(Clone, Debug)]
pub struct Guard {
    pub path: PathBuf,
    pub access: Access,
    pub is_folder: bool,
    /// The text of a file to make if it is absent. An absent folder is always made.
    pub stand_in: Option<&'static str>,
}

/// The planner's whole view of the host, the listing aside.
#[derive(Clone, Debug, Default)]
pub struct Setting {
    /// What the user asked for.
    pub options: Options,
    /// What the roots of URIs stand for.
    pub places: Places,
    /// Writable places besides the work tree. Only a rule that names them takes from them.
    pub areas: Vec<PathBuf>,
    /// Folders that are replaced by empty, private ones.
    pub private: Vec<PathBuf>,
    /// Paths to keep readable although they lie in a private folder.
    pub visible: Vec<PathBuf>,
    pub(super) guards: Vec<Guard>,
}

impl AgentState {
    fn folder(&self, home: &Home) -> PathBuf {
        let moved = Some(self.variable).filter(|name| !name.is_empty()).and_then(env::var_os);
        resolve(&moved.map_or_else(|| home.user.join(self.folder), PathBuf::from))
    }
}

/// The home folder is read-only inside, so an agent cannot make these itself.
pub(super) fn make_state_folders(home: &Home, program: Option<&OsStr>) {
    let name = program.and_then(|program| Path::new(program).file_stem());
    if let Some(agent) = AGENTS.iter().find(|agent| name.is_some_and(|name| name == agent.program)) {
        // Without them the agent says what it lacks.
        _ = [agent.folder(home), home.user.join(".cache")].map(std::fs::create_dir_all);
    }
}

impl Setting {
    /// Looks at this host.
    pub fn gather(options: &Options, home: &Home) -> Self {
        let (root, layout) = (&options.root, Layout::of(&options.root));
        let others = layout.iter().flat_map(Layout::work_trees).filter(|tree| tree != root);
        let mut places = Places::of_this_user([root.clone()].into_iter().chain(others).collect());
        places.homes = vec![resolve(&home.user)];
        let mut setting = Self { options: options.clone(), places, ..Self::default() };

        let caches = CACHES.iter().chain(&[".claude.json"]).map(|cache| home.user.join(cache));
        let cargo = env::var_os("CARGO_HOME")
            .into_iter()
            .flat_map(|cargo| ["registry", "git"].map(|name| Path::new(&cargo).join(name)));
        setting.areas.extend(caches.chain(cargo).filter(|cache| cache.exists()).map(|cache| resolve(&cache)));
        setting.areas.extend(options.writable.iter().cloned());
        for (agent, folder) in
            AGENTS.iter().map(|agent| (agent, agent.folder(home))).filter(|(_, folder)| folder.is_dir())
        {
            for &(name, stand_in) in agent.settings {
                setting.guards.push(Guard {
                    path: folder.join(name),
                    access: Access::ReadOnly,
                    is_folder: stand_in.is_none(),
                    stand_in,
                });
            }
            setting.areas.push(folder);
        }
        if let Some(Layout { common, .. }) = layout {
            setting.guard(common.join("hooks"), Access::ReadOnly, true);
            setting.areas.push(common);
        }
        for tree in setting.places.repos.clone().iter().filter(|tree| tree.starts_with(root)) {
            setting.guard_project(tree);
        }
        options.policy_files.iter().for_each(|file| setting.guard(file.clone(), Access::ReadOnly, false));
        options.secret_files.iter().for_each(|file| setting.guard(file.clone(), Access::Hidden, false));
        setting.guard(resolve(&home.user).join(project::FOLDER), Access::Hidden, true);

        // Sockets in these folders lead to programs that would act for the agent.
        let private = ["/tmp", "/var/tmp", "/run"]
            .map(PathBuf::from)
            .into_iter()
            .chain(env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from));
        for folder in private
            .map(|folder| resolve(&folder))
            .filter(|folder| folder.is_dir() && !options.writable.contains(folder))
        {
            if !setting.private.iter().any(|above| folder.starts_with(above)) {
                setting.private.push(folder);
            }
        }
        let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect::<Vec<_>>();
        let needed = [home.user.clone(), "/etc/resolv.conf".into()]
            .into_iter()
            .chain(env::current_exe())
            .chain(options.policy_files.clone());
        let is_covered = |path: &PathBuf| {
            setting.private.iter().any(|folder| path.starts_with(folder) && path != folder) && path.exists()
        };
        setting.visible = needed.map(|path| resolve(&path)).chain(on_path).filter(is_covered).collect();
        setting
    }

    pub(super) fn guard(&mut self, path: PathBuf, access: Access, is_folder: bool) {
        self.guards.push(Guard { path, access, is_folder, stand_in: None });
    }

    fn guard_project(&mut self, root: &Path) {
        self.guard(root.join(project::FOLDER), Access::ReadOnly, true);
        project::policy_crate(root).into_iter().for_each(|folder| self.guard(folder, Access::ReadOnly, true));
        // A `.git` file says which folder the next run makes writable.
        let files = PROJECT_SETTINGS.iter().chain(&[".git"]).map(|name| root.join(name)).filter(|file| file.is_file());
        files.for_each(|file| self.guard(file, Access::ReadOnly, false));
    }
}
