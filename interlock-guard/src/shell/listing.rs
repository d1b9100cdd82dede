//! Lists of files, as `find`, `grep -l` and `git ls-files` print them.
//!
//! One character stands for a whole list, so that it flows through pipes and variables for nothing.
//! What is in it is worked out only when something would change those files.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;

use interlock_ir::Operation;

use super::Shell;
use super::markers::{LISTINGS, UNKNOWN};
use super::programs::Find;
use crate::lower::{Certainty, Effects, Extent, Selection, Sieve};
use crate::site::real;

#[derive(Clone)]
pub(super) enum Listing {
    Found(Rc<Find>, Sieve),
    /// Files and folders, each with what is picked from it.
    Selected(Vec<(PathBuf, Selection)>),
}

impl Listing {
    /// The part of it that gets through one more test.
    pub fn narrowed(&self, add_test: impl Fn(&mut Sieve)) -> Self {
        let mut narrowed = self.clone();
        match &mut narrowed {
            Self::Found(_, sieve) => add_test(sieve),
            Self::Selected(roots) => roots
                .iter_mut()
                .for_each(|(_, selection)| add_test(&mut selection.sieve)),
        }
        narrowed
    }

    /// Every path that may be in it, or `None` if it is too open to be worked out.
    pub fn paths(&self, effects: &mut Effects<'_>) -> Option<Vec<PathBuf>> {
        let mut paths = Vec::new();
        match self {
            Self::Found(find, sieve) => {
                let results = find.results(effects)?.iter();
                let named = results.filter(|found| sieve.keeps_name(&found.shown));
                let kept = named.filter(|found| {
                    sieve.keeps_content(&found.path, |file| effects.may_read(file))
                });
                paths.extend(kept.map(|found| found.path.clone()));
            }
            Self::Selected(roots)
                if !roots
                    .iter()
                    .all(|(_, selection)| selection.names_tracked_files()) =>
            {
                return None;
            }
            Self::Selected(roots) => {
                for (root, selection) in roots {
                    let root = real(root);
                    let files =
                        selection.files(effects.site, &root, &BTreeSet::from([root.clone()]));
                    paths.extend(files.into_iter().filter(|file| {
                        selection
                            .sieve
                            .keeps_content(file, |file| effects.may_read(file))
                    }));
                }
            }
        }
        Some(paths)
    }

    pub fn note_read(&self, effects: &mut Effects<'_>) {
        match self {
            Self::Found(find, _) => find.note_search(effects),
            Self::Selected(roots) => {
                note_selected(effects, roots, Operation::Read, Certainty::Swept)
            }
        }
    }
}

pub(super) fn note_selected(
    effects: &mut Effects<'_>,
    roots: &[(PathBuf, Selection)],
    operation: Operation,
    certainty: Certainty,
) {
    for (root, selection) in roots {
        effects.path(
            operation,
            root.clone(),
            Extent::Selected(selection.clone().into()),
            certainty,
        );
    }
}

impl Shell<'_, '_> {
    /// The text that stands for a list from now on.
    pub(super) fn stand_in(&mut self, listing: Listing) -> String {
        let Some(marker) = LISTINGS.clone().nth(self.listings.len()) else {
            return UNKNOWN.into();
        };
        self.listings.push(listing.into());
        marker.into()
    }

    /// The list that this text starts with, and what follows each of its names.
    pub(super) fn listing<'t>(&self, text: &'t str) -> Option<(Rc<Listing>, &'t str)> {
        let rest = text.strip_prefix(|c| LISTINGS.contains(&c))?;
        let at = LISTINGS
            .clone()
            .position(|marker| text.starts_with(marker))?;
        Some((Rc::clone(self.listings.get(at)?), rest))
    }

    /// The list that this text is, with nothing added to its names.
    pub(super) fn whole_listing(&self, text: &str) -> Option<Rc<Listing>> {
        self.listing(text)
            .filter(|(_, rest)| rest.trim_end().is_empty())
            .map(|(listing, _)| listing)
    }
}
