//! Judges a change from start to end.

use std::sync::Arc;

use interlock_host::git::Repo;
use interlock_host::paths::slashed;

use super::changes::{Change, Sides};
use super::code_owners::CodeOwners;
use super::error::GateError;
use super::loading;
use super::paths::PathRules;
use super::policy_change::{self, PolicyChange};
use super::records::{self, AddedRecords};
use super::regenerate;
use super::request::{GateRequest, JobScope};
use super::stopped::Stopped;
use super::verdict::{Finding, PassReason, PolicyFinding, Verdict};

/// Judges what `head` changed since it left `base`, by the policy and the owners of `base`.
pub fn judge(
    repo: &Repo,
    base: &str,
    head: &str,
    request: &GateRequest<'_>,
) -> Result<Verdict, GateError> {
    let sides = Sides::find(repo, base, head)?;
    let changes = sides.changes()?;
    let changed = changes.len();
    let approved_by = request.approved_by;
    let loading = loading::load(&sides.base, request.policy)?;
    let only_names_owners = |change: &Change| CodeOwners::is_place(&slashed(change.path()));
    let owners = match CodeOwners::of(&sides.base) {
        // Otherwise not even the repair could merge.
        Err(_) if !changes.is_empty() && changes.iter().all(only_names_owners) => {
            CodeOwners::unreadable()
        }
        owners => owners?,
    };
    let loaded = match loading {
        Ok(loaded) => loaded,
        Err(cause) => {
            let approvers = owners.approvers(&slashed(request.policy));
            if !approvers.are_met_by(approved_by) {
                return Err(GateError::BasePolicy { cause, approvers });
            }
            // Otherwise not even the repair could merge.
            let change = PolicyChange::BaseInvalid(cause.to_string());
            let finding = PolicyFinding::new(change, approvers, approved_by);
            return Ok(Verdict::new(
                changed,
                Vec::new(),
                Some(finding),
                approved_by,
                None,
            ));
        }
    };
    let policy_change = match request.scope {
        JobScope::Generated => None,
        _ => match policy_change::find(&sides, request.policy, loaded.as_ref())? {
            Some(change) if change.needs_approval() => Some(change),
            harmless if loaded.is_some() => policy_change::dsl_edit(&changes).or(harmless),
            harmless => harmless,
        },
    };
    let (policy, parents) = loaded
        .map(|loaded| (Arc::new(loaded.policy), loaded.parents))
        .unzip();
    let parents = parents.unwrap_or_default();
    let policy_change = policy_change.map(|change| {
        let approvers =
            policy_change::approvers(&sides, request.policy, &parents, &changes, &owners);
        PolicyFinding::new(change, approvers, approved_by)
    });
    let findings = match &policy {
        Some(policy) => {
            let rules = PathRules::new(policy, &parents, &owners, request, &sides.base)?;
            findings(request, &sides, &rules, changes)?
        }
        None => Vec::new(),
    };
    let hash = policy.map(|policy| *policy.hash());
    Ok(Verdict::new(
        changed,
        findings,
        policy_change,
        approved_by,
        hash,
    ))
}

/// What stops a change: the policy, and the owners of a file that names the owners.
fn stop<'a>(rules: &PathRules<'a>, change: &'a Change) -> Result<Option<Stopped<'a>>, GateError> {
    let by_policy = rules.stop(change)?;
    let Some(guardians) = rules.owners.guardians(change.uri.body()) else {
        return Ok(by_policy);
    };
    Ok(Some(match by_policy {
        Some(mut item) if !item.finding.passes() => {
            item.finding.approvers = item.finding.approvers.and(guardians);
            item
        }
        _ => Stopped::without_rule(change, "it says who may approve", guardians),
    }))
}

/// The paths that the policy stops, each with the first way through that it has.
pub(super) fn findings(
    request: &GateRequest<'_>,
    sides: &Sides<'_>,
    rules: &PathRules<'_>,
    mut changes: Vec<Change>,
) -> Result<Vec<Finding>, GateError> {
    if changes.iter().any(|change| rules.minds_renames(change)) {
        sides.mark_renames(&mut changes)?;
    }
    let mut records = AddedRecords::new(&sides.base);
    let mut stopped = Vec::new();
    for change in &changes {
        if let Some(item) = records::stop_edit(change, rules.owners) {
            stopped.push(item);
        } else if !records.admit(change)? {
            stopped.extend(stop(rules, change)?);
        }
    }
    for item in stopped.iter_mut().filter(|item| !item.finding.passes()) {
        let is_generated = item.finding.is_generated;
        let is_other_jobs = match request.scope {
            JobScope::All | JobScope::Unreproduced => false,
            JobScope::Generated => !is_generated,
            JobScope::NotGenerated => is_generated,
        };
        if records.vouch_for(item)? {
            item.finding.passed_by = Some(PassReason::Signed);
        } else if is_other_jobs {
            item.finding.passed_by = Some(PassReason::OtherJob);
        }
    }
    let stale = match request.scope {
        _ if changes.is_empty() => Vec::new(),
        JobScope::Unreproduced => regenerate::unreproduced(rules, &sides.head, &stopped)?,
        JobScope::All | JobScope::Generated if request.regenerate => {
            regenerate::reproduce(rules, request, sides, &mut stopped)?
        }
        _ => Vec::new(),
    };
    let mut findings: Vec<_> = stopped
        .into_iter()
        .map(|item| item.finding)
        .chain(stale)
        .collect();
    for finding in &mut findings {
        if finding.approvers.are_met_by(request.approved_by) {
            finding.passed_by.get_or_insert(PassReason::Approved);
        }
    }
    Ok(findings)
}
