//! Compares the tools that a surface offers now with those on record.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use interlock_host::files::{self, FormatV1, LARGEST_DOCUMENT};
use interlock_broker::{Error, IoContext, Result, sys};
use interlock_ir::named_enum;
use rmcp::ServiceExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;

/// Each tool by its name, with the rest of what is said about it, if anything is.
pub type Tools = BTreeMap<String, Map<String, Value>>;

/// The recorded listings.
#[derive(Debug, Serialize, Deserialize, Default)]
pub struct Corpus {
    corpus_version: FormatV1,
    /// One listing for each surface.
    pub surfaces: Vec<Surface>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// One recorded listing.
#[derive(Debug, Serialize, Deserialize)]
pub struct Surface {
    /// Its name.
    pub name: String,
    tools: Vec<Value>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

named_enum! {
    /// What became of a tool.
    pub enum Change {
        /// It is new.
        Added = "added",
        /// Its description or its schema differs.
        Changed = "changed",
        /// It is gone.
        Removed = "removed",
    }
}

named_enum! {
    /// How much a difference matters.
    pub enum Severity {
        /// The agent can now be told or made to do something new.
        High = "high",
        /// It cannot.
        Medium = "medium",
    }
}

/// One difference.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The tool.
    pub tool: String,
    /// What became of it.
    pub kind: Change,
    /// How much that matters.
    pub severity: Severity,
    /// The parts of a changed tool that differ.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
}

fn tools(entries: impl IntoIterator<Item = Value>) -> Result<Tools, String> {
    let mut tools = Tools::new();
    for entry in entries {
        let mut shape = if let Value::Object(shape) = entry {
            shape
        } else {
            Map::from_iter([("name".into(), entry)])
        };
        let Some(Value::String(name)) = shape.remove("name") else {
            return Err("a tool has no name".into());
        };
        // A second tool of one name could hide behind the first.
        if tools
            .insert(name.clone(), shape.clone())
            .is_some_and(|first| first != shape)
        {
            return Err(format!("there are two different tools called `{name}`"));
        }
    }
    Ok(tools)
}

impl Surface {
    /// The recorded tools.
    pub fn tools(&self) -> Result<Tools> {
        tools(self.tools.clone()).map_err(|why| {
            Error::Unavailable(format!("the surface `{}` cannot be read: {why}", self.name))
        })
    }
}

impl Corpus {
    /// Puts a listing on record, in place of the surface's last.
    pub fn record(&mut self, name: &str, live: &Tools) {
        let entry = |(name, shape): (&String, &Map<String, Value>)| match shape.is_empty() {
            true => json!(name),
            false => shape
                .clone()
                .into_iter()
                .chain([("name".into(), json!(name))])
                .collect(),
        };
        let tools = live.iter().map(entry).collect();
        match self
            .surfaces
            .iter_mut()
            .find(|surface| surface.name == name)
        {
            Some(surface) => surface.tools = tools,
            None => self.surfaces.push(Surface {
                name: name.into(),
                tools,
                rest: Map::new(),
            }),
        }
    }
}

/// The differences, the gravest first. A shape is compared where both sides have one.
pub fn compare(recorded: &Tools, live: &Tools) -> Vec<Finding> {
    let finding = |tool: &String, kind, fields| {
        let severity = if kind == Change::Removed {
            Severity::Medium
        } else {
            Severity::High
        };
        Finding {
            tool: tool.clone(),
            kind,
            severity,
            fields,
        }
    };
    let present = live
        .iter()
        .filter_map(|(name, shape)| match recorded.get(name) {
            None => Some(finding(name, Change::Added, Vec::new())),
            Some(known) if known.is_empty() || shape.is_empty() || known == shape => None,
            Some(known) => {
                let keys: BTreeSet<_> = known
                    .keys()
                    .chain(shape.keys())
                    .filter(|key| known.get(*key) != shape.get(*key))
                    .collect();
                Some(finding(
                    name,
                    Change::Changed,
                    keys.into_iter().cloned().collect(),
                ))
            }
        });
    let removed = recorded.keys().filter(|name| !live.contains_key(*name));
    present
        .chain(removed.map(|name| finding(name, Change::Removed, Vec::new())))
        .collect()
}

/// How a shell command tells its tools.
#[derive(Clone, Copy, Debug)]
pub enum Speaks {
    /// It prints them: a name or a JSON object on each line.
    Lines,
    /// It is an MCP server on standard input and output.
    Mcp,
}

/// Asks a command for its tools. It and all that it started are ended afterwards, or at the time limit.
pub fn ask(command: &str, speaks: Speaks, limit: Duration) -> Result<Tools> {
    let failed = |why: &dyn std::fmt::Display| {
        Error::Unavailable(format!("the live command gave no listing: {why}"))
    };
    super::block_on(async {
        let mut launch = tokio::process::Command::from(sys::in_own_group(sys::shell(command)));
        let mut child = launch
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .doing("run", "the live command")?;
        let (leader, (input, output)) = (
            child.id(),
            child
                .stdin
                .take()
                .zip(child.stdout.take())
                .expect("both are piped"),
        );
        let mut output = output.take(LARGEST_DOCUMENT + 1);
        let listing = async {
            if let Speaks::Mcp = speaks {
                let client = ().serve((output, input)).await.map_err(|error| failed(&error))?;
                return Ok(client
                    .list_all_tools()
                    .await
                    .map_err(|error| failed(&error))?
                    .iter()
                    .map(|tool| json!(tool))
                    .collect());
            }
            drop(input);
            let mut bytes = Vec::new();
            output
                .read_to_end(&mut bytes)
                .await
                .doing("read", "the live command's output")?;
            let text =
                files::text_from(bytes.as_slice()).doing("read", "the live command's output")?;
            let status = child.wait().await.doing("run", "the live command")?;
            if status.success() {
                entries(&text)
            } else {
                Err(failed(&status))
            }
        };
        let listing = tokio::time::timeout(limit, listing).await;
        leader.into_iter().for_each(sys::kill_group);
        tools(listing.map_err(|_| failed(&format!("it took more than {limit:?}")))??)
            .map_err(|why| failed(&why))
    })
}

fn entries(text: &str) -> Result<Vec<Value>> {
    let lines = text
        .lines()
        .map(str::trim)
        .zip(1..)
        .filter(|(line, _)| !line.is_empty());
    let path = Path::new("the live command's output");
    lines
        .map(|(text, number)| {
            if text.starts_with(['{', '[', '"']) {
                files::Line { path, number, text }.parse()
            } else {
                Ok(json!(text))
            }
        })
        .collect()
}
