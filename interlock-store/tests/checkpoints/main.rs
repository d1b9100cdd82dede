//! The checkpoint store on real folders and real repositories, with git itself to compare with.
#![cfg(unix)]

mod bounds;
mod files;
mod project;
mod repositories;
mod timeline;
