//! Paths in a policy that name nothing in the project, while something very like them is there.
//!
//! A path that is merely absent is no mistake: a rule may be about what does not exist yet.

use std::collections::BTreeSet;
use std::path::Path;

use interlock_host::git::{GitError, Repo};
use interlock_host::paths::{RealPath, RepoPath};
use interlock_ir::{Operation, Policy, uri};

/// The most absent paths that are checked, as each is compared with every tracked path.
const MAX_CHECKED: usize = 32;

/// Notes each such path of the policy whose file is at `path`.
///
/// This is only advice, so where git cannot be read there is none.
pub(crate) fn note(policy: &Policy, path: &Path) {
    let Ok(dir) = RealPath::resolve_from_cwd(&path.with_file_name("")) else {
        return;
    };
    let Ok(Some(repo)) = Repo::discover(&dir) else {
        return;
    };
    let absent = absent_paths(policy, repo.root());
    if absent.is_empty() {
        return;
    }
    let Ok(tracked) = tracked(&repo) else {
        return;
    };
    for (id, body) in absent {
        if let Some(meant) = tracked.iter().find(|there| is_likely_meant(body, there)) {
            note!("`{id}` names {body}, which is not in this repository; did you mean {meant}?");
        }
    }
}

/// The paths of the project that the policy names and that are not there, each after its resource's id.
fn absent_paths<'p>(policy: &'p Policy, root: &Path) -> Vec<(&'p str, &'p str)> {
    let mut absent = Vec::new();
    for resource in policy.resources() {
        for pattern in &resource.patterns {
            let is_path = pattern.root() == Some(uri::REPO)
                && pattern.operations().contains(Operation::Write);
            let body = pattern.body();
            // Hidden names, such as `.env` and `.envrc`, are often alike and often absent.
            if is_path && !body.starts_with('.') && root.join(body).symlink_metadata().is_err() {
                absent.push((resource.id.as_str(), body));
            }
            if absent.len() == MAX_CHECKED {
                return absent;
            }
        }
    }
    absent
}

/// The tracked files, and their folders with a final `/`.
fn tracked(repo: &Repo) -> Result<BTreeSet<String>, GitError> {
    let mut paths = BTreeSet::new();
    for file in repo.tracked_beneath(&RepoPath::default())? {
        let file = file.to_slashed();
        for (end, _) in file.rmatch_indices('/') {
            if !paths.insert(file[..=end].to_owned()) {
                break;
            }
        }
        paths.insert(file);
    }
    Ok(paths)
}

fn is_likely_meant(written: &str, there: &str) -> bool {
    let is_deep = written.trim_end_matches('/').contains('/');
    let starts_too_low = is_deep
        && there
            .strip_suffix(written)
            .is_some_and(|above| above.ends_with('/'));
    // `v1` and `v2` are two things.
    let has_same_numbers = || {
        written
            .matches(char::is_numeric)
            .eq(there.matches(char::is_numeric))
    };
    let is_one_off = written.len() > 4
        && written.len().abs_diff(there.len()) <= 1
        && written.ends_with('/') == there.ends_with('/')
        && has_same_numbers()
        && strsim::osa_distance(&written.to_lowercase(), &there.to_lowercase()) <= 1;
    starts_too_low || is_one_off
}
