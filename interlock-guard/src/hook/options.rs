//! What the hook's command line says about each call.

use std::ffi::OsStr;
use std::path::PathBuf;

use interlock_agents::Agent;
use interlock_ir::canonical::Hasher;
use interlock_ir::named_enum;
use serde::{Deserialize, Serialize};

use crate::masking::Environment;

named_enum! {
    /// When an ask goes to the review queue.
    pub enum Reviews {
        /// When the agent cannot ask, or nobody is there to answer.
        Fallback = "fallback",
        /// Always.
        Always = "always",
        /// Never. An ask that the agent cannot show is then simply denied.
        Off = "off",
    }
}

named_enum! {
    /// Whether verdicts are acted on.
    pub enum Mode {
        /// They are.
        Enforce = "enforce",
        /// They are only recorded, and every call passes.
        Monitor = "monitor",
    }
}

named_enum! {
    /// Whether the trusted projects' policies have a say.
    pub enum ProjectLayers {
        /// They do.
        Apply = "apply",
        /// The user's policy decides alone.
        Omit = "omit",
    }
}

/// What the hook's command line says. It travels with the payload to a server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookOptions {
    /// The agent that the hook was installed for.
    pub agent: Agent,
    /// Whether verdicts are acted on.
    pub mode: Mode,
    /// Whether the projects' policies have a say. Inside `interlock run` they always do.
    pub project_layers: ProjectLayers,
    /// When an ask goes to the queue.
    pub reviews: Reviews,
    /// The folders that the agent's variables name as its project.
    pub workspaces: Vec<PathBuf>,
    /// The folder that the hook was started in, which is the session's.
    #[serde(default)]
    pub started_in: Option<PathBuf>,
    /// Whether the agent's variables say that nobody is there to answer an ask.
    #[serde(default)]
    pub is_unattended: bool,
    /// The agent's variables, whose secrets are masked.
    pub environment: Environment,
    /// Tells one installed hook from another. An agent may run several for one call, and an
    /// approval lets that call through each of them once.
    pub route: String,
}

impl HookOptions {
    /// The defaults.
    pub fn new(agent: Agent) -> Self {
        Self {
            agent,
            mode: Mode::Enforce,
            project_layers: ProjectLayers::Apply,
            reviews: Reviews::Fallback,
            workspaces: Vec::new(),
            started_in: None,
            is_unattended: false,
            environment: Environment::default(),
            route: agent.name().into(),
        }
    }

    /// What a failure leads to. Under an organisation's policy, no flag turns one into a pass.
    pub(super) fn mode_for_failures(&self) -> Mode {
        match self.mode {
            Mode::Monitor if !interlock_host::organisation::may_have_policy() => Mode::Monitor,
            _ => Mode::Enforce,
        }
    }
}

/// The route of the hook that was started with these words, its program first.
pub fn route_of(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let mut hasher = Hasher::default();
    for word in words {
        hasher.update(word.as_ref().as_encoded_bytes());
        // No word can hold this byte, so no two lines are joined to the same bytes.
        hasher.update(b"\0");
    }
    hasher.finish().to_string()
}
