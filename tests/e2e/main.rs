//! The real binaries, on real temporary projects.
//!
//! Every test gets a scratch home folder and an empty environment. Tests that build a policy
//! crate share one target folder, and take turns with it.

mod asking;
mod authoring;
mod confinement;
mod console;
mod decisions;
mod diffs;
mod dsl_copy;
mod exceptions;
mod faults;
mod gating;
mod generating;
mod guarding;
mod hooking;
mod in_force;
mod inheriting;
mod installing;
mod learning;
mod ledger;
mod library_crates;
mod manual;
mod masking;
mod mcp;
mod network;
mod operating;
mod proposals;
mod publishing;
mod real_clients;
mod repairing;
mod repositories;
mod scratch;
mod serving;
mod status;
mod support;
mod surveying;
mod team;
mod undoing;
mod validation;
