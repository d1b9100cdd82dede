//! The back end that holds a plan with mounts, made by bubblewrap.
//!
//! A mount belongs to a directory entry, and an atomic replace destroys that entry. So a file that
//! the broker publishes is protected by its folder, and every other mount is watched.
//!
//! Laying the mounts out works on every system. Only Linux can make them.

mod hard_links;
mod layout;
mod mount_table;
#[cfg(target_os = "linux")]
pub(crate) mod process;

pub(crate) use self::layout::lay_out;
pub use self::mount_table::{Mount, MountTable};
