//! A second name for a protected file leads straight past its mount.

use std::collections::BTreeMap;
use std::path::PathBuf;

use interlock_host::paths::AbsPath;

use super::mount_table::MountTable;
use crate::access::Access;
use crate::error::{Refusal, SandboxError};
use crate::file_tree::FileTree;
use crate::plan::{Cause, LinkSearch, LinkedFile};

/// Refuses mounts under which a protected file may have a name that is less protected.
pub(super) fn check(
    table: &MountTable,
    causes: &BTreeMap<AbsPath, Cause<'_>>,
    tree: &dyn FileTree,
) -> Result<(), SandboxError> {
    let mut search = LinkSearch::new(tree, causes);
    search.add_named()?;
    for LinkedFile { links, names } in search.found.values() {
        let Some(strictest) = names.iter().max_by_key(|name| table.access(name)) else {
            continue;
        };
        let access = table.access(strictest);
        let equally_protected = names
            .iter()
            .filter(|name| table.access(name) == access)
            .count();
        if access != Access::Writable && (equally_protected as u64) < *links {
            return Err(Refusal::HardLink(strictest.clone()).into());
        }
    }

    // Where only the default deny protects a file, links to a package store are common and harmless.
    // So only a second name in the work tree counts.
    if causes.values().any(|cause| *cause == Cause::DefaultDeny) {
        let mut search = LinkSearch::new(tree, causes);
        search.add(&table.root)?;
        let is_writable = |name: &&PathBuf| table.access(name) == Access::Writable;
        for LinkedFile { names, .. } in search.found.values() {
            if names.iter().any(|name| is_writable(&name))
                && let Some(protected) = names.iter().find(|name| !is_writable(name))
            {
                return Err(Refusal::HardLink(protected.clone()).into());
            }
        }
    }
    Ok(())
}
