//! Where a project keeps its policy.

use std::path::{Path, PathBuf};

use crate::files;
use crate::paths::{RealPath, RepoPath};

/// The folder that holds a project's policy, and the user's in the home folder.
pub const DIR: &str = ".interlock";
/// The policy's file in [`DIR`].
pub const POLICY: &str = "policy.json";
/// The test vectors' file in [`DIR`].
pub const TESTS: &str = "tests.jsonl";
/// The folder in which `init` writes a policy crate.
pub const CRATE: &str = "policy";
/// The file in [`DIR`] whose one line is the policy crate's folder, where that is not [`CRATE`].
pub const CRATE_POINTER: &str = "crate";
/// The folder in a policy crate that holds the DSL's sources, and that git ignores.
pub const IGNORED_DSL: &str = ".dsl";
/// The folder that holds them in a crate that commits them.
pub const COMMITTED_DSL: &str = "vendor";
/// The crates in either folder.
pub const DSL_CRATES: [&str; 4] = [
    "interlock-dsl",
    "interlock-engine",
    "interlock-ir",
    "interlock-macros",
];

/// Why a project has no policy to load.
#[derive(Debug, thiserror::Error)]
pub enum NoPolicy {
    /// Nothing was found at or above this folder.
    #[error(
        "there is no {DIR}/{POLICY} at or above {}; run `interlock init`, or `cargo interlock compile` if there is a policy crate",
        .0.display()
    )]
    NotFound(PathBuf),
    /// There is a source, from which this file has yet to be written.
    #[error("there is no {} yet; run `interlock compile`", .0.display())]
    Uncompiled(PathBuf),
}

/// A folder and those above it, up to its work tree's root.
///
/// The home folder is left out unless it is the start, since its policy is the user's and no project's.
pub fn dirs_up(start: &RealPath) -> Vec<RealPath> {
    let top = start.work_tree();
    let home = std::env::home_dir();
    let mut dirs = Vec::new();
    for dir in start.and_above() {
        let is_top = top.as_ref() == Some(&dir);
        if dir == *start || home.as_deref() != Some(dir.as_ref()) {
            dirs.push(dir);
        }
        if is_top {
            break;
        }
    }
    dirs
}

/// The folder that `repo://` stands for from here: the work tree, or else the nearest folder with
/// a policy, or else this one.
pub fn root(start: &RealPath) -> RealPath {
    if let Some(work_tree) = start.work_tree() {
        return work_tree;
    }
    let with_policy = dirs_up(start)
        .into_iter()
        .find(|dir| policy_path(dir).exists());
    with_policy.unwrap_or_else(|| start.clone())
}

/// The policy file of the project in this folder.
pub fn policy_path(dir: &Path) -> PathBuf {
    dir.join(DIR).join(POLICY)
}

/// Whether a project has an entry where its policy file belongs. A symlink to nothing counts.
pub(crate) fn has_policy_file(dir: &Path) -> bool {
    policy_path(dir).symlink_metadata().is_ok()
}

/// Whether a project has a YAML spec or a crate that its policy file is compiled from.
pub fn has_policy_source(dir: &Path) -> bool {
    yaml_source(&policy_path(dir)).is_some() || policy_crate(dir).is_some()
}

/// The nearest policy file at or above a folder.
pub fn find_policy(start: &RealPath) -> Result<PathBuf, NoPolicy> {
    let path = find_source(start)?.with_file_name(POLICY);
    if path.symlink_metadata().is_err() {
        return Err(NoPolicy::Uncompiled(path));
    }
    Ok(path)
}

/// The nearest policy as people edit it, crates aside: its YAML source if it has one, or else its file.
pub fn find_source(start: &RealPath) -> Result<PathBuf, NoPolicy> {
    for dir in dirs_up(start) {
        let path = policy_path(&dir);
        if let Some(source) = yaml_source(&path) {
            return Ok(source);
        }
        if has_policy_file(&dir) {
            return Ok(path);
        }
    }
    Err(NoPolicy::NotFound(start.to_path_buf()))
}

/// The YAML spec beside a project's policy file, from which `compile` writes that file.
pub fn yaml_source(policy: &Path) -> Option<PathBuf> {
    let candidates = ["yaml", "yml"].map(|extension| policy.with_extension(extension));
    let source = candidates.into_iter().find(|path| path.is_file())?;
    (!holds_spec(policy)).then_some(source)
}

/// As [`yaml_source`], unless the project has a policy crate, which comes first.
pub fn sole_yaml_source(policy: &Path) -> Option<PathBuf> {
    let source = yaml_source(policy)?;
    let has_crate = policy.ancestors().nth(2).and_then(policy_crate).is_some();
    (!has_crate).then_some(source)
}

/// Whether a policy file may be something other than a compiler's output, and so someone's work.
pub fn holds_spec(policy: &Path) -> bool {
    #[derive(serde::Deserialize)]
    struct Header {
        protocol: interlock_ir::Protocol,
    }
    if !policy.is_file() {
        return false;
    }
    // A compiler writes UTF-8 within the size limit, so a file that cannot be read is not its output.
    let Ok(text) = files::read_text(policy) else {
        return true;
    };
    match serde_json::from_str::<Header>(&text) {
        Ok(header) => !header.protocol.is_compiled(),
        // IR with the markers of a merge conflict is still IR.
        Err(_) => text.contains("interlock.spec."),
    }
}

/// Where a project's policy crate belongs, whether or not it has one.
pub fn crate_dir(root: &Path) -> PathBuf {
    let pointer = files::read_text_if_there(&root.join(DIR).join(CRATE_POINTER));
    root.join(crate_named_by(&pointer.ok().flatten().unwrap_or_default()))
}

/// The folder that the text of a [`CRATE_POINTER`] names. One outside the project counts for nothing.
pub fn crate_named_by(pointer: &str) -> PathBuf {
    match RepoPath::new(pointer.trim_start_matches('\u{feff}').trim()) {
        Some(dir) if !dir.is_root() => dir.to_path_buf(),
        _ => CRATE.into(),
    }
}

/// The policy crate in its place, if the project has one there.
pub fn policy_crate(root: &Path) -> Option<PathBuf> {
    let dir = crate_dir(root);
    let manifest = dir.join("Cargo.toml");
    if !manifest.is_file() {
        return None;
    }
    // One that cannot be read may be ours, and must stay protected.
    let is_ours = files::read_text(&manifest).map_or(true, |text| is_policy_manifest(&text));
    is_ours.then_some(dir)
}

/// Whether a path is in one of the crates of a copy of the DSL.
pub fn is_in_dsl_copy(path: &Path) -> bool {
    path.ancestors()
        .zip(path.ancestors().skip(1))
        .any(|(inner, dir)| {
            DSL_CRATES.iter().any(|name| inner.ends_with(name))
                && (dir.ends_with(IGNORED_DSL) || dir.ends_with(COMMITTED_DSL))
        })
}

/// Whether a `Cargo.toml` is a policy crate's: it has `[package.metadata.interlock]`, or depends on
/// `interlock-dsl`. One that mentions Interlock and does not parse counts too.
pub fn is_policy_manifest(text: &str) -> bool {
    if !text.contains("interlock") {
        return false;
    }
    let Ok(manifest) = toml_edit::Document::parse(text) else {
        return true;
    };
    let has = |keys: &[&str]| {
        keys.iter()
            .try_fold(manifest.as_item(), |item, key| item.get(key))
            .is_some()
    };
    has(&["package", "metadata", "interlock"]) || has(&["dependencies", "interlock-dsl"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_crate_is_known_by_its_manifest() {
        for (manifest, expected) in [
            ("[package.metadata.interlock]", true),
            ("[dependencies]\ninterlock-dsl = { path = 'vendor' }", true),
            ("<<<<<<< ours\ninterlock-dsl = '1'", true),
            ("[package]\ndescription = 'Door interlock rules'", false),
            ("[package]\nname = 'policy'", false),
        ] {
            assert_eq!(is_policy_manifest(manifest), expected, "{manifest}");
        }
    }
}
