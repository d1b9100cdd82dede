//! One call's verdict.
//!
//! A rule may allow an effect once there is evidence for it: that something was masked, that work
//! was saved, or that a person approved. The guard supplies the first two itself. After each, the
//! policies are asked again about the call as it then stands.

mod guard;
mod secrets;

use std::cell::OnceCell;
use std::path::Path;

use interlock_agents::Call;
use interlock_engine::Outcome;
use interlock_host::in_force::{InForce, Layer};
use interlock_host::trust::TrustError;
use interlock_ir::{AGENT, Domain, Hazard, Operation, Requirement, Uri, View};
use serde::Serialize;
use serde_json::Value;

pub use self::guard::{AssessError, Guard};
use self::secrets::masked_at_source;
use crate::checkpoint::{self, Review, SaveReport, Saving};
use crate::detect::secrets::Scanner;
use crate::detect::{Detectors, Masking, Session};
use crate::effects::{Certainty, Effects, Extent};
use crate::gate::{HiddenPaths, Subject};
use crate::judge::{Judge, Judgement, RecordedEffect, Supplied, Violation};
use crate::lower::lower;
use crate::masking::Environment;
use crate::site::Site;
use crate::verdict::Verdict;

/// What the guard makes of a call.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// What should be done.
    pub verdict: Verdict,
    /// The strictest outcome, before any evidence was supplied.
    pub said: Outcome,
    /// The effect that decided, unless all were simply allowed.
    #[serde(rename = "stop")]
    pub violation: Option<Violation>,
    /// That violation, and then each other one that the verdict covers.
    #[serde(skip)]
    pub(crate) violations: Vec<Violation>,
    /// The effects that are sure.
    pub effects: Vec<RecordedEffect>,
    /// The monitor rules that would have stopped an effect, each with that effect.
    pub monitored: Vec<(String, RecordedEffect)>,
    /// The arguments, or the result, with what was found masked.
    pub rewritten: Option<Value>,
    /// Sentences that go with the violation: the files at risk, and any that could not be saved.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    #[serde(skip)]
    pub(crate) save_report: SaveReport,
}

/// One form of a call, with what the policies say to it given some evidence.
struct Examination<'e> {
    effects: Effects<'e>,
    layers: Vec<Layer>,
    supplied: Supplied,
    judgement: Judgement,
    /// What to tell an agent that takes a mask for a file's text.
    about_mask: Option<String>,
}

/// How a call or a result that is not simply allowed comes out.
struct Resolution {
    verdict: Verdict,
    /// The violations that masking and saving have not met, the strictest first.
    remaining: Vec<Violation>,
    rewritten: Option<Value>,
    remarks: Vec<String>,
    save_report: SaveReport,
    /// The monitor rules' findings, if a failure to save has added to them.
    monitored: Option<Vec<(String, RecordedEffect)>>,
}

impl Resolution {
    fn new(verdict: Verdict, remaining: Vec<Violation>, rewritten: Option<Value>) -> Self {
        Self {
            verdict,
            remaining,
            rewritten,
            remarks: Vec::new(),
            save_report: SaveReport::default(),
            monitored: None,
        }
    }

    /// For when no violation remains.
    fn allowed(rewritten: Option<Value>) -> Self {
        let verdict = match rewritten {
            Some(_) => Verdict::Rewrite,
            None => Verdict::Pass,
        };
        Self::new(verdict, Vec::new(), rewritten)
    }
}

impl<'a> Guard<'a> {
    /// A guard for the agent, which writes nothing.
    pub fn new(site: &'a Site, in_force: &'a InForce) -> Self {
        Self {
            subject: Subject {
                site,
                in_force,
                actor: AGENT,
                hidden: None,
            },
            saving: Saving::Imagined,
            environment: None,
            by_looks: Scanner::default(),
            by_value: OnceCell::new(),
        }
    }

    /// With this actor's rules in place of the agent's.
    #[must_use]
    pub fn for_actor(mut self, actor: &'a str) -> Self {
        self.subject.actor = actor;
        self
    }

    /// With no verdict depending on the content of these files.
    #[must_use]
    pub fn hiding(mut self, hidden: &'a dyn HiddenPaths) -> Self {
        self.subject.hidden = Some(hidden);
        self
    }

    /// With a checkpoint before each call that may change a file.
    #[must_use]
    pub fn saving(mut self, saving: Saving) -> Self {
        self.saving = saving;
        self
    }

    /// With secrets found by value too: those of this environment, and of the secret files.
    #[must_use]
    pub fn learning(mut self, environment: &'a Environment) -> Self {
        self.environment = Some(environment);
        self
    }

    /// Decides a call, or its result. The only change that this can make is a checkpoint.
    pub fn assess(&self, call: &Call, session: &Session<'_>) -> Result<Assessment, AssessError> {
        let mut as_sent = self.examine(call, session, Supplied::default())?;
        let mut effects = std::mem::take(&mut as_sent.judgement.recorded);
        effects.extend(masked_at_source(call).filter(|effect| !effects.contains(effect)));
        let monitored = std::mem::take(&mut as_sent.judgement.monitored);
        let strictest = as_sent.judgement.strictest();
        let said = strictest
            .as_ref()
            .map_or(Outcome::Allow, |violation| violation.outcome);

        let about_mask = as_sent.about_mask.take();

        let mut resolution = match &call.result {
            Some(_) if strictest.is_none() => Resolution::allowed(None),
            Some(result) => self.resolve_result(call, result, session, &as_sent)?,
            None => self.resolve_call(call, session, as_sent)?,
        };
        if let Some(violation) = resolution.remaining.first()
            && violation.hazard == Some(Hazard::MaskWritten)
        {
            resolution.remarks.extend(about_mask);
        }
        if resolution.remaining.is_empty() {
            resolution.remaining.extend(strictest);
        }
        Ok(Assessment {
            verdict: resolution.verdict,
            said,
            violation: resolution.remaining.first().cloned(),
            violations: resolution.remaining,
            effects,
            monitored: resolution.monitored.unwrap_or(monitored),
            rewritten: resolution.rewritten,
            remarks: resolution.remarks,
            save_report: resolution.save_report,
        })
    }

    /// Ends a call's checkpoint, and finds what it has changed against the policies.
    pub(crate) fn review(&self, call: &Call, ledger: Option<&Path>) -> Review {
        match self.saving {
            Saving::Imagined => Review::default(),
            Saving::Anywhere | Saving::Under(_) => checkpoint::review(self.subject, call, ledger),
        }
    }

    /// What would stop these single requests, with no evidence supplied.
    pub fn check(&self, requests: &[(Operation, Uri)]) -> Result<Option<Violation>, TrustError> {
        let site = self.subject.site;
        let mut effects = Effects::new(site, &self.subject);
        for (operation, uri) in requests {
            if operation.domain() == Domain::Path
                && let Some(root) = site.places.dirs_of(uri.root()).first()
            {
                let path = root.join(uri.body());
                effects.path(*operation, path, Extent::One, Certainty::Sure);
            } else if *operation == Operation::Risk
                && let Some(hazard) = Hazard::from_name(uri.body())
            {
                effects.hazard(hazard);
            } else {
                effects.resource(*operation, uri.clone(), Certainty::Sure);
            }
        }
        let layers = self.subject.layers_reached(effects.all())?;
        Ok(self
            .judge(&effects, &layers, Supplied::default())
            .strictest())
    }

    /// Lowers a call, runs the detectors on it, and judges all that they find.
    fn examine(
        &self,
        call: &Call,
        session: &Session<'_>,
        supplied: Supplied,
    ) -> Result<Examination<'_>, AssessError> {
        let mut effects = Effects::new(self.subject.site, &self.subject);
        let mut about_mask = None;
        if let Some(result) = &call.result {
            self.detectors(self.scanner()?)
                .inspect_result(result, &mut effects);
        } else {
            lower(&mut effects, call)?;
            self.foresee_secrets(call, &mut effects)?;
            let scanner = if effects.is_outbound {
                self.scanner()?
            } else {
                &self.by_looks
            };
            self.detectors(scanner)
                .inspect_call(&call.input, session, &mut effects)?;
            about_mask = self.explain_written_mask(call, &effects)?;
            if about_mask.is_some() {
                effects.hazard(Hazard::MaskWritten);
            }
        }
        let layers = self.subject.layers_reached(effects.all())?;
        let judgement = self.judge(&effects, &layers, supplied);
        Ok(Examination {
            effects,
            layers,
            supplied,
            judgement,
            about_mask,
        })
    }

    fn detectors<'d>(&'d self, scanner: &'d Scanner) -> Detectors<'d> {
        let Subject {
            in_force, actor, ..
        } = self.subject;
        let policies = in_force.layers_for(actor).map(|layer| &*layer.policy);
        Detectors::new(policies.collect(), actor, scanner)
    }

    fn judge(&self, effects: &Effects<'_>, layers: &[Layer], supplied: Supplied) -> Judgement {
        let judge = Judge {
            site: self.subject.site,
            layers,
            actor: self.subject.actor,
            gate: &self.subject,
            supplied,
            view: View::Full,
        };
        let mut judgement = judge.judge(effects.all());
        if self
            .subject
            .hidden
            .is_some_and(crate::HiddenPaths::has_own_loopback)
        {
            judgement
                .violations
                .retain(|violation| !violation.is_connection_to_loopback());
        }
        judgement.trace_to(effects);
        judgement
    }

    /// For a call that has yet to run: mask, then save, then ask a person.
    fn resolve_call(
        &self,
        call: &Call,
        session: &Session<'_>,
        as_sent: Examination<'_>,
    ) -> Result<Resolution, AssessError> {
        let (mut examined, rewritten) = if as_sent.judgement.needs(&Requirement::Redacted) {
            self.mask_arguments(call, session, &as_sent.judgement)?
        } else {
            (as_sent, None)
        };
        // Nothing is saved for a call that cannot run anyway.
        if let Some(denied) = self.beyond_remedy(&examined) {
            return Ok(Resolution::new(Verdict::Deny, denied, rewritten));
        }
        let save_report = self.save_first(call, &mut examined);
        // A failure to save is a hazard of its own, which a policy may deny or monitor.
        let monitored = save_report
            .failure
            .is_some()
            .then(|| examined.judgement.monitored.clone());
        let mut resolution = if save_report.failure.is_some()
            && let Some(denied) = self.beyond_remedy(&examined)
        {
            Resolution::new(Verdict::Deny, denied, rewritten)
        } else if !examined.judgement.violations.is_empty() {
            Resolution::new(Verdict::Ask, examined.judgement.ranked(), rewritten)
        } else {
            Resolution::allowed(rewritten)
        };
        if !resolution.remaining.is_empty() {
            resolution.remarks = save_report.remarks(&examined.effects);
        }
        resolution.save_report = save_report;
        resolution.monitored = monitored;
        Ok(resolution)
    }

    /// The violations that would remain even with the work saved and a person's approval, if any would.
    fn beyond_remedy(&self, examined: &Examination<'_>) -> Option<Vec<Violation>> {
        if examined.judgement.violations.is_empty() {
            return None;
        }
        let at_best = examined.supplied.and_snapshot().and_approval();
        let remaining = self
            .judge(&examined.effects, &examined.layers, at_best)
            .ranked();
        (!remaining.is_empty()).then_some(remaining)
    }

    /// Masks what rules want masked in the arguments, and examines the call in that form. It also
    /// gives the new arguments, if they differ.
    fn mask_arguments(
        &self,
        call: &Call,
        session: &Session<'_>,
        judgement: &Judgement,
    ) -> Result<(Examination<'_>, Option<Value>), AssessError> {
        let mut masked = call.clone();
        let detectors = self.detectors(self.scanner()?);
        for violation in &judgement.violations {
            // A secret that the call would print is not in its arguments.
            if violation.needs(&Requirement::Redacted)
                && violation.hazard != Some(Hazard::SecretInResult)
            {
                detectors.mask(violation.hazard, &mut masked.input, Masking::Findings);
            }
        }
        let examined = self.examine(&masked, session, Supplied::default().and_masking())?;
        Ok((
            examined,
            (masked.input != call.input).then_some(masked.input),
        ))
    }

    /// Makes the call's checkpoint, and judges it again if that changes anything.
    fn save_first(&self, call: &Call, examined: &mut Examination<'_>) -> SaveReport {
        let report = checkpoint::save(
            &self.saving,
            call,
            &examined.effects,
            &examined.judgement.violations,
        );
        if report.failure.is_some() {
            examined.effects.hazard(Hazard::SnapshotFailed);
        }
        if report.failure.is_some() || examined.judgement.needs(&Requirement::Snapshot) {
            examined.supplied = examined.supplied.and_snapshot();
            examined.judgement = self.judge(&examined.effects, &examined.layers, examined.supplied);
        }
        report
    }

    /// For a result, which nobody can be asked about: mask what may be masked, and withhold the rest.
    fn resolve_result(
        &self,
        call: &Call,
        result: &Value,
        session: &Session<'_>,
        as_sent: &Examination<'_>,
    ) -> Result<Resolution, AssessError> {
        let only_needs_masking =
            |violation: &Violation| violation.missing == [Requirement::Redacted];
        let violations = &as_sent.judgement.violations;
        let detectors = self.detectors(self.scanner()?);
        let notice_of = |violation: &Violation| {
            format!("[Interlock withheld this text. {}]", violation.describe())
        };
        let mut shown = result.clone();
        for violation in violations {
            let notice = notice_of(violation);
            let masking = if only_needs_masking(violation) {
                Masking::Findings
            } else {
                Masking::WholeTexts(&notice)
            };
            detectors.mask(violation.hazard, &mut shown, masking);
        }
        let mut masked = Call {
            result: Some(shown),
            ..call.clone()
        };
        let examined = self.examine(&masked, session, Supplied::default().and_masking())?;
        let remaining = examined.judgement.ranked();
        // What is still found after masking must not be shown.
        if let Some(shown) = &mut masked.result {
            for violation in &examined.judgement.violations {
                let notice = notice_of(violation);
                detectors.mask(violation.hazard, shown, Masking::WholeTexts(&notice));
            }
        }
        let rewritten = masked.result.filter(|shown| shown != result);
        if remaining.is_empty() && violations.iter().all(only_needs_masking) {
            Ok(Resolution::allowed(rewritten))
        } else {
            Ok(Resolution::new(Verdict::Deny, remaining, rewritten))
        }
    }
}
