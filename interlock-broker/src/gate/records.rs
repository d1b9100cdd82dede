//! The way through for a file whose publish was signed.

use std::path::Path;

use interlock_ir::{Hash, Operation};

use super::changes::{Blob, Change, EXECUTABLE};
use super::{APPROVAL, Finding, Stopped, Way};
use crate::Result;
use crate::git::{Repo, Revision};
use crate::publish::record::{self, PublishRecord};
use crate::publish::signing_keys;

/// Whether this is a file in the records' folder, which no rule is asked about.
pub(super) fn is_record(change: &Change) -> bool {
    let name = change.path().strip_prefix(record::FOLDER).and_then(|rest| rest.strip_prefix('/'));
    name.is_some_and(|name| name.ends_with(".json") && !name.contains('/'))
}

/// Records may be added. One that is merged has to stay, as that is what keeps it from counting twice.
pub(super) fn stop(change: &Change) -> Option<Stopped<'_>> {
    change.old?;
    let finding = Finding {
        path: change.path().into(),
        change: change.kind,
        operation: if change.new.is_some() { Operation::Write } else { Operation::Delete },
        rule: None,
        reason: "the record of a publish stays as it is, so that it cannot be used again".into(),
        passed_by: None,
        remedy: format!("revert it, or {APPROVAL}"),
        diff: None,
    };
    Some(Stopped { change, publishers: Vec::new(), finding })
}

/// Passes each path whose old bytes lead to its new ones through records that this change adds.
pub(super) fn accept(repo: &Repo, base: &Revision<'_>, changes: &[Change], stopped: &mut [Stopped<'_>]) -> Result<()> {
    let has_keys = |item: &Stopped<'_>| {
        item.finding.passed_by.is_none()
            && item.change.has_exact_name()
            && item.publishers.iter().any(|rule| signing_keys(rule).next().is_some())
    };
    if !stopped.iter().any(has_keys) {
        return Ok(());
    }
    let mut records = Vec::new();
    // A branch that left before a record was merged would seem to add it.
    let is_new = |change: &&Change| is_record(change) && change.old.is_none() && base.lacks(Path::new(change.path()));
    for change in changes.iter().filter(is_new) {
        let blob = change.new.filter(|new| new.is_regular()).map(|new| repo.git.find_blob(new.id)).transpose()?;
        let is_in_place = |(found, _): &(PublishRecord, String)| {
            Path::new(change.path()) == Path::new(record::FOLDER).join(found.file_name())
        };
        records.extend(blob.and_then(|blob| PublishRecord::verified(blob.content())).filter(is_in_place));
    }
    let hash = |blob: Option<Blob>| {
        blob.map(|blob| repo.git.find_blob(blob.id).map(|found| Hash::of(found.content()))).transpose()
    };
    for item in stopped
        .iter_mut()
        .filter(|item| has_keys(item) && item.change.old.iter().chain(&item.change.new).all(|blob| blob.is_regular()))
    {
        let is_named = |key: &String| item.publishers.iter().any(|rule| signing_keys(rule).any(|named| named == key));
        let mut unused: Vec<_> = records
            .iter()
            .filter(|(found, key)| found.resource_uri == item.change.uri && is_named(key))
            .map(|(found, _)| found)
            .collect();
        let goal = (hash(item.change.new)?, item.change.new.is_some_and(|new| new.mode == EXECUTABLE));
        let mut reached = vec![hash(item.change.old)?];
        while let Some(from) = reached.pop() {
            for step in unused.extract_if(.., |step| step.old_sha256 == from) {
                reached.push(step.new_sha256);
                if (step.new_sha256, step.executable) == goal {
                    item.finding.passed_by = Some(Way::Signed);
                }
            }
        }
    }
    Ok(())
}
