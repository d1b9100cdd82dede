//! The guard behind the broker's socket: hook calls that are sent there, and Pitot's Controller protocol.

mod client;
mod extension;
mod guard;
mod message;
mod pitot;
mod sandbox;

pub use self::client::{SidecarError, ask_hook};
pub(crate) use self::guard::SettingsSource;
pub use self::guard::Sidecar;
pub use self::pitot::{Controller, DEFAULT_CONTROLLER_ID};
