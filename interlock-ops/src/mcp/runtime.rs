//! The event loop that MCP sessions need.

use interlock_host::files::{FileError, IoContext};

/// Runs one task on this thread. A read of standard input that is still pending does not delay the end.
pub(super) fn block_on<T>(task: impl Future<Output = T>) -> Result<T, FileError> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .doing("start", "the event loop")?;
    let result = runtime.block_on(task);
    runtime.shutdown_background();
    Ok(result)
}
