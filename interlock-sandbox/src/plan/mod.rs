//! What each path may have, and why. Every back end starts from this, and it knows none of them.

mod baseline;
mod caches;
mod candidates;
mod dependencies;
mod examples;
mod link_search;
mod name_filter;
mod name_rules;
mod other_names;
mod path_access;
mod planner;
mod rules;
mod stop;
mod surroundings;

pub(crate) use self::caches::make_cache_dir;
pub(crate) use self::candidates::Scope;
pub(crate) use self::link_search::{LinkSearch, LinkedFile};
pub use self::name_rules::NameRules;
pub(crate) use self::path_access::{Cause, PathAccess};
pub(crate) use self::planner::Plan;
#[cfg(target_os = "linux")]
pub(crate) use self::rules::NEW_FILE;
pub use self::stop::Stop;
#[cfg(all(test, unix))]
pub(crate) use self::{baseline::Baseline, rules::PathRules, surroundings::Surroundings};
