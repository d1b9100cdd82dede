//! A payload in, an answer out: assess the call, settle what needs a person, and record it.

mod announce;
mod answer;
mod briefing;
mod error;
mod options;
mod record;
mod respond;
mod sandbox;
mod settle;

pub use self::answer::{Answer, failure};
pub use self::error::HookError;
pub use self::options::{HookOptions, Mode, ProjectLayers, Reviews, route_of};
pub use self::respond::{Confinement, Hook};
pub use self::sandbox::Sandbox;
pub use crate::gate::HiddenPaths;
