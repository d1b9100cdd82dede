//! One call's verdict. Whatever evidence is supplied, the engine is asked again about the final form of the call.

use std::path::{Path, PathBuf};

use interlock_broker::Result;
use interlock_store::ledger::Enforced;
use interlock_engine::{Outcome, Request, decide, explain, monitors};
use interlock_ir::{Hazard, Operation, Requirement, uri};
use serde::Serialize;
use serde_json::Value;

use interlock_agents::Call;
use crate::detect::{self, Facts, Past, Tuning};
use crate::judge::{Given, Judge, Judgement, real_path};
use interlock_host::layers::Layers;
use crate::lower::{self, Effects, Loss, Object};
use crate::{Site, snapshot};

/// An effect, in the words that may be recorded: a command is only its program and subcommand.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Seen {
    /// The operation.
    pub operation: Operation,
    /// The URI.
    pub resource: String,
}

/// An effect that a policy does not simply allow.
#[derive(Clone, Debug, Serialize)]
pub struct Stop {
    /// The effect.
    pub effect: Seen,
    /// What the policy said.
    pub outcome: Outcome,
    /// `user` or `project`.
    pub layer: &'static str,
    /// The rule, unless the default decided.
    pub rule: Option<String>,
    /// The rule's reason.
    pub reason: String,
    /// Whether the rule cannot be paused.
    pub is_locked: bool,
    /// The evidence that is missing.
    pub missing: Vec<Requirement>,
    /// The real path that it is about.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    /// Whether a search or a formatter only comes upon that path.
    #[serde(skip)]
    pub is_swept: bool,
}

/// What the guard makes of a call.
#[derive(Clone, Debug, Serialize)]
pub struct Assessment {
    /// What should be done.
    pub verdict: Enforced,
    /// The strictest outcome, before any evidence was supplied.
    pub said: Outcome,
    /// The effect that decided, unless all were simply allowed.
    pub stop: Option<Stop>,
    /// The effects that are sure.
    pub effects: Vec<Seen>,
    /// The monitor rules that would have stopped an effect, each with that effect.
    pub monitored: Vec<(String, Seen)>,
    /// The arguments, or the result, with what was found masked.
    pub rewritten: Option<Value>,
    /// The work that was saved first.
    pub saved: Vec<snapshot::Saved>,
}

/// Everything that a verdict depends on.
pub struct Guard<'a> {
    /// Where the call is made.
    pub site: &'a Site,
    /// The policies.
    pub layers: &'a Layers,
    /// Whose rules apply.
    pub actor: &'a str,
    /// The folder beneath which work may really be saved. Without it, saving is only imagined.
    pub saves_under: Option<&'a Path>,
    /// Gives the session's earlier calls, the oldest first. It is asked only if a detector needs them.
    pub history: &'a dyn Fn() -> Result<Vec<Past>>,
    /// The call's digest and time, as the ledger has them for earlier calls.
    pub identity: (&'a str, jiff::Timestamp),
}

impl Stop {
    /// The hazard that it is about, if it is about one.
    pub fn hazard(&self) -> Option<Hazard> {
        Hazard::from_name(self.effect.resource.strip_prefix("hazard://")?)
    }

    /// The rule, the effect, the reason and what to do instead.
    pub fn describe(&self) -> String {
        let resource = &self.effect.resource;
        let effect = match self.hazard() {
            Some(hazard) => hazard.to_string(),
            None if self.effect.operation == Operation::Execute => {
                format!(
                    "running {}",
                    uri::split(resource).1.replace('/', " ").trim_end()
                )
            }
            None => format!("{} {resource}", self.effect.operation.verb()),
        };
        let Some(rule) = &self.rule else {
            return format!(
                "The {} policy stops {effect}: {}. Stay within what it allows, or ask the user to add a rule; a policy that is only meant to restrict should extend builtin:allow-rest.",
                self.layer, self.reason
            );
        };
        let reason = if self.reason.is_empty() {
            "the rule gives no reason; find another way, or ask the user"
        } else {
            self.reason.trim_end_matches('.')
        };
        let unobtainable: Vec<_> = self
            .missing
            .iter()
            .filter(|needed| {
                !matches!(
                    needed,
                    Requirement::HumanApproval(_) | Requirement::Snapshot
                )
            })
            .collect();
        let needs = if unobtainable.is_empty() {
            String::new()
        } else {
            format!(" It needs {}.", explain::requirements(unobtainable))
        };
        let around = if self.is_swept {
            " Leave that path out, or name narrower folders."
        } else {
            ""
        };
        format!(
            "Rule `{rule}` of the {} policy, for {effect}: {reason}.{needs}{around}",
            self.layer
        )
    }
}

/// The stop that matters most. Among equals a hazard, being the more telling, comes first.
pub(crate) fn strictest(stops: &[Stop]) -> Option<Stop> {
    let weight = |stop: &&Stop| {
        let is_hopeless = stop.missing.iter().any(|needed| {
            !matches!(
                needed,
                Requirement::HumanApproval(_) | Requirement::Snapshot | Requirement::Redacted
            )
        });
        let asks = stop
            .missing
            .iter()
            .any(|needed| matches!(needed, Requirement::HumanApproval(_)));
        (
            stop.outcome,
            stop.is_locked,
            is_hopeless,
            asks,
            stop.hazard()
                .is_some_and(|hazard| hazard != Hazard::SnapshotFailed),
        )
    };
    stops.iter().rev().max_by_key(weight).cloned()
}

fn needs(judgement: &Judgement, requirement: &Requirement) -> bool {
    judgement
        .stops
        .iter()
        .any(|stop| stop.missing.contains(requirement))
}

impl lower::ReadAccess for Guard<'_> {
    fn may_read(&self, file: &Path) -> bool {
        self.may_read(file.into())
    }
}

impl Guard<'_> {
    /// Whether any layer would stop or record this hazard, so that looking for it is worth the time.
    fn watches(&self, hazard: Hazard) -> bool {
        let request = Request::new(self.actor, Operation::Risk, hazard.uri());
        self.layers
            .all
            .iter()
            .map(|layer| decide(&layer.policy, &request))
            .any(|decision| match decision.rule {
                Some(_) => decision.outcome != Outcome::Allow || !monitors(&decision).is_empty(),
                // A policy that only lists what it allows has not asked for rates and budgets.
                None => !detect::needs_history(hazard),
            })
    }

    fn tuning(&self) -> Tuning<'_> {
        Tuning(
            self.layers
                .all
                .iter()
                .map(|layer| layer.policy.detectors())
                .collect(),
        )
    }

    /// The effects of a call, or of its result, with the hazards that the detectors find.
    fn effects(&self, call: &Call) -> Result<Effects<'_>> {
        let mut effects = if call.result.is_some() {
            Effects::new(self.site)
        } else {
            lower::lower(call, self.site, self)?
        };
        let facts = Facts {
            call,
            tuning: self.tuning(),
            history: self.history,
            identity: self.identity,
        };
        detect::run(&facts, &mut effects, |hazard| self.watches(hazard))?;
        Ok(effects)
    }

    fn judge(&self, effects: &Effects<'_>, given: Given) -> Result<Judgement> {
        let paths = effects.acts.iter().filter_map(|act| match &act.object {
            Object::Path(path, _) => Some(real_path(act.operation, path)),
            _ => None,
        });
        let layers = self.layers.reaching(paths)?;
        Ok(Judge {
            site: self.site,
            layers: &layers,
            actor: self.actor,
            given,
        }
        .judge(&effects.acts))
    }

    /// Whether the actor may read a file with no further evidence.
    pub(crate) fn may_read(&self, path: PathBuf) -> bool {
        let mut effects = Effects::new(self.site);
        effects.path(
            Operation::Read,
            path,
            lower::Extent::One,
            lower::Certainty::Maybe,
        );
        self.judge(&effects, Given::default())
            .is_ok_and(|found| found.stops.is_empty())
    }

    /// Lowers a call and decides it. The only change that this can make is to save a snapshot.
    pub fn assess(&self, call: &Call) -> Result<Assessment> {
        let (mut effects, mut given) = (self.effects(call)?, Given::default());
        let mut judgement = self.judge(&effects, given)?;
        let stop = strictest(&judgement.stops);
        let mut assessment = Assessment {
            verdict: Enforced::Pass,
            said: stop.as_ref().map_or(Outcome::Allow, |stop| stop.outcome),
            stop,
            effects: std::mem::take(&mut judgement.seen),
            monitored: std::mem::take(&mut judgement.monitored),
            rewritten: None,
            saved: Vec::new(),
        };
        if assessment.said == Outcome::Allow {
            return Ok(assessment);
        }
        let is_result = call.result.is_some();
        if is_result || needs(&judgement, &Requirement::Redacted) {
            let masked = self.masked(call, &judgement.stops);
            given.redacted = true;
            effects = self.effects(&masked)?;
            judgement = self.judge(&effects, given)?;
            assessment.rewritten = Some(masked.result.unwrap_or(masked.input))
                .filter(|value| value != call.result.as_ref().unwrap_or(&call.input));
        }
        let could_pass = self
            .judge(
                &effects,
                Given {
                    approval: !is_result,
                    snapshot: true,
                    ..given
                },
            )?
            .stops;
        if could_pass.is_empty() && needs(&judgement, &Requirement::Snapshot) {
            assessment.saved = self.save(&mut effects, &judgement.stops, call);
            given.snapshot = true;
            judgement = self.judge(&effects, given)?;
        }
        let hopeless = if given.snapshot {
            self.judge(
                &effects,
                Given {
                    approval: true,
                    ..given
                },
            )?
            .stops
        } else {
            could_pass
        };
        let was_withheld = is_result
            && assessment
                .stop
                .as_ref()
                .is_some_and(|stop| stop.missing != [Requirement::Redacted]);
        assessment.verdict = if !hopeless.is_empty() || was_withheld {
            Enforced::Deny
        } else if !judgement.stops.is_empty() {
            Enforced::Ask
        } else if assessment.rewritten.is_some() {
            Enforced::Rewrite
        } else {
            Enforced::Pass
        };
        assessment.stop = strictest(&hopeless)
            .or_else(|| strictest(&judgement.stops))
            .or(assessment.stop);
        Ok(assessment)
    }

    /// The call with what the detectors found masked. In a result, text that a rule denies is withheld whole.
    fn masked(&self, call: &Call, stops: &[Stop]) -> Call {
        let mut masked = call.clone();
        let (is_result, tuning) = (call.result.is_some(), self.tuning());
        let value = masked.result.as_mut().unwrap_or(&mut masked.input);
        for stop in stops {
            let only_masks = stop.missing.contains(&Requirement::Redacted)
                && (!is_result || stop.missing.len() == 1);
            let withheld = (!only_masks)
                .then(|| format!("[Interlock withheld this text. {}]", stop.describe()));
            let hazards = stop.hazard().map_or(
                vec![Hazard::SecretOutbound, Hazard::PersonalData],
                |hazard| vec![hazard],
            );
            for hazard in hazards.into_iter().filter(|_| only_masks || is_result) {
                detect::redact(hazard, &tuning, value, withheld.as_deref());
            }
        }
        masked
    }

    /// Saves what the call would lose. Whatever cannot be saved is a hazard of its own.
    fn save(&self, effects: &mut Effects<'_>, stops: &[Stop], call: &Call) -> Vec<snapshot::Saved> {
        let mut losses: Vec<Loss> = effects.losses.clone();
        let mut is_whole = true;
        for stop in stops
            .iter()
            .filter(|stop| stop.missing.contains(&Requirement::Snapshot))
        {
            match stop
                .path
                .as_deref()
                .map(|path| snapshot::work_at(self.site, path))
            {
                Some(Some(loss)) => losses.push(loss),
                Some(None) => is_whole = false,
                None if stop.hazard().is_some_and(|hazard| {
                    matches!(hazard, Hazard::DiscardFiles | Hazard::DiscardWork)
                }) =>
                {
                    is_whole &= !effects.losses.is_empty()
                }
                // Any other effect may change anything in the project.
                None => match self
                    .site
                    .places
                    .repos
                    .first()
                    .and_then(|root| snapshot::work_at(self.site, root))
                {
                    Some(loss) => losses.push(loss),
                    None => is_whole = false,
                },
            }
        }
        losses.sort_by(|a, b| a.root.cmp(&b.root));
        let mut saved = Vec::new();
        for of_root in losses.chunk_by(|a, b| a.root == b.root) {
            let (root, files) = (
                &of_root[0].root,
                of_root.iter().flat_map(|loss| loss.files.clone()).collect(),
            );
            let is_real = self.saves_under.map(|folder| root.starts_with(folder));
            let result = snapshot::save(
                root,
                files,
                &call.preview(200),
                &|path| self.may_read(root.join(path)),
                is_real == Some(true),
            );
            is_whole &=
                is_real != Some(false) && result.as_ref().is_ok_and(|done| done.left_out == 0);
            saved.extend(
                result
                    .ok()
                    .filter(|done| !done.files.is_empty() && is_real != Some(false)),
            );
        }
        if !is_whole {
            effects.hazard(Hazard::SnapshotFailed);
        }
        saved
    }
}
