//! Evidence envelopes: what a verifier says about exact bytes in one run.

use std::path::Path;

use interlock_engine::Evidence;
use interlock_ir::Hash;
use serde::{Deserialize, Serialize};

use crate::{Error, IoContext, Result, files};

/// A verifier's statement. The fields are in canonical order.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an evidence envelope")]
pub struct Envelope {
    /// The bytes that it is about.
    pub artifact_sha256: Hash,
    /// The run that it belongs to.
    pub run_id: String,
    /// What was checked.
    pub schema: String,
    /// How that went.
    pub status: String,
}

/// Reads an envelope afresh, and gives its evidence if it is about these bytes in this run.
pub(super) fn evidence(path: &Path, run_id: &str, staged: Hash) -> Result<[Evidence<'static>; 2]> {
    let bytes = files::bytes_from(super::open_regular(path)?).doing("read", path)?;
    let envelope: Envelope = files::parse(path, &files::text_from(bytes.as_slice()).doing("read", path)?)?;
    let refuse = |why: String| Err(Error::Refused(format!("the envelope {} {why}", path.display())));
    let fields = [("schema", &envelope.schema), ("run_id", &envelope.run_id), ("status", &envelope.status)];
    if let Some((name, _)) = fields.iter().find(|(_, value)| value.is_empty()) {
        return refuse(format!("has an empty `{name}`"));
    }
    if envelope.run_id != run_id {
        return refuse(format!("is from run `{}`, not `{run_id}`", envelope.run_id));
    }
    if envelope.artifact_sha256 != staged {
        return refuse(format!("is about {}, but the staged file is {staged}", envelope.artifact_sha256));
    }
    let status = Evidence {
        receipt: envelope.schema.into(),
        status: envelope.status.into(),
        ..Evidence::new("receipt_status", "")
    };
    Ok([status, Evidence::new("upstream_envelope", Hash::of(&bytes).to_string())])
}
