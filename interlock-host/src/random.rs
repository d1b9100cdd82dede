//! Ids and secrets that nobody can guess.

use crate::files::{FileError, IoContext};

/// Twice as many random hex digits as `BYTES`.
pub fn random_hex<const BYTES: usize>() -> Result<String, FileError> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).doing("read", "the system's randomness")?;
    Ok(base16ct::lower::encode_string(&bytes))
}
