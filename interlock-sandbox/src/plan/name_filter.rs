//! Rules most file names out for a set of patterns at once.
//!
//! The default pack has some fifty patterns that reach all of a work tree. Trying each on every file
//! would take far longer than listing the files does.

use interlock_ir::Pattern;

/// A few texts, one of which is in the last name of every path that the patterns match.
pub(super) struct NameFilter(Vec<String>);

impl NameFilter {
    pub(super) fn new(patterns: &[&Pattern]) -> Self {
        let globs: Vec<_> = patterns.iter().map(ToString::to_string).collect();
        let mut all_literals: Vec<_> = globs.iter().map(|glob| literals_in_name(glob)).collect();
        // A short text is chosen first, since it may serve the patterns with longer ones too.
        all_literals.sort_by_key(|literals| longest(literals).len());
        let mut filter = Self(Vec::new());
        for literals in all_literals {
            if !literals.iter().any(|literal| filter.passes(literal)) {
                filter.0.push(longest(&literals).into());
            }
        }
        filter
    }

    /// Whether one of the patterns could match a path that ends in this name.
    pub(super) fn passes(&self, name: &str) -> bool {
        self.0.iter().any(|text| name.contains(text))
    }
}

/// The texts that the last name of each match holds. The empty text is in every name.
fn literals_in_name(glob: &str) -> Vec<&str> {
    let last = glob.rsplit_once('/').map_or(glob, |(_, last)| last);
    // `**` spans folders, so a text before it may lie in an earlier name.
    let last = last.rsplit_once("**").map_or(last, |(_, after)| after);
    last.split(['*', '?']).collect()
}

fn longest<'t>(texts: &[&'t str]) -> &'t str {
    texts
        .iter()
        .copied()
        .max_by_key(|text| text.len())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use interlock_ir::Kind;

    use super::*;

    fn texts(glob: &str) -> Vec<String> {
        let patterns = Pattern::parse(Kind::Glob, glob).unwrap();
        NameFilter::new(&Vec::from_iter(&patterns)).0
    }

    #[test]
    fn one_text_serves_every_pattern_that_holds_it() {
        assert_eq!(
            texts("**/{.env.*.example,*.env,.envrc,id_?sa_key}"),
            [".env", "sa_key"]
        );
        assert_eq!(texts("repo://keys/*/secret*.pem"), ["secret"]);
    }

    #[test]
    fn a_pattern_that_fixes_nothing_of_the_name_lets_every_name_pass() {
        for glob in [
            "repo://db/**",
            "repo://*/gen/*",
            "repo://**/gen/**",
            "repo://{*.pem,a/*}",
        ] {
            assert_eq!(texts(glob), [""], "{glob}");
        }
    }
}
