//! The way through for a file whose publish was signed.

use interlock_host::git::{FileMode, GitError, Revision, TreeFile};
use interlock_ir::{Hash, Uri};
use rustc_hash::FxHashMap;

use super::changes::Change;
use super::code_owners::CodeOwners;
use super::stopped::Stopped;
use crate::publish::record::{self, PublishRecord};

/// The name of a changed file that is placed and named as records are: hex digits, then `.json`.
fn record_name(change: &Change) -> Option<&str> {
    let name = change
        .uri
        .body()
        .strip_prefix(record::FOLDER)?
        .strip_prefix('/')?;
    let digits = name.strip_suffix(".json")?;
    digits
        .bytes()
        .all(|byte| byte.is_ascii_hexdigit())
        .then_some(name)
}

/// A record that is merged has to stay as it is, as that is what keeps it from counting twice.
pub(super) fn stop_edit<'c>(change: &'c Change, owners: &CodeOwners) -> Option<Stopped<'c>> {
    if change.file.old.is_none() || record_name(change).is_none() {
        return None;
    }
    let reason = "the record of a publish stays as it is, so that it cannot be used again";
    Some(Stopped::without_rule(
        change,
        reason,
        owners.approvers(change.uri.body()),
    ))
}

struct SignedRecord {
    record: PublishRecord,
    key: String,
}

/// The authentic records that a change adds, by the file that each is about.
pub(super) struct AddedRecords<'a> {
    base: &'a Revision<'a>,
    by_resource: FxHashMap<Uri, Vec<SignedRecord>>,
}

impl<'a> AddedRecords<'a> {
    pub(super) fn new(base: &'a Revision<'a>) -> Self {
        Self {
            base,
            by_resource: FxHashMap::default(),
        }
    }

    /// Whether this change adds a signed record under its right name. No rule is asked about one that does.
    pub(super) fn admit(&mut self, change: &Change) -> Result<bool, GitError> {
        let (Some(name), None, Some(new)) = (record_name(change), change.file.old, change.file.new)
        else {
            return Ok(false);
        };
        if !new.mode.is_regular() {
            return Ok(false);
        }
        let Some((record, key)) = PublishRecord::verified(&self.base.repo().blob(new.id)?) else {
            return Ok(false);
        };
        if record.file_name() != name {
            return Ok(false);
        }
        // A branch that left before a record was merged would seem to add it.
        if !self.base.contains(change.path())? {
            let records = self.by_resource.entry(record.resource_uri.clone());
            records.or_default().push(SignedRecord { record, key });
        }
        Ok(true)
    }

    /// Whether records by the keys that the policy names lead from a path's old bytes to its new ones.
    pub(super) fn vouch_for(&self, item: &Stopped<'_>) -> Result<bool, GitError> {
        let Some(records) = self.by_resource.get(&item.change.uri) else {
            return Ok(false);
        };
        let file = &item.change.file;
        let is_regular = file
            .old
            .iter()
            .chain(&file.new)
            .all(|side| side.mode.is_regular());
        if !is_regular || !item.change.has_exact_name() {
            return Ok(false);
        }
        let steps = records
            .iter()
            .filter(|signed| item.publishers.keys().any(|key| *key == signed.key))
            .map(|signed| &signed.record)
            .collect();
        let is_executable = file.new.is_some_and(|new| new.mode == FileMode::Executable);
        let goal = (self.hash(file.new)?, is_executable);
        Ok(leads_to(steps, self.hash(file.old)?, goal))
    }

    fn hash(&self, file: Option<TreeFile>) -> Result<Option<Hash>, GitError> {
        match file {
            Some(file) => Ok(Some(Hash::of(&self.base.repo().blob(file.id)?))),
            None => Ok(None),
        }
    }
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
