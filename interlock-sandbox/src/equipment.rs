//! What every job of a sandbox is given in place of the host's own.

use std::ffi::OsString;
use std::path::PathBuf;

/// Changes to each job's environment and files.
#[derive(Clone, Default)]
pub struct Equipment {
    /// Each variable with its value, or with `None` if it is left out.
    pub variables: Vec<(OsString, Option<OsString>)>,
    /// Each file with the bytes that are seen there, read-only. It is a real path that exists on the host, or lies in the sandbox's own folder.
    pub files: Vec<(PathBuf, Vec<u8>)>,
}

impl Equipment {
    /// Gives a variable a value.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.push((name.into(), Some(value.into())));
    }

    /// Leaves a variable out.
    pub fn unset(&mut self, name: impl Into<OsString>) {
        self.variables.push((name.into(), None));
    }
}
