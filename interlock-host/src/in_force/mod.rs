//! The one answer to "which policies apply here?", for every command and every screen.
//!
//! A *layer* is one policy in force. There are the organisation's, the user's and each project's. Every layer
//! decides as `interlock decide` would, and all must allow, so no layer can add a right.

mod layer;
mod live;
mod load;
#[cfg(test)]
mod tests;

pub use self::layer::{InForce, Layer, LayerOwner};
pub use self::live::LiveInForce;
pub use self::load::{
    DEFAULT_USER_POLICY, InForceError, ProjectPolicies, default_pack_alone, in_force,
};
