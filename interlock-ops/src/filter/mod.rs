//! The filter: runs an agent's command, and masks its output before the agent can read it.

mod folder;
mod launch;
#[cfg_attr(not(unix), path = "unsupported.rs")]
mod process;
mod scanner;
mod startup;

pub(crate) use self::folder::{FilterFolder, FilterRecord};
pub use self::launch::{FilterError, is_prefix, run, run_as_prefix};
pub(crate) use self::startup::SHELLS;
