//! The guard's side of checkpoints: what to save before a call, and what to make of its changes.

mod after;
mod before;
mod footprint;
mod gaps;

pub(crate) use self::after::{Breach, Review, review};
pub use self::before::Saving;
pub(crate) use self::before::{SaveReport, save};
