//! The files that `init` and `demo` write. This crate is internal to Interlock.
