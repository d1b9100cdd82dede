//! The calls in one work tree that have begun and may not have ended.
//!
//! An agent does not report the end of a call that a person refused, and may run several at once.

use std::collections::BTreeMap;
use std::path::PathBuf;

use interlock_host::files::FormatV1;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::objects::ContentId;
use super::step::Step;
use super::tree_path::TreePath;
use super::version::Version;

/// No agent runs more calls at once, or waits longer for one.
const MAX_OPEN_CALLS: usize = 32;
pub(super) const MAX_CALL_TIME: SignedDuration = SignedDuration::from_hours(24);
/// A project that only ever sees file tools is never scanned, and so never empties its list of edits.
const MAX_EDITS: usize = 256;

/// What the store is told about a tool call.
#[derive(Clone, Debug)]
pub struct CallInfo {
    /// The same before and after one call, and different for others.
    pub key: ContentId,
    /// The agent.
    pub agent: String,
    /// The tool, or the programs that its command starts.
    pub program: String,
    /// The folder in which it is made.
    pub cwd: PathBuf,
    /// The rules that a person is being asked about. They are given back when the call has ended.
    pub asked: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OpenCall {
    pub(super) key: ContentId,
    /// Its step, with no change in it.
    pub(super) step: Step,
    pub(super) asked: Vec<String>,
    /// A file tool's files, as they were before it. It is `None` for a call that may change any.
    pub(super) files: Option<BTreeMap<TreePath, Option<Version>>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct OpenCalls {
    version: FormatV1,
    /// The oldest first.
    pub(super) calls: Vec<OpenCall>,
    /// The id of the last call to begin of those that may change any file, until it ends.
    pub(super) running: Option<String>,
    /// What file tools have left since the last scan.
    pub(super) edits: BTreeMap<TreePath, Option<Version>>,
}

impl OpenCalls {
    pub(super) fn open(&mut self, call: OpenCall) {
        let now = Timestamp::now();
        // An agent may send one call through several hooks. The last of them sees the same files.
        self.calls.retain(|open| {
            open.key != call.key && now.duration_since(open.step.time) < MAX_CALL_TIME
        });
        if self.calls.len() >= MAX_OPEN_CALLS {
            self.calls.remove(0);
        }
        if call.files.is_none() {
            self.running = Some(call.step.id.clone());
        }
        self.calls.push(call);
    }

    pub(super) fn close(&mut self, key: ContentId) -> Option<OpenCall> {
        let at = self.calls.iter().rposition(|open| open.key == key)?;
        let call = self.calls.remove(at);
        self.running.take_if(|id| *id == call.step.id);
        Some(call)
    }

    pub(super) fn running(&self) -> Option<&OpenCall> {
        let id = self.running.as_ref()?;
        self.calls.iter().find(|open| open.step.id == *id)
    }

    pub(super) fn note_edit(&mut self, path: TreePath, version: Option<Version>) {
        // A scan reports an edit that is not listed here once more, which loses nothing.
        if self.edits.len() < MAX_EDITS || self.edits.contains_key(&path) {
            self.edits.insert(path, version);
        }
    }

    pub(super) fn contents(&self) -> impl Iterator<Item = ContentId> {
        let before = self
            .calls
            .iter()
            .flat_map(|call| &call.files)
            .flat_map(BTreeMap::values);
        before
            .chain(self.edits.values())
            .filter_map(|version| version.as_ref()?.content())
    }
}
