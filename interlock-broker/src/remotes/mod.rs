//! Fetches from the project's remotes and pushes to them, for a command that has no credentials.
//!
//! | Side | Module | Its job |
//! |---|---|---|
//! | Inside | `offer`, `helper` | Make git use this program as its remote helper, which asks the broker |
//! | Outside | `service` | Know the remotes as they were at the start, and answer |
//! | | `outbox` | A repository of the broker's own, in which the user's git runs |
//! | | `fetch` | Pass git's protocol through, unread |
//! | | `push`, `inspection` | Decide each update, look through the new commits, and push what was looked at |

mod error;
mod fetch;
pub mod helper;
mod inspection;
mod listing;
mod location;
mod offer;
mod outbox;
mod protocol;
mod push;
mod service;

pub use self::error::RemoteError;
pub use self::inspection::FindSecrets;
pub(crate) use self::location::local_path;
pub(crate) use self::protocol::RemoteRequest;
pub use self::service::Remotes;
