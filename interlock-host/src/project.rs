//! Where a project keeps its policy.

use std::path::{Component, Path, PathBuf};

use crate::{Error, IoContext, Result};

/// The folder that holds a project's policy, and the user's in the home folder.
pub const FOLDER: &str = ".interlock";
/// The policy's file in [`FOLDER`].
pub const POLICY: &str = "policy.json";
/// The test vectors' file in [`FOLDER`].
pub const TESTS: &str = "tests.jsonl";
/// The folder in which `init` writes a policy crate.
pub const CRATE: &str = "policy";

/// The current directory, with an error that says so if it is gone.
pub fn current_dir() -> Result<PathBuf> {
    std::env::current_dir().doing("find", "the current directory")
}

/// The git work tree that holds a path, linked ones included.
pub fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors()
        .find(|folder| folder.join(".git").symlink_metadata().is_ok())
}

/// A folder and those above it, up to its work tree. The home folder's policy is the user's, not a project's.
pub fn folders_up(start: &Path) -> impl Iterator<Item = &Path> {
    let top = work_tree(start);
    let home = std::env::home_dir();
    let inside = start
        .ancestors()
        .take_while(move |folder| top.is_none_or(|top| folder.starts_with(top)));
    inside.filter(move |folder| Some(*folder) != home.as_deref() || *folder == start)
}

/// The policy file of the project at `root`.
pub fn policy_path(root: &Path) -> PathBuf {
    root.join(FOLDER).join(POLICY)
}

/// The nearest policy file at or above a folder.
pub fn find_policy(start: &Path) -> Result<PathBuf> {
    let path = find_source(start)?.with_file_name(POLICY);
    if path.symlink_metadata().is_err() {
        return Err(Error::Unavailable(format!(
            "there is no {} yet; run `interlock compile`",
            path.display()
        )));
    }
    Ok(path)
}

/// The nearest policy as people edit it, crates aside: its YAML source if it has one, or else its file.
pub fn find_source(start: &Path) -> Result<PathBuf> {
    let source =
        |path: PathBuf| yaml_source(&path).or(path.symlink_metadata().is_ok().then_some(path));
    folders_up(start)
        .map(policy_path)
        .find_map(source)
        .ok_or_else(|| {
            let next =
                "run `interlock init`, or `cargo interlock compile` if there is a policy crate";
            Error::Unavailable(format!(
                "there is no {FOLDER}/{POLICY} at or above {}; {next}",
                start.display()
            ))
        })
}

/// The YAML spec beside a project's policy file that `compile` writes it from.
pub fn yaml_source(policy: &Path) -> Option<PathBuf> {
    let source = ["yaml", "yml"]
        .into_iter()
        .map(|end| policy.with_extension(end))
        .find(|path| path.is_file())?;
    (!holds_spec(policy)).then_some(source)
}

/// As [`yaml_source`], unless the project has a policy crate, which comes first.
pub fn sole_yaml_source(policy: &Path) -> Option<PathBuf> {
    yaml_source(policy).filter(|_| policy.ancestors().nth(2).and_then(policy_crate).is_none())
}

/// Whether a policy file is something other than a compiler's output, and so is someone's work.
pub fn holds_spec(policy: &Path) -> bool {
    #[derive(serde::Deserialize)]
    struct Stamp {
        protocol: interlock_ir::Protocol,
    }
    let Some(text) = policy
        .is_file()
        .then(|| crate::files::read_text(policy).ok())
        .flatten()
    else {
        return false;
    };
    match serde_json::from_str::<Stamp>(&text) {
        Ok(stamp) => !stamp.protocol.is_compiled(),
        // IR with the markers of a merge conflict is still IR.
        Err(_) => text.contains("interlock.spec."),
    }
}

/// A path without `.` and `..`, worked out from its text alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut clean = PathBuf::new();
    for part in path.components() {
        match (part, clean.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = clean.pop(),
            _ => clean.push(part),
        }
    }
    clean
}

/// A relative path as the body of a URI, with `/` between its names.
pub fn uri_body(relative: &Path) -> String {
    let names = relative
        .components()
        .filter(|part| *part != Component::RootDir);
    names
        .map(|name| name.as_os_str().to_string_lossy())
        .collect::<Vec<_>>()
        .join("/")
}

/// The folder that `repo://` stands for from here: the work tree, or else the folder with a policy, or else this one.
pub fn root(start: &Path) -> &Path {
    work_tree(start)
        .or_else(|| folders_up(start).find(|folder| policy_path(folder).exists()))
        .unwrap_or(start)
}

/// The policy crate in its usual place, if the project has one there.
pub fn policy_crate(root: &Path) -> Option<PathBuf> {
    let manifest = crate::files::read_text(&root.join(CRATE).join("Cargo.toml")).ok()?;
    manifest.contains("interlock").then(|| root.join(CRATE))
}

/// A path with every symlink followed, as far as it exists. A link to nothing is followed too.
pub fn resolve(path: &Path) -> PathBuf {
    resolve_with(path, |real| real.read_link().ok())
}

/// As [`resolve`], with `target_of` to say where a symlink leads.
pub(crate) fn resolve_with(path: &Path, target_of: impl Fn(&Path) -> Option<PathBuf>) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let mut pending: Vec<_> = path
        .components()
        .rev()
        .map(|part| part.as_os_str().to_owned())
        .collect();
    let (mut real, mut links) = (PathBuf::new(), 0);
    while let Some(name) = pending.pop() {
        if name == ".." {
            real.pop();
        } else if name != "." {
            real.push(name);
            if let Some(target) = target_of(&real).filter(|_| links < MOST_LINKS) {
                links += 1;
                real.pop();
                pending.extend(
                    target
                        .components()
                        .rev()
                        .map(|part| part.as_os_str().to_owned()),
                );
            }
        }
    }
    real
}
