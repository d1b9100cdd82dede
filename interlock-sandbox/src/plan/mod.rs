//! What each path may have, and why. Every back end starts from this, and it knows none of them.

mod baseline;
mod caches;
mod candidates;
mod name_filter;
mod path_access;
mod planner;
mod rules;
mod surroundings;

pub(crate) use self::path_access::{Cause, PathAccess};
pub(crate) use self::planner::Plan;
pub(crate) use self::surroundings::Surroundings;
