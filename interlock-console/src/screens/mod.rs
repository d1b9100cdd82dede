//! A module per screen. An element with `data-live` and an id is brought up to date by the page's script.

pub mod activity;
pub mod audit;
pub mod detectors;
pub mod editor;
pub mod ops;
pub mod playground;
pub mod policy;
pub mod reviews;
pub mod scopes;

use std::collections::HashMap;
use std::sync::Arc;

use interlock_broker::Result;
use interlock_host::layers::user_policy;
use interlock_guard::transcripts::RealCall;
use interlock_ir::Policy;
use maud::{Markup, html};

use crate::{App, held, widgets};

/// One request for a screen, or for an action on one.
pub struct Visit {
    pub(crate) app: Arc<App>,
    pub is_unlocked: bool,
    pub fields: HashMap<String, String>,
}

impl Visit {
    fn get(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    fn user_policy(&self) -> Result<Policy> {
        let config = &self.app.config;
        user_policy(
            &config.home,
            Some(config.policy.as_path()).filter(|path| *path != config.home.policy()),
        )
    }

    /// The newest real calls. With no transcripts there are none.
    fn real_calls(&self, most: usize) -> Vec<Arc<RealCall>> {
        held(&self.app.transcripts).recent(most).unwrap_or_default()
    }

    fn no_real_calls(&self) -> Markup {
        let folder = self.app.config.transcripts.to_string_lossy();
        widgets::empty(
            "No real calls yet",
            html! { "They come from Claude Code's transcripts in " (widgets::code(&folder)) ". Work with it for a while, or give " code { "--transcripts" } "." },
        )
    }
}
