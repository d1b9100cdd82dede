//! An agent as a program on this machine: its state, its settings, and how a hook is written there.

use std::path::{Path, PathBuf};

use interlock_host::home::Home;
use interlock_ir::named_enum;
use serde_json::Value;

use crate::filter_slot::FilterSlot;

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
    /// The name of its folder, in the home folder and in a project.
    pub(crate) dir_name: &'static str,
    pub(crate) moved_by: Option<Move>,
    /// The variable in which it tells a hook the project's root.
    pub project_variable: Option<&'static str>,
    /// What in its state folder could switch its hooks off or add one.
    pub protected: &'static [Protected],
    /// The files that it writes in the home folder itself.
    pub home_files: &'static [&'static str],
    pub(crate) user_files: &'static [&'static str],
    pub(crate) project_files: &'static [&'static str],
    pub(crate) managed_file: &'static str,
    pub(crate) managed_dirs: PerSystem,
    /// What it accepts in a JSON settings file.
    pub syntax: JsonSyntax,
    /// The events that the hook is registered for. The first is the one before a tool runs.
    pub events: &'static [&'static str],
    /// How a hook is written under an event.
    pub handler: Handler,
    /// The `version` that a settings file must have.
    pub file_version: Option<u32>,
    /// The table, and the key in it, that managed settings must set to true so that nobody else can
    /// switch hooks off.
    pub managed_switch: Option<(&'static str, &'static str)>,
    /// The key under `hooks` at which managed settings must name the folder of the hook's program.
    pub managed_dir_key: Option<&'static str>,
    /// Whether it skips managed settings that others than root can change.
    pub needs_roots_file: bool,
    /// The settings that keep it from running the hook.
    pub off_switches: &'static [OffSwitch],
    /// How to learn whether it trusts a hook, if it runs only those that it does.
    pub trust: Option<HookTrust>,
    /// Where a filter can be put on its commands' output, if its hooks cannot mask all of that.
    pub filter: Option<FilterSlot>,
    /// What the user must still do before it runs a hook of this scope.
    pub next_step: fn(SettingsScope) -> Option<&'static str>,
    /// The files in which it finds MCP servers outside projects.
    pub mcp_files: fn(&Home) -> Vec<(SettingsScope, PathBuf)>,
    /// The file in which it finds a project's MCP servers. The key is the same in the other files.
    pub project_mcp_file: McpFile,
}

/// The variable that moves a state folder.
#[derive(Debug)]
pub(crate) enum Move {
    /// It names the folder.
    Dir(&'static str),
    /// It names a folder to use in place of the home folder.
    Home(&'static str),
}

#[derive(Debug)]
pub(crate) struct PerSystem {
    pub linux: &'static str,
    pub macos: &'static str,
    pub windows: &'static str,
}

/// An entry of a state folder that the agent must not change.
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

/// A kind of JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonSyntax {
    /// The standard's.
    Strict,
    /// The standard's, with comments.
    WithComments,
}

/// How a hook is written under an event.
#[derive(Debug)]
pub struct Handler {
    /// Whether it stands alone.
    pub grouping: Grouping,
    /// The fields that come before `command`.
    pub labels: &'static [(&'static str, &'static str)],
    /// How many of the units of its `timeout` make a second.
    pub timeout_units_per_second: u32,
    /// The field, with its value, that blocks the call when the hook fails. It is `None` if the
    /// agent has no such setting.
    pub fail_closed: Option<(&'static str, SwitchValue)>,
}

/// Where an event's handlers are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// Directly under the event.
    Flat,
    /// Under `hooks`, in groups that each have a `matcher`.
    ByMatcher,
}

/// The value that makes a setting take effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SwitchValue {
    /// This boolean.
    Bool(bool),
    /// This text, alone or in a list.
    Text(&'static str),
}

impl SwitchValue {
    /// Whether a setting has this value.
    pub fn matches(self, setting: &Value) -> bool {
        match (self, setting) {
            (Self::Bool(wanted), _) => *setting == wanted,
            (Self::Text(wanted), Value::Array(items)) => items.iter().any(|item| item == wanted),
            (Self::Text(wanted), _) => setting == wanted,
        }
    }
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
    /// It does wherever it is.
    Everything,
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
            None => None,
        };
        moved.unwrap_or_else(|| home.user.join(self.dir_name))
    }

    /// Whether it has been used here, or its program is on `PATH`.
    pub fn is_present(&self, home: &Home) -> bool {
        self.state_dir(home).is_dir() || which::which(self.program).is_ok()
    }

    /// The folder of the machine's settings.
    pub fn managed_dir(&self) -> &'static Path {
        Path::new(match std::env::consts::OS {
            "macos" => self.managed_dirs.macos,
            "windows" => self.managed_dirs.windows,
            _ => self.managed_dirs.linux,
        })
    }

    /// The files of a project that can hold hooks.
    pub fn project_files(&self, root: &Path) -> Vec<PathBuf> {
        files_in(&root.join(self.dir_name), self.project_files)
    }

    /// The files of one scope that can hold hooks. The first is the one to install into.
    pub fn settings_files(&self, scope: SettingsScope, home: &Home, root: &Path) -> Vec<PathBuf> {
        match scope {
            SettingsScope::User => files_in(&self.state_dir(home), self.user_files),
            SettingsScope::Project => self.project_files(root),
            SettingsScope::Managed => vec![self.managed_dir().join(self.managed_file)],
        }
    }

    /// The file of one scope to put the filter in. A project has none: its files are for every
    /// clone, and a filter that is missing on one machine would fail each command there.
    pub fn filter_file(&self, scope: SettingsScope, home: &Home) -> Option<PathBuf> {
        let slot = self.filter.as_ref()?;
        match scope {
            SettingsScope::User => Some(self.state_dir(home).join(slot.user_file)),
            SettingsScope::Project => None,
            SettingsScope::Managed => Some(self.managed_dir().join(slot.managed_file)),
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
