//! The part of Interlock that touches the world: it loads policies, and makes claims true.
//!
//! It knows no agent's protocol and no tenant's schema. Every error stops the effect.

pub mod chain;
mod error;
pub mod files;
pub mod git;
pub mod policy_file;
pub mod project;
pub mod publish;
mod sys;

pub use error::{Error, IoContext, Result};
