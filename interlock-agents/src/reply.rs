//! What a hook answers, before it is put into an agent's dialect.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::strings;

/// What the agent is to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Whatever it would have done without the hook.
    Pass,
    /// Go on with these arguments, or show the model this result.
    Rewrite(Value),
    /// Ask a person, for this reason.
    Ask(String),
    /// Refuse, for this reason.
    Deny(String),
}

/// An action, with lines for the user and the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// What to do.
    pub action: Action,
    /// What the user should know, whatever is done.
    pub notice: Option<String>,
    /// What the model should know besides a call's result.
    pub context: Option<String>,
}

impl From<Action> for Reply {
    fn from(action: Action) -> Self {
        Self {
            action,
            notice: None,
            context: None,
        }
    }
}

/// Adds a notice to a rendered reply, after any text that is under that key already.
pub(crate) fn with_notice(mut answer: Value, key: &str, notice: Option<String>) -> Value {
    if let Some(notice) = notice {
        answer[key] = match answer[key].as_str() {
            Some(said) => format!("{said}\n{notice}").into(),
            None => notice.into(),
        };
    }
    answer
}

/// A masked result as the reason for a refusal, for an agent that takes no other result but shows
/// the model that reason in its place.
pub(crate) fn as_reason(result: &Value) -> String {
    let text = strings(result).collect::<Vec<_>>().join("\n");
    format!("The tool ran. Interlock masked part of its result:\n{text}")
}
