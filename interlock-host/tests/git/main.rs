//! The git module beside the real git, on each kind of repository.
#![cfg(unix)]

mod commits;
mod damage;
mod kinds;
mod owners;
mod scratch;
mod work_tree;
