//! Paths in a policy that name nothing in the project, while something very like them is there.
//!
//! A path that is merely absent is no mistake: a rule may be about what does not exist yet.

use std::collections::BTreeSet;
use std::path::Path;

use interlock_host::git::Repo;
use interlock_ir::{Policy, uri};

/// Each is compared with every tracked path.
const MOST_CHECKED: usize = 32;

/// Notes each such path of the policy whose file is at `path`.
pub fn note(policy: &Policy, path: &Path) {
    let Some(repo) = std::path::absolute(path)
        .ok()
        .and_then(|path| Repo::discover(&path).ok())
    else {
        return;
    };
    let patterns = policy
        .resources()
        .iter()
        .flat_map(|named| named.patterns.iter().map(move |found| (named, found)));
    let absent: Vec<_> = patterns
        .filter(|(_, pattern)| {
            pattern.root() == Some(uri::REPO)
                && pattern
                    .operations()
                    .contains(interlock_ir::Operation::Write)
        })
        .map(|(named, pattern)| (named, pattern.body()))
        // Hidden names, such as `.env` and `.envrc`, are often alike and often absent.
        .filter(|(_, body)| {
            !body.starts_with('.') && repo.root().join(body).symlink_metadata().is_err()
        })
        .take(MOST_CHECKED)
        .collect();
    let tracked = if absent.is_empty() {
        BTreeSet::new()
    } else {
        tracked(&repo)
    };
    for (named, body) in absent {
        if let Some(meant) = tracked.iter().find(|there| is_likely_meant(body, there)) {
            note!(
                "`{}` names {body}, which is not in this repository; did you mean {meant}?",
                named.id
            );
        }
    }
}

/// The tracked files, and their folders with a final `/`.
fn tracked(repo: &Repo) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for entry in repo.library().index().iter().flat_map(git2::Index::iter) {
        let file = String::from_utf8_lossy(&entry.path);
        for folder in file.rmatch_indices('/').map(|(at, _)| &file[..=at]) {
            if !paths.insert(folder.to_owned()) {
                break;
            }
        }
        paths.insert(file.into());
    }
    paths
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
