//! MCP: the servers that are configured here, drift in what one offers, and the review queue as a server.

pub mod drift;
pub mod inventory;
mod locations;
mod reviews;
mod risks;

use interlock_broker::{IoContext, Result};

pub use self::locations::{Host, Os};
pub use self::reviews::serve as serve_reviews;

/// Runs one task on this thread. A read of standard input that is still pending does not hold the end up.
fn block_on<T>(task: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .doing("start", "the event loop")?;
    let result = runtime.block_on(task);
    runtime.shutdown_background();
    result
}
