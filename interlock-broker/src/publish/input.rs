//! Reads what a publish is given.

use std::fs::File;
use std::path::Path;

use interlock_host::files::IoContext;
use interlock_host::policy_file::{self, LoadError};
use interlock_ir::{Hash, Policy};

use super::copy::hash_stream;
use super::error::PublishError;

/// Loads a policy file, with the files that it extends.
pub fn load_policy(path: &Path) -> Result<Policy, LoadError> {
    Ok(policy_file::load(path)?.policy)
}

/// Opens a file that is no pipe or device, which could stall the broker or never end.
pub fn open_regular(path: &Path) -> Result<File, PublishError> {
    if !path.metadata().doing("read", path)?.is_file() {
        return Err(PublishError::InputNotRegular(path.into()));
    }
    Ok(File::open(path).doing("read", path)?)
}

/// The hash of a file's content.
pub fn hash_file(path: &Path) -> Result<Hash, PublishError> {
    Ok(hash_stream(open_regular(path)?).doing("read", path)?)
}
