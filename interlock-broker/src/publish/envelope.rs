//! Evidence envelopes: what a verifier says about exact bytes in one run.

use std::path::{Path, PathBuf};

use interlock_engine::Evidence;
use interlock_host::files::{self, IoContext};
use interlock_ir::Hash;
use serde::{Deserialize, Serialize};

use super::error::{EnvelopeFlaw, Mismatch, PublishError};
use super::evidence;
use super::input::open_regular;
use crate::signing::{self, Namespace};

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

/// An envelope that is about the right bytes in the right run.
pub(crate) struct Checked {
    /// The public key that signed it, if any did.
    signer: Option<String>,
    /// What it is evidence of, if that signer counts.
    pub(crate) evidence: Vec<Evidence<'static>>,
}

impl Presented {
    /// Reads an envelope afresh.
    pub fn read(path: &Path) -> Result<Self, PublishError> {
        Ok(Self {
            label: path.into(),
            text: files::exact_text_from(open_regular(path)?).doing("read", path)?,
            signature: files::read_text_if_there(&signature_path(path))?,
        })
    }

    /// Refuses it unless it is about these bytes in this run, and matches any signature that it has.
    pub(crate) fn check(&self, run_id: &str, staged: Hash) -> Result<Checked, PublishError> {
        let envelope: Envelope =
            files::parse(&self.label, self.text.trim_start_matches('\u{feff}'))?;
        let refuse = |flaw| PublishError::Envelope {
            path: self.label.clone(),
            flaw,
        };
        envelope.check(run_id, staged).map_err(refuse)?;
        let bytes = self.text.as_bytes();
        let mut evidence = Vec::from(envelope.evidence(bytes));
        let Some(signature) = &self.signature else {
            return Ok(Checked {
                signer: None,
                evidence,
            });
        };
        let key = signing::signer_of(Namespace::Envelope, bytes, signature)
            .ok_or_else(|| refuse(EnvelopeFlaw::BadSignature))?;
        evidence.push(evidence::signed_by(key.clone()));
        Ok(Checked {
            signer: Some(key),
            evidence,
        })
    }
}

impl Checked {
    /// Whether one of these public keys signed it.
    pub(crate) fn is_signed_by_any(&self, keys: &[&String]) -> bool {
        self.signer.as_ref().is_some_and(|key| keys.contains(&key))
    }
}

impl Envelope {
    fn check(&self, run_id: &str, staged: Hash) -> Result<(), EnvelopeFlaw> {
        for (name, value) in [
            ("schema", &self.schema),
            ("run_id", &self.run_id),
            ("status", &self.status),
        ] {
            if value.is_empty() {
                return Err(EnvelopeFlaw::EmptyField(name));
            }
        }
        if self.run_id != run_id {
            return Err(EnvelopeFlaw::OtherRun {
                found: self.run_id.clone(),
                expected: run_id.into(),
            });
        }
        if self.artifact_sha256 != staged {
            let hashes = Mismatch {
                found: self.artifact_sha256,
                expected: staged,
            };
            return Err(EnvelopeFlaw::OtherBytes(hashes.into()));
        }
        Ok(())
    }

    /// What it claims, where `bytes` are its file's.
    pub(crate) fn evidence(self, bytes: &[u8]) -> [Evidence<'static>; 2] {
        [
            evidence::receipt_status(self.schema, self.status),
            evidence::upstream_envelope(bytes),
        ]
    }
}
