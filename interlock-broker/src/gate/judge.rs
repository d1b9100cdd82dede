//! Judges a change from start to end.

use interlock_host::git::Repo;
use interlock_host::policy_file::{self, Loaded};

use super::changes::{Change, Sides};
use super::error::GateError;
use super::paths::PathRules;
use super::policy_change::{self, PolicyChange};
use super::records::{self, AddedRecords};
use super::regenerate;
use super::request::{GateRequest, JobScope};
use super::verdict::{Finding, PassReason, Verdict};

/// Judges what the head changed since it left the base.
pub fn judge(repo: &Repo, request: &GateRequest<'_>) -> Result<Verdict, GateError> {
    let sides = Sides::find(repo, request.base, request.head)?;
    let changes = sides.changes()?;
    let changed = changes.len();
    let approver = request.approved_by;
    let loaded = match policy_file::load_from(&sides.base, request.policy) {
        Ok(loaded) => loaded,
        // Otherwise not even the repair could merge.
        Err(error) if approver.is_some() => {
            let change = PolicyChange::BaseInvalid(error.to_string());
            return Ok(Verdict::new(
                changed,
                Vec::new(),
                Some(change),
                approver,
                None,
            ));
        }
        Err(cause) => return Err(GateError::BasePolicy { cause }),
    };
    let policy_change = match request.scope {
        JobScope::Generated => None,
        _ => match policy_change::find(&sides, request.policy, loaded.as_ref()) {
            Some(change) if change.needs_approval() => Some(change),
            harmless if loaded.is_some() => policy_change::dsl_edit(&changes).or(harmless),
            harmless => harmless,
        },
    };
    let findings = match &loaded {
        Some(loaded) => findings(request, &sides, loaded, changes)?,
        None => Vec::new(),
    };
    let hash = loaded.map(|loaded| *loaded.policy.hash());
    Ok(Verdict::new(
        changed,
        findings,
        policy_change,
        approver,
        hash,
    ))
}

/// The changes that the policy stops, each with the first way through that it has.
fn findings(
    request: &GateRequest<'_>,
    sides: &Sides<'_>,
    loaded: &Loaded,
    mut changes: Vec<Change>,
) -> Result<Vec<Finding>, GateError> {
    let rules = PathRules::new(loaded, request, &sides.base)?;
    if changes.iter().any(|change| rules.minds_renames(change)) {
        sides.mark_renames(&mut changes)?;
    }
    let mut records = AddedRecords::new(&sides.base);
    let mut stopped = Vec::new();
    for change in &changes {
        if let Some(item) = records::stop_edit(change) {
            stopped.push(item);
        } else if !records.admit(change)? {
            stopped.extend(rules.stop(change)?);
        }
    }
    for item in stopped.iter_mut().filter(|item| !item.finding.passes()) {
        let is_generated = item.publishers.generator().is_some();
        let is_other_jobs = match request.scope {
            JobScope::All => false,
            JobScope::Generated => !is_generated,
            JobScope::NotGenerated => is_generated,
        };
        if records.vouch_for(item)? {
            item.finding.passed_by = Some(PassReason::Signed);
        } else if is_other_jobs {
            item.finding.passed_by = Some(PassReason::OtherJob);
        }
    }
    if request.regenerate {
        regenerate::reproduce(
            &loaded.policy.without(|_| false).into(),
            request,
            &sides.head,
            &mut stopped,
        )?;
    }
    if request.approved_by.is_some() {
        for item in &mut stopped {
            item.finding.passed_by.get_or_insert(PassReason::Approved);
        }
    }
    Ok(stopped.into_iter().map(|item| item.finding).collect())
}
