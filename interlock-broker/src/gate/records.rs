//! The way through for a file whose publish was signed.

use std::path::Path;

use interlock_ir::Hash;

use super::changes::{Blob, Change, EXECUTABLE};
use super::{Stopped, Way};
use crate::Result;
use crate::git::Repo;
use crate::publish::record::{self, PublishRecord};
use crate::publish::signing_keys;

/// Passes each path whose old bytes lead to its new ones through records that this change adds.
pub(super) fn accept(repo: &Repo, changes: &[Change], stopped: &mut [Stopped<'_>]) -> Result<()> {
    let has_keys = |item: &Stopped<'_>| {
        item.finding.passed_by.is_none() && item.publishers.iter().any(|rule| signing_keys(rule).next().is_some())
    };
    if !stopped.iter().any(has_keys) {
        return Ok(());
    }
    let mut records = Vec::new();
    for change in changes.iter().filter(|change| change.old.is_none() && change.path().starts_with(record::FOLDER)) {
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
