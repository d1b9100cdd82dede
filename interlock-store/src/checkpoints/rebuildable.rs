//! The folders that a tool makes again: dependencies, build output and caches. They are not saved.

use std::path::Path;

/// Names that only tools give to a folder.
const TOOLS_OWN: &[&str] = &[
    "node_modules",
    "bower_components",
    "jspm_packages",
    ".pnpm-store",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".gradle",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".angular",
    ".turbo",
    ".parcel-cache",
    ".dart_tool",
    ".zig-cache",
    "zig-cache",
    ".stack-work",
    "dist-newstyle",
    "DerivedData",
    "elm-stuff",
];
/// Names that people use too. Such a folder counts only where git ignores it.
const USUAL_OUTPUT: &[&str] = &[
    "target",
    "build",
    "_build",
    ".build",
    "dist",
    "out",
    ".output",
    "bin",
    "obj",
    "zig-out",
    "vendor",
    "deps",
    "Pods",
    ".cache",
    "coverage",
    "htmlcov",
    "venv",
    ".venv",
    "_site",
    "storybook-static",
    "cmake-build-debug",
    "cmake-build-release",
];
/// Files by which a tool marks a folder as its own, whatever its name.
const MARKERS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

/// What a folder's name and content say about it. One with tracked files is scanned whatever they say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sign {
    /// A tool owns it.
    Rebuildable,
    /// A tool owns it if git ignores it.
    RebuildableIfIgnored,
}

pub(super) fn sign_in_name(name: &[u8]) -> Option<Sign> {
    let lists = |names: &[&str]| names.iter().any(|listed| listed.as_bytes() == name);
    if lists(TOOLS_OWN) {
        Some(Sign::Rebuildable)
    } else if lists(USUAL_OUTPUT) {
        Some(Sign::RebuildableIfIgnored)
    } else {
        None
    }
}

pub(super) fn has_marker(dir: &Path) -> bool {
    MARKERS.iter().any(|marker| dir.join(marker).exists())
}
