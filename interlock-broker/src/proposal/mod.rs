//! A confined agent hands over a candidate. It sends bytes, never a path, and the broker makes the evidence.

mod footprint;
mod handler;
mod verifier;
mod writable;

pub use self::footprint::NotUnderstood;
pub(crate) use self::handler::ProposalHandler;
pub use self::handler::{MAX_CANDIDATE_BYTES, Proposal, ProposalError};
pub(crate) use self::verifier::check_verifiers;
pub use self::verifier::{Verifier, VerifierError, VerifierFlaw};
