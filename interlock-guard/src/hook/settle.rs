//! From a verdict to what is done about it, given what this agent can show and what a person has approved.

use std::path::Path;

use interlock_agents::{Action, Call};
use interlock_host::in_force::InForce;
use interlock_host::paths::RealPath;
use interlock_ir::Hash;
use interlock_ir::text::inert;
use interlock_store::reviews::{Attempt, Question, Queue, QueueError, Status};

use super::error::HookError;
use super::options::{HookOptions, Mode, Reviews};
use super::sandbox::{Clearances, Sandbox};
use crate::assess::{AssessError, Assessment, Guard};
use crate::detect::mask_secrets;
use crate::judge::{Length, Violation, describe_all};
use crate::preview::preview_with;
use crate::verdict::Verdict;

/// What is done about a call.
pub(super) struct Settled {
    pub(super) action: Action,
    /// Sentences for the user.
    pub(super) notices: Vec<String>,
    /// What the action comes to. An ask that waits in the queue is shown to the agent as a deny.
    pub(super) enforced: Verdict,
    /// The review that was filed, or whose approval was used.
    pub(super) review: Option<String>,
}

impl Settled {
    fn new(action: Action, enforced: Verdict) -> Self {
        Self {
            action,
            notices: Vec::new(),
            enforced,
            review: None,
        }
    }

    fn with_notice(mut self, notice: String) -> Self {
        self.notices.push(notice);
        self
    }
}

/// An assessed call, with all that decides what is done about it.
pub(super) struct Settler<'a> {
    pub(super) options: &'a HookOptions,
    pub(super) queue: &'a Path,
    pub(super) in_force: &'a InForce,
    pub(super) cwd: &'a RealPath,
    pub(super) guard: &'a Guard<'a>,
    /// The sandbox of the run that the call comes from.
    pub(super) sandbox: Option<&'a dyn Sandbox>,
    pub(super) call: &'a Call,
    pub(super) assessment: &'a Assessment,
}

impl Settler<'_> {
    pub(super) fn settle(&self) -> Result<Settled, HookError> {
        let (Some(violation), Mode::Enforce) = (&self.assessment.violation, self.options.mode)
        else {
            return Ok(Settled::new(Action::Pass, Verdict::Pass));
        };
        let has_replacement = self.call.result.is_some() && self.assessment.rewritten.is_some();
        if self.assessment.verdict == Verdict::Ask {
            // The queue keeps the call, which must not hold a known value.
            self.guard.scanner().map_err(AssessError::from)?;
        }
        Ok(match self.assessment.verdict {
            Verdict::Pass | Verdict::Rewrite => self.go_on(violation),
            Verdict::Deny if has_replacement => self.withhold(violation),
            Verdict::Deny => self.deny(&self.way_past(violation)),
            Verdict::Ask => match self.sandbox {
                Some(sandbox) => self.ask_inside(sandbox, violation)?,
                None => self.ask(violation)?,
            },
        })
    }

    fn ask(&self, violation: &Violation) -> Result<Settled, QueueError> {
        if self.agent_can_ask() {
            return Ok(self.ask_through_agent(violation));
        }
        self.ask_through_queue(violation)
    }

    /// Nobody is asked for a yes that the sandbox would not honour.
    fn ask_inside(
        &self,
        sandbox: &dyn Sandbox,
        violation: &Violation,
    ) -> Result<Settled, QueueError> {
        let violations = &self.assessment.violations;
        let found = Clearances::of(sandbox, violations, &self.question(violation).preview)?;
        if let Some(why) = found.refusal {
            return Ok(self.deny(&format!(" {why}")));
        }
        if let Some(first) = found.waiting.first() {
            let advice: String = found
                .waiting
                .iter()
                .map(|review| format!(" {}", inert(&review.advice())))
                .collect();
            return Ok(Settled {
                enforced: Verdict::Ask,
                review: Some(first.id.clone()),
                ..self.deny(&advice)
            });
        }
        match found.remaining {
            Some(at) => self.ask(&violations[at]),
            None => Ok(Settled {
                review: found.approved,
                ..self.go_on(violation)
            }),
        }
    }

    /// Lets the call run, or its result be shown, in its final form.
    fn go_on(&self, violation: &Violation) -> Settled {
        match &self.assessment.rewritten {
            None => Settled::new(Action::Pass, Verdict::Pass),
            Some(value) if self.call.can_rewrite() => {
                Settled::new(Action::Rewrite(value.clone()), Verdict::Rewrite)
            }
            // The model has the result already. The record must not say that it was masked.
            Some(_) if self.call.result.is_some() => {
                let text = format!(
                    "Interlock could not mask this result, so the model has it in full. {}",
                    self.explain(Length::Short)
                );
                Settled::new(Action::Deny(text.clone()), Verdict::Pass).with_notice(text)
            }
            Some(_) => self.deny(&self.way_past(violation)),
        }
    }

    /// A result is denied by putting a notice in its place.
    fn withhold(&self, violation: &Violation) -> Settled {
        let mut settled = self.go_on(violation);
        if settled.enforced == Verdict::Rewrite {
            settled.enforced = Verdict::Deny;
        }
        settled
    }

    fn agent_can_ask(&self) -> bool {
        let is_unattended = self.options.is_unattended || self.call.is_unattended;
        // An agent's own prompt would run the call unmasked.
        self.call.channel.can_ask()
            && self.assessment.rewritten.is_none()
            && match self.options.reviews {
                Reviews::Fallback => !is_unattended,
                Reviews::Always => false,
                Reviews::Off => true,
            }
    }

    /// Uses an approval if the queue has one, and otherwise the agent's own prompt.
    fn ask_through_agent(&self, violation: &Violation) -> Settled {
        let ask = || {
            let text = format!("Interlock asks first. {}", self.explain(Length::Short));
            Settled::new(Action::Ask(text), Verdict::Ask)
        };
        match self.earlier_approval(violation) {
            Ok(Some(review)) => self.approved(violation, review),
            Ok(None) => ask(),
            // The prompt needs no queue, so a person can still decide.
            Err(error) => ask().with_notice(format!("Interlock: {error}.")),
        }
    }

    fn earlier_approval(&self, violation: &Violation) -> Result<Option<String>, QueueError> {
        if self.options.reviews == Reviews::Off {
            return Ok(None);
        }
        match Queue::open_if_there(self.queue)? {
            Some(queue) => self.redeem(&queue, &self.question(violation)),
            None => Ok(None),
        }
    }

    /// Uses an approval if the queue has one, and otherwise holds the call there.
    fn ask_through_queue(&self, violation: &Violation) -> Result<Settled, QueueError> {
        if self.options.reviews == Reviews::Off {
            let advice = format!(
                " It needs a person's approval, which this agent cannot ask for.{}",
                self.way_past(violation)
            );
            return Ok(self.deny(&advice));
        }
        let queue = Queue::open(self.queue)?;
        let question = self.question(violation);
        if let Some(review) = self.redeem(&queue, &question)? {
            return Ok(self.approved(violation, review));
        }
        let review = queue.file(self.fingerprint(&question), &question)?;
        let mut advice = format!(" {}", review.advice());
        // A person who has rejected the call has upheld the rule, so no pause is suggested.
        if review.status != Status::Rejected {
            advice += &self.way_past(violation);
        }
        Ok(Settled {
            enforced: Verdict::Ask,
            review: Some(review.id),
            ..self.deny(&advice)
        })
    }

    fn approved(&self, violation: &Violation, review: String) -> Settled {
        Settled {
            review: Some(review),
            ..self.go_on(violation)
        }
    }

    fn redeem(&self, queue: &Queue, question: &Question) -> Result<Option<String>, QueueError> {
        let call = self.call;
        let route = format!(
            "{} {} {}",
            self.options.route, call.channel.event, call.tool
        );
        let attempt = Attempt {
            call: call.parent.as_deref().or(call.id.as_deref()),
            route: &route,
            is_inner: call.parent.is_some(),
        };
        queue.redeem(self.fingerprint(question), &question.epoch, attempt)
    }

    fn fingerprint(&self, question: &Question) -> Hash {
        question.fingerprint(&self.call.identity())
    }

    fn question(&self, violation: &Violation) -> Question {
        Question {
            epoch: self.in_force.hash().to_string(),
            agent: self.call.channel.agent.name().into(),
            tool: self.call.tool_uri().into(),
            dir: self.cwd.to_string_lossy().into(),
            preview: preview_with(self.call, self.guard.scanner_so_far(), usize::MAX),
            rule: violation.rule.clone().unwrap_or_default(),
            reason: self.explain(Length::Full),
        }
    }

    /// What a person can do if the rule is wrong, as a sentence with a space before it.
    fn way_past(&self, violation: &Violation) -> String {
        let mut unsettled = self.in_force.unsettled.iter();
        if violation.layer.project().is_some()
            && unsettled.any(|status| status.state.waits_for_trust())
        {
            return " The version last trusted applies beside the current one, until a person runs `interlock trust add`.".into();
        }
        let violations = &self.assessment.violations;
        if violations.iter().any(|other| other.is_locked) {
            return String::new();
        }
        if violations.iter().any(|other| other.rule != violation.rule) {
            return " For each rule that is wrong here, a person can run `interlock pause RULE --for 30m`.".into();
        }
        if !violation.is_locked
            && let Some(rule) = &violation.rule
            && let Ok(quoted) = shlex::try_quote(rule)
        {
            return format!(
                " If the rule is wrong here, a person can run `interlock pause {} --for 30m`.",
                inert(&quoted)
            );
        }
        String::new()
    }

    fn explain(&self, length: Length) -> String {
        self.explain_with(length, "")
    }

    /// Each rule with its effects and its reason, the remarks and the advice, fit to be shown.
    fn explain_with(&self, length: Length, advice: &str) -> String {
        let mask = |text: &str| mask_secrets(&self.guard.scanner_so_far().mask(text));
        let mut lines = describe_all(&self.assessment.violations, length, &mask);
        if lines.len() > 1 {
            let count = format!("{} rules cover this call:", lines.len());
            lines = [count]
                .into_iter()
                .chain(lines.iter().map(|line| format!("- {line}")))
                .collect();
        }
        let shown = |text: &String| inert(&mask(text)).into_owned();
        let is_list = lines.len() > 1;
        let mut text = lines.iter().map(shown).collect::<Vec<_>>().join("\n");
        let remarks: Vec<_> = self.assessment.remarks.iter().map(shown).collect();
        let closing = remarks.join(" ") + advice;
        if !closing.is_empty() {
            // What is said of the whole call must not read as part of the last rule.
            text.extend([if is_list { "\n" } else { " " }, closing.trim_start()]);
        }
        text
    }

    fn deny(&self, advice: &str) -> Settled {
        let text = format!(
            "Interlock denied this. {}",
            self.explain_with(Length::Short, advice)
        );
        Settled::new(Action::Deny(text), Verdict::Deny)
    }
}
