//! Compares the tools that a surface offers now with those on record.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use interlock_host::files::{self, FileError, FormatV1, IoContext, MAX_DOCUMENT_BYTES};
use interlock_host::sys;
use interlock_ir::named_enum;
use rmcp::ServiceExt;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tokio::io::AsyncReadExt;
use tokio::process::Child;

use super::runtime::block_on;

const LIVE_COMMAND: &str = "the live command";
const LIVE_OUTPUT: &str = "the live command's output";

/// Why a listing cannot be had.
#[derive(Debug, thiserror::Error)]
pub enum DriftError {
    /// The command cannot be run, or its output cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// The listing on record is not one.
    #[error("the surface `{name}` cannot be read: {cause}")]
    Recorded {
        /// The surface.
        name: String,
        /// What is wrong with it.
        cause: ListingError,
    },
    /// The command ran, and gave no listing.
    #[error("the live command gave no listing: {0}")]
    Live(ListingError),
}

/// What is wrong with a listing, or kept a command from giving one.
#[derive(Debug, thiserror::Error)]
pub enum ListingError {
    /// An entry has no name.
    #[error("a tool has no name")]
    Unnamed,
    /// Two entries have this name, so that one could hide behind the other.
    #[error("there are two different tools called `{0}`")]
    Duplicate(String),
    /// The command ended with a failure.
    #[error("{0}")]
    Failed(ExitStatus),
    /// The command did not end within this time.
    #[error("it took more than {0:?}")]
    TimedOut(Duration),
    /// The server does not speak MCP, or refused.
    #[error("{0}")]
    Protocol(Box<dyn std::error::Error + Send + Sync>),
}

fn protocol_error(cause: impl std::error::Error + Send + Sync + 'static) -> DriftError {
    DriftError::Live(ListingError::Protocol(Box::new(cause)))
}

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
pub struct Difference {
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

impl Difference {
    fn new(tool: &str, kind: Change, fields: Vec<String>) -> Self {
        let severity = match kind {
            Change::Added | Change::Changed => Severity::High,
            Change::Removed => Severity::Medium,
        };
        let tool = tool.into();
        Self {
            tool,
            kind,
            severity,
            fields,
        }
    }
}

/// Each entry is a tool's name, or an object that has one.
fn tools(entries: Vec<Value>) -> Result<Tools, ListingError> {
    let mut tools = Tools::new();
    for entry in entries {
        let (name, shape) = match entry {
            Value::Object(mut shape) => (shape.remove("name"), shape),
            name => (Some(name), Map::new()),
        };
        let Some(Value::String(name)) = name else {
            return Err(ListingError::Unnamed);
        };
        if tools.get(&name).is_some_and(|first| *first != shape) {
            return Err(ListingError::Duplicate(name));
        }
        tools.insert(name, shape);
    }
    Ok(tools)
}

impl Surface {
    /// The recorded tools.
    pub fn tools(&self) -> Result<Tools, DriftError> {
        tools(self.tools.clone()).map_err(|cause| DriftError::Recorded {
            name: self.name.clone(),
            cause,
        })
    }
}

impl Corpus {
    /// Puts a listing on record, in place of the surface's last.
    pub fn record(&mut self, name: &str, live: &Tools) {
        let mut tools = Vec::new();
        for (tool, shape) in live {
            if shape.is_empty() {
                tools.push(json!(tool));
            } else {
                let mut entry = shape.clone();
                entry.insert("name".into(), json!(tool));
                tools.push(entry.into());
            }
        }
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
pub fn compare(recorded: &Tools, live: &Tools) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (name, shape) in live {
        match recorded.get(name) {
            None => differences.push(Difference::new(name, Change::Added, Vec::new())),
            Some(known) if known.is_empty() || shape.is_empty() || known == shape => {}
            Some(known) => {
                let mut keys: BTreeSet<_> = known.keys().chain(shape.keys()).cloned().collect();
                keys.retain(|key| known.get(key) != shape.get(key));
                differences.push(Difference::new(name, Change::Changed, Vec::from_iter(keys)));
            }
        }
    }
    for name in recorded.keys().filter(|name| !live.contains_key(*name)) {
        differences.push(Difference::new(name, Change::Removed, Vec::new()));
    }
    differences
}

/// How a shell command tells its tools.
#[derive(Clone, Copy, Debug)]
pub enum Protocol {
    /// It prints them: a name or a JSON object on each line.
    Lines,
    /// It is an MCP server on standard input and output.
    Mcp,
}

/// Asks a command for its tools. It and all that it started are ended afterwards, or at the timeout.
pub fn ask(command: &str, protocol: Protocol, timeout: Duration) -> Result<Tools, DriftError> {
    let asking = async {
        let mut child = tokio::process::Command::from(sys::in_own_group(sys::shell(command)))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .doing("run", LIVE_COMMAND)?;
        let leader = child.id();
        let listing = tokio::time::timeout(timeout, listing(&mut child, protocol)).await;
        if let Some(leader) = leader {
            sys::kill_group(leader);
        }
        listing.unwrap_or(Err(DriftError::Live(ListingError::TimedOut(timeout))))
    };
    tools(block_on(asking)??).map_err(DriftError::Live)
}

async fn listing(child: &mut Child, protocol: Protocol) -> Result<Vec<Value>, DriftError> {
    let input = child.stdin.take().expect("it is piped");
    let output = child.stdout.take().expect("it is piped");
    let mut output = output.take(MAX_DOCUMENT_BYTES + 1);
    if let Protocol::Mcp = protocol {
        let client = ().serve((output, input)).await.map_err(protocol_error)?;
        let tools = client.list_all_tools().await.map_err(protocol_error)?;
        return Ok(tools.iter().map(|tool| json!(tool)).collect());
    }
    drop(input);
    let mut bytes = Vec::new();
    output
        .read_to_end(&mut bytes)
        .await
        .doing("read", LIVE_OUTPUT)?;
    let text = files::text_from(bytes.as_slice()).doing("read", LIVE_OUTPUT)?;
    let status = child.wait().await.doing("run", LIVE_COMMAND)?;
    if !status.success() {
        return Err(DriftError::Live(ListingError::Failed(status)));
    }
    let path = Path::new(LIVE_OUTPUT);
    let mut entries = Vec::new();
    for (text, number) in text.lines().map(str::trim).zip(1..) {
        if text.starts_with(['{', '[', '"']) {
            entries.push(files::Line { path, number, text }.parse()?);
        } else if !text.is_empty() {
            entries.push(json!(text));
        }
    }
    Ok(entries)
}
