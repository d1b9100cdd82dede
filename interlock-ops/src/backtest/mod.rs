//! What a policy would make of calls, through the hook's own code. It runs, saves and records nothing.

mod report;
mod simulator;
mod sweep;

pub use self::report::{NotableCall, Report, recorded, run};
pub use self::simulator::{SimulateError, Simulator};
pub use self::sweep::{OnFinding, sweep, watching};
