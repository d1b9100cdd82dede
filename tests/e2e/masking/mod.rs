//! No secret reaches the model by accident.

mod beforehand;
mod filter;
mod filter_setup;
mod results;
mod values;
