//! The MCP servers that are configured here. No server is started, and no value that could be a secret is kept.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use interlock_ir::Spec;
use interlock_ir::spec::RuleSpec;
use serde::Serialize;
use serde_json::Value;

use super::Host;
use super::risks::{self, Launch};
pub use super::risks::{Risk, RiskKind};
use crate::drafting;
use crate::install::{Scope, read_settings};

/// One definition of a server.
#[derive(Clone, Debug, Serialize)]
pub struct Server {
    /// Its name in the file.
    pub name: String,
    /// The client that reads the file.
    pub client: &'static str,
    /// Whose file it is.
    pub scope: Scope,
    /// The file.
    pub file: PathBuf,
    /// `stdio` or `remote`.
    pub transport: &'static str,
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
pub fn scan(host: &Host, cwd: &Path) -> Inventory {
    let mut inventory = Inventory::default();
    for location in host.locations(cwd) {
        let settings = match read_settings(&location.path) {
            Ok(settings) => settings,
            Err(error) => {
                inventory.unreadable.push(Unreadable {
                    file: location.path,
                    error: without_quotes(&error.to_string()),
                });
                continue;
            }
        };
        // Claude Code keeps a project's private servers in the user's file.
        let projects = settings["projects"]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(folder, _)| cwd.starts_with(folder));
        let tables = [(location.scope, &settings)]
            .into_iter()
            .chain(projects.map(|(_, project)| (Scope::Project, project)));
        for (scope, table) in tables.filter_map(|(scope, holder)| {
            Some((
                scope,
                holder
                    .pointer(location.key)
                    .filter(|table| !table.is_null())?,
            ))
        }) {
            let Some(entries) = table
                .as_object()
                .filter(|entries| entries.values().all(Value::is_object))
            else {
                let error = format!("`{}` is not a table of servers", &location.key[1..]);
                inventory.unreadable.push(Unreadable {
                    file: location.path.clone(),
                    error,
                });
                continue;
            };
            inventory.servers.extend(
                entries.iter().map(|(name, entry)| {
                    server(name, entry, location.client, scope, &location.path)
                }),
            );
        }
    }
    inventory
}

/// A parser may quote the text that it stumbled on.
fn without_quotes(message: &str) -> String {
    message
        .split(['`', '"'])
        .step_by(2)
        .collect::<Vec<_>>()
        .join("…")
}

fn server(name: &str, entry: &Value, client: &'static str, scope: Scope, file: &Path) -> Server {
    let pairs = |keys: &[&str]| -> Vec<(String, String)> {
        let tables = keys
            .iter()
            .filter_map(|key| entry[key].as_object())
            .flatten();
        tables
            .map(|(name, value)| (name.clone(), value.as_str().unwrap_or_default().into()))
            .collect()
    };
    let command = entry["command"].as_str().unwrap_or_default();
    // Some clients take the whole command line in `command`.
    let is_line = entry["args"].is_null() && command.contains(' ');
    let mut words = shlex::split(command)
        .filter(|_| is_line)
        .unwrap_or_else(|| vec![command.into()]);
    words.extend(
        entry["args"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|word| word.as_str().map_or_else(|| word.to_string(), String::from)),
    );
    let launch = Launch {
        words,
        url: ["url", "httpUrl", "serverUrl"]
            .iter()
            .find_map(|key| entry[key].as_str()),
        env: pairs(&["env"]),
        headers: pairs(&["headers", "http_headers"]),
        others: entry
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into())))
            .chain(pairs(&["auth", "oauth"]))
            .collect(),
    };
    let names = |pairs: &[(String, String)]| pairs.iter().map(|(name, _)| name.clone()).collect();
    Server {
        name: name.into(),
        client,
        scope,
        file: file.into(),
        transport: if launch.url.is_some() {
            "remote"
        } else {
            "stdio"
        },
        runs: launch.summary(),
        env: names(&launch.env),
        headers: names(&launch.headers),
        disabled: entry["disabled"] == true || entry["enabled"] == false,
        risks: risks::of(&launch),
    }
}

impl Inventory {
    /// Whether anything deserves a look.
    pub fn has_findings(&self) -> bool {
        !self.unreadable.is_empty() || self.servers.iter().any(|server| !server.risks.is_empty())
    }

    /// A policy that denies the tools of every server that is not listed here.
    pub fn policy(&self) -> Spec {
        // In a tool's name, clients put `_` for some characters of its server's.
        let spellings = |name: &str| {
            ["-_", "_"].map(|kept| {
                name.replace(
                    |c: char| !c.is_ascii_alphanumeric() && !kept.contains(c),
                    "_",
                )
            })
        };
        let listed = self
            .servers
            .iter()
            .filter(|server| !server.disabled && !server.name.is_empty());
        let is_plain = |name: &String| {
            name.chars()
                .all(|c| c.is_alphanumeric() || "-_. ".contains(c))
                && name.contains(char::is_alphanumeric)
        };
        let names: BTreeSet<_> = listed
            .flat_map(|server| {
                spellings(&server.name)
                    .into_iter()
                    .chain([server.name.clone()].into_iter().filter(is_plain))
            })
            .collect();

        let mut spec = drafting::open_policy("listed-mcp-servers".into()).spec;
        spec.resources = names
            .iter()
            .map(|name| drafting::resource(name, "glob", format!("mcp://{name}/**")))
            .collect();
        spec.resources
            .push(drafting::resource("any/server", "glob", "mcp://**".into()));
        let rule = |id, effect, resources| drafting::rule(id, effect, &["call"], resources);
        spec.rules.extend(
            (!names.is_empty())
                .then(|| rule("listed-servers", "allow", names.into_iter().collect())),
        );
        let reason = "this MCP server is not on the list; ask the user to add it".into();
        spec.rules.push(RuleSpec {
            reason,
            ..rule("unlisted-servers", "deny", vec!["any/server".into()])
        });
        spec
    }
}
