//! Interlock's own programs, which are installed side by side.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

/// The program that has every command.
pub const MAIN: &str = "interlock";
/// `interlock hook` alone, which starts sooner. Everything works without it.
pub const HOOK: &str = "interlock-hook";

/// The program of this name in another's folder, if it is there.
pub fn beside(other: &Path, name: &str) -> Option<PathBuf> {
    Some(other.with_file_name(format!("{name}{EXE_SUFFIX}"))).filter(|program| program.is_file())
}
