//! A command whose output passes through this process, and which behaves as if it did not.

mod lane;
mod running;
mod signals;
mod terminal;

pub(super) use self::running::{replace_with, start};
