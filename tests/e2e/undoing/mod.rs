//! Checkpoints through the hook, and `restore`. Unlike elsewhere, these commands are run.
#![cfg(unix)]

mod gaps;
mod protected;
mod random;
mod restoring;
mod saving;
