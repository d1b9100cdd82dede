//! A module for each screen, and for what two of them share.
//!
//! The page's script updates a screen in place, and recognises its elements by their ids. So each
//! row or card of a list that changes needs one. An element with `data-own` is left alone.

pub(crate) mod activity;
pub(crate) mod audit;
pub(crate) mod checkpoints;
pub(crate) mod detectors;
mod document;
mod drawer;
pub(crate) mod editor;
pub(crate) mod ops;
pub(crate) mod playground;
pub(crate) mod policy;
mod records;
pub(crate) mod reviews;
pub(crate) mod scopes;
