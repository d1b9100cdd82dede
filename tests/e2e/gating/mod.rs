//! `gate`, and the workflow that runs it.
#![cfg(unix)]

#[cfg(target_os = "linux")]
mod ci;
mod owners;
mod paths;
mod policy;
mod project;
mod published;
#[cfg(target_os = "linux")]
mod regenerated;
mod replay;
mod signed;
mod stored;
