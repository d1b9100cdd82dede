//! What a policy would make of calls, through the hook's own code. It runs, saves and records nothing.

mod example_project;
mod report;
mod simulator;
mod sweep;

pub use self::example_project::{ExampleError, ExampleProject};
pub use self::report::{Judged, NotableCall, Report, judge_with_result, recorded, run};
pub use self::simulator::{SimulateError, Simulator};
pub use self::sweep::{OnFinding, sweep, watching};
