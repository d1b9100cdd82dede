//! A second name for a protected file leads straight past its mount.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::access::Cause;
use super::{Access, FileKind, Listing, Plan};
use crate::{Error, Result};

/// A file with several names, and those of them that were found.
struct Linked {
    links: u64,
    names: Vec<PathBuf>,
}

/// Refuses a plan in which a protected file may have a name that is less protected.
pub(super) fn check(plan: &Plan, causes: &BTreeMap<PathBuf, Cause<'_>>, listing: &dyn Listing) -> Result<()> {
    let is_named = |cause: &Cause<'_>| matches!(cause, Cause::Guard | Cause::Rule(_));
    let named =
        linked_under(causes.iter().filter(|(_, cause)| is_named(cause)).map(|(path, _)| path.as_path()), listing);
    for Linked { links, names } in named.values() {
        let Some(strictest) = names.iter().max_by_key(|name| plan.access(name)) else { continue };
        let access = plan.access(strictest);
        if access != Access::Writable
            && (names.iter().filter(|name| plan.access(name) == access).count() as u64) < *links
        {
            return Err(refusal(strictest));
        }
    }
    // Where only the default protects a file, links to a package store are common and harmless.
    if causes.values().any(|cause| *cause == Cause::Default) {
        for Linked { names, .. } in linked_under([plan.root.as_path()].into_iter(), listing).values() {
            let (open, closed): (Vec<_>, Vec<_>) = names.iter().partition(|name| plan.access(name) == Access::Writable);
            if let (Some(_), Some(protected)) = (open.first(), closed.first()) {
                return Err(refusal(protected));
            }
        }
    }
    Ok(())
}

fn refusal(path: &Path) -> Error {
    let help = "`find / -xdev -samefile FILE` lists its names; remove the others, or replace the file with a copy";
    Error::Refused(format!("cannot protect {}: it has another hard link; {help}", path.display()))
}

/// The files with several names at or beneath these paths, which come parents first.
fn linked_under<'p>(tops: impl Iterator<Item = &'p Path>, listing: &dyn Listing) -> FxHashMap<(u64, u64), Linked> {
    let mut pending: Vec<PathBuf> = Vec::new();
    for top in tops {
        if pending.last().is_none_or(|above| !top.starts_with(above)) {
            pending.push(top.into());
        }
    }
    let mut found: FxHashMap<_, Linked> = FxHashMap::default();
    while let Some(path) = pending.pop() {
        match listing.entry(&path) {
            Some((FileKind::Folder, _)) => {
                pending.extend(listing.children(&path).into_iter().map(|(name, _)| path.join(name)))
            }
            Some((FileKind::File, inode)) if inode.links > 1 => {
                found.entry(inode.id).or_insert(Linked { links: inode.links, names: Vec::new() }).names.push(path);
            }
            _ => {}
        }
    }
    found
}
