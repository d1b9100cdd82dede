//! What the base's policy says about one changed path.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_engine::publishers::{publishing_rules, reserving_rule};
use interlock_engine::{Nearness, Outcome, Request, decide_in, decide_supplying, monitors};
use interlock_host::git::{GitError, Revision};
use interlock_host::project;
use interlock_ir::regions::{Budget, Undecided};
use interlock_ir::{
    Domain, Effect, Operation, Pattern, Policy, Requirement, Rule, Uri, View, suggest, uri,
};

use super::approvers::Approvers;
use super::changes::{Change, ChangeKind};
use super::code_owners::CodeOwners;
use super::error::GateError;
use super::request::GateRequest;
use super::stopped::{Publishers, Stopped};
use super::verdict::{Finding, PassReason};
use crate::publish::record;

const VIEW: View = View::SandboxAndGate;

/// Why one operation on one URI is stopped.
struct Objection<'p> {
    operation: Operation,
    rule: Option<&'p Rule>,
    reason: String,
    wants_unmerged: bool,
    passed_by: Option<PassReason>,
    approvers: Approvers,
}

/// The base's rules for one actor.
pub(super) struct PathRules<'a> {
    pub policy: &'a Arc<Policy>,
    pub actor: &'a str,
    pub owners: &'a CodeOwners,
    base: &'a Revision<'a>,
    policy_paths: Vec<PathBuf>,
    has_monitors: bool,
}

impl<'a> PathRules<'a> {
    /// `parents` are the files that the policy extends.
    pub(super) fn new(
        policy: &'a Arc<Policy>,
        parents: &[PathBuf],
        owners: &'a CodeOwners,
        request: &GateRequest<'a>,
        base: &'a Revision<'a>,
    ) -> Result<Self, GateError> {
        let declared = policy.actors();
        let Some(actor) = request.actors.iter().find(|name| declared.contains(name)) else {
            let actor = request.actors.first().cloned().unwrap_or_default();
            let help = suggest("actor", &actor, declared.iter().map(String::as_str));
            return Err(GateError::UnknownActor { actor, help });
        };
        let mut policy_paths = vec![request.policy.to_path_buf(), project::DIR.into()];
        policy_paths.extend_from_slice(parents);
        let pointer = base.bytes(&Path::new(project::DIR).join(project::CRATE_POINTER));
        let pointer = pointer.ok().flatten().unwrap_or_default();
        let crate_dir = project::crate_named_by(&String::from_utf8_lossy(&pointer));
        // If the manifest cannot be read, the crate is judged like any other folder, which is stricter.
        if let Ok(Some(manifest)) = base.bytes(&crate_dir.join("Cargo.toml"))
            && project::is_policy_manifest(&String::from_utf8_lossy(&manifest))
        {
            policy_paths.push(crate_dir);
        }
        Ok(Self {
            policy,
            actor,
            owners,
            base,
            policy_paths,
            has_monitors: policy.rules().iter().any(|rule| rule.monitor),
        })
    }

    /// What changing the policy's own files does is judged apart, so only a rule that names them stops them.
    fn is_part_of_policy(&self, path: &Path) -> bool {
        !path.starts_with(record::FOLDER)
            && self.policy_paths.iter().any(|own| path.starts_with(own))
    }

    /// Finding renames is costly, and matters only where a rename is stricter than its delete or its write.
    pub(super) fn minds_renames(&self, change: &Change) -> bool {
        let (plain, rename) = match change.kind {
            ChangeKind::Added => (Operation::Write, Operation::RenameTo),
            ChangeKind::Deleted => (Operation::Delete, Operation::RenameFrom),
            _ => return false,
        };
        let outcome_of = |operation| {
            let request = Request::new(self.actor, operation, &change.uri);
            decide_in(VIEW, self.policy, &request).outcome
        };
        let outcome = outcome_of(rename);
        outcome != Outcome::Allow && outcome > outcome_of(plain)
    }

    /// The finding about a change, unless the policy allows it.
    pub(super) fn stop<'c>(&self, change: &'c Change) -> Result<Option<Stopped<'c>>, GateError>
    where
        'a: 'c,
    {
        let operations: &[Operation] = match change.kind {
            ChangeKind::Deleted => &[Operation::Delete],
            ChangeKind::RenamedAway => &[Operation::Delete, Operation::RenameFrom],
            ChangeKind::RenamedHere => &[Operation::Write, Operation::RenameTo],
            ChangeKind::Added | ChangeKind::Modified | ChangeKind::Mode | ChangeKind::Stale => {
                &[Operation::Write]
            }
        };
        // A symlink or a submodule in a folder's place changes all that seems to be beneath it.
        let beneath = if change.is_link() {
            self.named_beneath(change)
                .map_err(GateError::TangledExceptions)?
        } else {
            Vec::new()
        };
        let mut objections = Vec::new();
        for &operation in operations {
            for uri in [&change.uri].into_iter().chain(&beneath) {
                objections.extend(self.objection(change, operation, uri)?);
                objections.extend(self.monitored(change, operation, uri)?);
            }
        }
        let standing = objections.iter().filter(|found| found.passed_by.is_none());
        let approvers = standing
            .map(|found| found.approvers.clone())
            .reduce(Approvers::and);
        // One with no way through is reported, and of those the hardest to lift.
        let firmest = objections.into_iter().min_by_key(|found| {
            let is_heard = found.passed_by == Some(PassReason::Monitored);
            (
                found.passed_by.is_some(),
                !is_heard,
                Reverse(found.approvers.clone()),
            )
        });
        let Some(objection) = firmest else {
            return Ok(None);
        };
        let publishers = Publishers(publishing_rules(self.policy, &change.uri));
        let finding = Finding {
            path: change.uri.body().into(),
            change: change.kind,
            operation: objection.operation,
            rule: objection.rule.map(|rule| rule.id.clone()),
            remedy: remedy(change, &publishers, &objection),
            reason: objection.reason,
            is_generated: publishers.generator().is_some(),
            passed_by: objection.passed_by,
            approvers: approvers.unwrap_or(objection.approvers),
            diff: None,
        };
        Ok(Some(Stopped {
            change,
            publishers,
            finding,
        }))
    }

    fn objection(
        &self,
        change: &Change,
        operation: Operation,
        uri: &Uri,
    ) -> Result<Option<Objection<'a>>, GitError> {
        let is_part_of_policy = || self.is_part_of_policy(change.path());
        let mut request = Request::new(self.actor, operation, uri);
        let decision = decide_in(VIEW, self.policy, &request);
        let (rule, reason) = match (decision.outcome, decision.rule) {
            (Outcome::Allow, Some(rule)) if rule.is_allow_rest() => {
                let publisher = reserving_rule(self.policy, self.actor, uri);
                if publisher.is_none() || is_part_of_policy() {
                    return Ok(None);
                }
                (publisher, "only the broker publishes it".into())
            }
            (Outcome::Allow, _) => return Ok(None),
            (Outcome::Deny, None) if decision.is_specific(Nearness::Nearest) => {
                (None, decision.reason().into_owned())
            }
            (Outcome::Deny, None) if *uri != change.uri || is_part_of_policy() => return Ok(None),
            (Outcome::Require, Some(rule)) => (Some(rule), rule.reason.clone()),
            (_, rule) => (rule, decision.reason().into_owned()),
        };
        let wants_unmerged = decision
            .missing()
            .any(|needed| *needed == Requirement::NotMerged);
        let needs_evidence = decision.outcome == Outcome::Require;
        let is_unmerged = wants_unmerged && self.is_unmerged(change)?;
        let mut is_allowed_with = |is_met: &dyn Fn(&Requirement) -> bool| {
            decide_supplying(VIEW, self.policy, &mut request, is_met).outcome == Outcome::Allow
        };
        let passes = is_unmerged && is_allowed_with(&|needed| *needed == Requirement::NotMerged);
        let is_ask = needs_evidence && is_allowed_with(&is_approval);
        let approvers = if is_ask {
            Approvers::Anyone
        } else if rule.is_some_and(|rule| rule.locked) || self.is_under_lock(operation, uri) {
            Approvers::Nobody
        } else {
            self.owners.approvers(uri.body())
        };
        Ok(Some(Objection {
            operation,
            rule,
            reason,
            wants_unmerged,
            passed_by: passes.then_some(PassReason::NotMerged),
            approvers,
        }))
    }

    /// Whether a locked rule would stop this too. A deny that comes before it must not make it approvable.
    fn is_under_lock(&self, operation: Operation, uri: &Uri) -> bool {
        let mut rules = self.policy.rules().iter();
        let first = rules.find(|rule| {
            rule.locked
                && !rule.monitor
                && rule.actor == self.actor
                && rule.matches(VIEW, operation, uri)
        });
        first.is_some_and(|rule| {
            rule.effect == Effect::Deny || !rule.requires.iter().all(is_approval)
        })
    }

    /// The first `monitor` rule that would have stopped this.
    fn monitored(
        &self,
        change: &Change,
        operation: Operation,
        uri: &Uri,
    ) -> Result<Option<Objection<'a>>, GitError> {
        if !self.has_monitors {
            return Ok(None);
        }
        let request = Request::new(self.actor, operation, uri);
        let policy: &'a Policy = self.policy;
        for rule in monitors(&decide_in(VIEW, policy, &request)) {
            let mut needs = Vec::from_iter(&rule.requires);
            let wants_unmerged = rule.requires.contains(&Requirement::NotMerged);
            if wants_unmerged && self.is_unmerged(change)? {
                needs.retain(|needed| **needed != Requirement::NotMerged);
            }
            let is_allow = rule.effect == Effect::Allow;
            if is_allow && needs.is_empty() || !rule.matches(VIEW, operation, uri) {
                continue;
            }
            let approvers = if is_allow && needs.into_iter().all(is_approval) {
                Approvers::Anyone
            } else if rule.locked {
                Approvers::Nobody
            } else {
                self.owners.approvers(uri.body())
            };
            return Ok(Some(Objection {
                operation,
                rule: Some(rule),
                reason: rule.reason.clone(),
                wants_unmerged,
                passed_by: Some(PassReason::Monitored),
                approvers,
            }));
        }
        Ok(None)
    }

    /// A link never is, as what it leads to could still be changed once the link is merged.
    fn is_unmerged(&self, change: &Change) -> Result<bool, GitError> {
        Ok(change.file.old.is_none() && !change.is_link() && !self.base.contains(change.path())?)
    }

    /// A URI from each pattern that starts beneath this path, and one for any other file there.
    fn named_beneath(&self, change: &Change) -> Result<Vec<Uri>, Undecided> {
        let dir = format!("{}/", change.uri.body());
        let is_beneath = |pattern: &Pattern| {
            pattern.root() == Some(uri::REPO) && pattern.body().starts_with(&dir)
        };
        let mut uris = Vec::new();
        for pattern in self
            .policy
            .resources()
            .iter()
            .flat_map(|resource| &resource.patterns)
        {
            if is_beneath(pattern) {
                uris.push(Uri::new(pattern.example(Domain::Path, 'x')));
            }
        }
        uris.push(Uri::under(uri::REPO, &format!("{dir}x")));

        // A pattern's plainest example may lie on the wrong side of an exception.
        let mut budget = Budget::default();
        for rule in self
            .policy
            .rules()
            .iter()
            .filter(|rule| !rule.except.is_empty())
        {
            for pattern in rule.patterns().filter(|pattern| is_beneath(pattern)) {
                uris.extend(
                    rule.example_kept(Domain::Path, pattern, &mut budget)?
                        .map(Uri::new),
                );
            }
            for exception in rule
                .exceptions(Domain::Path)
                .filter(|pattern| is_beneath(pattern))
            {
                uris.extend(
                    rule.example_removed(Domain::Path, exception, &mut budget)?
                        .map(Uri::new),
                );
            }
        }
        Ok(uris)
    }
}

fn is_approval(requirement: &Requirement) -> bool {
    matches!(requirement, Requirement::HumanApproval(_))
}

fn remedy(change: &Change, publishers: &Publishers<'_>, objection: &Objection<'_>) -> String {
    if let Some(command) = publishers.generator() {
        format!(
            "make it with `interlock generate`, and let `gate --regenerate` reproduce it with `{command}`"
        )
    } else if publishers.keys().next().is_some() {
        format!(
            "publish it with `--sign KEY` and commit the record in {}",
            record::FOLDER
        )
    } else if objection.wants_unmerged && !change.is_link() {
        "leave merged files as they are and add a new one".into()
    } else {
        "revert it".into()
    }
}
