//! Looks through the commits that a push would add to a remote.

use std::ops::Range;

use interlock_host::git::{Commit, FileMode, NewFile, ObjectId, Outgoing, lfs_digest};
use rustc_hash::FxHashMap;

use super::error::RemoteError;
use crate::git_window::GitWindows;
use crate::supervision::Doubt;

/// Gives the place and the kind of each secret in a text.
pub type FindSecrets<'f> = Box<dyn Fn(&[u8]) -> Vec<(Range<usize>, String)> + 'f>;

/// Git calls a file binary if it has a zero among so many bytes.
const SNIFFED_BYTES: usize = 8_000;
/// A message names so many of the secrets.
const MAX_NAMED: usize = 5;

/// What one commit should not take along.
#[derive(Clone, Default)]
struct Findings {
    secrets: Vec<String>,
    forbidden: Option<String>,
}

pub(super) struct Inspection<'a, 'c> {
    pub outgoing: Outgoing<'c>,
    git: &'a GitWindows,
    find_secrets: FindSecrets<'a>,
    /// Several refs may bring one commit.
    done: FxHashMap<ObjectId, Findings>,
}

pub(super) fn short(id: ObjectId) -> String {
    id.to_string()[..8].into()
}

impl<'a, 'c> Inspection<'a, 'c> {
    pub(super) fn new(
        outgoing: Outgoing<'c>,
        git: &'a GitWindows,
        find_secrets: FindSecrets<'a>,
    ) -> Self {
        Self {
            outgoing,
            git,
            find_secrets,
            done: FxHashMap::default(),
        }
    }

    /// What speaks against giving a ref this value, which brings these commits. It also gives a line for each secret.
    pub(super) fn doubts(
        &mut self,
        tip: ObjectId,
        commits: &[Commit],
    ) -> Result<(Vec<Doubt>, Vec<String>), RemoteError> {
        let mut all = Findings::default();
        for tag in self.outgoing.tags_of(tip)? {
            all.secrets.extend(self.new_secrets(
                &self.outgoing.read(tag)?,
                &[],
                "the tag's message",
            )?);
        }
        for commit in commits {
            if !self.done.contains_key(&commit.id) {
                let found = self.inspect(commit)?;
                self.done.insert(commit.id, found);
            }
            let found = self.done[&commit.id].clone();
            all.secrets.extend(found.secrets);
            all.forbidden = all.forbidden.or(found.forbidden);
        }
        let mut doubts = Vec::from_iter(all.forbidden.map(Doubt::Forbidden));
        if !all.secrets.is_empty() {
            let named = all.secrets[..all.secrets.len().min(MAX_NAMED)].join("; ");
            doubts.push(Doubt::Secret(format!("it seems to hold a secret, at {named}. If it does, take that out of every commit, and not only the last")));
        }
        Ok((doubts, all.secrets))
    }

    fn inspect(&mut self, commit: &Commit) -> Result<Findings, RemoteError> {
        let id = short(commit.id);
        let files = self.outgoing.add_files(commit)?;
        let mut found = Findings::default();
        if let Some((path, rule)) = self.git.first_untrusted(commit, &files)? {
            found.forbidden = Some(format!(
                "commit {id} gives {path:?}, which {rule} protects, content that the broker did not write and no trusted commit has; take that change out of the commit"
            ));
        }
        let text = self.outgoing.read(commit.id)?;
        // A signature among the headers is no secret.
        let start = text
            .windows(2)
            .position(|pair| pair == b"\n\n")
            .map_or(0, |at| at + 2);
        found.secrets = self.new_secrets(&text[start..], &[], &format!("the message of {id}"))?;
        for NewFile {
            path,
            file,
            earlier,
        } in files
            .iter()
            .filter(|new| new.file.mode != FileMode::Submodule)
        {
            let bytes = self.outgoing.read(file.id)?;
            if lfs_digest(&bytes).is_some() && earlier.iter().all(|old| old.id != file.id) {
                let why = format!(
                    "commit {id} has {:?} in Git LFS, whose files the broker does not upload; ask the user to push outside the run",
                    &**path
                );
                found.forbidden.get_or_insert(why);
            } else if !bytes[..bytes.len().min(SNIFFED_BYTES)].contains(&0) {
                let earlier = Vec::from_iter(
                    earlier
                        .iter()
                        .filter(|old| old.mode != FileMode::Submodule)
                        .map(|old| old.id),
                );
                found.secrets.extend(self.new_secrets(
                    &bytes,
                    &earlier,
                    &format!("{} in {id}", path.display()),
                )?);
            }
        }
        Ok(found)
    }

    /// Where a text has a secret that none of its earlier versions has.
    fn new_secrets(
        &self,
        text: &[u8],
        earlier: &[ObjectId],
        place: &str,
    ) -> Result<Vec<String>, RemoteError> {
        let mut found = (self.find_secrets)(text);
        for id in earlier {
            if found.is_empty() {
                break;
            }
            let before = self.outgoing.read(*id)?;
            found
                .retain(|(range, _)| memchr::memmem::find(&before, &text[range.clone()]).is_none());
        }
        let line_of = |at| memchr::memchr_iter(b'\n', &text[..at]).count() + 1;
        let named = found.into_iter().take(MAX_NAMED);
        Ok(named
            .map(|(range, kind)| format!("line {} of {place} ({kind})", line_of(range.start)))
            .collect())
    }
}
