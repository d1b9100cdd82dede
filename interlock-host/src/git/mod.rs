//! Reads repositories through libgit2, and runs nothing that one configures.
//!
//! What is not there is `None` or `false`. What cannot be read is an error.

mod attributes;
mod checkout;
mod commits;
mod compare;
mod config;
mod doubtful;
mod error;
mod health;
mod history;
mod index;
mod layout;
mod lfs;
mod local_work;
mod lookup;
mod merge;
mod names;
mod object;
mod object_database;
mod object_id;
mod open;
mod outgoing;
mod ownership;
mod pathspec;
mod placeholder;
mod provenance;
mod put_back;
mod refs;
mod remotes;
mod repo;
mod revision;
mod status;
mod storing;

pub use self::commits::{Commit, Commits};
pub use self::compare::TreeChange;
pub use self::doubtful::{DoubtfulLine, doubtful_lines};
pub use self::error::GitError;
pub use self::history::{EverMerged, HistorySearch, Merged};
pub use self::layout::Layout;
pub use self::lfs::lfs_digest;
pub use self::local_work::{Head, IndexFile, Stash};
pub use self::merge::merge_text;
pub use self::object::{FileMode, TreeFile};
pub use self::object_database::{ObjectDatabase, ObjectKind};
pub use self::object_id::ObjectId;
pub use self::outgoing::{NewFile, Outgoing};
pub use self::pathspec::Pathspecs;
pub use self::provenance::{Earlier, FileNow};
pub use self::put_back::IndexChange;
pub use self::remotes::{LocalConfig, Remote, TransportSettings, numbered_settings, unquoted};
pub use self::repo::Repo;
pub use self::revision::{Located, Revision};
pub use self::status::{FileState, PathFilter, StatusEntry, UntrackedDirs};
pub use self::storing::Storing;
