//! Real calls, from Claude Code's transcripts. They are only ever read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_host::files::LARGEST_DOCUMENT;
use interlock_host::home::Home;
use interlock_store::ledger::Key;
use interlock_broker::{IoContext, Result, project};
use jiff::Timestamp;
use serde_json::Value;

use crate::{Agent, Call};

/// One call, with what came of it.
#[derive(Clone, Debug)]
pub struct RealCall {
    /// The call, as the hook's own adapter reads it.
    pub call: Call,
    /// When it was made.
    pub time: Timestamp,
    /// What the tool returned.
    pub result: Option<Value>,
    /// Whether a hook refused it at the time.
    pub was_refused: bool,
    /// Whether a subagent made it.
    pub is_subagent: bool,
}

impl RealCall {
    /// The call's result, as the hook would get it.
    pub fn after(&self) -> Option<Call> {
        let mut call = Call {
            result: Some(self.result.clone().filter(|_| !self.was_refused)?),
            ..self.call.clone()
        };
        call.channel.event = "PostToolUse".into();
        Some(call)
    }

    /// Whether this is the call that a record's digest is of. Claude Code fills a default in before the hook sees an edit.
    pub fn is_proven_by(&self, key: &Key, digest: &str) -> bool {
        let mut filled = self.call.clone();
        filled
            .input
            .as_object_mut()
            .map(|fields| fields.entry("replace_all").or_insert(false.into()));
        [&self.call, &filled]
            .iter()
            .any(|call| key.digest(&call.digested()) == digest)
    }
}

#[derive(Default)]
struct Transcript {
    read_to: u64,
    calls: Vec<Arc<RealCall>>,
}

/// A folder of transcripts, or one file. A file that grows is read on from where it stopped.
pub struct Transcripts {
    path: PathBuf,
    /// The most bytes of the newest files that are read.
    budget: u64,
    files: BTreeMap<PathBuf, Transcript>,
}

/// Where Claude Code keeps its transcripts.
pub fn usual_folder(home: &Home) -> PathBuf {
    interlock_ops::install::state_folder(Agent::ClaudeCode, home).join("projects")
}

impl Transcripts {
    /// The transcripts at a path, of which at most this many bytes are read.
    pub fn new(path: PathBuf, budget: u64) -> Self {
        Self {
            path,
            budget,
            files: BTreeMap::new(),
        }
    }

    /// Each file with its size, the newest first. A session's file brings those of its subagents.
    fn list(&self) -> Result<Vec<(PathBuf, u64)>> {
        let is_file = self.path.metadata().doing("read", &self.path)?.is_file();
        let folder = if is_file {
            self.path.with_extension("").join("subagents")
        } else {
            self.path.clone()
        };
        let inner = walkdir::WalkDir::new(folder)
            .max_depth(6)
            .into_iter()
            .flatten()
            .map(walkdir::DirEntry::into_path);
        let paths = inner
            .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
            .chain(is_file.then(|| self.path.clone()));
        let mut files: Vec<_> = paths
            .filter_map(|path| Some((path.metadata().ok().filter(|found| found.is_file())?, path)))
            .collect();
        files.sort_by_key(|(found, path)| (std::cmp::Reverse(found.modified().ok()), path.clone()));
        Ok(files
            .into_iter()
            .map(|(found, path)| (path, found.len()))
            .collect())
    }

    /// The newest calls, the oldest of them first.
    pub fn recent(&mut self, most: usize) -> Result<Vec<Arc<RealCall>>> {
        let (mut room, mut calls, mut kept) = (self.budget, Vec::new(), BTreeMap::new());
        for (path, length) in self.list()? {
            if room == 0 || calls.len() >= most.saturating_mul(2) {
                break;
            }
            let mut transcript = self.files.remove(&path).filter(|known| {
                known.read_to <= length
                    && length - known.read_to <= room
                    && length <= 2 * self.budget
            });
            let transcript = transcript.get_or_insert_with(|| Transcript {
                read_to: length.saturating_sub(room),
                calls: Vec::new(),
            });
            transcript.read_on(&path, |_| true).doing("read", &path)?;
            room = room.saturating_sub(length);
            calls.extend(transcript.calls.iter().cloned());
            kept.insert(path, std::mem::take(transcript));
        }
        self.files = kept;
        // A resumed session repeats the calls of the one before.
        calls.sort_by(|a, b| (a.time, &a.call.id).cmp(&(b.time, &b.call.id)));
        calls.dedup_by(|a, b| a.call.id == b.call.id && a.time == b.time);
        Ok(calls.split_off(calls.len().saturating_sub(most)))
    }

    /// One call of one session, however old.
    pub fn find(&self, session: &str, id: &str) -> Result<Option<Arc<RealCall>>> {
        let is_of_session = |path: &Path| {
            path.file_stem().is_some_and(|stem| stem == session)
                || path.iter().any(|name| name == session)
        };
        for (path, _) in self
            .list()?
            .into_iter()
            .filter(|(path, _)| !id.is_empty() && is_of_session(path))
        {
            let mut transcript = Transcript::default();
            transcript
                .read_on(&path, |line| {
                    memchr::memmem::find(line, id.as_bytes()).is_some()
                })
                .doing("read", &path)?;
            if let Some(found) = transcript.calls.into_iter().find(|real| real.call.id == id) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

impl Transcript {
    fn read_on(&mut self, path: &Path, is_wanted: impl Fn(&[u8]) -> bool) -> std::io::Result<()> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(self.read_to))?;
        let (mut reader, mut line) = (BufReader::with_capacity(256 << 10, file), Vec::new());
        while (&mut reader)
            .take(LARGEST_DOCUMENT)
            .read_until(b'\n', &mut line)?
            > 0
        {
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            let may_matter = memchr::memmem::find(text, b"\"tool_use").is_some() && is_wanted(text);
            let row = may_matter
                .then(|| serde_json::from_slice::<Value>(text).ok())
                .flatten();
            // A last line that is still being written is read again next time.
            if line.ends_with(b"\n") || row.is_some() {
                self.read_to += line.len() as u64;
            }
            row.into_iter().for_each(|row| self.add(&row));
            line.clear();
        }
        Ok(())
    }

    fn add(&mut self, row: &Value) {
        for block in row["message"]["content"].as_array().into_iter().flatten() {
            match (row["type"].as_str(), block["type"].as_str()) {
                (Some("assistant"), Some("tool_use")) => {
                    self.calls.extend(real_call(row, block).map(Arc::new))
                }
                (Some("user"), Some("tool_result")) => {
                    let Some(real) = self
                        .calls
                        .iter_mut()
                        .rfind(|real| block["tool_use_id"] == real.call.id)
                    else {
                        continue;
                    };
                    let real = Arc::make_mut(real);
                    real.was_refused = [row, block]
                        .iter()
                        .map(|holder| &holder["permissionDecision"])
                        .any(|said| said["decision"] == "reject" && said["source"] == "hook");
                    real.result = Some(block["content"].clone());
                }
                _ => {}
            }
        }
    }
}

fn real_call(row: &Value, block: &Value) -> Option<RealCall> {
    let (cwd, mut input) = (Path::new(row["cwd"].as_str()?), block["input"].clone());
    // A transcript has the model's own words. The hook gets these two as absolute paths.
    for key in ["file_path", "notebook_path"] {
        if let Some(path) = input
            .get(key)
            .and_then(Value::as_str)
            .filter(|path| !path.starts_with('~') && !block["name"].to_string().contains("mcp__"))
        {
            input[key] = project::normalize(&cwd.join(path)).to_string_lossy().into();
        }
    }
    let mut call = Call::of_claude(block["name"].as_str()?, input, None, cwd).ok()?;
    (call.id, call.session) = (
        block["id"].as_str()?.into(),
        row["sessionId"].as_str().unwrap_or_default().into(),
    );
    let time = row["timestamp"]
        .as_str()
        .and_then(|time| time.parse().ok())
        .unwrap_or_default();
    Some(RealCall {
        call,
        time,
        result: None,
        was_refused: false,
        is_subagent: row["isSidechain"] == true,
    })
}
