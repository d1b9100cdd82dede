//! Interlock's own programs, which are installed side by side.

use std::env::consts::EXE_SUFFIX;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// The program that has every command.
pub const MAIN: &str = "interlock";
/// `interlock hook` alone, which starts sooner. Everything works without it.
pub const HOOK: &str = "interlock-hook";

/// The program of this name in another's folder, if it is there and can be run.
pub fn beside(other: &Path, name: &str) -> Option<PathBuf> {
    let program = which::which(other.with_file_name(format!("{name}{EXE_SUFFIX}"))).ok()?;
    // A failed copy leaves an empty or zeroed file, which a shell would run as a script that succeeds.
    let mut first = [0];
    File::open(&program)
        .and_then(|mut file| file.read_exact(&mut first))
        .ok()?;
    (first != [0]).then_some(program)
}
