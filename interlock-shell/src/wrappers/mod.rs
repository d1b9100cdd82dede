//! Programs that start the command that follows their own words: `env`, `timeout`, `sudo`, `xargs`
//! and their kind.

mod table;
mod unwrap;

pub use self::table::Kind;
pub use self::unwrap::{Inner, Unwrapped, unwrap};
