//! The gate: every changed path is judged by the policy of the base, whatever made the change.

mod changes;
mod error;
mod judge;
mod paths;
mod policy_change;
mod records;
mod regenerate;
mod request;
mod stopped;
mod verdict;

pub use self::changes::ChangeKind;
pub use self::error::GateError;
pub use self::judge::judge;
pub use self::policy_change::{Edit, PolicyChange};
pub use self::request::{GateRequest, JobScope};
pub use self::verdict::{APPROVAL, Finding, PassReason, Verdict};
