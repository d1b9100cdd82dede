//! The ledger as OpenTelemetry logs: printed, or sent to a collector.

mod collector;
mod cursor;
mod error;
mod otlp;
mod print;
mod send;

pub use self::collector::configured_collector;
pub use self::cursor::last_sent;
pub use self::error::ExportError;
pub use self::print::print;
pub use self::send::{Progress, Stay, send};
