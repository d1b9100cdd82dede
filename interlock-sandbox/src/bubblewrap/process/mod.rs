//! Runs jobs under a table of mounts, and watches each to its end.

mod arguments;
mod cleaner;
mod entry;
mod git_config;
mod git_settings;
mod init;
mod placeholders;
mod program;
mod runner;
mod spawn;
mod streams;
mod view;
mod watch;

pub(crate) use self::entry::{enter, entry_command, hold_signals};
pub(crate) use self::program::Bubblewrap;
pub(crate) use self::runner::{Launcher, Runner};
