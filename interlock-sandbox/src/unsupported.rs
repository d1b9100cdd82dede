//! A host that cannot confine. It refuses, and never runs anything unconfined.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Job, Options, Plan};
use crate::{Error, Result};

fn refusal() -> Error {
    Error::Refused(
        "only Linux can confine a command; use a Linux container or VM, or rely on the hook and the gate".into(),
    )
}

/// Says why this host cannot confine.
pub fn probe() -> Result<()> {
    Err(refusal())
}

/// Refuses to start the command.
pub fn enter(_: &[OsString]) -> Error {
    refusal()
}

pub fn find_program(_: &Options) -> Result<PathBuf> {
    Err(refusal())
}

/// Does nothing, as there is no command to leave signals to.
pub fn hold_signals() {}

/// There is none.
pub enum Runner {}

impl Runner {
    pub fn new(_: PathBuf, _: &Plan, _: &Options, _: &Path, _: Option<&Path>) -> Result<Self> {
        Err(refusal())
    }

    pub fn run(&self, _: &Plan, _: Job<'_>) -> Result<u8> {
        match *self {}
    }

    pub fn close(&self) {
        match *self {}
    }
}
