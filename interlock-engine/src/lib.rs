//! Decides requests from a policy, explains the answers, and proves things about all of them.
//!
//! Everything here is a pure function: no I/O, no clock and no randomness. The engine compares
//! claims. Making the claims true is the work of the broker and the guard.
//!
//! Without the default feature `runtime`, it only checks a [`draft`], which is all that a policy crate needs.
//!
//! ```
//! use interlock_engine::{Outcome, Request, decide};
//! use interlock_ir::{Operation, packs};
//!
//! let policy = packs::ALLOW_REST.compile().policy;
//! let request = Request::new("agent", Operation::Publish, "repo://dist/app.tar");
//! assert_eq!(decide(&policy, &request).outcome, Outcome::Deny);
//! ```

#[cfg(feature = "runtime")]
mod decision;
#[cfg(feature = "runtime")]
pub mod diff;
pub mod draft;
#[cfg(feature = "runtime")]
pub mod explain;
#[cfg(feature = "runtime")]
mod naming;
pub mod never;
mod outcome;
#[cfg(feature = "runtime")]
pub mod publishers;
#[cfg(feature = "runtime")]
pub mod receipt;
mod request;
#[cfg_attr(not(feature = "runtime"), expect(unreachable_pub))]
mod requirement_text;
#[cfg(feature = "runtime")]
mod stopped_call;
pub mod vectors;
mod witness;

#[cfg(feature = "runtime")]
pub use decision::{Decision, Fault, decide, decide_in, decide_supplying, monitors, prepare};
#[cfg(feature = "runtime")]
pub use naming::{Nearness, restricting_patterns};
pub use outcome::{Outcome, first_match};
pub use request::{EFFECT_PROTOCOL, Evidence, Observation, Request, Target};

#[cfg(feature = "sources")]
#[doc(hidden)]
pub static SOURCES: include_dir::Dir<'_> = include_dir::include_dir!("$CARGO_MANIFEST_DIR/src");
