//! The files that `init` writes.

mod create;
mod layout;
pub(crate) mod manifest;
mod place;
pub(crate) mod rust_source;
pub(crate) mod template;
mod update;
pub(crate) mod vendor;
mod workflows;

pub(crate) use self::create::{Files, create};
pub(crate) use self::layout::{Dependency, json, library, rust};
pub(crate) use self::place::place_crate;
pub(crate) use self::update::update;
pub(crate) use self::workflows::workflows;
