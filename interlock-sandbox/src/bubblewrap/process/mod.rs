//! Runs jobs under a table of mounts, and watches each to its end.

mod arguments;
mod changes;
mod cleaner;
mod closing;
mod cover;
mod duties;
mod entry;
mod git_settings;
mod hiding;
mod init;
mod network;
mod passing;
mod placeholders;
mod program;
mod routing;
mod runner;
mod spawn;
mod streams;
mod trial;
mod view;
mod watch;

pub(crate) use self::entry::{enter, entry_command, hold_signals};
pub use self::network::{JobNetwork, SocketMaker};
pub(crate) use self::program::Bubblewrap;
pub use self::routing::OWN_ADDRESS;
pub(crate) use self::runner::{Launcher, Runner};
pub(crate) use self::trial::try_supervisor;
