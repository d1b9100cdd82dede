//! Puts one request to a layer, with the evidence that the guard can stand behind.

use interlock_engine::{Decision, Nearness, Outcome, Request, decide_supplying, monitors};
use interlock_host::in_force::{Layer, LayerOwner};
use interlock_host::paths::{AbsPath, RealPath, RepoPath};
use interlock_ir::packs::is_ask_about_env_files;
use interlock_ir::{Hazard, Operation, Policy, Requirement, Uri, View, uri};

use super::judgement::{Judgement, RecordedEffect, Violation};
use crate::effects::{Certainty, ContentGate, Stake, Unknown};
use crate::site::Site;

const KEYS_ADVICE: &str =
    "Its keys can be listed unasked with `cut -d= -f1`, if each value is on one line.";

/// The evidence that is taken as given. The judge works `not_merged` out for itself.
#[derive(Clone, Copy, Default)]
pub(crate) struct Supplied {
    approval: bool,
    snapshot: bool,
    masking: bool,
}

impl Supplied {
    pub(crate) fn and_approval(self) -> Self {
        Self {
            approval: true,
            ..self
        }
    }

    pub(crate) fn and_snapshot(self) -> Self {
        Self {
            snapshot: true,
            ..self
        }
    }

    pub(crate) fn and_masking(self) -> Self {
        Self {
            masking: true,
            ..self
        }
    }
}

/// Judges effects for one actor, under some layers.
pub(crate) struct Judge<'a> {
    pub(crate) site: &'a Site,
    pub(crate) layers: &'a [Layer],
    pub(crate) actor: &'a str,
    pub(crate) gate: &'a dyn ContentGate,
    pub(crate) supplied: Supplied,
    pub(crate) view: View,
}

/// One request, before it is put to a layer.
#[derive(Clone, Copy)]
pub(super) struct Query<'q> {
    pub(super) operation: Operation,
    pub(super) uri: &'q Uri,
    /// What records and messages show in place of the URI.
    pub(super) label: &'q Uri,
    pub(super) certainty: Certainty,
    pub(super) nearness: Nearness,
    pub(super) path: Option<&'q AbsPath>,
    pub(super) hazard: Option<Hazard>,
    pub(super) stake: Stake,
    pub(super) advice: Option<&'q str>,
    /// What could not be read, if the effect is assumed for that reason.
    pub(super) unknown: Option<&'q Unknown>,
}

impl<'q> Query<'q> {
    pub(super) fn new(operation: Operation, uri: &'q Uri, certainty: Certainty) -> Self {
        Self {
            operation,
            uri,
            label: uri,
            certainty,
            nearness: Nearness::Nearest,
            path: None,
            hazard: None,
            stake: Stake::Content,
            advice: None,
            unknown: None,
        }
    }

    pub(super) fn recorded(&self) -> RecordedEffect {
        RecordedEffect {
            operation: self.operation,
            resource: self.label.clone(),
        }
    }

    /// Whether a decision stops an effect that is only this certain.
    fn is_stopped_by(&self, decision: &Decision<'_, '_>) -> bool {
        if decision.outcome == Outcome::Allow {
            return false;
        }
        let is_specific = || decision.is_specific(self.nearness);
        match self.certainty {
            Certainty::Sure => decision.stops(self.nearness),
            Certainty::Maybe => is_specific(),
            Certainty::Swept => decision.outcome == Outcome::Deny && is_specific(),
            Certainty::Glance => decision.rule.is_some_and(|rule| rule.locked) && is_specific(),
        }
    }
}

impl Judge<'_> {
    /// Judges a request that is about no path. Another project's policy has no say in it.
    pub(super) fn ask_own_layers(&self, found: &mut Judgement, query: Query<'_>) {
        if query.certainty == Certainty::Sure {
            found.recorded.push(query.recorded());
        }
        for layer in self.layers {
            if !matches!(layer.owner, LayerOwner::OtherProject(_)) {
                self.ask(found, layer, query);
            }
        }
    }

    pub(super) fn hazard(
        &self,
        found: &mut Judgement,
        hazard: Hazard,
        certainty: Certainty,
        unknown: Option<&Unknown>,
    ) {
        let uri = Uri::new(hazard.uri());
        let query = Query {
            hazard: Some(hazard),
            unknown,
            ..Query::new(Operation::Risk, &uri, certainty)
        };
        self.ask_own_layers(found, query);
    }

    /// Judges a secret in output as if it had been shown, since nothing could mask it then.
    pub(super) fn exposure(&self, found: &mut Judgement, advice: &str) {
        let uri = Uri::new(Hazard::SecretInResult.uri());
        let query = Query {
            hazard: Some(Hazard::SecretInResult),
            advice: Some(advice),
            ..Query::new(Operation::Risk, &uri, Certainty::Sure)
        };
        self.ask_own_layers(found, query);
    }

    /// Judges a change to files that could not be listed.
    pub(super) fn unknown_target(&self, found: &mut Judgement, unknown: &Unknown) {
        self.hazard(
            found,
            Hazard::UnresolvedTarget,
            Certainty::Sure,
            Some(unknown),
        );
    }

    pub(super) fn ask(&self, found: &mut Judgement, layer: &Layer, query: Query<'_>) {
        self.ask_policy(found, layer, &layer.policy, query);
    }

    fn ask_policy(&self, found: &mut Judgement, layer: &Layer, policy: &Policy, query: Query<'_>) {
        let mut request = Request::new(self.actor, query.operation, query.uri);
        let decision = decide_supplying(self.view, policy, &mut request, |needed| {
            self.is_met(needed, query)
        });
        let is_env_file = decision.rule.is_some_and(is_ask_about_env_files);
        if is_env_file && query.stake == Stake::Nothing {
            // The later rules still have their say, as on a new file outside the project.
            return self.ask_policy(found, layer, &policy.without(is_ask_about_env_files), query);
        }
        let has_keys =
            is_env_file && query.operation == Operation::Read && query.uri.contains(".env");
        let advice = if has_keys {
            Some(KEYS_ADVICE)
        } else {
            query.advice
        };
        for rule in monitors(&decision) {
            let if_enforced = Decision {
                outcome: Outcome::without_evidence(Some(rule)),
                rule: Some(rule),
                ..decision
            };
            if query.is_stopped_by(&if_enforced) {
                found.monitored.push((rule.id.clone(), query.recorded()));
            }
        }
        if !query.is_stopped_by(&decision) {
            return;
        }
        found.violations.push(Violation {
            effect: query.recorded(),
            outcome: decision.outcome,
            layer: layer.owner.clone(),
            rule: decision.rule.map(|rule| rule.id.clone()),
            reason: match decision.rule {
                Some(rule) => rule.reason.clone(),
                None => decision.reason().into(),
            },
            is_locked: layer.owner == LayerOwner::Organisation
                || decision.rule.is_some_and(|rule| rule.locked),
            is_hook_only: decision.rule.is_none_or(|rule| rule.hook_only),
            missing: decision.missing().cloned().collect(),
            unknown: query.unknown.map(Unknown::to_string),
            advice: Vec::from_iter(advice.map(String::from)),
            quotes: Vec::new(),
            target: self.target(query),
            position: 0,
            hazard: query.hazard,
            path: query.path.cloned(),
            is_swept: query.certainty == Certainty::Swept,
        });
    }

    fn target(&self, query: Query<'_>) -> String {
        let body = query.label.body();
        match (query.path, query.operation) {
            // The guard makes this name up, for any file that may be there when the command runs.
            (Some(path), _) if path.ends_with("_") && !path.exists() => {
                self.site.shown(&path.with_file_name("*"))
            }
            (Some(path), _) if query.label.ends_with('/') => self.site.shown(path) + "/",
            (Some(path), _) => self.site.shown(path),
            (None, Operation::Execute) => body.replace('/', " ").trim_end().into(),
            (None, Operation::Push | Operation::ForcePush) => {
                body.strip_prefix("branch/").unwrap_or(body).into()
            }
            (None, Operation::Risk | Operation::Connect) => body.into(),
            (None, _) => query.label.to_string(),
        }
    }

    fn is_met(&self, needed: &Requirement, query: Query<'_>) -> bool {
        match needed {
            Requirement::HumanApproval(_) => self.supplied.approval,
            Requirement::Snapshot => self.supplied.snapshot,
            // A hazard that is still found after masking has not been masked.
            Requirement::Redacted => self.supplied.masking && query.operation != Operation::Risk,
            Requirement::NotMerged => self.is_unmerged(query),
            _ => false,
        }
    }

    /// Whether git shows that a path is not on the default branch. Where it cannot say, the answer is no.
    fn is_unmerged(&self, query: Query<'_>) -> bool {
        if query.uri.root() == uri::REPO
            && let Some(path) = query.path
            && let Some(relative) = RepoPath::new(query.uri.body())
            && let Some(root) = path.ancestors().nth(relative.components().count())
            && let Ok(Some(repo)) = self.site.repo(&RealPath::resolve(root))
            && let Ok(merged) = repo.merged()
        {
            return matches!(merged.contains(&relative), Ok(false));
        }
        false
    }
}
