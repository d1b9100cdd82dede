//! The broker's side of the write supervisor: its verdict on each change and each program.
//!
//! `files`, `git` and `commands` each find the obstacle in a call's way, if there is one. `shared`
//! settles it: it uses an approval or files a review, records the outcome, and words the refusal.

mod approvals;
mod caller;
mod commands;
mod files;
mod git;
mod journal;
mod judge;
mod obstacle;
mod shared;
mod subject;
mod temporary;

pub use self::commands::CommandForm;
pub(crate) use self::judge::RunJudge;
pub use self::shared::Supervision;
