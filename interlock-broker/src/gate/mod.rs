//! The gate: every changed path is judged by the policy of the base, whatever made the change.

mod changes;
mod paths;
mod policy_change;
mod records;
mod regenerate;

use std::path::Path;

use interlock_ir::{Operation, named_enum};
use serde::Serialize;

pub use self::changes::ChangeKind;
use self::changes::{Change, changes};
use self::paths::Judge;
pub use self::policy_change::{Edit, PolicyChange};
use interlock_host::git::{Repo, Revision};
use interlock_host::home::Home;
use interlock_host::policy_file::{self, Loaded};
use crate::{Error, Result};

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

impl Verdict {
    /// Whether what the change does to the policy keeps it from merging.
    pub fn is_stopped_by_policy_change(&self) -> bool {
        self.approved_by.is_none()
            && self
                .policy_change
                .as_ref()
                .is_some_and(PolicyChange::needs_approval)
    }
}

/// The three commits that a merge is made from.
struct Sides<'r> {
    base: Revision<'r>,
    /// Where the head left the base.
    fork: Revision<'r>,
    head: Revision<'r>,
}

/// Judges what the head changed since it left the base.
pub fn judge(repo: &Repo, question: &Question<'_>) -> Result<Verdict> {
    let (base, head) = (repo.commit(question.base)?, repo.commit(question.head)?);
    let sides = Sides {
        fork: repo.fork([(question.base, &base), (question.head, &head)])?,
        base: repo.revision_of(question.base, &base)?,
        head: repo.revision_of(question.head, &head)?,
    };
    let changes = changes(repo, sides.fork.tree(), sides.head.tree())?;
    let mut verdict = Verdict {
        changed: changes.len(),
        approved_by: question.approved_by.map(String::from),
        ..Verdict::default()
    };
    let loaded = match policy_file::load_from(&sides.base, question.policy) {
        // Otherwise not even the repair could merge.
        Err(error) if question.approved_by.is_some() => {
            let policy_change = Some(PolicyChange::BaseInvalid(error.to_string()));
            return Ok(Verdict {
                passed: true,
                policy_change,
                ..verdict
            });
        }
        Err(error) => {
            return Err(Error::Unavailable(format!(
                "the base's policy does not load: {error}\nto pass, {APPROVAL}"
            )));
        }
        Ok(loaded) => loaded,
    };
    if question.scope != Scope::Generated {
        verdict.policy_change = policy_change::find(&sides, question.policy, loaded.as_ref());
    }
    if let Some(loaded) = &loaded {
        verdict.findings = findings(repo, question, &sides, loaded, changes)?;
        verdict.policy_hash = Some(*loaded.policy.hash());
    }
    verdict.passed = !verdict.is_stopped_by_policy_change()
        && verdict
            .findings
            .iter()
            .all(|finding| finding.passed_by.is_some());
    Ok(verdict)
}

/// The changes that the policy stops, each with the first way through that it has.
fn findings(
    repo: &Repo,
    question: &Question<'_>,
    sides: &Sides<'_>,
    loaded: &Loaded,
    mut changes: Vec<Change>,
) -> Result<Vec<Finding>> {
    let judge = Judge::new(loaded, question, &sides.base)?;
    if changes.iter().any(|change| judge.minds_renames(change)) {
        changes::mark_renames(repo, sides.fork.tree(), sides.head.tree(), &mut changes)?;
    }
    let mut stopped: Vec<_> = changes
        .iter()
        .filter_map(|change| judge.stop(change))
        .collect();
    records::accept(repo, &sides.base, &changes, &mut stopped)?;
    for item in stopped.iter_mut().filter(|item| item.is_open()) {
        let is_other_jobs = match question.scope {
            Scope::All => false,
            Scope::Generated => item.generator().is_none(),
            Scope::NotGenerated => item.generator().is_some(),
        };
        item.finding.passed_by = is_other_jobs.then_some(Way::OtherJob);
    }
    if question.regenerate {
        regenerate::reproduce(
            repo,
            &loaded.policy,
            &sides.head,
            &Home::find()?,
            question.actor,
            &mut stopped,
        )?;
    }
    let approval = question.approved_by.map(|_| Way::Approved);
    let findings = stopped.into_iter().map(|item| item.finding);
    Ok(findings
        .map(|finding| Finding {
            passed_by: finding.passed_by.or(approval),
            ..finding
        })
        .collect())
}

const APPROVAL: &str = "have someone with write access approve this commit";
