//! The real binaries, on real temporary projects.
//!
//! Every test gets a scratch home folder and an empty environment. Tests that build a policy
//! crate share one target folder, and take turns with it.

mod authoring;
mod decisions;
mod diffs;
mod publishing;
mod scratch;
mod validation;
