//! The hooks of Git LFS, which it installs whenever it runs.

use std::path::Path;

use super::disk::read_candidate;

const HOOKS: [&str; 4] = ["pre-push", "post-checkout", "post-commit", "post-merge"];

/// The hook with this name. Git LFS takes the text for its own, and replaces it with its latest.
pub(super) fn hook(path: &Path) -> Option<String> {
    let name = HOOKS
        .into_iter()
        .find(|name| path.ends_with(Path::new("hooks").join(name)))?;
    let missing = format!(
        "This repository is configured for Git LFS but 'git-lfs' was not found on your path. \
        If you no longer wish to use Git LFS, remove this hook by deleting .git/hooks/{name}."
    );
    Some(format!(
        "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || {{ echo >&2 \"\\n{missing}\\n\"; exit 2; }}\ngit lfs {name} \"$@\"\n"
    ))
}

/// Whether a file is just what [`hook`] gives.
pub(super) fn is_hook(path: &Path) -> bool {
    hook(path).is_some_and(|text| read_candidate(path).is_ok_and(|bytes| bytes == text.as_bytes()))
}
