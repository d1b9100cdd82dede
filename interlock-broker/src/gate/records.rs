//! The way through for a file whose publish was signed.

use std::path::Path;

use interlock_ir::{Hash, Operation};
use rustc_hash::FxHashMap;

use super::changes::{Blob, Change, EXECUTABLE};
use super::paths::Stopped;
use super::{APPROVAL, Finding, Way};
use crate::Result;
use interlock_host::git::{Repo, Revision};
use crate::publish::record::{self, PublishRecord};

/// Whether this is a file in the records' folder, which no rule is asked about.
pub(super) fn is_record(change: &Change) -> bool {
    let name = change
        .path()
        .strip_prefix(record::FOLDER)
        .and_then(|rest| rest.strip_prefix('/'));
    name.is_some_and(|name| name.ends_with(".json") && !name.contains('/'))
}

/// Records may be added. One that is merged has to stay, as that is what keeps it from counting twice.
pub(super) fn stop(change: &Change) -> Option<Stopped<'_>> {
    change.old?;
    let finding = Finding {
        path: change.path().into(),
        change: change.kind,
        operation: if change.new.is_some() {
            Operation::Write
        } else {
            Operation::Delete
        },
        rule: None,
        reason: "the record of a publish stays as it is, so that it cannot be used again".into(),
        passed_by: None,
        remedy: format!("revert it, or {APPROVAL}"),
        diff: None,
    };
    Some(Stopped {
        change,
        publishers: Vec::new(),
        finding,
    })
}

/// Passes each path whose old bytes lead to its new ones through records that this change adds.
pub(super) fn accept(
    repo: &Repo,
    base: &Revision<'_>,
    changes: &[Change],
    stopped: &mut [Stopped<'_>],
) -> Result<()> {
    let could_be_signed = |item: &&mut Stopped<'_>| {
        let is_regular = item
            .change
            .old
            .iter()
            .chain(&item.change.new)
            .all(|blob| blob.is_regular());
        item.is_open() && item.change.has_exact_name() && is_regular && item.keys().next().is_some()
    };
    let items: Vec<_> = stopped.iter_mut().filter(could_be_signed).collect();
    if items.is_empty() {
        return Ok(());
    }
    let records = added_records(repo, base, changes)?;
    let hash = |blob: Option<Blob>| {
        blob.map(|blob| {
            repo.git
                .find_blob(blob.id)
                .map(|found| Hash::of(found.content()))
        })
        .transpose()
    };
    for item in items {
        let signed = records.get(&item.change.uri).into_iter().flatten();
        let steps = signed
            .filter(|(_, key)| item.keys().any(|named| named == key))
            .map(|(record, _)| record)
            .collect();
        let goal = (
            hash(item.change.new)?,
            item.change.new.is_some_and(|new| new.mode == EXECUTABLE),
        );
        if leads_to(steps, hash(item.change.old)?, goal) {
            item.finding.passed_by = Some(Way::Signed);
        }
    }
    Ok(())
}

/// The authentic records that the change adds, by resource, each with the key that signed it.
fn added_records(
    repo: &Repo,
    base: &Revision<'_>,
    changes: &[Change],
) -> Result<FxHashMap<String, Vec<(PublishRecord, String)>>> {
    let mut records: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for change in changes
        .iter()
        .filter(|change| is_record(change) && change.old.is_none())
    {
        let path = Path::new(change.path());
        // A branch that left before a record was merged would seem to add it.
        let Some(new) = change
            .new
            .filter(|new| new.is_regular() && base.lacks(path))
        else {
            continue;
        };
        if let Some((record, key)) = PublishRecord::verified(repo.git.find_blob(new.id)?.content())
            && path.ends_with(record.file_name())
        {
            records
                .entry(record.resource_uri.clone())
                .or_default()
                .push((record, key));
        }
    }
    Ok(records)
}

/// Whether a chain of these records leads from the old bytes to the new ones with their executable bit.
fn leads_to(
    mut unused: Vec<&PublishRecord>,
    start: Option<Hash>,
    goal: (Option<Hash>, bool),
) -> bool {
    let mut reached = vec![start];
    while let Some(from) = reached.pop() {
        for step in unused.extract_if(.., |step| step.old_sha256 == from) {
            if (step.new_sha256, step.executable) == goal {
                return true;
            }
            reached.push(step.new_sha256);
        }
    }
    false
}
