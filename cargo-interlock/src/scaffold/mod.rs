//! The files that `init` writes.

mod create;
mod layout;
pub(crate) mod rust_source;
pub(crate) mod template;
pub(crate) mod vendor;

pub(crate) use self::create::{Files, create};
pub(crate) use self::layout::{Dependency, json, rust, workflow};
