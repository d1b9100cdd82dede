//! The paths at which access may differ from that of the folder above. No other path needs a mount.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use interlock_ir::{Operation, Operations, Pattern, Requirement, Resource, Rule, View, uri};

use super::access::{Judge, NEW_FILE};
use super::listing::{FileKind, Listing};

/// Each path, with whether it is meant as a folder.
pub(super) type Candidates = BTreeMap<PathBuf, bool>;

/// The patterns that start in one folder. They share a walk, which goes as deep as the deepest needs.
#[derive(Default)]
struct Walk<'p> {
    patterns: Vec<&'p Pattern>,
    depth: usize,
}

pub(super) fn gather(judge: Judge<'_>) -> Candidates {
    let setting = judge.setting;
    let given = [&setting.options.root]
        .into_iter()
        .chain(&setting.areas)
        .chain(&setting.visible);
    let mut candidates: Candidates = given.map(|path| (path.clone(), true)).collect();
    candidates.extend(
        setting
            .guards
            .iter()
            .map(|guard| (guard.path.clone(), guard.is_folder)),
    );

    let mut walks: BTreeMap<(PathBuf, String), Walk<'_>> = BTreeMap::new();
    for rule in judge
        .rules()
        .filter(|rule| concerns(rule, &setting.options.actor))
    {
        for (resource, pattern) in path_patterns(rule) {
            let root = pattern.root().unwrap_or(uri::REPO);
            for folder in setting.places.folders_of(root) {
                let start: PathBuf = folder.join(pattern.body()).components().collect();
                *candidates.entry(start.clone()).or_default() |= !pattern.is_exact();
                if let Some(depth) = depth_to_walk(rule, resource, pattern) {
                    let walk = walks
                        .entry((start, [root, pattern.body()].concat()))
                        .or_default();
                    walk.depth = walk.depth.max(depth);
                    walk.patterns.push(pattern);
                }
            }
        }
    }
    for ((start, uri), walk) in walks {
        walk.add_matches(&start, uri, judge.listing, &mut candidates);
    }
    candidates
}

/// Whether a pattern in this rule can change what the kernel should permit.
fn concerns(rule: &Rule, actor: &str) -> bool {
    let is_about_files =
        !(rule.operations_in(View::SandboxAndGate) & Operations::FILESYSTEM).is_empty();
    rule.actor == actor && is_about_files || rule.operations.contains(Operation::Publish)
}

/// A rule's patterns of paths, less those in the temporary folder, which is private.
fn path_patterns(rule: &Rule) -> impl Iterator<Item = (&Resource, &Pattern)> {
    let all = rule
        .resources
        .iter()
        .flat_map(|named| named.patterns.iter().map(|pattern| (&**named, pattern)));
    all.filter(|(_, pattern)| {
        pattern.operations().contains(Operation::Write) && pattern.root() != Some(uri::TMP)
    })
}

/// How many folders deep a pattern's matches can differ, or `None` if one mount holds them all.
fn depth_to_walk(rule: &Rule, resource: &Resource, pattern: &Pattern) -> Option<usize> {
    if pattern.is_exact() {
        None
    } else if pattern.is_tree() {
        rule.requires
            .contains(&Requirement::NotMerged)
            .then_some(usize::MAX)
    } else if resource.uri.contains("**") {
        Some(usize::MAX)
    } else {
        Some(resource.uri.matches('/').count())
    }
}

impl Walk<'_> {
    fn matches(&self, uri: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(uri))
    }

    /// Adds what the patterns match beneath a folder, and the children of a folder whose new files they would match.
    fn add_matches(
        &self,
        start: &Path,
        uri: String,
        listing: &Listing<'_>,
        candidates: &mut Candidates,
    ) {
        let mut pending = vec![(start.to_owned(), uri, self.depth)];
        while let Some((folder, uri, depth)) = pending.pop() {
            let matches_new_files = self.matches(&format!("{uri}{NEW_FILE}"));
            if matches_new_files {
                candidates.insert(folder.clone(), true);
            }
            for (name, kind) in listing.children(&folder) {
                let uri = format!("{uri}{}", name.to_string_lossy());
                if matches_new_files || self.matches(&uri) {
                    candidates.insert(folder.join(&name), kind == FileKind::Folder);
                }
                if kind == FileKind::Folder && depth > 0 && name != ".git" {
                    pending.push((folder.join(name), uri + "/", depth - 1));
                }
            }
        }
    }
}
