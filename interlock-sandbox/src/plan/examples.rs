//! Paths beneath a folder that a rule might single out, for judging the folder's own name.
//!
//! Whoever puts a symlink where a protected file's folder could be chooses what that file holds.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use interlock_host::paths::{AbsPath, is_within};
use interlock_ir::{Domain, Operation, Pattern, uri};

use super::rules::{NEW_FILE, PathRules};

/// A path that each pattern matches, whether or not it exists.
pub(super) struct Examples {
    paths: BTreeSet<AbsPath>,
    globs: Vec<Glob>,
}

struct Glob {
    /// The folder that it starts in.
    start: AbsPath,
    /// The rest of a path that it matches.
    rest: PathBuf,
    /// Whether it can match in any folder of its root, as `**/*.pem` can.
    is_anywhere: bool,
}

/// Whether the globs that can match in any folder count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Globs {
    All,
    /// No symlink could be made at all if the others did.
    Anchored,
}

impl Examples {
    pub(super) fn new(rules: &PathRules<'_>) -> Self {
        let built_in = rules.baseline.built_in.iter();
        let mut examples = Self {
            paths: built_in.map(|known| known.path.clone()).collect(),
            globs: Vec::new(),
        };
        for rule in rules.enforced() {
            for pattern in rule.patterns().chain(rule.exception_patterns()) {
                if pattern.operations().contains(Operation::Write) {
                    examples.add(pattern, rules);
                }
            }
        }
        examples
    }

    fn add(&mut self, pattern: &Pattern, rules: &PathRules<'_>) {
        let example = pattern.example(Domain::Path, 'x');
        let (_, body) = uri::split(&example);
        let root = pattern.root().unwrap_or(uri::REPO);
        for dir in rules.baseline.places.dirs_of(root) {
            let path = dir.locate(body);
            let start = dir.locate(pattern.body());
            let text = pattern.to_string();
            let is_glob = !pattern.is_exact() && !pattern.is_tree();
            let is_anywhere = is_glob && text.strip_prefix(root).unwrap_or(&text).starts_with("**");
            if is_glob && let Ok(rest) = path.strip_prefix(&start) {
                self.globs.push(Glob {
                    rest: rest.into(),
                    start,
                    is_anywhere,
                });
            }
            if !is_anywhere {
                self.paths.insert(path);
            }
        }
    }

    /// Paths strictly beneath `dir`, one for each way in which a pattern could reach there.
    pub(super) fn beneath(&self, dir: &AbsPath, globs: Globs) -> Vec<AbsPath> {
        let after = (self.paths).range::<Path, _>((Bound::Excluded(&**dir), Bound::Unbounded));
        let mut found = vec![dir.locate(NEW_FILE)];
        for glob in &self.globs {
            if (globs == Globs::All || !glob.is_anywhere) && is_within(dir, &glob.start) {
                let mut rest = glob.rest.components();
                while !rest.as_path().as_os_str().is_empty() {
                    found.push(dir.locate(rest.as_path()));
                    rest.next();
                }
            }
        }
        found.extend(after.take_while(|path| is_within(path, dir)).cloned());
        found
    }
}
