//! Finds the paths at which access may differ from that of the folder above.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use interlock_host::files::{FileError, IoContext};
use interlock_host::paths::{AbsPath, PathKind};
use interlock_ir::{Effect, Operation, Operations, Pattern, Requirement, Rule, View, uri};

use super::dependencies::{Certainty, certainty_of};
use super::name_filter::NameFilter;
use super::rules::{NEW_FILE, PathRules};
use crate::access::Access;
use crate::file_tree::{FileKind, FileTree};

/// Which paths a plan is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Every one that is protected, as mounts need.
    Everything,
    /// Those that may be hidden. The supervisor judges all else when it is written.
    Hidden,
    /// Those that may lead through a symlink to another.
    Symlinks,
}

#[derive(Default)]
pub(super) struct Candidates {
    /// Each path, with the kind that whoever names it has in mind.
    pub paths: BTreeMap<AbsPath, PathKind>,
    /// Folders that may hold more, and that this user may not list.
    pub unlistable: Vec<AbsPath>,
}

/// The patterns that start in one folder. They share a walk, which goes as deep as the deepest needs.
#[derive(Default)]
struct Walk<'p> {
    patterns: Vec<&'p Pattern>,
    depth: usize,
}

pub(super) fn gather(rules: &PathRules<'_>, scope: Scope) -> Result<Candidates, FileError> {
    let baseline = &rules.baseline;
    let mut found = Candidates::default();
    for place in [&rules.options.root].into_iter().chain(&baseline.writable) {
        found.paths.insert(place.clone().into(), PathKind::Dir);
    }
    for path in &baseline.visible {
        found.paths.insert(path.clone(), PathKind::Dir);
    }
    for built_in in &baseline.built_in {
        if scope != Scope::Hidden || built_in.access == Access::Hidden {
            found.paths.insert(built_in.path.clone(), built_in.kind);
        }
    }

    let mut walks: BTreeMap<(AbsPath, String), Walk<'_>> = BTreeMap::new();
    for (rule, place, pattern) in all_searches(rules, scope) {
        let root = place.root().unwrap_or(uri::REPO);
        for dir in baseline.places.dirs_of(root) {
            let start = dir.locate(place.body());
            let kind = found.paths.entry(start.clone()).or_insert(PathKind::File);
            if !place.is_exact() {
                *kind = PathKind::Dir;
            }
            if let Some(depth) = depth_to_walk(rule, pattern, scope) {
                let walk = walks
                    .entry((start, [root, place.body()].concat()))
                    .or_default();
                walk.depth = walk.depth.max(depth);
                walk.patterns.push(pattern);
            }
        }
    }
    for ((start, uri), walk) in walks {
        walk.add_matches(start, uri, scope, rules.tree, &mut found)?;
    }
    Ok(found)
}

/// The [`searches`] of each rule that matters.
fn all_searches<'a>(
    rules: &PathRules<'a>,
    scope: Scope,
) -> Vec<(&'a Rule, &'a Pattern, &'a Pattern)> {
    let actor = &rules.options.actor;
    let mut all = Vec::new();
    for rule in rules.enforced().filter(|rule| concerns(rule, actor, scope)) {
        all.extend(
            searches(rule)
                .into_iter()
                .map(|(place, pattern)| (rule, place, pattern)),
        );
    }
    if scope != Scope::Hidden {
        return all;
    }
    // A rule that hides nothing matters only as a way into a hidden tree, so no other place is walked for it.
    let (mut needed, others): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|(rule, ..)| can_hide(rule));
    let trees: Vec<_> = needed
        .iter()
        .map(|(_, place, _)| *place)
        .filter(|place| place.is_tree())
        .collect();
    let starts = |place: &Pattern| {
        let dirs = rules
            .baseline
            .places
            .dirs_of(place.root().unwrap_or(uri::REPO));
        Vec::from_iter(dirs.iter().map(|dir| dir.locate(place.body())))
    };
    let tree_starts: Vec<_> = trees.into_iter().flat_map(starts).collect();
    for search in others {
        let overlaps = |own: &AbsPath| {
            tree_starts
                .iter()
                .any(|tree| own.starts_with(tree) || tree.starts_with(own))
        };
        if !tree_starts.is_empty() && starts(search.1).iter().any(overlaps) {
            needed.push(search);
        }
    }
    needed
}

/// Whether a rule denies reading, or leaves some of it to the default deny.
fn can_hide(rule: &Rule) -> bool {
    rule.effect == Effect::Deny || !rule.except.is_empty()
}

/// Each pattern of a rule or of its exceptions, after the pattern at whose start it is looked for.
///
/// A glob with no scheme is looked for in the work tree. As an exception, it is also looked for in
/// the folders that its rule names elsewhere.
fn searches(rule: &Rule) -> Vec<(&Pattern, &Pattern)> {
    let all = rule.patterns().chain(rule.exception_patterns());
    let mut searches: Vec<_> = all.map(|pattern| (pattern, pattern)).collect();
    for exception in rule
        .exception_patterns()
        .filter(|pattern| pattern.root().is_none())
    {
        for place in rule.patterns() {
            if place.root() != Some(uri::REPO) && !place.is_exact() && !place.body().is_empty() {
                searches.push((place, exception));
            }
        }
    }
    searches.retain(|(place, _)| names_shared_paths(place));
    searches
}

/// Whether a pattern in this rule can change what the kernel should permit.
fn concerns(rule: &Rule, actor: &str, scope: Scope) -> bool {
    let held = rule.operations_in(View::SandboxAndGate) & Operations::FILESYSTEM;
    if scope == Scope::Hidden {
        return rule.actor == actor && held.contains(Operation::Read);
    }
    rule.actor == actor && !held.is_empty() || rule.operations.contains(Operation::Publish)
}

/// Whether a pattern is about paths, and not about the temporary folder, which is private.
fn names_shared_paths(pattern: &Pattern) -> bool {
    pattern.operations().contains(Operation::Write) && pattern.root() != Some(uri::TMP)
}

/// How many folders deep a pattern's matches can differ, or `None` if its start stands for them all.
fn depth_to_walk(rule: &Rule, pattern: &Pattern, scope: Scope) -> Option<usize> {
    if pattern.is_exact() {
        return None;
    }
    if pattern.is_tree() {
        let differs = scope != Scope::Hidden && rule.requires.contains(&Requirement::NotMerged);
        return differs.then_some(usize::MAX);
    }
    let glob = pattern.to_string();
    let wildcard = &glob[pattern.root().map_or(0, str::len) + pattern.body().len()..];
    if wildcard.contains("**") {
        Some(usize::MAX)
    } else {
        Some(wildcard.matches('/').count())
    }
}

impl Walk<'_> {
    /// No glob reaches into a folder of dependencies without spelling its name.
    fn enters(&self, name: &str) -> bool {
        let spells = |pattern: &&Pattern| pattern.to_string().split('/').any(|part| part == name);
        certainty_of(name) != Some(Certainty::Certain)
            || name != ".git" && self.patterns.iter().any(spells)
    }

    /// Adds what the patterns match beneath a folder, and the children of a folder whose new files
    /// they would match.
    fn add_matches(
        &self,
        start: AbsPath,
        start_uri: String,
        scope: Scope,
        tree: &dyn FileTree,
        found: &mut Candidates,
    ) -> Result<(), FileError> {
        let filter = NameFilter::new(&self.patterns);
        let matches = |dir_uri: &str, name: &str| {
            if !filter.passes(name) {
                return false;
            }
            let uri = [dir_uri, name].concat();
            self.patterns.iter().any(|pattern| pattern.matches(&uri))
        };
        let mut pending = vec![(start, start_uri, self.depth)];
        while let Some((dir, uri, depth)) = pending.pop() {
            let children = match tree.children(&dir) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                    found.unlistable.push(dir);
                    continue;
                }
                listed => listed.doing("list", &dir)?,
            };
            let matches_new_files = matches(&uri, NEW_FILE);
            if matches_new_files && scope != Scope::Symlinks {
                found.paths.insert(dir.clone(), PathKind::Dir);
            }
            for (name, kind) in children {
                let text = name.to_string_lossy();
                let is_in_scope = scope != Scope::Symlinks || kind == FileKind::Symlink;
                if is_in_scope && (matches_new_files || matches(&uri, &text)) {
                    found.paths.insert(dir.locate(&name), kind.into());
                }
                if kind == FileKind::Dir && depth > 0 && self.enters(&text) {
                    pending.push((dir.locate(&name), format!("{uri}{text}/"), depth - 1));
                }
            }
        }
        Ok(())
    }
}
