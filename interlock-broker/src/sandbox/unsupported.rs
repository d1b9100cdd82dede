//! A host that cannot confine. It refuses, and never runs anything unconfined.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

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

pub fn hold_signals() {}

pub fn run(_: &Plan, _: &Path, _: Job<'_>, _: &AtomicBool) -> Result<u8> {
    Err(refusal())
}
