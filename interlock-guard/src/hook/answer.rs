//! The hook's answer, and the one that it gives when something has gone wrong.

use interlock_agents::{Action, Call, Channel, Outline, Payload, Printed, Reply};
use interlock_engine::Outcome;
use interlock_ir::text::inert;
use serde::{Deserialize, Serialize};

use super::options::{HookOptions, Mode};
use crate::detect::mask_secrets;

/// What the agent is to be told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    /// Who is listening, and at which event.
    pub channel: Channel,
    /// What to do, and what the user should know.
    pub reply: Reply,
    /// What the policies said, or a fault if they could not be asked.
    pub outcome: Outcome,
}

impl Answer {
    /// What to print, in the agent's dialect.
    pub fn print(&self) -> Printed {
        self.channel.print(self.reply.clone())
    }
}

/// The answer when a payload could not be judged: a deny, unless the hook only monitors.
///
/// Some agents show the model a result that was refused, so a result is replaced instead. It cannot
/// be masked, since which values are secret depends on the policies.
pub fn failure(options: &HookOptions, payload: &Payload, why: &str) -> Answer {
    if let Ok(call) = payload.call(options.agent) {
        return failure_of_call(options, &call, why);
    }
    let outline = payload.outline(options.agent);
    let text = failure_text(&outline.channel, why);
    let replacement = outline.withhold(&text);
    refusal(options, outline.channel, text, replacement)
}

/// As [`failure`], for a payload that could be read.
pub(super) fn failure_of_call(options: &HookOptions, call: &Call, why: &str) -> Answer {
    let text = failure_text(&call.channel, why);
    let replacement = Outline::of(call).withhold(&text);
    refusal(options, call.channel.clone(), text, replacement)
}

fn failure_text(channel: &Channel, why: &str) -> String {
    let task = if channel.is_session_start() {
        "brief the agent"
    } else if channel.is_after() {
        "judge this result"
    } else {
        "judge this call, so it is denied"
    };
    format!(
        "Interlock could not {task}: {}. Tell the user; `interlock doctor` may say more.",
        inert(&mask_secrets(why))
    )
}

fn refusal(
    options: &HookOptions,
    channel: Channel,
    text: String,
    replacement: Option<Action>,
) -> Answer {
    let reply = match (options.mode_for_failures(), replacement) {
        (Mode::Monitor, _) => Reply::from(Action::Pass),
        (Mode::Enforce, Some(action)) => Reply {
            action,
            notice: Some(text),
            context: None,
        },
        (Mode::Enforce, None) => Reply::from(Action::Deny(text)),
    };
    Answer {
        channel,
        reply,
        outcome: Outcome::Fault,
    }
}
