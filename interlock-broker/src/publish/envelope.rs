//! Evidence envelopes: what a verifier says about exact bytes in one run.

use std::path::{Path, PathBuf};

use interlock_engine::Evidence;
use interlock_ir::Hash;
use serde::{Deserialize, Serialize};

use crate::signing::{self, Namespace};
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

/// The file beside an envelope that holds its signature, as `ssh-keygen -Y sign` names it.
pub fn signature_path(envelope: &Path) -> PathBuf {
    envelope.with_added_extension("sig")
}

/// An envelope's exact text, with its signature if it has one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Presented {
    /// What messages call it.
    pub label: PathBuf,
    /// Its text.
    pub text: String,
    /// Its armoured signature.
    pub signature: Option<String>,
}

impl Presented {
    /// Reads an envelope afresh.
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::exact_text_from(super::open_regular(path)?).doing("read", path)?;
        Ok(Self {
            label: path.into(),
            text,
            signature: files::read_text_if_there(&signature_path(path))?,
        })
    }

    /// Its evidence, if it is about these bytes in this run, and `counts` accepts its signer or the lack of one.
    pub(crate) fn evidence(
        &self,
        run_id: &str,
        staged: Hash,
        counts: impl Fn(Option<&String>) -> bool,
    ) -> Result<Vec<Evidence<'static>>> {
        let envelope: Envelope =
            files::parse(&self.label, self.text.trim_start_matches('\u{feff}'))?;
        let refuse = |why: String| {
            Err(Error::Refused(format!(
                "the envelope {} {why}",
                self.label.display()
            )))
        };
        let fields = [
            ("schema", &envelope.schema),
            ("run_id", &envelope.run_id),
            ("status", &envelope.status),
        ];
        if let Some((name, _)) = fields.iter().find(|(_, value)| value.is_empty()) {
            return refuse(format!("has an empty `{name}`"));
        }
        if envelope.run_id != run_id {
            return refuse(format!("is from run `{}`, not `{run_id}`", envelope.run_id));
        }
        if envelope.artifact_sha256 != staged {
            return refuse(format!(
                "is about {}, but the staged file is {staged}",
                envelope.artifact_sha256
            ));
        }
        let mut signer = None;
        if let Some(signature) = &self.signature {
            signer = signing::signer_of(Namespace::Envelope, self.text.as_bytes(), signature);
            if signer.is_none() {
                return refuse("does not match its signature".into());
            }
        }
        if !counts(signer.as_ref()) {
            return Ok(Vec::new());
        }
        Ok(envelope
            .evidence(self.text.as_bytes())
            .into_iter()
            .chain(signer.map(|key| Evidence::new("signed_by", key)))
            .collect())
    }
}

impl Envelope {
    /// What it claims, where `bytes` are its file's.
    pub(crate) fn evidence(self, bytes: &[u8]) -> [Evidence<'static>; 2] {
        let status = Evidence {
            receipt: self.schema.into(),
            status: self.status.into(),
            ..Evidence::new("receipt_status", "")
        };
        [
            status,
            Evidence::new("upstream_envelope", Hash::of(bytes).to_string()),
        ]
    }
}
