//! Validated policies, kept in `~/.interlock/cache` so that a hook call need not validate them again.
//!
//! An entry starts with a seal: the hash of this build, the policy's text and the rest of the entry.
//! One that is stale or damaged has another seal, and is replaced. Nothing here can fail a call.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use interlock_ir::canonical::Hasher;
use interlock_ir::image::Image;
use interlock_ir::{Hash, Policy};

use crate::files::{self, FileStamp};
use crate::home::CACHE_DIR;
use crate::policy_file::{self, Disk, LoadError};
use crate::sys;

/// Tells this program from any other build, whose packs or validator may differ.
static BUILD: LazyLock<Option<String>> = LazyLock::new(|| {
    // Unlike the program's path, this still leads to the running file after an upgrade.
    let program = FileStamp::of(Path::new("/proc/self/exe"))
        .or_else(|| FileStamp::of(&std::env::current_exe().ok()?))?;
    Some(format!("{} {program:?}", interlock_ir::VERSION))
});

/// The policy that `text` gives as the file at `path`, which is in the user's Interlock folder.
///
/// Each program has one entry for each `owner`, so edits and upgrades do not make the cache grow.
pub(crate) fn load(
    path: &Path,
    text: &str,
    owner: &Path,
) -> Result<(Policy, Vec<PathBuf>), LoadError> {
    let entry = BUILD
        .as_deref()
        .map(|build| CacheEntry::new(build, path, text, owner));
    if let Some(policy) = entry.as_ref().and_then(CacheEntry::read) {
        return Ok((policy, Vec::new()));
    }
    let loaded = policy_file::parse(&Disk, path, text)?;
    // A policy that extends other files is not kept, since the seal does not cover them.
    if let Some(entry) = entry
        && loaded.parents.is_empty()
    {
        entry.write(&loaded.policy);
    }
    Ok((loaded.policy, loaded.parents))
}

struct CacheEntry {
    file: PathBuf,
    /// The hash so far of this build and the policy's text.
    source: Hasher,
}

impl CacheEntry {
    fn new(build: &str, path: &Path, text: &str, owner: &Path) -> Self {
        let mut source = Hasher::default();
        for part in [build, text] {
            source.update(&part.len().to_le_bytes());
            source.update(part.as_bytes());
        }
        // The programs are different builds, and would keep replacing one another's entries.
        let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let name = Hash::of(
            owner
                .join(program.file_name().unwrap_or_default())
                .as_os_str()
                .as_encoded_bytes(),
        );
        Self {
            file: path.with_file_name(CACHE_DIR).join(&name.digits()[..16]),
            source,
        }
    }

    fn seal(&self, image: &[u8]) -> Hash {
        let mut hasher = self.source.clone();
        hasher.update(image);
        hasher.finish()
    }

    fn read(&self) -> Option<Policy> {
        // Opening a pipe would wait for a writer.
        let metadata = self.file.metadata().ok()?;
        if !metadata.is_file() || metadata.len() > files::MAX_DOCUMENT_BYTES {
            return None;
        }
        let bytes = fs::read(&self.file).ok()?;
        let (seal, image) = bytes.split_at_checked(size_of::<Hash>())?;
        if self.seal(image).as_bytes() != seal {
            return None;
        }
        postcard::from_bytes::<Image<'_>>(image).ok()?.restore()
    }

    /// Readers see the old entry or the new. It does not wait for the disk, as the seal shows a torn one.
    fn write(&self, policy: &Policy) -> Option<()> {
        let dir = self.file.parent()?;
        // The Interlock folder itself is made only when the user sets Interlock up.
        _ = sys::private_dir().recursive(false).create(dir);
        let mut file = tempfile::NamedTempFile::new_in(dir).ok()?;
        let image = postcard::to_allocvec(&Image::of(policy)).ok()?;
        file.write_all(&[self.seal(&image).as_bytes(), &image].concat())
            .ok()?;
        file.persist(&self.file).ok().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use interlock_ir::packs;
    use tempfile::TempDir;

    use super::*;
    use crate::in_force::DEFAULT_USER_POLICY;

    fn policy(path: &Path, text: &str, owner: &Path) -> Result<Policy, LoadError> {
        load(path, text, owner).map(|(policy, _)| policy)
    }

    const EVERY_FEATURE: &str = r#"{
        "protocol": "interlock.spec.v2", "policy_id": "all", "extends": ["builtin:coding-agent"], "actors": ["ci"],
        "resources": [{"id": "everything", "kind": "glob", "uri": "repo://out/**/?*.{é,b}"},
                      {"id": "made", "kind": "tree", "uri": "repo://made"}],
        "rules": [
            {"generated": "made", "by": "make"},
            {"id": "watch", "effect": "deny", "actor": "ci", "operations": ["read"], "resource": "made", "monitor": true},
            {"id": "ship", "effect": "ask", "actor": "ci", "operations": ["publish"], "resource": "everything",
             "hook_only": true, "requires": [{"kind": "receipt_status", "receipt": "tests", "status": "passed"},
                                             {"kind": "signed_by", "keys": ["ssh-ed25519 AAAAa", "ssh-rsa AAAAb"]}]}],
        "detectors": {"canary": {"strings": ["tweety"]}, "oversized-result": {"max_bytes": 9}}
    }"#;

    fn scratch() -> (TempDir, PathBuf) {
        let dir = TempDir::new().unwrap();
        let path = dir.path().join("policy.json");
        (dir, path)
    }

    fn entry(path: &Path, text: &str) -> CacheEntry {
        CacheEntry::new(BUILD.as_deref().unwrap(), path, text, path)
    }

    #[test]
    fn an_entry_gives_the_same_policy() {
        for text in [DEFAULT_USER_POLICY, EVERY_FEATURE, packs::ALLOW_REST.ir] {
            let (_dir, path) = scratch();
            let fresh = policy(&path, text, &path).unwrap();
            let kept = entry(&path, text).read().unwrap();
            assert_eq!(
                (kept.canonical(), kept.hash()),
                (fresh.canonical(), fresh.hash())
            );
            // Unlike equality, this shows every field of a pattern.
            let parsed = |resource: &interlock_ir::Resource| {
                interlock_ir::Pattern::parse(resource.kind, &resource.uri)
            };
            for resource in kept
                .resources()
                .iter()
                .filter(|resource| !resource.uri.starts_with("hazard://"))
            {
                assert_eq!(
                    format!("{:?}", resource.patterns),
                    format!("{:?}", parsed(resource).unwrap())
                );
            }
            assert_eq!(kept.rules(), fresh.rules());
        }
    }

    #[test]
    fn another_text_or_build_meets_no_entry() {
        let (dir, path) = scratch();
        policy(&path, DEFAULT_USER_POLICY, &path).unwrap();
        assert!(
            CacheEntry::new("another build", &path, DEFAULT_USER_POLICY, &path)
                .read()
                .is_none()
        );
        assert!(policy(&path, "{", &path).is_err());
        assert_eq!(policy(&path, EVERY_FEATURE, &path).unwrap().id(), "all");
        assert_eq!(fs::read_dir(dir.path().join(CACHE_DIR)).unwrap().count(), 1);
    }

    #[test]
    fn a_damaged_entry_is_never_used_and_is_replaced() {
        let ((_dir, path), text) = (scratch(), packs::ALLOW_REST.ir);
        let (fresh, entry) = (policy(&path, text, &path).unwrap(), entry(&path, text));
        let whole = fs::read(&entry.file).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &whole[..at]] {
                fs::write(&entry.file, damaged).unwrap();
                assert!(entry.read().is_none());
            }
        }
        assert_eq!(policy(&path, text, &path).unwrap().hash(), fresh.hash());
        assert_eq!(fs::read(&entry.file).unwrap(), whole);
    }

    #[test]
    fn a_change_to_a_parent_applies_at_once() {
        let (dir, path) = scratch();
        let child = DEFAULT_USER_POLICY.replace("builtin:coding-agent", "parent.json");
        let rules = [packs::ALLOW_REST, packs::CODING_AGENT].map(|parent| {
            fs::write(dir.path().join("parent.json"), parent.ir).unwrap();
            policy(&path, &child, &path).unwrap().rules().len()
        });
        assert!(rules[0] < rules[1]);
    }

    #[test]
    fn a_cache_that_cannot_be_written_only_costs_time() {
        let (dir, blocked) = scratch();
        fs::write(dir.path().join(CACHE_DIR), "").unwrap();
        for path in [blocked, dir.path().join("absent/policy.json")] {
            assert_eq!(
                policy(&path, DEFAULT_USER_POLICY, &path).unwrap().id(),
                "user"
            );
        }
        assert!(!dir.path().join("absent").exists());
    }
}
