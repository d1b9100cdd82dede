//! A module for each screen, and for what two of them share.
//!
//! The page's script keeps each element that has `data-live` and an id up to date.

pub(crate) mod activity;
pub(crate) mod audit;
pub(crate) mod detectors;
mod document;
pub(crate) mod editor;
pub(crate) mod ops;
pub(crate) mod playground;
pub(crate) mod policy;
mod records;
pub(crate) mod reviews;
pub(crate) mod scopes;
