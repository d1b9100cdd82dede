//! Judges past commits by a draft policy, so that a team sees what each rule would have cost.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use interlock_host::git::{ObjectId, Repo};
use interlock_host::policy_file;
use interlock_store::ledger::NO_RULE;
use serde::Serialize;

use super::approvers::Approvers;
use super::changes::Sides;
use super::code_owners::CodeOwners;
use super::error::GateError;
use super::judge::findings;
use super::paths::PathRules;
use super::request::GateRequest;
use super::verdict::{Finding, PassReason};

/// What a draft would have made of some commits.
#[derive(Debug, Serialize)]
pub struct Replay {
    /// How many would have needed an approval or a change.
    pub failed: usize,
    /// Each rule that had a say, the costliest first.
    pub rules: Vec<RuleCost>,
    /// The commits, the newest first.
    pub commits: Vec<ReplayedCommit>,
}

/// One commit, judged against its first parent.
#[derive(Debug, Serialize)]
pub struct ReplayedCommit {
    /// Its id.
    pub commit: ObjectId,
    /// The first line of its message.
    pub subject: String,
    /// Whether it would have passed.
    pub passed: bool,
    /// The paths that the draft stops.
    pub findings: Vec<Finding>,
}

/// How many commits one rule touched. Each counts once, by its hardest path.
#[derive(Debug, Default, Serialize)]
pub struct RuleCost {
    /// The rule's id.
    pub rule: String,
    /// Those that it stopped, and that any approval would have let through.
    pub needed_anyone: usize,
    /// Those that it stopped, and that needed an owner.
    pub needed_an_owner: usize,
    /// Those that it stopped, and that nobody could have approved.
    pub locked: usize,
    /// Those that it would have stopped, if it were not only monitoring.
    pub monitored: usize,
    /// Those that found another way through.
    pub passed: usize,
}

impl RuleCost {
    /// How many commits it stopped.
    pub fn stopped(&self) -> usize {
        self.needed_anyone + self.needed_an_owner + self.locked
    }

    fn count(&mut self, of_commit: &[&Finding]) {
        let standing = of_commit.iter().filter(|finding| !finding.passes());
        let is_monitored = |finding: &&Finding| finding.passed_by == Some(PassReason::Monitored);
        *match standing.map(|finding| &finding.approvers).max() {
            Some(Approvers::Anyone) => &mut self.needed_anyone,
            Some(Approvers::Owners(_)) => &mut self.needed_an_owner,
            Some(Approvers::Nobody) => &mut self.locked,
            None if of_commit.iter().any(is_monitored) => &mut self.monitored,
            None => &mut self.passed,
        } += 1;
    }
}

/// Judges the last `count` commits up to `head` by the policy's file as it is in the work tree, and by the owners of `head`.
pub fn replay(
    repo: &Repo,
    head: &str,
    count: usize,
    request: &GateRequest<'_>,
) -> Result<Replay, GateError> {
    let draft = policy_file::load(&repo.root().join(request.policy)).map_err(GateError::Draft)?;
    let within = |parent: &Path| Some(parent.strip_prefix(repo.root()).ok()?.to_owned());
    let parents: Vec<_> = draft
        .parents
        .iter()
        .filter_map(|parent| within(parent))
        .collect();
    let policy = Arc::new(draft.policy);
    let newest = repo.revision(head)?;
    let owners = CodeOwners::of(&newest)?;

    let mut commits = Vec::new();
    for pair in newest.first_parents(count.saturating_add(1))?.windows(2) {
        let sides = Sides::of_commit(repo, pair[0], pair[1])?;
        let rules = PathRules::new(&policy, &parents, &owners, request, &sides.base)?;
        let findings = findings(request, &sides, &rules, sides.changes()?)?;
        let message = repo.commit_message(pair[0])?;
        commits.push(ReplayedCommit {
            commit: pair[0],
            subject: message.lines().next().unwrap_or_default().into(),
            passed: findings.iter().all(Finding::passes),
            findings,
        });
    }
    Ok(Replay {
        failed: commits.iter().filter(|commit| !commit.passed).count(),
        rules: costs(&commits),
        commits,
    })
}

fn rule_of(finding: &Finding) -> &str {
    finding.rule.as_deref().unwrap_or(NO_RULE)
}

fn costs(commits: &[ReplayedCommit]) -> Vec<RuleCost> {
    let mut costs = BTreeMap::new();
    for ReplayedCommit { findings, .. } in commits {
        for rule in BTreeSet::from_iter(findings.iter().map(rule_of)) {
            let own: Vec<_> = findings
                .iter()
                .filter(|found| rule_of(found) == rule)
                .collect();
            let cost = costs.entry(rule).or_insert_with(|| RuleCost {
                rule: rule.into(),
                ..RuleCost::default()
            });
            cost.count(&own);
        }
    }
    let mut costs: Vec<_> = costs.into_values().collect();
    costs.sort_by_key(|cost| Reverse((cost.stopped(), cost.monitored)));
    costs
}
