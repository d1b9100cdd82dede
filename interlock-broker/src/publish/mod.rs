//! The one protected effect: putting a staged file in place, on true evidence.

mod copy;
pub mod envelope;
mod target;

use std::fs::File;
use std::path::{Path, PathBuf};

use interlock_engine::receipt::{Chain, Receipt};
use interlock_engine::{Evidence, Observation, Outcome, Request, decide};
use interlock_ir::spec::or_empty;
use interlock_ir::{Hash, Operation, Policy};
use serde::{Deserialize, Serialize};

use self::target::Target;
use crate::{Error, IoContext, Result};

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
#[derive(Debug, Serialize)]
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
    pub staged_hash: Hash,
    /// Why nothing was written, in words.
    #[serde(skip)]
    pub refusal: Option<String>,
}

/// Publishes a candidate under `root`, if the policy allows it on the evidence.
pub fn publish(policy: &Policy, root: &Path, asked: &PublishRequest) -> Result<PublishResult> {
    let target = Target::open(root, &asked.resource_uri)?;
    target.confirm_path(&asked.target_path)?;
    let expected = Some(&asked.expected_target_hash).filter(|text| !text.is_empty()).map(|text| text.parse::<Hash>());
    let expected = expected.transpose().map_err(|why| Error::Refused(format!("`expected_target_hash`: {why}")))?;

    let staged = target.stage(open_regular(&asked.staged_path)?, &asked.staged_path)?;
    let staged_hash = staged.hash;
    let mut evidence = vec![
        Evidence::new("staged_hash_match", staged_hash.as_str()),
        Evidence::new("target_hash_match", asked.expected_target_hash.as_str()),
    ];
    for Upstream { path } in &asked.upstream {
        evidence.extend(envelope::evidence(path, &asked.run_id, staged_hash)?);
    }
    let mut request = Request {
        request_id: asked.request_id.as_str().into(),
        run_id: asked.run_id.as_str().into(),
        observation: Observation { source: "interlock.broker".into(), fidelity: "brokered".into() },
        claimed_policy_hash: policy.hash().as_str().into(),
        evidence,
        ..Request::new(asked.actor.as_str(), Operation::Publish, asked.resource_uri.as_str())
    };
    request.resource.kind = asked.kind.as_str().into();

    let decision = decide(policy, &request);
    let is_allowed = decision.outcome == Outcome::Allow;
    if is_allowed {
        staged.replace(expected)?;
    }
    Ok(PublishResult {
        decision: serde_json::value::to_raw_value(&decision).expect("a decision has string keys"),
        receipt: Chain::new(&asked.run_id).receipt(&decision),
        published_to: is_allowed.then(|| target.path()),
        published_hash: is_allowed.then_some(staged_hash),
        staged_hash,
        refusal: (!is_allowed).then(|| interlock_engine::explain::refusal(&decision)),
    })
}

/// Opens a file that is no pipe or device, which could stall the broker or never end.
fn open_regular(path: &Path) -> Result<File> {
    if !path.metadata().doing("read", path)?.is_file() {
        return Err(Error::Refused(format!("{} is not a regular file", path.display())));
    }
    File::open(path).doing("read", path)
}
