//! From policies and a tree of files to a plan. It changes nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use interlock_host::files::IoContext;
use interlock_host::paths::{AbsPath, PathKind, RealPath};
use interlock_ir::regions::Budget;
use interlock_ir::{Domain, Effect, Operation, Rule, View, uri};

use super::candidates::{self, Scope};
use super::path_access::{Cause, PathAccess};
use super::rules::PathRules;
use crate::access::Access;
use crate::error::{Refusal, SandboxError};
use crate::file_tree::{FileKind, FileTree};
use crate::options::Options;

/// What each path may have, and why.
pub(crate) struct Plan<'a> {
    rules: PathRules<'a>,
    /// The paths at which access may differ from that of the folder above. They need not exist.
    pub paths: BTreeMap<AbsPath, PathAccess<'a>>,
    /// The symlinks that must stay as they are.
    pub links: Vec<ProtectedLink<'a>>,
    /// The other names of protected paths: where each symlink on the way lies, and where they all lead.
    pub aliases: Vec<Alias>,
    /// The globs under which the broker may publish names that do not exist yet.
    pub published_globs: Vec<PublishedGlob<'a>>,
}

/// A symlink in a writable folder, on the way to a protected path.
pub(crate) struct ProtectedLink<'a> {
    pub link: AbsPath,
    /// The protected path, as it is named.
    pub path: AbsPath,
    /// What that path may have.
    pub protection: PathAccess<'a>,
}

/// A path whose change would change what a protected one holds.
pub(crate) struct Alias {
    pub path: AbsPath,
    /// The protected path, as it is named.
    pub of: AbsPath,
}

pub(crate) struct PublishedGlob<'a> {
    pub rule: &'a Rule,
    /// The folder that holds all of its matches.
    pub dir: AbsPath,
    /// What a match may have.
    pub protection: PathAccess<'a>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(rules: PathRules<'a>, scope: Scope) -> Result<Self, SandboxError> {
        let candidates = candidates::gather(&rules, scope)?;
        let mut plan = Self {
            published_globs: match scope {
                Scope::Everything => published_globs(&rules)?,
                Scope::Hidden | Scope::Symlinks => Vec::new(),
            },
            rules,
            paths: BTreeMap::new(),
            links: Vec::new(),
            aliases: Vec::new(),
        };
        for (path, meant) in candidates.paths {
            plan.add_candidate(path, meant)?;
        }
        for dir in candidates.unlistable {
            plan.hide_closed_dir(&rules.tree.resolve(&dir))?;
        }
        Ok(plan)
    }

    pub(crate) fn options(&self) -> &'a Options {
        self.rules.options
    }

    pub(crate) fn tree(&self) -> &'a dyn FileTree {
        self.rules.tree
    }

    /// What any path may have, whether or not [`Self::paths`] lists it.
    pub(crate) fn judge(&self, path: &AbsPath, kind: PathKind) -> PathAccess<'a> {
        self.rules.judge(path, kind)
    }

    /// The folders that the command has empty ones of its own for.
    pub(crate) fn private_dirs(&self) -> &[RealPath] {
        &self.rules.baseline.private
    }

    /// Whether a path lies in a place that is writable unless something protects it.
    pub(crate) fn is_in_writable_area(&self, path: &Path) -> bool {
        self.rules.baseline.area(path).is_some()
    }

    /// Whether the command must see this path even if it lies in a private folder.
    pub(crate) fn is_needed(&self, path: &AbsPath) -> bool {
        self.is_in_writable_area(path) || self.rules.baseline.visible.contains(path)
    }

    /// For a file that is protected even while it is absent, the text that means the same as no file.
    pub(crate) fn empty_text(&self, path: &AbsPath) -> Option<&'static str> {
        let built_in = &self.rules.baseline.built_in;
        built_in
            .iter()
            .find(|known| known.path == *path)?
            .empty_text
    }

    fn add(&mut self, path: AbsPath, found: PathAccess<'a>) {
        self.paths.entry(path).or_insert(found).keep_stricter(found);
    }

    fn add_candidate(&mut self, path: AbsPath, meant: PathKind) -> Result<(), SandboxError> {
        let (real, links) = resolve_noting_links(self.tree(), &path);
        let kind = match self.tree().kind(&real) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.protect_links(&path, links, self.judge(&path, meant));
                return self.hide_closed_dir(&real);
            }
            found => found.doing("read", &real)?.map_or(meant, PathKind::from),
        };
        let mut found = self.judge(&path, kind);
        // A folder where a rule means a file, or the reverse, could be removed to make room for that.
        if kind != meant && found.access == Access::Writable {
            let as_meant = self.judge(&path, meant);
            if as_meant.cause != Cause::DefaultDeny {
                found =
                    PathAccess::new(as_meant.access.min(Access::ReadOnly), as_meant.cause, kind);
            }
        }
        if *real != path && found.cause.is_specific() {
            for other in links.iter().chain([&*real]).filter(|other| **other != path) {
                self.aliases.push(Alias {
                    path: other.clone(),
                    of: path.clone(),
                });
            }
            self.protect_links(&path, links, found);
            found.keep_stricter(self.judge(&real, kind));
            self.add(real.into(), found);
        } else if *real == path || self.rules.baseline.visible.contains(&path) {
            self.add(path, found);
        }
        Ok(())
    }

    fn protect_links(&mut self, path: &AbsPath, links: Vec<AbsPath>, protection: PathAccess<'a>) {
        if !protection.cause.is_specific() {
            return;
        }
        for link in links {
            if self.judge(&link.locate(".."), PathKind::Dir).access == Access::Writable {
                self.links.push(ProtectedLink {
                    link,
                    path: path.clone(),
                    protection,
                });
            }
        }
    }

    /// Hides the folder that keeps this user from looking at or into a path. The command could
    /// otherwise change that folder's mode, or open a file there by its name.
    fn hide_closed_dir(&mut self, path: &RealPath) -> Result<(), SandboxError> {
        let is_dir = |above: &RealPath| matches!(self.tree().kind(above), Ok(Some(FileKind::Dir)));
        let dir = path
            .and_above()
            .find(is_dir)
            .unwrap_or_else(|| path.clone());
        if self.options().root.starts_with(&dir) {
            return Err(Refusal::Unlistable(dir.into()).into());
        }
        // A folder that is protected for its own sake keeps that cause, and so is checked like any other.
        let own = self.judge(&dir, PathKind::Dir).cause;
        let cause = if own.is_specific() {
            own
        } else {
            Cause::Unlistable
        };
        self.add(
            dir.into(),
            PathAccess::new(Access::Hidden, cause, PathKind::Dir),
        );
        Ok(())
    }
}

/// A path with every symlink followed, and each symlink that was met on the way.
fn resolve_noting_links(tree: &dyn FileTree, path: &Path) -> (RealPath, Vec<AbsPath>) {
    let links = RefCell::new(Vec::new());
    let real = RealPath::resolve_with(path, |step| {
        let target = tree.link_target(step)?;
        links.borrow_mut().extend(AbsPath::new(step));
        Some(target)
    });
    (real, links.into_inner())
}

fn published_globs<'a>(rules: &PathRules<'a>) -> Result<Vec<PublishedGlob<'a>>, Refusal> {
    let root = &rules.options.root;
    let mut budget = Budget::default();
    let mut globs = Vec::new();
    for rule in rules.enforced().filter(|rule| rule.effect == Effect::Allow) {
        for pattern in rule.patterns_for(View::Full, Operation::Publish) {
            if pattern.is_exact() || pattern.is_tree() {
                continue;
            }
            let example = rule
                .example_kept(Domain::Path, pattern, &mut budget)
                .map_err(|_| Refusal::TangledExceptions(rule.id.clone()))?;
            let Some(example) = example
                .as_ref()
                .and_then(|example| example.strip_prefix(uri::REPO))
            else {
                continue;
            };
            let protection = rules.judge(&root.locate(example), PathKind::File);
            if protection.is_published {
                globs.push(PublishedGlob {
                    rule,
                    dir: root.locate(pattern.body()),
                    protection,
                });
            }
        }
    }
    Ok(globs)
}
