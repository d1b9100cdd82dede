//! A verdict, in the dialect of the agent that asked. Some treat one unknown key as no answer at all.

use serde_json::{Value, json};

use super::{Agent, Channel};
use crate::detect::strings;

/// What the agent is to do.
#[derive(Clone, Debug, PartialEq, Eq)]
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

/// An action, with a line for the user.
#[derive(Clone, Debug)]
pub struct Reply {
    /// What to do.
    pub action: Action,
    /// What the user should know, whatever is done.
    pub notice: Option<String>,
}

impl Channel {
    /// Whether this agent takes other arguments, or another result, at this event.
    pub fn can_rewrite(&self, is_mcp: bool) -> bool {
        match self.agent {
            _ if self.is_failure() => false,
            Agent::Cursor => self.event == "preToolUse" || self.is_after() && is_mcp,
            Agent::Copilot => !self.is_after(),
            Agent::ClaudeCode | Agent::Codex | Agent::Gemini => true,
        }
    }

    /// Whether a line for the user can go with this action. Codex runs the tool if its deny has a key too many.
    pub(crate) fn carries_notice(&self, action: &Action) -> bool {
        match self.agent {
            Agent::Copilot => false,
            Agent::Codex => self.is_after() || matches!(action, Action::Pass | Action::Rewrite(_)),
            Agent::ClaudeCode | Agent::Cursor | Agent::Gemini => true,
        }
    }

    /// One JSON object, or nothing. An explicit allow would skip the agent's own prompt, so no objection is silence.
    pub fn render(&self, Reply { action, notice }: Reply) -> String {
        let notice = notice.filter(|_| self.carries_notice(&action));
        let mut answer = if self.is_after() {
            self.after(action)
        } else {
            self.before(action)
        };
        let key = if self.agent == Agent::Cursor {
            "user_message"
        } else {
            "systemMessage"
        };
        if let Some(notice) = notice {
            answer[key] = answer[key]
                .as_str()
                .map_or(notice.clone(), |said| format!("{said}\n{notice}"))
                .into();
        }
        if answer == json!({}) {
            String::new()
        } else {
            format!("{answer}\n")
        }
    }

    fn before(&self, action: Action) -> Value {
        let specific = |mut fields: Value| {
            fields["hookEventName"] = if self.agent == Agent::Gemini {
                "BeforeTool"
            } else {
                "PreToolUse"
            }
            .into();
            json!({"hookSpecificOutput": fields})
        };
        let (decision, reason) = match (self.agent, action) {
            (Agent::Cursor, Action::Pass) => return json!({"permission": "allow"}),
            (_, Action::Pass) => return json!({}),
            (Agent::ClaudeCode, Action::Rewrite(input)) => {
                return specific(json!({"updatedInput": input}));
            }
            (Agent::Codex, Action::Rewrite(input)) => {
                return specific(json!({"permissionDecision": "allow", "updatedInput": input}));
            }
            (Agent::Gemini, Action::Rewrite(input)) => {
                return specific(json!({"tool_input": input}));
            }
            (Agent::Cursor, Action::Rewrite(input)) => {
                return json!({"permission": "allow", "updated_input": input});
            }
            (Agent::Copilot, Action::Rewrite(input)) => return json!({"modifiedArgs": input}),
            (_, Action::Ask(reason)) if self.can_ask() => ("ask", reason),
            (_, Action::Ask(reason) | Action::Deny(reason)) => ("deny", reason),
        };
        let plain = json!({"permissionDecision": decision, "permissionDecisionReason": reason});
        match self.agent {
            Agent::ClaudeCode | Agent::Codex => specific(plain),
            // It is told from Claude Code only by a guess, so it gets both shapes.
            Agent::Copilot => {
                json!({"permissionDecision": decision, "permissionDecisionReason": reason, "hookSpecificOutput": specific(plain)["hookSpecificOutput"]})
            }
            Agent::Gemini => json!({"decision": decision, "reason": reason}),
            Agent::Cursor => {
                json!({"permission": decision, "user_message": reason, "agent_message": reason})
            }
        }
    }

    /// Codex and Gemini take no other result, but put a refusal's reason in its place.
    fn after(&self, action: Action) -> Value {
        let refusal = |reason: String| json!({"decision": if self.agent == Agent::Gemini { "deny" } else { "block" }, "reason": reason});
        match (self.agent, action) {
            (_, Action::Pass) => json!({}),
            (Agent::ClaudeCode, Action::Rewrite(result)) => {
                json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": result}})
            }
            (Agent::Cursor, Action::Rewrite(result)) => json!({"updated_mcp_tool_output": result}),
            (Agent::Cursor, Action::Ask(reason) | Action::Deny(reason)) => {
                json!({"additional_context": reason})
            }
            (_, Action::Ask(reason) | Action::Deny(reason)) if self.is_failure() => {
                json!({"hookSpecificOutput": {"hookEventName": self.event, "additionalContext": reason}})
            }
            (_, Action::Rewrite(result)) => {
                let text = strings(result.get("llmContent").unwrap_or(&result))
                    .collect::<Vec<_>>()
                    .join("\n");
                refusal(format!(
                    "The tool ran. Interlock masked part of its result:\n{text}"
                ))
            }
            (_, Action::Ask(reason) | Action::Deny(reason)) => refusal(reason),
        }
    }
}
