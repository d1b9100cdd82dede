//! Hosts, pushes and secrets inside `interlock run`. Every host lives in a network that the test makes.
#![cfg(target_os = "linux")]

mod clients;
mod hosts;
mod lab;
mod lending;
mod local;
mod pushes;
mod secrets;
mod transports;
