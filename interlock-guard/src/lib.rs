//! From a coding agent's tool call to a verdict.
//!
//! This crate is internal to Interlock, and its API may change in any release.
//!
//! A call is lowered to effects, each effect becomes requests, and the engine decides them. The
//! guard gives fast feedback on the calls that it can see. It is not a boundary. It starts no
//! program, and it knows neither the broker, HTTP nor the terminal. Start at [`Guard::assess`].
//!
//! ```
//! use interlock_agents::{Agent, Call};
//! use interlock_guard::{Guard, Session, Site, Verdict};
//! use interlock_host::in_force::{ProjectPolicies, in_force};
//! use interlock_host::settings::{Flags, Settings};
//! use interlock_host::{home::Home, paths::RealPath, places::Location};
//!
//! let dir = tempfile::tempdir()?;
//! let settings = Settings::load(Home::at(dir.path())?, Flags::default())?;
//! let location = Location::new(&settings.home, RealPath::resolve(dir.path()), &[]);
//! let in_force = in_force(&settings, &location, &ProjectPolicies::Omitted)?;
//! let site = Site::new(&settings.home, location);
//!
//! let call = Call::shell(Agent::ClaudeCode, "git push --force origin topic", dir.path());
//! let assessment = Guard::new(&site, &in_force).assess(&call, &Session::first_call())?;
//! assert_eq!(assessment.verdict, Verdict::Ask);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assess;
mod checkpoint;
pub mod detect;
mod effects;
mod foresight;
mod gate;
pub mod hook;
mod judge;
mod keys;
mod lower;
pub mod masking;
mod preview;
mod services;
mod shell;
mod site;
mod skills;
mod unknown;
mod verdict;

pub use self::assess::{AssessError, Assessment, Guard};
pub use self::checkpoint::Saving;
pub use self::detect::{History, HistoryError, PastEvent, Session};
pub use self::effects::is_loopback;
pub use self::gate::HiddenPaths;
pub use self::judge::{RecordedEffect, Violation};
pub use self::preview::preview;
pub use self::shell::{command_forms, has_subcommands};
pub use self::site::Site;
pub use self::verdict::Verdict;

#[cfg(test)]
mod tests;
