//! This machine and project: files, paths, git, settings, and the policies in force.
//!
//! This crate is internal to Interlock, and its API may change in any release. It knows no agent
//! and decides no request. Start at [`in_force::in_force`].

pub mod files;
pub mod git;
pub mod home;
pub mod in_force;
pub mod organisation;
pub mod paths;
pub mod pauses;
pub mod places;
mod policy_cache;
pub mod policy_file;
pub mod programs;
pub mod project;
pub mod random;
pub mod secrets;
pub mod settings;
pub mod signing;
#[allow(missing_docs, reason = "thin wrappers, named for what they do")]
pub mod sys;
pub mod trust;
