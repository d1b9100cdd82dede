//! From a policy and a made-up tree to a plan, and on to mounts or a refusal.

mod check;
mod made_up_tree;
mod plans;
mod refusals;
