//! Copies of the commits that no remote has, so that a dropped branch or stash outlives `git gc`.

use std::collections::BTreeMap;
use std::path::Path;

use interlock_host::git::{ObjectDatabase, ObjectId, ObjectKind, Repo};
use serde::{Deserialize, Serialize};

use super::error::CheckpointError;
use super::objects::{ContentId, Objects};

/// The most unpushed commits that are copied, the newest first.
pub(super) const MAX_COMMITS: usize = 500;
/// The most trees and files, and bytes, that one commit may add. A first import is usually larger.
const MAX_COMMIT_OBJECTS: usize = 5_000;
const MAX_COMMIT_BYTES: u64 = 64 << 20;

/// One commit, with the objects that its first parent lacks. It is stored as a content itself.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SavedCommit {
    parents: Vec<ObjectId>,
    objects: Vec<SavedObject>,
}

#[derive(Debug, Serialize, Deserialize)]
struct SavedObject {
    id: ObjectId,
    kind: ObjectKind,
    content: ContentId,
}

impl SavedCommit {
    /// Copies a commit into the store, unless it is too large.
    pub(super) fn save(
        git: &ObjectDatabase,
        objects: &Objects,
        commit: ObjectId,
    ) -> Result<Option<ContentId>, CheckpointError> {
        let Some(added) = git.objects_added_by(commit, MAX_COMMIT_OBJECTS)? else {
            return Ok(None);
        };
        let mut saved = Self {
            parents: git.parents(commit)?,
            objects: Vec::new(),
        };
        let mut bytes = 0;
        for (id, kind) in added {
            // A partial clone lacks some objects, which its remote has.
            let Some(size) = git.size_of(id)? else {
                continue;
            };
            bytes += size;
            if bytes > MAX_COMMIT_BYTES {
                return Ok(None);
            }
            if let Some(content) = git.read(id)? {
                saved.objects.push(SavedObject {
                    id,
                    kind,
                    content: objects.put(&content)?,
                });
            }
        }
        let json = serde_json::to_vec(&saved).expect("it has string keys");
        Ok(Some(objects.put(&json)?))
    }

    /// Reads a copy, or gives `None` if it has been pruned.
    pub(super) fn load(objects: &Objects, id: ContentId) -> Result<Option<Self>, CheckpointError> {
        let Some(json) = objects.get(id)? else {
            return Ok(None);
        };
        let parsed = serde_json::from_slice(&json);
        let path = Path::new("a saved commit");
        Ok(Some(parsed.map_err(|error| {
            interlock_host::files::FileError::json(path, 1, &error)
        })?))
    }

    pub(super) fn contents(&self) -> impl Iterator<Item = ContentId> {
        self.objects.iter().map(|object| object.content)
    }
}

/// All of the commits that the store has of one repository.
#[derive(Default)]
pub(super) struct SavedHistory {
    commits: BTreeMap<ObjectId, SavedCommit>,
    contents: BTreeMap<ObjectId, ContentId>,
}

impl SavedHistory {
    pub(super) fn load(
        objects: &Objects,
        copies: BTreeMap<ObjectId, ContentId>,
    ) -> Result<Self, CheckpointError> {
        let mut history = Self::default();
        for (id, copy) in copies {
            let Some(commit) = SavedCommit::load(objects, copy)? else {
                continue;
            };
            history.contents.extend(
                commit
                    .objects
                    .iter()
                    .map(|object| (object.id, object.content)),
            );
            history.commits.insert(id, commit);
        }
        Ok(history)
    }

    /// The content of a blob that one of the commits adds.
    pub(super) fn content_of(&self, blob: ObjectId) -> Option<ContentId> {
        self.contents.get(&blob).copied()
    }

    /// The commits that `git` lacks of those that lead to `tip`, parents first. It is `None` if the
    /// store lacks one of them too.
    pub(super) fn needed_for(
        &self,
        git: Option<&ObjectDatabase>,
        tip: ObjectId,
    ) -> Result<Option<Vec<ObjectId>>, CheckpointError> {
        let mut needed = Vec::new();
        let mut pending = vec![tip];
        while let Some(id) = pending.pop() {
            let git_has_it = match git {
                Some(git) => git.size_of(id)?.is_some(),
                None => false,
            };
            if git_has_it || needed.contains(&id) {
                continue;
            }
            let Some(commit) = self.commits.get(&id) else {
                return Ok(None);
            };
            needed.push(id);
            pending.extend(&commit.parents);
        }
        needed.reverse();
        Ok(Some(needed))
    }

    /// Gives a repository what it lacks of the history of `tip`, and says whether it now has it all.
    pub(super) fn import(
        &self,
        repo: &Repo,
        objects: &Objects,
        tip: ObjectId,
    ) -> Result<bool, CheckpointError> {
        let Some(needed) = self.needed_for(Some(&repo.objects()?), tip)? else {
            return Ok(false);
        };
        // The commits go last, so that git never has one without its files.
        let all = needed.iter().flat_map(|id| &self.commits[id].objects);
        let (commits, others): (Vec<_>, Vec<_>) =
            all.partition(|object| object.kind == ObjectKind::Commit);
        for object in others.into_iter().chain(commits) {
            let Some(bytes) = objects.get(object.content)? else {
                return Ok(false);
            };
            repo.write_object(object.kind, &bytes)?;
        }
        Ok(true)
    }
}
