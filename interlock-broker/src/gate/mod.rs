//! The gate: every changed path is judged by the policy of the base, whatever made the change.

mod approvers;
mod changes;
mod code_owners;
mod dependencies;
mod error;
mod judge;
mod loading;
mod paths;
mod policy_change;
mod records;
mod regenerate;
mod replay;
mod reproduction;
mod request;
mod stopped;
mod verdict;

pub use self::approvers::Approvers;
pub use self::changes::ChangeKind;
pub use self::error::GateError;
pub use self::judge::judge;
pub use self::policy_change::{Edit, PolicyChange};
pub use self::replay::{Replay, ReplayedCommit, RuleCost, replay};
pub use self::request::{GateRequest, JobScope};
pub use self::verdict::{Finding, PassReason, PolicyFinding, Verdict};
