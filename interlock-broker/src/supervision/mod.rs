//! The broker's side of the write supervisor: its verdict on each change and each program, and on what leaves.
//!
//! `files`, `git`, `commands`, `hosts` and `pushes` each find the obstacle in a call's way, if there is one. `shared`
//! settles it: it uses an approval or files a review, records the outcome, and words the refusal.

mod approvals;
mod caller;
mod commands;
mod files;
mod git;
mod held;
mod hosts;
mod journal;
mod judge;
mod obstacle;
mod pushes;
mod shared;
mod subject;
mod temporary;

pub use self::commands::CommandForm;
pub(crate) use self::hosts::HostRules;
#[cfg(target_os = "linux")]
pub(crate) use self::hosts::{Admission, Endpoint, Reach};
pub(crate) use self::judge::RunJudge;
pub(crate) use self::pushes::{Doubt, Update, UpdateKind};
pub use self::shared::Supervision;
