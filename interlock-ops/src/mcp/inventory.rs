//! The MCP servers that are configured here. No server is started, and no value that could be a secret is kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use interlock_agents::SettingsScope;
use interlock_host::paths::RealPath;
use interlock_ir::spec::RuleSpec;
use interlock_ir::{Spec, named_enum};
use serde::Serialize;
use serde_json::Value;

use super::launch::Launch;
use super::locations::{Host, Location};
use super::risks;
pub use super::risks::{Risk, RiskKind};
use crate::drafting;
use crate::install::read_as_json;

/// The id of the policy that [`Inventory::policy`] gives.
pub const POLICY_ID: &str = "listed-mcp-servers";

named_enum! {
    /// How a client reaches a server.
    pub enum Transport {
        /// It starts the server's program.
        Stdio = "stdio",
        /// It connects to an address.
        Remote = "remote",
    }
}

/// One definition of a server.
#[derive(Clone, Debug, Serialize)]
pub struct Server {
    /// Its name in the file.
    pub name: String,
    /// The client that reads the file.
    pub client: &'static str,
    /// Whose file it is.
    pub scope: SettingsScope,
    /// The file.
    pub file: PathBuf,
    /// How it is reached.
    pub transport: Transport,
    /// Its program and package, or its address's origin. Other arguments and paths may be secrets.
    pub runs: String,
    /// The names of the variables that it is given.
    pub env: Vec<String>,
    /// The names of the headers that it is sent.
    pub headers: Vec<String>,
    /// Whether the file switches it off.
    pub disabled: bool,
    /// What deserves a look.
    pub risks: Vec<Risk>,
}

/// A file that exists and could not be read. It may define anything.
#[derive(Clone, Debug, Serialize)]
pub struct Unreadable {
    /// The file.
    pub file: PathBuf,
    /// Why.
    pub error: String,
}

/// What a scan found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Inventory {
    /// Each definition.
    pub servers: Vec<Server>,
    /// Each file that could not be read.
    pub unreadable: Vec<Unreadable>,
}

/// Reads every client's files for this user and for the project around `cwd`.
pub fn scan(host: &Host, cwd: &RealPath) -> Inventory {
    let mut inventory = Inventory::default();
    let (locations, unlisted) = host.locations(cwd);
    for (dir, error) in unlisted {
        inventory.add_unreadable(&dir, error.to_string());
    }
    for location in locations {
        let settings = match read_as_json(&location.path, None) {
            Ok(settings) => settings,
            Err(error) => {
                inventory.add_unreadable(&location.path, without_quotes(&error.to_string()));
                continue;
            }
        };
        inventory.add_table(&location, location.scope, &settings);
        // Claude Code keeps a project's private servers in the user's file.
        for (dir, project) in settings["projects"].as_object().into_iter().flatten() {
            if cwd.starts_with(dir) {
                inventory.add_table(&location, SettingsScope::Project, project);
            }
        }
    }
    inventory
}

/// A message without its quotations, since a parser may quote the secret that it stumbled on.
fn without_quotes(message: &str) -> String {
    let unquoted: Vec<_> = message.split(['`', '"']).step_by(2).collect();
    unquoted.join("…")
}

impl Inventory {
    fn add_unreadable(&mut self, file: &Path, error: String) {
        let file = file.into();
        self.unreadable.push(Unreadable { file, error });
    }

    /// Adds the servers under the location's key in these settings.
    fn add_table(&mut self, location: &Location, scope: SettingsScope, settings: &Value) {
        let entries = match settings.pointer(location.key) {
            None | Some(Value::Null) => return,
            Some(Value::Object(entries)) if entries.values().all(Value::is_object) => entries,
            Some(_) => {
                let error = format!("`{}` is not a table of servers", &location.key[1..]);
                return self.add_unreadable(&location.path, error);
            }
        };
        let names = |pairs: &[(&str, &str)]| pairs.iter().map(|(name, _)| (*name).into()).collect();
        for (name, entry) in entries {
            let launch = Launch::of(entry);
            self.servers.push(Server {
                name: name.clone(),
                client: location.client,
                scope,
                file: location.path.clone(),
                transport: match launch.url {
                    Some(_) => Transport::Remote,
                    None => Transport::Stdio,
                },
                runs: launch.summary(),
                env: names(&launch.env),
                headers: names(&launch.headers),
                disabled: entry["disabled"] == true || entry["enabled"] == false,
                risks: risks::of(&launch),
            });
        }
    }

    /// Whether anything deserves a look.
    pub fn has_findings(&self) -> bool {
        !self.unreadable.is_empty() || self.servers.iter().any(|server| !server.risks.is_empty())
    }

    /// A policy that denies the tools of every server that is not listed here.
    pub fn policy(&self) -> Spec {
        let mut names = BTreeSet::new();
        for server in &self.servers {
            if !server.disabled && !server.name.is_empty() {
                names.extend(spellings(&server.name));
            }
        }
        let mut spec = drafting::open_policy(POLICY_ID.into()).spec;
        for name in &names {
            spec.resources
                .push(drafting::resource(name, "glob", format!("mcp://{name}/**")));
        }
        spec.resources
            .push(drafting::resource("any/server", "glob", "mcp://**".into()));
        let rule = |id, effect, resources| drafting::rule(id, effect, &["call"], resources);
        if !names.is_empty() {
            spec.rules
                .push(rule("listed-servers", "allow", Vec::from_iter(names)));
        }
        spec.rules.push(RuleSpec {
            reason: "this MCP server is not on the list; ask the user to add it".into(),
            ..rule("unlisted-servers", "deny", vec!["any/server".into()])
        });
        spec
    }
}

/// The ways in which clients spell a server's name in its tools' names. They put `_` for some of
/// its characters. The name itself is included unless a glob would give part of it a meaning.
fn spellings(name: &str) -> Vec<String> {
    let keeping = |kept: &str| {
        name.replace(
            |c: char| !c.is_ascii_alphanumeric() && !kept.contains(c),
            "_",
        )
    };
    let mut spellings = vec![keeping("-_"), keeping("_")];
    let is_plain = name
        .chars()
        .all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    if is_plain && name.contains(char::is_alphanumeric) {
        spellings.push(name.into());
    }
    spellings
}
