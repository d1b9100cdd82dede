//! A remote's refs.

use std::collections::BTreeMap;

use interlock_host::git::ObjectId;
use serde::{Deserialize, Serialize};

const HEAD: &str = "HEAD";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub refs: BTreeMap<String, ObjectId>,
    /// Each ref that stands for another, with that one.
    pub links: BTreeMap<String, String>,
    /// The tip of the default branch.
    pub head: Option<ObjectId>,
    /// Whether the project's clone lacks that commit.
    pub is_head_missing: bool,
    /// The name of the clone's hash function.
    pub object_format: String,
}

impl Listing {
    /// From the output of `git ls-remote --symref`.
    pub(super) fn parse(output: &[u8]) -> Self {
        let mut listing = Self::default();
        for line in String::from_utf8_lossy(output).lines() {
            let Some((value, name)) = line.split_once('\t') else {
                continue;
            };
            match (
                value.strip_prefix("ref: "),
                ObjectId::from_hex(value.as_bytes()),
            ) {
                (Some(target), _) => _ = listing.links.insert(name.into(), target.into()),
                (None, Some(id)) if name == HEAD => listing.head = Some(id),
                (None, Some(id)) if !name.ends_with("^{}") => {
                    _ = listing.refs.insert(name.into(), id)
                }
                _ => {}
            }
        }
        listing
    }

    /// A ref's name, and then that of the ref that it stands for.
    pub(super) fn names_of(&self, name: &str) -> Vec<String> {
        [name]
            .into_iter()
            .chain(self.links.get(name).map(String::as_str))
            .map(String::from)
            .collect()
    }

    pub(super) fn default_branch(&self) -> Option<&String> {
        self.links.get(HEAD)
    }

    /// The values of its branches and tags. Anyone may be able to make other refs, such as a pull request's.
    pub(super) fn published(&self) -> impl Iterator<Item = ObjectId> {
        let own = self
            .refs
            .iter()
            .filter(|(name, _)| name.starts_with("refs/heads/") || name.starts_with("refs/tags/"));
        own.map(|(_, id)| *id)
    }
}

/// Whether git would take a name as that of one ref, and in no other way.
pub(super) fn is_ref_name(name: &str) -> bool {
    let is_part =
        |part: &str| !part.is_empty() && !part.starts_with('.') && !part.ends_with(".lock");
    name.starts_with("refs/")
        && name.split('/').all(is_part)
        && !name.ends_with('.')
        && !name.contains("..")
        && !name.contains("@{")
        && !name.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
}

#[cfg(test)]
mod tests {
    use interlock_fuzz::Corpus;

    use super::*;
    use crate::remotes::protocol::{Action, RemoteRequest};

    #[test]
    fn fuzz_requests() {
        let corpus = Corpus {
            samples: &[
                r#"{"name":"o","url":"u","action":{"push":{"updates":[{"name":"refs/heads/a","old":null,"new":null}],"is_atomic":true,"is_dry_run":false,"shows_progress":false,"options":[]}}}"#,
            ],
            words: r#"refs/ : * .. @{ -- / \n \u0000 null "fetch" 0123456789012345678901234567890123456789"#,
        };
        corpus.fuzz(5_000, |bytes| {
            let Ok(RemoteRequest {
                action: Action::Push(push),
                ..
            }) = serde_json::from_slice(bytes)
            else {
                return false;
            };
            for update in push
                .updates
                .iter()
                .filter(|update| is_ref_name(&update.name))
            {
                let uri = interlock_ir::Uri::branch(&update.name);
                assert!(
                    interlock_ir::uri::check(interlock_ir::Domain::Branch, &uri).is_ok(),
                    "{uri}"
                );
            }
            true
        });
    }
}
