//! Each kind of evidence that the broker makes. Whoever calls one of these has made the claim true.

use interlock_engine::Evidence;
use interlock_ir::{Hash, Requirement};

/// No rule asks for an envelope's hash. It is offered so that the receipt binds the envelope.
const UPSTREAM_ENVELOPE: &str = "upstream_envelope";

/// The broker hashed its own copy of the candidate. A removal has none.
pub(crate) fn staged_hash(hash: Option<Hash>) -> Evidence<'static> {
    of_hash(&Requirement::StagedHashMatch, hash)
}

/// The broker replaces the target only if it has this hash, or for `None` does not exist.
pub(crate) fn target_hash(hash: Option<Hash>) -> Evidence<'static> {
    of_hash(&Requirement::TargetHashMatch, hash)
}

/// The holder of this public key vouches for the candidate.
pub(crate) fn signed_by(key: String) -> Evidence<'static> {
    Evidence::meeting(&Requirement::SignedBy(vec![key]))
}

/// This command made the candidate.
pub(crate) fn generated_by(command: &str) -> Evidence<'static> {
    Evidence::meeting(&Requirement::GeneratedBy(command.into()))
}

/// An envelope about the candidate has this schema and status.
pub(crate) fn receipt_status(schema: String, status: String) -> Evidence<'static> {
    Evidence::meeting(&Requirement::ReceiptStatus {
        receipt: schema,
        status,
    })
}

/// An envelope with these bytes was read.
pub(crate) fn upstream_envelope(bytes: &[u8]) -> Evidence<'static> {
    Evidence::new(UPSTREAM_ENVELOPE, Hash::of(bytes).to_string())
}

fn of_hash(requirement: &Requirement, hash: Option<Hash>) -> Evidence<'static> {
    let mut evidence = Evidence::meeting(requirement);
    if let Some(hash) = hash {
        evidence.value = hash.to_string().into();
    }
    evidence
}
