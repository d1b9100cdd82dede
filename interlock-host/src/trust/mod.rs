//! The projects whose policies a person has trusted, and the keys that they trust to sign others.

mod signature;
mod status;
mod store;

pub use self::signature::{SignedPolicy, sign, signature_path, signed_policy};
pub use self::status::{ProjectStatus, SignedUpdate, TrustState};
pub use self::store::{Tightenings, TrustError, TrustStore, project_of};
