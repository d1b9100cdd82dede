//! Reads repositories through libgit2, and runs nothing that one configures.
//!
//! What is not there is `None` or `false`. What cannot be read is an error.

mod checkout;
mod compare;
mod error;
mod health;
mod history;
mod index;
mod layout;
mod lookup;
mod merge;
mod names;
mod object;
mod open;
mod ownership;
mod pathspec;
mod placeholder;
mod refs;
mod repo;
mod revision;
mod snapshots;
mod status;

pub use self::compare::TreeChange;
pub use self::error::GitError;
pub use self::history::{HistorySearch, Merged};
pub use self::layout::Layout;
pub use self::merge::merge_text;
pub use self::object::{FileMode, ObjectId, TreeFile};
pub use self::pathspec::Pathspecs;
pub use self::repo::Repo;
pub use self::revision::Revision;
pub use self::status::{FileState, PathFilter, StatusEntry, UntrackedDirs};
