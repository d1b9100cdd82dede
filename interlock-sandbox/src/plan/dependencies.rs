//! The folders whose files a tool names. A glob such as `**/*.pem` is not about those.
//!
//! They are known by name alone. A marker or an entry in `.gitignore` would let the agent turn any
//! folder into one.

use std::path::Path;

/// Nobody keeps files of their own in these.
const INSTALLED: &[&str] = &[
    ".git",
    ".pnpm-store",
    "bower_components",
    "dist-packages",
    "jspm_packages",
    "node_modules",
    "site-packages",
];

/// These mostly hold what a tool has installed or built, and sometimes what people commit.
const USUALLY_INSTALLED: &[&str] = &[
    ".build",
    ".bundle",
    ".conda",
    ".dart_tool",
    ".gradle",
    ".nox",
    ".pixi",
    ".terraform",
    ".tox",
    ".venv",
    ".yarn",
    "Pods",
    "_build",
    "deps",
    "target",
    "vendor",
    "venv",
];

/// How sure it is that a folder holds nothing of the user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Certainty {
    Likely,
    Certain,
}

/// A folder above some path, whose files a tool names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct DependencyDir<'p> {
    pub dir: &'p Path,
    pub certainty: Certainty,
}

pub(super) fn certainty_of(name: &str) -> Option<Certainty> {
    if INSTALLED.contains(&name) {
        Some(Certainty::Certain)
    } else if USUALLY_INSTALLED.contains(&name) {
        Some(Certainty::Likely)
    } else {
        None
    }
}

/// Of those between `top` and a path, the surest, and of equally sure ones the outermost.
pub(super) fn above<'p>(path: &'p Path, top: &Path) -> Option<DependencyDir<'p>> {
    let dirs = path.ancestors().skip(1).take_while(|dir| *dir != top);
    dirs.filter_map(|dir| {
        let certainty = certainty_of(dir.file_name()?.to_str()?)?;
        Some(DependencyDir { dir, certainty })
    })
    .max_by_key(|found| found.certainty)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_between_the_top_and_the_path_counts() {
        let found =
            |path: &'static str| Some(above(Path::new(path), Path::new("/vendor/app"))?.dir);
        let dir = |path| Some(Path::new(path));
        assert_eq!(found("/vendor/app/src/node_modules"), None);
        assert_eq!(
            found("/vendor/app/node_modules/a/node_modules/b"),
            dir("/vendor/app/node_modules")
        );
        assert_eq!(
            found("/vendor/app/.venv/lib/site-packages/a"),
            dir("/vendor/app/.venv/lib/site-packages")
        );
    }
}
