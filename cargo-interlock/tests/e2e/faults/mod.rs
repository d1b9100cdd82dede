//! What happens when things go wrong.
#![cfg(target_os = "linux")]

mod fuzzing;
