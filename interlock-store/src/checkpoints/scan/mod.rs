//! Compares a work tree with its baseline, saves what git cannot give back, and updates the baseline.

mod entries;
mod files;
mod state;
mod walk;

pub(super) use self::state::Scan;
