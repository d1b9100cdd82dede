//! What the base's policy says about one changed path.

use std::path::Path;

use interlock_engine::{Evidence, Outcome, Request, decide_in};
use interlock_ir::{Domain, Operation, Policy, Requirement, Rule, View, suggest, uri};

use super::changes::{Change, ChangeKind};
use super::{APPROVAL, Finding, Question, Way, records};
use interlock_host::git::Revision;
use interlock_host::policy_file::Loaded;
use crate::publish::{publishing_rules, record, reserving_rule, signing_keys};
use crate::{Error, Result, project};

/// A finding, with what the ways through need to know.
pub(super) struct Stopped<'a> {
    pub change: &'a Change,
    /// The rules that let the broker publish the path.
    pub publishers: Vec<&'a Rule>,
    pub finding: Finding,
}

impl Stopped<'_> {
    /// Whether it has yet to find a way through.
    pub fn is_open(&self) -> bool {
        self.finding.passed_by.is_none()
    }

    pub fn generator(&self) -> Option<&str> {
        self.publishers.iter().find_map(|rule| rule.generator())
    }

    /// The keys whose signed record would let it through.
    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.publishers.iter().flat_map(|rule| signing_keys(rule))
    }

    fn remedy(&self, wants_unmerged: bool) -> String {
        if let Some(command) = self.generator() {
            format!(
                "make it with `interlock generate`, and let `gate --regenerate` reproduce it with `{command}`; or {APPROVAL}"
            )
        } else if self.keys().next().is_some() {
            format!(
                "publish it with `--sign KEY` and commit the record in {}; or {APPROVAL}",
                record::FOLDER
            )
        } else if wants_unmerged && !self.change.is_link() {
            format!("leave merged files as they are and add a new one; or {APPROVAL}")
        } else {
            format!("revert it, or {APPROVAL}")
        }
    }
}

/// Why one operation on one URI is stopped.
struct Objection<'p> {
    operation: Operation,
    rule: Option<&'p Rule>,
    reason: String,
    wants_unmerged: bool,
    passed_by: Option<Way>,
}

pub(super) struct Judge<'a> {
    policy: &'a Policy,
    actor: &'a str,
    base: &'a Revision<'a>,
    /// The policy's own files. What changing them does is judged apart, so only a rule that names them stops them.
    own: Vec<&'a Path>,
}

impl<'a> Judge<'a> {
    pub fn new(
        loaded: &'a Loaded,
        question: &Question<'a>,
        base: &'a Revision<'a>,
    ) -> Result<Self> {
        let (policy, actor) = (&loaded.policy, question.actor);
        if !policy.actors().iter().any(|known| known == actor) {
            let help = suggest("actor", actor, policy.actors().iter().map(String::as_str));
            return Err(Error::Unavailable(format!(
                "the base's policy has no actor `{actor}`; {help}"
            )));
        }
        let mut own = vec![question.policy, Path::new(project::FOLDER)];
        own.extend(loaded.parents.iter().map(|parent| parent.as_path()));
        let manifest = base
            .bytes(&Path::new(project::CRATE).join("Cargo.toml"))
            .ok()
            .flatten()
            .unwrap_or_default();
        own.extend(
            String::from_utf8_lossy(&manifest)
                .contains("interlock")
                .then_some(Path::new(project::CRATE)),
        );
        Ok(Self {
            policy,
            actor,
            base,
            own,
        })
    }

    fn outcome(&self, request: &Request<'_>) -> Outcome {
        decide_in(View::SandboxAndGate, self.policy, request).outcome
    }

    /// Finding renames is costly, and matters only where a rename is stricter than its delete or its write.
    pub fn minds_renames(&self, change: &Change) -> bool {
        let (plain, rename) = match change.kind {
            ChangeKind::Added => (Operation::Write, Operation::RenameTo),
            ChangeKind::Deleted => (Operation::Delete, Operation::RenameFrom),
            _ => return false,
        };
        let outcome_of =
            |operation| self.outcome(&Request::new(self.actor, operation, change.uri.as_str()));
        let outcome = outcome_of(rename);
        outcome != Outcome::Allow && outcome > outcome_of(plain)
    }

    pub fn stop(&self, change: &'a Change) -> Option<Stopped<'a>> {
        if records::is_record(change) {
            return records::stop(change);
        }
        let operations: &[Operation] = match change.kind {
            ChangeKind::Deleted => &[Operation::Delete],
            ChangeKind::RenamedAway => &[Operation::Delete, Operation::RenameFrom],
            ChangeKind::RenamedHere => &[Operation::Write, Operation::RenameTo],
            ChangeKind::Added | ChangeKind::Modified | ChangeKind::Mode => &[Operation::Write],
        };
        // A symlink or a submodule in a folder's place changes all that seems to be beneath it.
        let beneath = if change.is_link() {
            self.named_beneath(change)
        } else {
            Vec::new()
        };
        let objections = operations.iter().flat_map(|&operation| {
            [&change.uri]
                .into_iter()
                .chain(&beneath)
                .filter_map(move |uri| self.objection(change, operation, uri))
        });
        let Objection {
            operation,
            rule,
            reason,
            wants_unmerged,
            passed_by,
        } = objections.min_by_key(|objection| objection.passed_by.is_some())?;
        let finding = Finding {
            path: change.path().into(),
            change: change.kind,
            operation,
            rule: rule.map(|rule| rule.id.clone()),
            reason,
            passed_by,
            remedy: String::new(),
            diff: None,
        };
        let mut stopped = Stopped {
            change,
            publishers: publishing_rules(self.policy, &change.uri),
            finding,
        };
        stopped.finding.remedy = stopped.remedy(wants_unmerged);
        Some(stopped)
    }

    fn objection(&self, change: &Change, operation: Operation, uri: &str) -> Option<Objection<'a>> {
        let path = Path::new(change.path());
        let is_own = || self.own.iter().any(|own| path.starts_with(own));
        let mut request = Request::new(self.actor, operation, uri);
        let decision = decide_in(View::SandboxAndGate, self.policy, &request);
        let (rule, reason) = match (decision.outcome, decision.rule) {
            (Outcome::Allow, Some(rule)) if rule.is_allow_rest() => {
                let publisher =
                    reserving_rule(self.policy, self.actor, uri).filter(|_| !is_own())?;
                (Some(publisher), "only the broker publishes it".into())
            }
            (Outcome::Allow, _) => return None,
            (Outcome::Deny, None) if uri != change.uri || is_own() => return None,
            (_, rule) => (rule, decision.reason().into_owned()),
        };
        let wants_unmerged = decision
            .missing()
            .any(|needed| *needed == Requirement::NotMerged);
        // What a link leads to could still be changed once the link is merged.
        let is_unmerged =
            wants_unmerged && change.old.is_none() && !change.is_link() && self.base.lacks(path);
        request
            .evidence
            .extend(is_unmerged.then(|| Evidence::meeting(&Requirement::NotMerged)));
        let passed_by =
            (is_unmerged && self.outcome(&request) == Outcome::Allow).then_some(Way::NotMerged);
        Some(Objection {
            operation,
            rule,
            reason,
            wants_unmerged,
            passed_by,
        })
    }

    /// A URI from each pattern that starts beneath this path.
    fn named_beneath(&self, change: &Change) -> Vec<String> {
        let folder = format!("{}/", change.path());
        let patterns = self
            .policy
            .resources()
            .iter()
            .flat_map(|resource| &resource.patterns);
        let inside = patterns.filter(|pattern| {
            pattern.root() == Some(uri::REPO) && pattern.body().starts_with(&folder)
        });
        inside
            .map(|pattern| pattern.example(Domain::Path, 'x'))
            .chain([format!("{}/x", change.uri)])
            .collect()
    }
}
