//! MCP: the servers that are configured here, drift in what one offers, and the review queue as a server.

pub mod drift;
pub mod inventory;
mod launch;
mod locations;
mod reviews;
mod risks;
mod runtime;

pub use self::locations::{Host, Os};
pub use self::reviews::{SessionError, serve as serve_reviews};
