//! Tells the secrets in a file of settings from its other values.

pub mod looks;
pub mod names;
pub mod quotes;

/// What each mask starts with.
pub const MASK: &str = "[masked:";
