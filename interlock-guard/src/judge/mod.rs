//! Effects become requests, and each layer decides them exactly as `interlock decide` would.

mod paths;

use std::path::{Path, PathBuf};

use interlock_host::places;
use interlock_engine::{Decision, Evidence, Outcome, Request, decide, monitors};
use interlock_ir::{Operation, Requirement, uri};

pub(crate) use self::paths::real_path;
use crate::Site;
use crate::assess::{Seen, Stop};
use interlock_host::layers::Layer;
use crate::lower::{Act, Certainty, Object};

/// The evidence that the guard can stand behind, besides `not_merged`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Given {
    pub approval: bool,
    pub snapshot: bool,
    pub redacted: bool,
}

#[derive(Default)]
pub(crate) struct Judgement {
    pub stops: Vec<Stop>,
    /// The effects that are sure, as the ledger may record them.
    pub seen: Vec<Seen>,
    /// Each monitor rule that would have stopped an effect, with that effect.
    pub monitored: Vec<(String, Seen)>,
}

pub(crate) struct Judge<'a> {
    pub site: &'a Site,
    pub layers: &'a [Layer],
    pub actor: &'a str,
    pub given: Given,
}

/// One request, before it is put to a layer.
#[derive(Clone, Copy)]
struct Question<'q> {
    operation: Operation,
    uri: &'q str,
    label: &'q str,
    path: Option<&'q Path>,
    /// Whether this is the only name, or a path's name under the nearest root.
    is_nearest: bool,
    certainty: Certainty,
}

impl<'q> Question<'q> {
    /// About a resource that is no path.
    fn about(operation: Operation, uri: &'q str, certainty: Certainty) -> Self {
        Self {
            operation,
            uri,
            label: uri,
            path: None,
            is_nearest: true,
            certainty,
        }
    }
}

impl Judge<'_> {
    pub fn judge(&self, acts: &[Act]) -> Judgement {
        let mut found = Judgement::default();
        for Act {
            operation,
            object,
            certainty,
        } in acts
        {
            match object {
                Object::Uri(uri) => {
                    self.plain(&mut found, Question::about(*operation, uri, *certainty))
                }
                Object::Command { uri, label } => self.plain(
                    &mut found,
                    Question {
                        label,
                        ..Question::about(*operation, uri, *certainty)
                    },
                ),
                Object::Path(path, extent) => {
                    self.path(&mut found, *operation, path, extent, *certainty)
                }
            }
        }
        found
    }

    fn plain(&self, found: &mut Judgement, question: Question<'_>) {
        if question.certainty == Certainty::Sure {
            found.seen.push(Seen {
                operation: question.operation,
                resource: question.label.into(),
            });
        }
        self.layers
            .iter()
            .filter(|layer| !layer.is_foreign)
            .for_each(|layer| self.ask(found, layer, question));
    }

    fn ask(&self, found: &mut Judgement, layer: &Layer, question: Question<'_>) {
        let mut request = Request::new(self.actor, question.operation, question.uri);
        let is_met = |needed: &&Requirement| match needed {
            Requirement::HumanApproval(_) => self.given.approval,
            Requirement::Snapshot => self.given.snapshot,
            // A hazard that is masked is no longer found, and so needs no evidence.
            Requirement::Redacted => self.given.redacted && question.operation != Operation::Risk,
            Requirement::NotMerged => self.is_unmerged(question),
            _ => false,
        };
        let mut decision = decide(&layer.policy, &request);
        let evidence: Vec<_> = decision
            .missing()
            .filter(is_met)
            .map(Evidence::meeting)
            .collect();
        if !evidence.is_empty() {
            request.evidence = evidence;
            decision = decide(&layer.policy, &request);
        }
        let seen = || Seen {
            operation: question.operation,
            resource: question.label.into(),
        };
        for rule in monitors(&decision) {
            let imagined = Decision {
                outcome: Outcome::without_evidence(Some(rule)),
                rule: Some(rule),
                ..decision
            };
            found
                .monitored
                .extend(counts(&imagined, question).then(|| (rule.id.clone(), seen())));
        }
        if counts(&decision, question) {
            found.stops.push(Stop {
                effect: seen(),
                outcome: decision.outcome,
                layer: layer.name(),
                rule: decision.rule.map(|rule| rule.id.clone()),
                reason: decision
                    .rule
                    .map_or_else(|| decision.reason().into(), |rule| rule.reason.clone()),
                is_locked: decision.rule.is_some_and(|rule| rule.locked),
                missing: decision.missing().cloned().collect(),
                path: question.path.map(Into::into),
                is_swept: question.certainty == Certainty::Swept,
            });
        }
    }

    fn is_unmerged(&self, question: Question<'_>) -> bool {
        let Some((relative, path)) = question
            .uri
            .strip_prefix(uri::REPO)
            .map(Path::new)
            .zip(question.path)
        else {
            return false;
        };
        let root = path.ancestors().nth(relative.components().count());
        let relative: PathBuf = relative.components().collect();
        root.and_then(|root| self.site.repo(root)?.ok())
            .is_some_and(|repo| !repo.merged().contains(&relative))
    }
}

fn counts(decision: &Decision<'_, '_>, question: Question<'_>) -> bool {
    let is_named = || places::is_named(decision, question.is_nearest);
    decision.outcome != Outcome::Allow
        && match question.certainty {
            Certainty::Sure => true,
            Certainty::Maybe => is_named(),
            Certainty::Swept => decision.outcome == Outcome::Deny && is_named(),
            Certainty::Glance => decision.rule.is_some_and(|rule| rule.locked) && is_named(),
        }
}
