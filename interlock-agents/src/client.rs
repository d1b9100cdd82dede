//! An agent as a program on this machine: its state, its settings, and how a hook is written there.

use std::path::{Path, PathBuf};

use interlock_host::home::Home;
use interlock_ir::named_enum;
use serde_json::Value;

use crate::filter_slot::FilterSlot;
use crate::handler::{Handler, SwitchValue};
use crate::own_sandbox::OwnSandbox;
use crate::plugin::Plugin;

named_enum! {
    /// Whose settings.
    pub enum SettingsScope {
        /// This user's, in every project.
        User = "user",
        /// This project's, for everyone who clones it, cloud agents too.
        Project = "project",
        /// This machine's, which no project can switch off.
        Managed = "managed",
    }
}

/// An agent that a hook can be installed for.
#[derive(Debug)]
pub struct Client {
    /// Its name in prose.
    pub title: &'static str,
    /// Its program.
    pub program: &'static str,
    /// The sandbox that it can put its own commands in, if it has one.
    pub own_sandbox: Option<OwnSandbox>,
    /// Its state folder, from the home folder.
    pub(crate) dir_name: &'static str,
    pub(crate) moved_by: Option<Move>,
    /// The variable in which it tells a hook the project's root.
    pub project_variable: Option<&'static str>,
    /// What in its state folder could switch its hooks off or add one.
    pub protected: &'static [Protected],
    /// What in a project could do so, besides the files that can hold hooks.
    pub project_protected: &'static [Protected],
    /// The files and folders that it writes outside its state folder.
    pub other_state: fn(&Home) -> Vec<StatePath>,
    /// The file in which it keeps its login and refreshes it, if it has one for that alone.
    pub login_file: fn(&Home) -> Option<PathBuf>,
    /// The user's files that can hold hooks or switch them off, from the state folder.
    pub(crate) user_files: &'static [&'static str],
    /// A project's, from its root.
    pub(crate) project_files: &'static [&'static str],
    /// The machine's, if those can hold the hook.
    pub managed: Option<Managed>,
    /// What it accepts in a JSON settings file.
    pub syntax: JsonSyntax,
    /// How it comes to run the hook.
    pub registration: Registration,
    /// The settings that keep it from running the hook.
    pub off_switches: &'static [OffSwitch],
    /// How to learn whether it trusts a hook, if it runs only those that it does.
    pub trust: Option<HookTrust>,
    /// A setting outside its own table of switches that keeps it from running the hook, given the
    /// working directory and the project's root.
    pub other_switch: fn(&Home, &Path, &Path) -> Option<FoundSwitch>,
    /// Where a filter can be put on its commands' output, if its hooks cannot mask all of that.
    pub filter: Option<FilterSlot>,
    /// What the user must still do before it runs a hook of this scope.
    pub next_step: fn(SettingsScope) -> Option<&'static str>,
    /// The files in which it finds MCP servers outside projects.
    pub mcp_files: fn(&Home) -> Vec<(SettingsScope, PathBuf)>,
    /// The files in which it finds a project's MCP servers. The first one's key is that of the
    /// files outside projects too.
    pub project_mcp_files: &'static [McpFile],
}

/// The variable that moves a state folder.
#[derive(Debug)]
pub(crate) enum Move {
    /// It names the folder.
    Dir(&'static str),
    /// It names a folder to use in place of the home folder.
    Home(&'static str),
    /// It names a folder to use in place of the one that holds the state folder.
    Parent(&'static str),
}

#[derive(Debug)]
pub(crate) struct PerSystem {
    pub linux: &'static str,
    pub macos: &'static str,
    pub windows: &'static str,
}

/// An entry of a state folder or a project that the agent must not change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protected {
    /// A folder.
    Dir(&'static str),
    /// A file.
    File {
        /// Its name.
        name: &'static str,
        /// The text that sets nothing.
        empty: &'static str,
    },
}

/// A place outside its state folder that an agent writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StatePath {
    /// A file, which it can do without.
    File(PathBuf),
    /// A folder, which it makes when it starts.
    Dir(PathBuf),
}

/// A kind of JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonSyntax {
    /// The standard's.
    Strict,
    /// The standard's, with comments.
    WithComments,
}

/// The settings of a whole machine.
#[derive(Debug)]
pub struct Managed {
    pub(crate) file: &'static str,
    pub(crate) dirs: PerSystem,
    /// The table, and the key in it, that they must set to true so that nobody else can switch
    /// hooks off.
    pub switch: Option<(&'static str, &'static str)>,
    /// The key under `hooks` at which they must name the folder of the hook's program.
    pub dir_key: Option<&'static str>,
    /// Whether the agent skips them if others than root can change them.
    pub needs_roots_file: bool,
}

/// How an agent comes to run the hook.
#[derive(Debug)]
pub enum Registration {
    /// Its settings list the hook's command.
    Entries(Entries),
    /// It loads a plug-in of ours, which starts the hook.
    Plugin(Plugin),
}

/// The hook's entries under `hooks` in a settings file.
#[derive(Debug)]
pub struct Entries {
    /// The events that the hook is registered for. The first is the one before a tool runs.
    pub events: &'static [&'static str],
    /// How a hook is written under an event.
    pub handler: Handler,
    /// The `version` that a settings file must have.
    pub file_version: Option<u32>,
}

/// A setting that keeps an agent from running the hook.
#[derive(Debug)]
pub struct OffSwitch {
    /// Its keys, joined by dots.
    pub name: &'static str,
    /// The value that switches the hook off.
    pub value: SwitchValue,
    /// Whether it reaches a managed hook.
    pub reach: SwitchReach,
}

/// When an off switch reaches a managed hook. Each one reaches the other hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwitchReach {
    /// It never does.
    SparesManaged,
    /// It does if it is in the managed settings.
    ManagedFromManaged,
    /// It does unless the managed settings have it as false, which installing sees to.
    UnlessPinned,
    /// It does wherever it is.
    Everything,
}

/// An off switch that is set.
#[derive(Debug)]
pub struct FoundSwitch {
    /// The file that sets it.
    pub path: PathBuf,
    /// Its name.
    pub name: &'static str,
    /// Whether it reaches a managed hook.
    pub reach: SwitchReach,
}

impl OffSwitch {
    /// Whether these settings switch hooks off in this way.
    pub fn is_set(&self, settings: &Value) -> bool {
        let setting = self
            .name
            .split('.')
            .fold(settings, |table, key| &table[key]);
        self.value.matches(setting)
    }
}

/// How to learn whether an agent trusts a hook that is not managed.
#[derive(Debug)]
pub struct HookTrust {
    /// How a person trusts the hook.
    pub advice: &'static str,
    /// The question to put to the agent's program about a folder.
    pub query: fn(&Path) -> TrustQuery,
    /// The hooks that a line of the program's output lists, if that line is the answer.
    pub listed: fn(&str) -> Option<Vec<Value>>,
    /// Whether the listed hooks hold this command line, and trust it for every event.
    pub is_listed_as_trusted: fn(&[Value], &str) -> bool,
    /// Whether these settings record any trust in the hook at this file, group and place in it.
    pub is_on_record: fn(&Value, &Path, (usize, usize)) -> bool,
}

/// A question to an agent's program.
#[derive(Debug)]
pub struct TrustQuery {
    /// The program's arguments.
    pub arguments: &'static [&'static str],
    /// Its standard input, which must stay open until it has answered.
    pub input: String,
}

/// A file that may define MCP servers.
#[derive(Clone, Copy, Debug)]
pub struct McpFile {
    /// Its path from a project's folder.
    pub path: &'static str,
    /// The key that holds the servers, as a JSON Pointer.
    pub key: &'static str,
}

impl Client {
    /// Its folder in the home folder, or wherever its variable has moved that.
    pub fn state_dir(&self, home: &Home) -> PathBuf {
        let moved = match self.moved_by {
            Some(Move::Dir(name)) => path_variable(name),
            Some(Move::Home(name)) => path_variable(name).map(|dir| dir.join(self.dir_name)),
            Some(Move::Parent(name)) => {
                let own_name = Path::new(self.dir_name).file_name().unwrap_or_default();
                path_variable(name).map(|dir| dir.join(own_name))
            }
            None => None,
        };
        moved.unwrap_or_else(|| home.user.join(self.dir_name))
    }

    /// Whether it has been used here, or its program is on `PATH`.
    pub fn is_present(&self, home: &Home) -> bool {
        self.state_dir(home).is_dir() || which::which(self.program).is_ok()
    }

    /// The folder of the machine's settings, if those can hold the hook.
    pub fn managed_dir(&self) -> Option<&'static Path> {
        let dirs = &self.managed.as_ref()?.dirs;
        Some(Path::new(match std::env::consts::OS {
            "macos" => dirs.macos,
            "windows" => dirs.windows,
            _ => dirs.linux,
        }))
    }

    /// Whether settings of this scope can hold the hook.
    pub fn has_scope(&self, scope: SettingsScope) -> bool {
        scope != SettingsScope::Managed || self.managed.is_some()
    }

    /// The events that its settings must list the hook for. A plug-in chooses its own.
    pub fn events(&self) -> &'static [&'static str] {
        match &self.registration {
            Registration::Entries(entries) => entries.events,
            Registration::Plugin(_) => &[],
        }
    }

    /// The files of a project that can hold hooks.
    pub fn project_files(&self, root: &Path) -> Vec<PathBuf> {
        files_in(root, self.project_files)
    }

    /// The files of one scope that can hold hooks. The first is the one to install into.
    pub fn settings_files(&self, scope: SettingsScope, home: &Home, root: &Path) -> Vec<PathBuf> {
        match scope {
            SettingsScope::User => files_in(&self.state_dir(home), self.user_files),
            SettingsScope::Project => self.project_files(root),
            SettingsScope::Managed => match (self.managed_dir(), &self.managed) {
                (Some(dir), Some(managed)) => vec![dir.join(managed.file)],
                _ => Vec::new(),
            },
        }
    }

    /// The file of one scope to put the filter in. A project has none: its files are for every
    /// clone, and a filter that is missing on one machine would fail each command there.
    pub fn filter_file(&self, scope: SettingsScope, home: &Home) -> Option<PathBuf> {
        let slot = self.filter.as_ref()?;
        match scope {
            SettingsScope::User => Some(self.state_dir(home).join(slot.user_file)),
            SettingsScope::Project => None,
            SettingsScope::Managed => Some(self.managed_dir()?.join(slot.managed_file)),
        }
    }

    /// The files that can set the filter's variables. Each outranks those after it.
    pub fn filter_files(&self, home: &Home, root: &Path) -> Vec<(SettingsScope, PathBuf)> {
        let file_of = |scope| Some((scope, self.filter_file(scope, home)?));
        let mut files = Vec::from_iter(file_of(SettingsScope::Managed));
        if root != &*home.user {
            for path in self.project_files(root).into_iter().rev() {
                files.push((SettingsScope::Project, path));
            }
        }
        files.extend(file_of(SettingsScope::User));
        files
    }

    /// The files of every scope.
    pub fn all_settings_files(&self, home: &Home, root: &Path) -> Vec<(SettingsScope, PathBuf)> {
        let mut all = Vec::new();
        for &scope in SettingsScope::ALL {
            // In the home folder, a project's files would be the user's again.
            if scope != SettingsScope::Project || root != &*home.user {
                let files = self.settings_files(scope, home, root);
                all.extend(files.into_iter().map(|path| (scope, path)));
            }
        }
        all
    }
}

fn files_in(dir: &Path, names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(|name| dir.join(name)).collect()
}

/// The path in a variable. The agents take an empty one as unset.
pub(crate) fn path_variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name)?;
    (!value.is_empty()).then(|| value.into())
}
