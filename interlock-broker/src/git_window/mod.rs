//! Lets git change protected files, from one trusted state to another, or not at all.
//!
//! A shim named `git` opens a window over the broker's socket, runs the real git, and closes the
//! window. The shim needs no trust: whoever opens a window can do only what git could.
//!
//! | Module | Its job |
//! |---|---|
//! | `ref_watch`, `record` | Tell the commits that were made inside from the user's, across runs |
//! | `trust`, `witness`, `remote`, `displaced` | Say which files and states are trusted |
//! | `window`, `step`, `journal` | Land trusted bytes, check each of git's steps, and undo a command |
//! | `work_trees`, `sibling` | Protect the work trees that come and go |

mod disk;
mod displaced;
mod error;
mod group;
mod journal;
mod judge;
mod offer;
mod outgoing;
mod process;
mod protocol;
mod record;
mod ref_watch;
mod refs;
mod remote;
mod repository;
#[cfg(target_os = "linux")]
pub mod shim;
mod sibling;
mod step;
mod trust;
mod window;
mod witness;
mod work_trees;

pub use self::error::WindowError;
pub use self::judge::GitWindows;
pub(crate) use self::judge::OpenWindow;
pub(crate) use self::offer::offer_shim;
pub(crate) use self::protocol::{Closed, Opened};
