//! What a verifier's command runs and reads, as far as its words show.
//!
//! The walker goes through the syntax tree and expands each word. The tables of programs and of
//! interpreters say what one command does with its arguments. A command whose words do not show
//! what it runs is [`NotUnderstood`], and so refused.

mod dirs;
mod interpreters;
mod programs;
#[cfg(all(test, unix))]
mod tests;
mod usage;
mod value;
mod walker;

pub use self::usage::NotUnderstood;
pub(super) use self::value::{CANDIDATE_VARIABLE, RESOURCE_VARIABLE};
pub(super) use self::walker::{Footprint, footprint};
