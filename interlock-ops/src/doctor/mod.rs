//! Proves that protection is on, by trying the command line that is really installed, and sets
//! aside what is too damaged to use.

mod check;
mod examine;
mod export;
mod filter;
mod flags;
mod hook_trust;
mod hooks;
mod ledger;
mod policies;
mod probe;
mod repair;
mod space;
mod stores;

pub use self::check::{Check, Health, overall};
pub use self::examine::{Options, examine};
pub use self::hook_trust::listed_hooks;
pub use self::repair::{Repair, repair};
