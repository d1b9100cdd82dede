//! A regex that is compiled only for a text that may match it, since compiling costs more than a whole call.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

/// Looks at the text before and after a literal. It must hold wherever the pattern matches.
pub(super) type Hint = fn(&[u8], &[u8]) -> bool;

pub(super) struct LazyPattern {
    /// Every match holds one of these. With none, any text may match.
    literals: &'static [&'static str],
    hint: Hint,
    source: &'static str,
    compiled: OnceLock<Regex>,
}

impl LazyPattern {
    pub(super) const fn new(literals: &'static [&'static str], source: &'static str) -> Self {
        Self::hinted(literals, |_, _| true, source)
    }

    /// For literals that are common in ordinary text.
    pub(super) const fn hinted(
        literals: &'static [&'static str],
        hint: Hint,
        source: &'static str,
    ) -> Self {
        Self {
            literals,
            hint,
            source,
            compiled: OnceLock::new(),
        }
    }

    fn may_match(&self, text: &str) -> bool {
        let is_there = |literal: &&str| {
            let bytes = text.as_bytes();
            // The first search is far quicker to set up, and nearly always ends it.
            text.contains(literal)
                && memchr::memmem::find_iter(bytes, literal)
                    .any(|at| (self.hint)(&bytes[..at], &bytes[at + literal.len()..]))
        };
        self.literals.is_empty() || self.literals.iter().any(is_there)
    }

    fn regex(&self) -> &Regex {
        let compile = || RegexBuilder::new(self.source).unicode(false).build();
        self.compiled
            .get_or_init(|| compile().expect("the tests compile every pattern"))
    }

    /// Where it matches, or where its first group does if it has one.
    pub(super) fn find(&self, text: &str) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        if !self.may_match(text) {
            return ranges;
        }
        for groups in self.regex().captures_iter(text.as_bytes()) {
            if let Some(found) = groups.get(1).or(groups.get(0)) {
                let start = text.floor_char_boundary(found.start());
                ranges.push(start..text.ceil_char_boundary(found.end()));
            }
        }
        ranges
    }
}
