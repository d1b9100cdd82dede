//! The broker's socket: one JSON object a line, and one line in answer.
//!
//! A line is an `interlock.effect.v1` request, or an object whose `type` is `propose`, `generate`,
//! `stats`, or something for the [`Extension`]. Every failure is answered with a `fault`.

mod answer;
mod client;
mod git;
mod protocol;
mod socket;
mod stats;

pub use self::answer::{AnswerError, Extension, RunContext, Server};
pub use self::client::{Client, ClientError};
pub use self::protocol::EncodedReply;
pub use self::socket::{BindError, bind};
pub use self::stats::{DecisionCounts, Stats};
