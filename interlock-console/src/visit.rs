//! One request for a screen, or for an action on one.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

use interlock_agents::transcripts::RealCall;
use interlock_guard::detect::mask_secrets;
use interlock_host::files::FileError;
use interlock_host::in_force::{InForce, InForceError, ProjectPolicies, in_force};
use interlock_host::paths::RealPath;
use interlock_host::places::Location;
use interlock_host::trust::Tightenings;
use maud::{Markup, html};

use crate::app::App;
use crate::error::ScreenError;
use crate::widgets;

/// The projects' policies that the hook goes by. Looking at them changes nothing.
pub(crate) const AS_THE_HOOK: ProjectPolicies = ProjectPolicies::Trusted(Tightenings::LookOnly);

/// The fields of a query string or a form.
pub(crate) type Fields = HashMap<String, String>;

pub(crate) struct Visit {
    pub(crate) app: Arc<App>,
    is_unlocked: bool,
    fields: Fields,
}

impl Visit {
    pub(crate) fn new(app: Arc<App>, token: Option<&str>, fields: Fields) -> Self {
        let is_unlocked = token.is_some_and(|token| app.lock().accepts(token));
        Self {
            app,
            is_unlocked,
            fields,
        }
    }

    /// Whether the tab has a good token. If not, the visitor may be the agent.
    pub(crate) fn is_unlocked(&self) -> bool {
        self.is_unlocked
    }

    /// A field's text, which is empty if the field was not sent.
    pub(crate) fn text(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    /// A field that was filled in.
    pub(crate) fn field(&self, name: &str) -> Option<&str> {
        let text = self.text(name);
        (!text.is_empty()).then_some(text)
    }

    /// A field that holds a number.
    pub(crate) fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name).parse().ok()
    }

    /// What is in force in the console's directory, at this moment.
    pub(crate) fn in_force(&self, projects: &ProjectPolicies) -> Result<InForce, InForceError> {
        self.in_force_at(self.app.config.dir.clone(), projects)
    }

    /// The same in another directory.
    pub(crate) fn in_force_at(
        &self,
        dir: RealPath,
        projects: &ProjectPolicies,
    ) -> Result<InForce, InForceError> {
        let settings = self.app.settings()?;
        in_force(
            &settings,
            &Location::new(&settings.home, dir, &[]),
            projects,
        )
    }

    /// A path as a person would write it.
    pub(crate) fn short(&self, path: &Path) -> String {
        match path.strip_prefix(&self.app.config.home.user) {
            Ok(rest) => format!("~/{}", rest.display()),
            Err(_) => path.display().to_string(),
        }
    }

    /// An error in the words that this tab may see.
    pub(crate) fn describe(&self, error: &ScreenError) -> String {
        if error.quotes_a_policy() && !self.is_unlocked {
            return "A policy does not load. `interlock check` says why.".into();
        }
        mask_secrets(&error.to_string())
    }

    /// The newest real calls, the oldest first.
    pub(crate) fn real_calls(&self, limit: usize) -> Result<Vec<Arc<RealCall>>, FileError> {
        match self.app.transcripts().recent(limit) {
            Err(error) if error.io_kind() == Some(ErrorKind::NotFound) => Ok(Vec::new()),
            found => found,
        }
    }

    pub(crate) fn no_real_calls(&self) -> Markup {
        let advice = html! {
            "They come from the transcripts of Claude Code and Codex, in "
            @for (place, dir) in self.app.config.transcripts.iter().enumerate() {
                @if place > 0 { " and " }
                (widgets::code(&dir.to_string_lossy()))
            }
            ". Work with either for a while, or give " code { "--transcripts" } "."
        };
        widgets::empty("No real calls yet", advice)
    }
}
