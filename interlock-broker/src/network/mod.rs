//! Carries a sandbox's connections, and decides each by name and port.
//!
//! | Step | Module |
//! |---|---|
//! | Give each name a made-up address, and ask no server | `dns` |
//! | Accept a connection, and find the name behind its address | `gateway`, `job` |
//! | Decide, resolve once, and dial what was checked | `connection`, `addresses`, `dial` |
//! | See that the name in TLS or HTTP agrees | `opening`, `requests` |
//! | Move the bytes | `pump` |
//! | Put a lent secret into a request | `lending`, `authority`, `forge` |
//! | Open a server inside to the host | `ports` |

mod addresses;
mod authority;
mod connection;
mod dial;
mod dns;
mod equip;
mod forge;
#[cfg(test)]
mod fuzz;
mod gateway;
mod job;
mod lending;
mod opening;
mod ports;
mod pump;
mod requests;

pub(crate) use self::equip::install;
