//! What `publish` reads and writes.

use std::path::PathBuf;

use interlock_engine::receipt::Receipt;
use interlock_ir::Hash;
use interlock_ir::spec::or_empty;
use serde::{Deserialize, Serialize};

/// A publish request, as it is on the wire. Relative paths are from the current directory, but
/// `target_path` may also be from the root.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a publish request")]
pub struct PublishRequest {
    /// The run that the envelopes must belong to.
    pub run_id: String,
    /// Echoed in the decision and the receipt.
    pub request_id: String,
    /// Who asks.
    pub actor: String,
    /// The `repo://` URI to publish.
    pub resource_uri: String,
    /// `file` or `tree`.
    pub kind: String,
    /// The candidate.
    pub staged_path: PathBuf,
    /// The resource's path, said again. Any other is refused.
    pub target_path: PathBuf,
    /// The hash that the target has now. Without it, the target must not exist.
    #[serde(default, deserialize_with = "or_empty")]
    pub expected_target_hash: String,
    /// Evidence envelopes.
    #[serde(default, deserialize_with = "or_empty")]
    pub upstream: Vec<Upstream>,
}

/// Where an evidence envelope is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `path`")]
pub struct Upstream {
    /// Its file.
    pub path: PathBuf,
}

/// What came of a publish that reached a decision.
#[derive(Debug, Serialize, Deserialize)]
pub struct PublishResult {
    /// The decision, as `interlock.decision.v1`.
    pub decision: Box<serde_json::value::RawValue>,
    /// Its receipt.
    pub receipt: Receipt,
    /// The file that was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published_to: Option<PathBuf>,
    /// The hash of what was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published_hash: Option<Hash>,
    /// The hash of the candidate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub staged_hash: Option<Hash>,
    /// Why nothing was written, in words.
    #[serde(skip)]
    pub refusal: Option<String>,
}
