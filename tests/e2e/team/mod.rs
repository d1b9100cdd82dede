//! One policy on every machine, and one place to look.

mod export;
mod organisation;
mod signed;
