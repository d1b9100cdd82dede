//! Puts back what a step changed or removed: first a plan, and then the writes.

mod apply;
mod files;
mod plan;
mod repos;
mod sources;

pub use self::apply::Restored;
pub use self::plan::{FileAction, Obstacle, Omission, RepoAction, RestorePlan};
