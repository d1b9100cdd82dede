//! The life of a sandbox: its policies, the refusals that keep it safe, its socket and its end.
//!
//! `run`, `run --plan`, `generate` and the console all start from [`Setup::load`], so none of them
//! can show or use a plan that another would refuse.

mod agents;
mod ceiling;
mod checkout;
mod error;
mod generators;
mod hiding;
mod network;
mod request;
mod run;
mod secrets;
mod setup;
mod socket;
mod tier;

pub use self::ceiling::AboveCeiling;
pub use self::checkout::checkout_sandbox;
pub use self::error::SessionError;
pub use self::generators::{generate_confined, generate_unconfined};
pub use self::network::WhyBrokered;
pub use self::request::SessionRequest;
pub use self::run::Run;
pub use self::setup::Setup;
pub use self::tier::WhyMounts;
