//! The broker's replies to the shim.

use serde::{Deserialize, Serialize};

/// The reply to `git-open`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Opened {
    /// The generated files, as patterns of git's from the top of the work tree.
    pub generated: Vec<String>,
    /// It is false if the folder belongs to another repository, or to none.
    pub is_open: bool,
    /// The exceptions to `generated`.
    pub not_generated: Vec<String>,
}

/// The reply to `git-close`.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Closed {
    /// Whether generated files were merged from two sides, and so are out of date.
    pub needs_generating: bool,
    /// Why the command was undone, and what came of that.
    pub refusal: Option<String>,
    /// The work trees in which the broker wrote files, so that git's index has other times for them.
    pub written: Vec<String>,
}
