//! What is writable and what is out of reach, before any policy has its say.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Access;
use super::listing::{FileKind, Listing};
use interlock_host::git::Layout;
use interlock_host::home::Home;
use interlock_host::places::Places;
use crate::{programs, project};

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
    /// The variable that moves its folder.
    variable: Option<&'static str>,
    folder: &'static str,
    /// Each is a folder, or a file with the text that means "nothing is set".
    settings: &'static [(&'static str, Option<&'static str>)],
}

const AGENTS: &[AgentState] = &[
    AgentState {
        program: "claude",
        variable: Some("CLAUDE_CONFIG_DIR"),
        folder: ".claude",
        settings: &[
            ("settings.json", Some("{}\n")),
            ("hooks", None),
            ("plugins", None),
        ],
    },
    AgentState {
        program: "codex",
        variable: Some("CODEX_HOME"),
        folder: ".codex",
        settings: &[
            ("hooks.json", Some("{}\n")),
            ("config.toml", Some("")),
            ("hooks", None),
            ("rules", None),
        ],
    },
    AgentState {
        program: "gemini",
        variable: None,
        folder: ".gemini",
        settings: &[
            ("settings.json", Some("{}\n")),
            ("hooks", None),
            ("extensions", None),
        ],
    },
    AgentState {
        program: "cursor-agent",
        variable: None,
        folder: ".cursor",
        settings: &[
            ("hooks.json", Some("{\"version\":1,\"hooks\":{}}\n")),
            ("hooks", None),
        ],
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
    /// Whether the work tree is thrown away afterwards, so that nobody runs git there.
    pub is_throwaway: bool,
}

/// A path that is protected whatever the policies say.
#[derive(Clone, Debug)]
pub(super) struct Guard {
    pub path: PathBuf,
    pub access: Access,
    pub is_folder: bool,
    /// The text of a file to make if it is absent. An absent folder is always made.
    pub stand_in: Option<&'static str>,
}

/// The planner's whole view of the host, the listing aside.
#[derive(Clone, Debug, Default)]
pub(super) struct Setting {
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
    pub guards: Vec<Guard>,
}

impl AgentState {
    fn folder(&self, home: &Home) -> PathBuf {
        self.variable
            .and_then(env::var_os)
            .map_or_else(|| home.user.join(self.folder), PathBuf::from)
    }
}

/// The home folder is read-only inside, so an agent cannot make these itself.
pub(super) fn make_state_folders(home: &Home, program: Option<&OsStr>) {
    let name = program.and_then(|program| Path::new(program).file_stem());
    if let Some(agent) = AGENTS
        .iter()
        .find(|agent| name.is_some_and(|name| name == agent.program))
    {
        // Without them the agent says what it lacks.
        _ = [
            project::resolve(&agent.folder(home)),
            home.user.join(".cache"),
        ]
        .map(std::fs::create_dir_all);
    }
}

impl Setting {
    /// Looks at this host.
    pub fn gather(options: &Options, home: &Home, listing: &Listing<'_>) -> Self {
        let (root, layout) = (&options.root, Layout::of(&options.root));
        let user_home = listing.resolve(&home.user);
        let others = layout
            .iter()
            .flat_map(Layout::work_trees)
            .filter(|tree| tree != root);
        let mut places = Places::of_this_user([root.clone()].into_iter().chain(others).collect());
        places.homes = vec![user_home.clone()];
        let mut setting = Self {
            options: options.clone(),
            places,
            ..Self::default()
        };

        setting.add_caches(home, listing);
        setting.areas.extend(options.writable.iter().cloned());
        setting.add_agents(home, listing);
        if let Some(Layout { common, .. }) = layout {
            setting.guard(common.join("hooks"), Access::ReadOnly, true);
            setting.areas.push(common);
        }
        for tree in setting
            .places
            .repos
            .clone()
            .iter()
            .filter(|tree| tree.starts_with(root))
        {
            setting.guard_project(tree);
        }
        options
            .policy_files
            .iter()
            .for_each(|file| setting.guard(file.clone(), Access::ReadOnly, false));
        options
            .secret_files
            .iter()
            .for_each(|file| setting.guard(file.clone(), Access::Hidden, false));
        setting.guard(user_home.join(project::FOLDER), Access::Hidden, true);
        setting.add_private_folders(listing);
        setting.add_visible(home, listing);
        setting
    }

    fn add_caches(&mut self, home: &Home, listing: &Listing<'_>) {
        let in_home = CACHES
            .iter()
            .chain(&[".claude.json"])
            .map(|cache| home.user.join(cache));
        let cargo = env::var_os("CARGO_HOME").map(PathBuf::from);
        let in_cargo = cargo
            .iter()
            .flat_map(|cargo| ["registry", "git"].map(|name| cargo.join(name)));
        self.areas.extend(
            in_home
                .chain(in_cargo)
                .filter(|cache| cache.exists())
                .map(|cache| listing.resolve(&cache)),
        );
    }

    fn add_agents(&mut self, home: &Home, listing: &Listing<'_>) {
        for agent in AGENTS {
            let folder = listing.resolve(&agent.folder(home));
            if listing.kind(&folder) == Some(FileKind::Folder) {
                self.guards
                    .extend(agent.settings.iter().map(|&(name, stand_in)| Guard {
                        path: folder.join(name),
                        access: Access::ReadOnly,
                        is_folder: stand_in.is_none(),
                        stand_in,
                    }));
                self.areas.push(folder);
            }
        }
    }

    /// Sockets in these folders lead to programs that would act for the agent.
    fn add_private_folders(&mut self, listing: &Listing<'_>) {
        let runtime = env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
        for folder in ["/tmp", "/var/tmp", "/run"]
            .map(PathBuf::from)
            .into_iter()
            .chain(runtime)
        {
            let folder = listing.resolve(&folder);
            let is_covered = self.private.iter().any(|above| folder.starts_with(above));
            let is_asked_for = self.options.writable.contains(&folder);
            if listing.kind(&folder) == Some(FileKind::Folder) && !is_covered && !is_asked_for {
                self.private.push(folder);
            }
        }
    }

    fn add_visible(&mut self, home: &Home, listing: &Listing<'_>) {
        let mut needed = vec![home.user.clone(), "/etc/resolv.conf".into()];
        if let Ok(own) = env::current_exe() {
            needed.extend(
                programs::beside(&own, programs::HOOK)
                    .into_iter()
                    .chain([own]),
            );
        }
        needed.extend(self.options.policy_files.iter().cloned());
        let search_path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&search_path).filter(|folder| folder.is_absolute());
        let is_covered = |path: &PathBuf| {
            self.private
                .iter()
                .any(|folder| path.starts_with(folder) && path != folder)
                && path.exists()
        };
        self.visible = needed
            .iter()
            .map(|path| listing.resolve(path))
            .chain(on_path)
            .filter(is_covered)
            .collect();
    }

    pub fn guard(&mut self, path: PathBuf, access: Access, is_folder: bool) {
        self.guards.push(Guard {
            path,
            access,
            is_folder,
            stand_in: None,
        });
    }

    fn guard_project(&mut self, root: &Path) {
        self.guard(root.join(project::FOLDER), Access::ReadOnly, true);
        project::policy_crate(root)
            .into_iter()
            .for_each(|folder| self.guard(folder, Access::ReadOnly, true));
        // A `.git` file says which folder the next run makes writable.
        let files = PROJECT_SETTINGS
            .iter()
            .chain(&[".git"])
            .map(|name| root.join(name))
            .filter(|file| file.is_file());
        files.for_each(|file| self.guard(file, Access::ReadOnly, false));
    }
}
