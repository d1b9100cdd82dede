//! From a verdict to what is done about it, given what this agent can show and what a person has approved.

use interlock_broker::Result;
use interlock_store::ledger::Enforced;
use interlock_store::reviews::{Attempt, Question, Queue, Status};
use interlock_ir::text::{counted, inert};

use super::{Hook, Reviews};
use interlock_agents::{Action, Call, Reply};
use crate::assess::{Assessment, Stop};
use interlock_host::layers::Layers;
use interlock_host::trust::State;
use crate::{Site, detect};

/// The most characters of a call that a reviewer is shown.
const PREVIEW: usize = 4_000;

/// An assessment, with what was done about it.
pub(super) struct Settled {
    pub reply: Reply,
    pub enforced: Enforced,
    pub review: String,
}

impl Settled {
    fn new(action: Action, notice: Option<String>, enforced: Enforced) -> Self {
        Self {
            reply: Reply { action, notice },
            enforced,
            review: String::new(),
        }
    }
}

/// A call that a rule did not simply allow, and the answers that it can get.
struct Stopped<'a> {
    call: &'a Call,
    assessment: &'a Assessment,
    stop: &'a Stop,
    layers: &'a Layers,
    /// The rule, the effect and the reason, fit to be shown.
    why: String,
}

impl Hook<'_> {
    pub(super) fn settle(
        &self,
        call: &Call,
        site: &Site,
        layers: &Layers,
        assessment: &Assessment,
    ) -> Result<Settled> {
        let Some(stop) = assessment.stop.as_ref().filter(|_| !self.settings.monitor) else {
            return Ok(Settled::new(Action::Pass, None, Enforced::Pass));
        };
        let why = inert(&detect::mask_secrets(&stop.describe())).into_owned();
        let stopped = Stopped {
            call,
            assessment,
            stop,
            layers,
            why,
        };
        Ok(match assessment.verdict {
            Enforced::Pass | Enforced::Rewrite => stopped.go_on(),
            Enforced::Deny if call.result.is_some() && assessment.rewritten.is_some() => {
                stopped.withhold()
            }
            Enforced::Deny => stopped.deny(&stopped.way_past()),
            Enforced::Ask => self.find_a_person(&stopped, site)?,
        })
    }

    /// Uses an approval, or else the agent's own prompt, or else the queue.
    fn find_a_person(&self, stopped: &Stopped<'_>, site: &Site) -> Result<Settled> {
        let call = stopped.call;
        // An agent's own prompt would run the call unmasked.
        let can_ask = call.channel.can_ask()
            && stopped.assessment.rewritten.is_none()
            && self.settings.reviews != Reviews::Always;
        let queue = match self.settings.reviews {
            Reviews::Off => None,
            _ if can_ask => Queue::open_if_there(self.queue)?,
            _ => Some(Queue::open(self.queue)?),
        };
        let Some(queue) = queue else {
            let cannot = " It needs a person's approval, which this agent cannot ask for.";
            return Ok(if can_ask {
                stopped.ask()
            } else {
                stopped.deny(&format!("{cannot}{}", stopped.way_past()))
            });
        };
        let question = stopped.question(self.settings.caller(call.channel.agent), site);
        let fingerprint = question.fingerprint(&call.identity());
        let is_inner = !call.parent.is_empty();
        let route = format!(
            "{} {} {}",
            self.settings.line, call.channel.event, call.tool
        );
        let attempt = Attempt {
            call: if is_inner { &call.parent } else { &call.id },
            route: &route,
            is_inner,
        };
        if let Some(review) = queue.redeem(fingerprint, &question.epoch, attempt)? {
            return Ok(Settled {
                review,
                ..stopped.go_on()
            });
        } else if can_ask {
            return Ok(stopped.ask());
        }
        let review = queue.file(fingerprint, &question)?;
        // A person has just upheld the rule.
        let way_past = if review.status == Status::Rejected {
            String::new()
        } else {
            stopped.way_past()
        };
        let denied = stopped.deny(&format!(" {}{way_past}", review.advice()));
        Ok(Settled {
            enforced: Enforced::Ask,
            review: review.id,
            ..denied
        })
    }
}

impl Stopped<'_> {
    fn answer(&self, action: Action, enforced: Enforced) -> Settled {
        Settled::new(action, saved_notice(self.assessment), enforced)
    }

    fn deny(&self, advice: &str) -> Settled {
        self.answer(
            Action::Deny(format!("Interlock denied this. {}{advice}", self.why)),
            Enforced::Deny,
        )
    }

    fn ask(&self) -> Settled {
        self.answer(
            Action::Ask(format!("Interlock asks first. {}", self.why)),
            Enforced::Ask,
        )
    }

    /// Lets the call run, or its result be shown, in its final form.
    fn go_on(&self) -> Settled {
        match &self.assessment.rewritten {
            None => self.answer(Action::Pass, Enforced::Pass),
            Some(value) if self.call.channel.can_rewrite(self.call.server.is_some()) => {
                self.answer(Action::Rewrite(value.clone()), Enforced::Rewrite)
            }
            // The model has the result already. The record must not say that it was masked.
            Some(_) if self.call.result.is_some() => {
                let text = format!(
                    "Interlock could not mask this result, so the model has it in full. {}",
                    self.why
                );
                Settled::new(Action::Deny(text.clone()), Some(text), Enforced::Pass)
            }
            Some(_) => self.deny(&self.way_past()),
        }
    }

    /// A result is denied by putting a notice in its place.
    fn withhold(&self) -> Settled {
        match self.go_on() {
            settled @ Settled {
                enforced: Enforced::Rewrite,
                ..
            } => Settled {
                enforced: Enforced::Deny,
                ..settled
            },
            unmasked => unmasked,
        }
    }

    fn question(&self, caller: &str, site: &Site) -> Question {
        Question {
            epoch: self.layers.epoch().to_string(),
            agent: caller.into(),
            tool: self.call.tool_uri(),
            folder: site.cwd.to_string_lossy().into(),
            preview: self.call.preview(PREVIEW),
            rule: self.stop.rule.clone().unwrap_or_default(),
            reason: self.why.clone(),
        }
    }

    /// What a person can do if the stop is wrong.
    fn way_past(&self) -> String {
        let has_changed = self
            .layers
            .unsettled
            .iter()
            .any(|overlay| overlay.state == State::Changed);
        let pausable = self.stop.rule.as_deref().filter(|_| !self.stop.is_locked);
        match pausable.and_then(|rule| shlex::try_quote(rule).ok()) {
            _ if has_changed && self.stop.layer == interlock_host::layers::PROJECT => {
                " That is the version last trusted; a person can run `interlock trust add` to apply the current one."
                    .into()
            }
            Some(rule) => {
                format!(" If the rule is wrong here, a person can run `interlock pause {} --for 30m`.", inert(&rule))
            }
            None => String::new(),
        }
    }
}

fn saved_notice(assessment: &Assessment) -> Option<String> {
    let saved = assessment.saved.first()?;
    let files = match saved.files.as_slice() {
        [only] => only.display().to_string(),
        several => counted(several.len(), "file"),
    };
    let rest = match saved.left_out {
        0 => String::new(),
        count => format!(
            ", but not {} (ignored, secret or too large)",
            counted(count, "other")
        ),
    };
    Some(format!(
        "Interlock saved {files} first{rest}; `interlock restore {}` brings that back.",
        saved.id
    ))
}
