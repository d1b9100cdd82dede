//! Finds, builds and runs the crates that hold policies.

mod build;
mod find;
mod package;

pub(crate) use self::build::{Built, Placement, REPEATABILITY_HELP};
pub(crate) use self::find::{find, has_cargo, manifests};
pub(crate) use self::package::{CargoArgs, PolicyCrate};
