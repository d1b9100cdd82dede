//! What a hook sends to a server. The reply is the guard's `Answer`.

use std::borrow::Cow;
use std::path::PathBuf;

use interlock_guard::hook::HookOptions;
use serde::{Deserialize, Serialize};

/// A hook's call, on its way to a server.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename = "hook")]
pub(super) struct HookMessage<'a> {
    /// What the hook's command line says.
    pub(super) options: Cow<'a, HookOptions>,
    /// The policy that its command line pins.
    pub(super) policy: Option<LinePolicy>,
    /// What the agent sent.
    pub(super) payload: Cow<'a, str>,
}

/// The `--policy` of a hook's line.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LinePolicy {
    /// Its canonical IR.
    Ir(String),
    /// The absolute path of a file that the hook cannot read. The server only compares it.
    Path(PathBuf),
}
