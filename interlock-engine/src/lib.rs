//! Decides requests from a policy, explains the answers, and proves things about all of them.
//!
//! Everything here is a pure function: no I/O, no clock and no randomness. The engine compares
//! claims. Making the claims true is the work of the broker and the guard.
//!
//! ```
//! use interlock_engine::{Outcome, Request, decide};
//! use interlock_ir::{Operation, packs};
//!
//! let policy = packs::ALLOW_REST.compile().policy;
//! let request = Request::new("agent", Operation::Publish, "repo://dist/app.tar");
//! assert_eq!(decide(&policy, &request).outcome, Outcome::Deny);
//! ```

mod decision;
pub mod diff;
pub mod draft;
pub mod explain;
mod naming;
pub mod never;
pub mod publishers;
pub mod receipt;
mod request;
pub mod vectors;
mod witness;

pub use decision::{
    Decision, Fault, Outcome, decide, decide_in, decide_supplying, first_match, monitors, prepare,
};
pub use naming::Nearness;
pub use request::{EFFECT_PROTOCOL, Evidence, Observation, Request, Target};

#[cfg(feature = "sources")]
#[doc(hidden)]
pub static SOURCES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
