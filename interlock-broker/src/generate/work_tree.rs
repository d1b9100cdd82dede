//! The work tree that `generate` acts on.

use std::path::{Path, PathBuf};

use interlock_host::git::Layout;
use interlock_host::paths::RealPath;
use interlock_host::project;
use interlock_sandbox::{Sandbox, SandboxError};

use super::error::GenerateError;
use crate::publish::record;

/// The work tree that holds a client's folder, if it is the repository's and the sandbox may write it.
///
/// The agent can make any folder pass for a work tree, so [`Generator`](super::Generator) still
/// checks each file against the rules of the tree around it.
pub(crate) fn work_tree_of(sandbox: &Sandbox, dir: &Path) -> Result<RealPath, GenerateError> {
    let foreign = || GenerateError::ForeignDir(PathBuf::from(dir));
    if !dir.is_absolute() {
        return Err(foreign());
    }
    let dir = RealPath::resolve(dir);
    let mut trees = vec![sandbox.root().clone()];
    if let Some(layout) = Layout::of(sandbox.root()).map_err(SandboxError::from)? {
        trees.extend(layout.work_trees().map_err(SandboxError::from)?);
    }
    trees.retain(|tree| dir.starts_with(tree));
    let nearest = trees.into_iter().max_by_key(|tree| tree.as_os_str().len());
    let tree = nearest.ok_or_else(foreign)?;
    // A submodule is a part of the tree around it. A repository with a policy is a project of its own.
    let own_root = project::root(&dir);
    if own_root != tree && dir.work_tree().is_some() && project::policy_path(&own_root).exists() {
        return Err(foreign());
    }
    if tree == *sandbox.root() {
        return Ok(tree);
    }
    let rules = sandbox.confinement().rules();
    let places = rules.writable_places();
    if !places.iter().any(|place| tree.starts_with(place)) || rules.is_in_tool_dir(&tree) {
        return Err(foreign());
    }
    rules.add_work_tree(&tree);
    let records = tree.locate(record::FOLDER);
    if *RealPath::resolve(&records) != records {
        return Err(GenerateError::BehindSymlink(records.into()));
    }
    Ok(tree)
}
