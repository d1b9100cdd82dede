//! Reads repositories, and runs nothing that one configures.

mod error;
mod layout;

pub use self::error::GitError;
pub use self::layout::Layout;
