//! Lists of files, as `find`, `grep -l` and `git ls-files` print them.
//!
//! A marker stands for a whole list in pipes and variables. What is in the list is worked out only
//! when something would change those files.

use std::path::PathBuf;
use std::rc::Rc;

use interlock_host::paths::RealPath;
use interlock_ir::Operation;

use super::find::Find;
use crate::effects::{Certainty, Effects, Extent, GrepFilter, Selection, Unknown};

#[derive(Clone)]
pub(super) enum Listing {
    Found(Rc<Find>, GrepFilter),
    /// Files and folders, each with what is picked from it.
    Selected(Vec<(PathBuf, Selection)>),
}

impl Listing {
    /// The part of it that passes one more test.
    pub(super) fn narrowed(&self, add_test: impl Fn(&mut GrepFilter)) -> Self {
        let mut narrowed = self.clone();
        match &mut narrowed {
            Self::Found(_, grep) => add_test(grep),
            Self::Selected(roots) => {
                for (_, selection) in roots {
                    add_test(&mut selection.grep);
                }
            }
        }
        narrowed
    }

    /// Every path that may be in it, or `None` if it is too open to be worked out.
    ///
    /// An error or a limit also gives `None`, and is noted so that it stops the call.
    pub(super) fn paths(&self, effects: &mut Effects<'_>) -> Option<Vec<PathBuf>> {
        self.try_paths(effects).unwrap_or_else(|unknown| {
            effects.unknown(unknown);
            None
        })
    }

    fn try_paths(&self, effects: &mut Effects<'_>) -> Result<Option<Vec<PathBuf>>, Unknown> {
        let mut paths = Vec::new();
        match self {
            Self::Found(find, grep) => {
                let Some(results) = find.results(effects)? else {
                    return Ok(None);
                };
                for found in results {
                    if grep.keeps_name(&found.shown)
                        && grep.keeps_content(&found.path, effects.gate())
                    {
                        paths.push(found.path.clone());
                    }
                }
            }
            Self::Selected(roots) => {
                for (root, selection) in roots {
                    if !selection.names_tracked_files() {
                        return Ok(None);
                    }
                    for file in selection.files(effects.site, &RealPath::resolve(root))? {
                        if selection.grep.keeps_content(&file, effects.gate()) {
                            paths.push(file);
                        }
                    }
                }
            }
        }
        Ok(Some(paths))
    }

    pub(super) fn note_read(&self, effects: &mut Effects<'_>) {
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
        let extent = Extent::Selected(selection.clone().into());
        effects.path(operation, root.clone(), extent, certainty);
    }
}
