//! Checkpoints: what a project held before each tool call, so that the call can be undone.
//!
//! For each work tree the store keeps a *baseline*, which is the tree as it was last seen, with a
//! copy of every content that git cannot give back. A *scan* compares the tree with its baseline.
//! What differs becomes a *step*: one call, with the earlier version of all that it changed.
//!
//! ```text
//! ~/.interlock/checkpoints/
//!   format            the version of all that is here
//!   usage             the size on disk, and when it was last pruned
//!   calls/KEY         the work trees in which a call has begun, until it ends
//!   objects/ab/cd…    each content once, named by its SHA-256
//!   steps/ID.json     the timeline
//!   trees/HASH/       one work tree's baseline, and its calls that have not ended
//! ```
//!
//! Every file is written under another name and then renamed, contents before whatever names them,
//! and a step before the baseline that forgets its versions. So a kill at any moment loses nothing.

mod baseline;
mod bracket;
mod calls;
mod error;
mod history;
mod limits;
mod migrate;
mod objects;
mod provenance;
mod prune;
mod rebuildable;
mod recorder;
mod repo_state;
mod repos;
mod restore;
mod save_file;
mod scan;
mod stamp;
mod step;
mod store;
mod tree_path;
mod verify;
mod version;

pub use self::calls::CallInfo;
pub use self::error::CheckpointError;
pub use self::limits::Limits;
pub use self::objects::ContentId;
pub use self::recorder::{Checkpoint, Finished, Scope};
pub use self::restore::{FileAction, Obstacle, Omission, RepoAction, RestorePlan, Restored};
pub use self::step::{Cause, FileChange, RepoChange, Step};
pub use self::store::{Checkpoints, Timeline};
pub use self::tree_path::TreePath;
pub use self::version::{Unsaved, UnsavedReason, Version};
