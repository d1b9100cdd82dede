//! Whether a command line starts an agent that puts its own commands in a sandbox.
//!
//! In doubt, that sandbox counts as on.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use interlock_host::files;
use interlock_host::home::Home;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value;

use crate::agent::Agent;
use crate::client::{Client, SettingsScope};

/// Programs that start one which a later argument names.
const LAUNCHERS: &str = "asdf bash bun bunx corepack dash deno direnv doppler dotenv dotenvx env exec fish fnm mise nice nix \
    node nohup npm npx op pnpm pnpx sh stdbuf time timeout volta yarn zsh";

/// An agent's own sandbox.
#[derive(Debug)]
pub struct OwnSandbox {
    /// The agent's package on npm.
    pub(crate) package: Option<&'static str>,
    pub(crate) is_on: fn(&Invocation<'_>) -> bool,
    /// How a person switches it off.
    pub(crate) off_switch: &'static str,
}

/// An agent whose own sandbox is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SandboxedAgent {
    /// Its name in prose.
    pub title: &'static str,
    /// How a person switches that sandbox off, as an order.
    pub off_switch: &'static str,
}

/// The agents that a command starts, by itself or through a launcher, each with the place of its name.
fn named_clients(words: &[String]) -> Vec<(usize, &'static Client)> {
    let is_launcher = |word: &String| LAUNCHERS.split(' ').any(|name| stem(word) == name);
    let candidates = if words.first().is_some_and(is_launcher) {
        words.len()
    } else {
        1
    };
    let mut named = Vec::new();
    for (at, word) in words.iter().enumerate().take(candidates) {
        for (_, client) in Agent::clients() {
            let package = client.own_sandbox.as_ref().and_then(|own| own.package);
            if stem(word) == client.program || package.is_some_and(|package| word.contains(package))
            {
                named.push((at, client));
            }
        }
    }
    named
}

impl Client {
    /// The agents that a command starts, by itself or through a launcher such as `npx`.
    pub fn started_by(command: &[OsString]) -> Vec<&'static Self> {
        let named = named_clients(&words_of(command));
        named.into_iter().map(|(_, client)| client).collect()
    }
}

impl SandboxedAgent {
    /// The one that a command starts in `cwd`, by itself or through a launcher such as `npx`.
    pub fn started_by(command: &[OsString], home: &Home, cwd: &Path) -> Option<Self> {
        let words = words_of(command);
        for (at, client) in named_clients(&words) {
            if let Some(own) = &client.own_sandbox {
                let started = Invocation {
                    client,
                    arguments: own_arguments(&words[at + 1..], at > 0),
                    home,
                    cwd,
                    launcher: &words[..at],
                };
                if (own.is_on)(&started) {
                    return Some(Self {
                        title: client.title,
                        off_switch: own.off_switch,
                    });
                }
            }
        }
        None
    }
}

/// The command's words. A script after a shell's `-c` is split into its own.
fn words_of(command: &[OsString]) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for argument in command {
        let argument = argument.to_string_lossy();
        let is_script = matches!(&words[..], [.., shell, flag]
            if stem(shell).ends_with("sh") && flag.starts_with('-') && flag.ends_with('c'));
        match shlex::split(&argument) {
            Some(parts) if is_script => words.extend(
                parts
                    .iter()
                    .map(|part| part.trim_matches([';', '(', ')']).into()),
            ),
            _ => words.push(argument.into()),
        }
    }
    words
}

fn stem(word: &str) -> &str {
    let name = word.rsplit('/').next().unwrap_or(word);
    name.split(['.', '@']).next().unwrap_or(name)
}

/// What follows `--` is a prompt, unless that is the launcher's own, as in `npm exec codex -- --yolo`.
fn own_arguments(mut rest: &[String], is_launched: bool) -> &[String] {
    if is_launched && rest.first().is_some_and(|word| word == "--") {
        rest = &rest[1..];
    }
    let ends_them = |word: &String| matches!(word.as_str(), "--" | "&&" | "||" | "|");
    rest.split(ends_them).next().unwrap_or(rest)
}

/// One start of an agent.
pub(crate) struct Invocation<'a> {
    client: &'static Client,
    /// The words before the agent's own, which may set variables.
    launcher: &'a [String],
    arguments: &'a [String],
    pub home: &'a Home,
    pub cwd: &'a Path,
}

impl Invocation<'_> {
    /// Whether one of these words is an argument.
    pub(crate) fn has(&self, words: &[&str]) -> bool {
        self.arguments
            .iter()
            .any(|given| words.contains(&given.as_str()))
    }

    /// The values that are given to any of these flags, in order.
    pub(crate) fn values(&self, flags: &[&str]) -> Vec<&str> {
        let mut values = Vec::new();
        for (at, word) in self.arguments.iter().enumerate() {
            for flag in flags {
                let is_short = !flag.starts_with("--");
                match word.strip_prefix(flag) {
                    Some("") => values.push(self.arguments.get(at + 1).map_or("", String::as_str)),
                    Some(rest) if rest.starts_with('=') => values.push(&rest[1..]),
                    Some(rest) if is_short => values.push(rest),
                    _ => {}
                }
            }
        }
        values
    }

    /// Whether one of these flags, or this variable, is set to anything but "no".
    pub(crate) fn turns_on(&self, flags: &[&str], variable: &str) -> bool {
        let is_yes = |value: &str| !matches!(value, "0" | "false");
        let assigned =
            |word: &String| Some(word.strip_prefix(variable)?.strip_prefix('=')?.to_owned());
        let value = self
            .launcher
            .iter()
            .rev()
            .find_map(assigned)
            .or_else(|| std::env::var(variable).ok());
        self.values(flags).into_iter().any(is_yes)
            || value.is_some_and(|value| !value.is_empty() && is_yes(&value))
    }

    /// The settings files of one scope. A project's may lie in any folder above the current one.
    pub(crate) fn files(&self, scope: SettingsScope) -> Vec<PathBuf> {
        if scope != SettingsScope::Project {
            return self.client.settings_files(scope, self.home, self.cwd);
        }
        let dirs = self
            .cwd
            .ancestors()
            .take_while(|dir| *dir != &*self.home.user);
        dirs.flat_map(|dir| self.client.project_files(dir))
            .collect()
    }

    pub(crate) fn all_files(&self) -> Vec<PathBuf> {
        SettingsScope::ALL
            .iter()
            .flat_map(|scope| self.files(*scope))
            .collect()
    }

    /// A file's settings, which are null if it is absent. It is `None` if they cannot be read.
    pub(crate) fn read(&self, file: &Path) -> Option<Value> {
        if !file.is_file() {
            return Some(Value::Null);
        }
        let text = files::read_text(file).ok()?;
        if file.extension().is_some_and(|ending| ending == "toml") {
            return toml_edit::de::from_str(&text).ok();
        }
        files::check_values(&text).ok()?;
        let parsed =
            jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &ParseOptions::default());
        Some(parsed.ok()?.value.map_or(Value::Null, Value::from))
    }

    /// Whether any of these files cannot be read, or has anything but "no" at this JSON Pointer.
    pub(crate) fn any_turns_on(&self, files: &[PathBuf], pointer: &str) -> bool {
        let is_yes =
            |value: &Value| !value.is_null() && *value != false && value["enabled"] != false;
        files.iter().any(|file| {
            self.read(file)
                .is_none_or(|settings| settings.pointer(pointer).is_some_and(is_yes))
        })
    }
}
