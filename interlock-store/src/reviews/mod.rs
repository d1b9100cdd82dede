//! The review queue: calls that wait for a person, and approvals that one identical retry may use.

mod database;
mod error;
mod queue;
mod review;

pub use self::database::{check, set_aside};
pub use self::error::{QueueError, Refusal};
pub use self::queue::{APPROVAL_LIFE, Queue, REVIEW_LIFE};
pub use self::review::{Approver, Attempt, Clearance, Question, Review, Ruling};
pub use crate::status::Status;
