//! A second name for a protected file leads straight past its mount.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::access::Cause;
use super::listing::{FileKind, Listing};
use super::{Access, Plan, outermost};
use crate::{Error, Result};

/// A file with several names, and those of them that were found.
struct Linked {
    links: u64,
    names: Vec<PathBuf>,
}

/// Refuses a plan in which a protected file may have a name that is less protected.
pub(super) fn check(
    plan: &Plan,
    causes: &BTreeMap<PathBuf, Cause<'_>>,
    listing: &Listing<'_>,
) -> Result<()> {
    let named = causes
        .iter()
        .filter(|(_, cause)| cause.is_named())
        .map(|(path, _)| path.clone());
    for Linked { links, names } in linked_under(outermost(named), listing).values() {
        let Some(strictest) = names.iter().max_by_key(|name| plan.access(name)) else {
            continue;
        };
        let access = plan.access(strictest);
        let equally_protected = names
            .iter()
            .filter(|name| plan.access(name) == access)
            .count() as u64;
        if access != Access::Writable && equally_protected < *links {
            return Err(refusal(strictest));
        }
    }
    // Where only the default protects a file, links to a package store are common and harmless.
    if causes.values().any(|cause| *cause == Cause::Default) {
        for Linked { names, .. } in linked_under(vec![plan.root.clone()], listing).values() {
            let (open, closed): (Vec<_>, Vec<_>) = names
                .iter()
                .partition(|name| plan.access(name) == Access::Writable);
            if let (Some(_), Some(protected)) = (open.first(), closed.first()) {
                return Err(refusal(protected));
            }
        }
    }
    Ok(())
}

fn refusal(path: &Path) -> Error {
    let help = "`find / -xdev -samefile FILE` lists its names; remove the others, or replace the file with a copy";
    Error::Refused(format!(
        "cannot protect {}: it has another hard link; {help}",
        path.display()
    ))
}

/// The files with several names at or beneath these paths.
fn linked_under(tops: Vec<PathBuf>, listing: &Listing<'_>) -> FxHashMap<(u64, u64), Linked> {
    let mut pending: Vec<_> = tops
        .into_iter()
        .filter_map(|top| Some((listing.kind(&top)?, top)))
        .collect();
    let mut found: FxHashMap<_, Linked> = FxHashMap::default();
    while let Some((kind, path)) = pending.pop() {
        if kind == FileKind::Folder {
            pending.extend(
                listing
                    .children(&path)
                    .into_iter()
                    .map(|(name, kind)| (kind, path.join(name))),
            );
        } else if kind == FileKind::File
            && let Some(inode) = listing.inode(&path).filter(|inode| inode.links > 1)
        {
            found
                .entry(inode.id)
                .or_insert(Linked {
                    links: inode.links,
                    names: Vec::new(),
                })
                .names
                .push(path);
        }
    }
    found
}
