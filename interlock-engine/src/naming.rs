//! Which decisions count when one path has several URIs.
//!
//! `~/work/app/a.txt` is `repo://a.txt`, `home://work/app/a.txt` and a `file:///` URI at once. A rule
//! on `home://work/**` holds for it. The default deny, and a rule on all of `home://**`, are meant
//! for paths that have no nearer root, so they do not.

use interlock_ir::Pattern;

use crate::{Decision, Outcome};

/// Which of a path's URIs a request is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nearness {
    /// The one under the nearest root, or the only URI of a resource that is no path.
    Nearest,
    /// One under a root that lies further out.
    Outer,
}

impl Decision<'_, '_> {
    /// Whether this decision about one of a path's URIs stops the operation.
    pub fn stops(&self, nearness: Nearness) -> bool {
        self.outcome != Outcome::Allow
            && (nearness == Nearness::Nearest || self.is_specific(nearness))
    }

    /// Whether the rule that decided names this URI in particular, and not as part of a whole root.
    ///
    /// A glob with no scheme, such as `**/.env*`, counts for the nearest URI alone. Its exceptions,
    /// such as `repo://.env.example`, match only that URI, and the others would override them.
    pub fn is_specific(&self, nearness: Nearness) -> bool {
        let Some(rule) = self.rule else { return false };
        rule.patterns().any(|pattern: &Pattern| {
            let is_whole_root = pattern.is_tree() && pattern.body().is_empty();
            let applies = nearness == Nearness::Nearest || pattern.root().is_some();
            !is_whole_root && applies && pattern.matches(&self.request.resource.uri)
        })
    }
}
