//! The gate: every changed path is judged by the policy of the base, whatever made the change.

mod changes;
mod policy_change;
mod records;
mod regenerate;

use std::path::Path;

use interlock_engine::{Evidence, Outcome, Request, decide_in};
use interlock_ir::{Operation, Policy, Requirement, Rule, View, named_enum, suggest, uri};
use serde::Serialize;

pub use self::changes::ChangeKind;
use self::changes::{Change, changes};
pub use self::policy_change::PolicyChange;
use crate::git::{Repo, Revision};
use crate::home::Home;
use crate::publish::{publishing_rules, record, signing_keys};
use crate::{Error, Result, policy_file, project};

/// What to judge.
pub struct Question<'a> {
    /// The commit whose policy decides.
    pub base: &'a str,
    /// The commit to judge.
    pub head: &'a str,
    /// Who is taken to have made the change.
    pub actor: &'a str,
    /// The policy's file, from the root.
    pub policy: &'a Path,
    /// Whether to run the base's generators on the head.
    pub regenerate: bool,
    /// The person who, CI vouches, approved this head.
    pub approved_by: Option<&'a str>,
    /// Which findings count, where two jobs share the work.
    pub scope: Scope,
}

/// Which findings count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// All of them.
    All,
    /// Only those about generated files.
    Generated,
    /// All but those, which another job has reproduced.
    NotGenerated,
}

named_enum! {
    /// How a path that the policy stops gets through.
    pub enum Way {
        /// The base's generator gives the same bytes.
        Regenerated = "regenerated",
        /// Its rule needs `not_merged`, and it is not on the base.
        NotMerged = "not-merged",
        /// A key that the base policy names signed its publish.
        Signed = "signed",
        /// A person approved the head.
        Approved = "approved",
        /// Another job answers for it.
        OtherJob = "other-job",
    }
}

/// A changed path that the policy stops.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The path, from the root.
    pub path: String,
    /// What happened to it.
    pub change: ChangeKind,
    /// The operation that is stopped.
    pub operation: Operation,
    /// The rule that stops it, unless the default does.
    pub rule: Option<String>,
    /// The rule's reason.
    pub reason: String,
    /// How it got through, if it did.
    pub passed_by: Option<Way>,
    /// The way through that applies.
    pub remedy: String,
    /// How it differs from what its generator makes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// The gate's answer.
#[derive(Debug, Default, Serialize)]
pub struct Verdict {
    /// Whether the change may merge.
    pub passed: bool,
    /// How many paths changed.
    pub changed: usize,
    /// The changed paths that the policy stops.
    pub findings: Vec<Finding>,
    /// What the change does to the policy itself.
    pub policy_change: Option<PolicyChange>,
    /// Who approved it.
    pub approved_by: Option<String>,
    /// The hash of the base's policy, if it has one.
    pub policy_hash: Option<interlock_ir::Hash>,
}

/// A finding, with what the ways through need to know.
struct Stopped<'a> {
    change: &'a Change,
    /// The rules that let the broker publish the path.
    publishers: Vec<&'a Rule>,
    finding: Finding,
}

impl Stopped<'_> {
    fn generator(&self) -> Option<&str> {
        self.publishers.iter().find_map(|rule| rule.generator())
    }
}

/// Judges what the head changed since it left the base.
pub fn judge(repo: &Repo, question: &Question<'_>) -> Result<Verdict> {
    let (base_commit, head_commit) = (repo.commit(question.base)?, repo.commit(question.head)?);
    let (base, head) = (repo.revision_of(question.base, &base_commit)?, repo.revision_of(question.head, &head_commit)?);
    let fork = repo.fork([(question.base, &base_commit), (question.head, &head_commit)])?;

    let mut changes = changes(repo, &fork.tree, &head.tree)?;
    let mut verdict =
        Verdict { changed: changes.len(), approved_by: question.approved_by.map(String::from), ..Verdict::default() };
    let loaded = match policy_file::load_from(&base, question.policy) {
        // Otherwise not even the repair could merge.
        Err(error) if question.approved_by.is_some() => {
            let policy_change = Some(PolicyChange::BaseInvalid(error.to_string()));
            return Ok(Verdict { passed: true, policy_change, ..verdict });
        }
        Err(error) => {
            return Err(Error::Unavailable(format!("the base's policy does not load: {error}\nto pass, {APPROVAL}")));
        }
        Ok(loaded) => loaded,
    };
    if question.scope != Scope::Generated {
        verdict.policy_change = policy_change::find([&base, &fork, &head], question.policy, loaded.as_ref());
    }
    if let Some(loaded) = &loaded {
        let policy = &loaded.policy;
        if !policy.actors().iter().any(|actor| actor == question.actor) {
            let help = suggest("actor", question.actor, policy.actors().iter().map(String::as_str));
            return Err(Error::Unavailable(format!("the base's policy has no actor `{}`; {help}", question.actor)));
        }
        let mut own: Vec<_> = [question.policy, Path::new(project::FOLDER)]
            .into_iter()
            .chain(loaded.parents.iter().map(AsRef::as_ref))
            .collect();
        let manifest = base.bytes(&Path::new(project::CRATE).join("Cargo.toml")).ok().flatten().unwrap_or_default();
        own.extend(String::from_utf8_lossy(&manifest).contains("interlock").then_some(Path::new(project::CRATE)));
        let judge = Judge { policy, actor: question.actor, base: &base, own };
        if changes.iter().any(|change| judge.minds_renames(change)) {
            changes::mark_renames(repo, &fork.tree, &head.tree, &mut changes)?;
        }
        let mut stopped: Vec<_> = changes.iter().filter_map(|change| judge.stop(change)).collect();
        records::accept(repo, &base, &changes, &mut stopped)?;
        for item in stopped.iter_mut().filter(|item| item.finding.passed_by.is_none()) {
            let is_elsewhere =
                question.scope != Scope::All && item.generator().is_some() != (question.scope == Scope::Generated);
            item.finding.passed_by = is_elsewhere.then_some(Way::OtherJob);
        }
        if question.regenerate {
            regenerate::reproduce(repo, policy, &head, &Home::find()?, question.actor, &mut stopped)?;
        }
        verdict.findings = stopped.into_iter().map(|item| item.finding).collect();
        verdict.policy_hash = Some(*policy.hash());
    }
    if question.approved_by.is_some() {
        verdict.findings.iter_mut().for_each(|finding| _ = finding.passed_by.get_or_insert(Way::Approved));
    }
    let policy_passes =
        verdict.policy_change.as_ref().is_none_or(|change| !change.needs_approval() || question.approved_by.is_some());
    verdict.passed = policy_passes && verdict.findings.iter().all(|finding| finding.passed_by.is_some());
    Ok(verdict)
}

struct Judge<'a> {
    policy: &'a Policy,
    actor: &'a str,
    base: &'a Revision<'a>,
    /// The policy's own files. What changing them does is judged apart, so the default deny leaves them alone.
    own: Vec<&'a Path>,
}

impl<'a> Judge<'a> {
    fn outcome(&self, operation: Operation, uri: &str) -> Outcome {
        decide_in(View::SandboxAndGate, self.policy, &Request::new(self.actor, operation, uri)).outcome
    }

    /// Finding renames is costly, and matters only where a rename is stricter than its delete or its write.
    fn minds_renames(&self, change: &Change) -> bool {
        let (plain, rename) = match change.kind {
            ChangeKind::Added => (Operation::Write, Operation::RenameTo),
            ChangeKind::Deleted => (Operation::Delete, Operation::RenameFrom),
            _ => return false,
        };
        let outcome = self.outcome(rename, &change.uri);
        outcome != Outcome::Allow && outcome > self.outcome(plain, &change.uri)
    }

    fn stop<'c>(&self, change: &'c Change) -> Option<Stopped<'c>>
    where
        'a: 'c,
    {
        let operations: &[Operation] = match change.kind {
            ChangeKind::Deleted => &[Operation::Delete],
            ChangeKind::RenamedAway => &[Operation::Delete, Operation::RenameFrom],
            ChangeKind::RenamedHere => &[Operation::Write, Operation::RenameTo],
            ChangeKind::Added | ChangeKind::Modified | ChangeKind::Mode => &[Operation::Write],
        };
        let path = Path::new(change.path());
        if records::is_record(change) {
            return records::stop(change);
        }
        let mut worst: Option<Stopped<'c>> = None;
        // A symlink or a submodule in a folder's place changes all that seems to be beneath it.
        let beneath =
            change.is_link().then(|| self.named_beneath(&change.uri)).into_iter().flatten().collect::<Vec<_>>();
        for (&operation, uri) in operations
            .iter()
            .flat_map(|operation| [&change.uri].into_iter().chain(&beneath).map(move |uri| (operation, uri)))
        {
            let mut request = Request::new(self.actor, operation, uri.as_str());
            let decision = decide_in(View::SandboxAndGate, self.policy, &request);
            let is_exempt = || *uri != change.uri || self.own.iter().any(|own| path.starts_with(own));
            let is_default_deny = decision.outcome == Outcome::Deny && decision.rule.is_none();
            if decision.outcome == Outcome::Allow || is_default_deny && is_exempt() {
                continue;
            }
            let (rule, reason) = (decision.rule, decision.reason().into_owned());
            let wants_unmerged = decision.missing().any(|needed| *needed == Requirement::NotMerged);
            // What a link leads to could still be changed once the link is merged.
            if wants_unmerged && change.old.is_none() && !change.is_link() && self.base.lacks(path) {
                request.evidence.push(Evidence::meeting(&Requirement::NotMerged));
            }
            let passes = decide_in(View::SandboxAndGate, self.policy, &request).outcome == Outcome::Allow;
            if worst.as_ref().is_none_or(|known| known.finding.passed_by.is_some() && !passes) {
                let publishers = publishing_rules(self.policy, &change.uri);
                let finding = Finding {
                    path: change.path().into(),
                    change: change.kind,
                    operation,
                    rule: rule.map(|rule| rule.id.clone()),
                    reason,
                    passed_by: passes.then_some(Way::NotMerged),
                    remedy: remedy(&publishers, wants_unmerged && !change.is_link()),
                    diff: None,
                };
                worst = Some(Stopped { change, publishers, finding });
            }
        }
        worst
    }

    /// A URI from each pattern that starts beneath this one.
    fn named_beneath(&self, uri: &str) -> Vec<String> {
        let folder = format!("{}/", &uri[uri::REPO.len()..]);
        let patterns = self.policy.resources().iter().flat_map(|resource| &resource.patterns);
        let inside =
            patterns.filter(|pattern| pattern.root() == Some(uri::REPO) && pattern.body().starts_with(&folder));
        inside.map(|pattern| pattern.example(interlock_ir::Domain::Path, 'x')).chain([format!("{uri}/x")]).collect()
    }
}

const APPROVAL: &str = "have someone with write access approve this commit";

fn remedy(publishers: &[&Rule], wants_unmerged: bool) -> String {
    if let Some(command) = publishers.iter().find_map(|rule| rule.generator()) {
        format!(
            "make it with `interlock generate`, and let `gate --regenerate` reproduce it with `{command}`; or {APPROVAL}"
        )
    } else if publishers.iter().any(|rule| signing_keys(rule).next().is_some()) {
        format!("publish it with `--sign KEY` and commit the record in {}; or {APPROVAL}", record::FOLDER)
    } else if wants_unmerged {
        format!("leave merged files as they are and add a new one; or {APPROVAL}")
    } else {
        format!("revert it, or {APPROVAL}")
    }
}
