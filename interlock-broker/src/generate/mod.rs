//! Runs a generator against a private copy of its output, and publishes what it made.

mod copier;
mod error;
mod generator;
mod journal;
mod output;
mod private_copy;
mod recipe;
mod side_effects;
mod work_tree;

pub use self::error::{GenerateError, Unpublishable};
pub use self::generator::{Generated, Generator};
pub use self::journal::{leftovers, remove_leftovers};
pub(crate) use self::output::{Files, Output, generating_rules};
pub(crate) use self::private_copy::PrivateCopy;
pub use self::recipe::{Recipe, recipes};
pub(crate) use self::work_tree::work_tree_of;
