//! The requests that an effect on a path becomes: one for each of its names, and for what lies beneath it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use interlock_host::places::{Places, uri_under};
use interlock_host::project::{self, normalize};
use interlock_engine::Outcome;
use interlock_ir::{Hazard, Operation, Pattern, View, uri};

use super::{Judge, Judgement, Question};
use crate::assess::Seen;
use interlock_host::layers::Layer;
use crate::lower::destruction::removed_path;
use crate::lower::selection::tracked;
use crate::lower::{Certainty, Extent, Selection};
use crate::site::real;

/// The real path that an effect is about.
pub(crate) fn real_path(operation: Operation, written: &Path) -> PathBuf {
    if matches!(operation, Operation::Delete | Operation::RenameFrom) {
        removed_path(written)
    } else {
        real(written)
    }
}

/// An operation on one file or folder.
#[derive(Clone, Copy)]
struct Touch<'p> {
    operation: Operation,
    path: &'p Path,
    is_folder: bool,
    certainty: Certainty,
}

/// What the policies restrict beneath a folder.
#[derive(Default)]
struct Restricted<'l> {
    /// Files and trees.
    named: BTreeSet<PathBuf>,
    globs: Vec<&'l Pattern>,
}

impl Judge<'_> {
    pub(super) fn path(
        &self,
        found: &mut Judgement,
        operation: Operation,
        written: &Path,
        extent: &Extent,
        certainty: Certainty,
    ) {
        let path = real_path(operation, written);
        let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir())
            || *extent == Extent::Folder
            || matches!(extent, Extent::CopyOf(source) if source.is_dir());
        let certainty = match extent {
            Extent::Search(_) if is_folder => certainty.min(Certainty::Swept),
            _ => certainty,
        };
        let touch = Touch {
            operation,
            path: &path,
            is_folder,
            certainty,
        };
        if let Extent::Selected(selection) = extent {
            return self.selected(found, touch, selection);
        }
        self.touch(found, touch);
        let by_name = Touch {
            certainty: certainty.min(Certainty::Maybe),
            ..touch
        };
        let as_written = normalize(written);
        if as_written != path {
            self.touch(
                found,
                Touch {
                    path: &as_written,
                    ..by_name
                },
            );
        }
        if operation != Operation::Read {
            // A rule may name as a file what is a folder, or as a tree what is about to be a link.
            if is_folder || !path.exists() {
                self.touch(
                    found,
                    Touch {
                        is_folder: !is_folder,
                        ..by_name
                    },
                );
            }
            self.note_policy_sources(found, &path);
        }
        if is_folder && !matches!(extent, Extent::One | Extent::Folder) {
            self.beneath(found, by_name, extent);
        }
    }

    /// A policy crate cannot be named in a pack, since any project may have a folder called `policy`.
    fn note_policy_sources(&self, found: &mut Judgement, path: &Path) {
        let holds = |root: &&PathBuf| {
            path.strip_prefix(root.join(project::CRATE))
                .is_ok_and(|inner| !inner.starts_with("target"))
        };
        if self
            .site
            .places
            .repos
            .iter()
            .find(holds)
            .and_then(|root| project::policy_crate(root))
            .is_some()
        {
            self.plain(
                found,
                Question::about(
                    Operation::Risk,
                    &Hazard::AgentSettings.uri(),
                    Certainty::Maybe,
                ),
            );
        }
    }

    /// What the roots of URIs stand for in a layer, with the work tree that holds a path if that is another project's.
    fn places<'p>(&'p self, layer: &Layer, path: &'p Path) -> (Cow<'p, Places>, Option<&'p Path>) {
        let own = &self.site.places;
        let with_repos = |repos| {
            Cow::Owned(Places {
                repos,
                ..own.clone()
            })
        };
        let is_own = |folder: &Path| own.repos.iter().any(|root| root == folder);
        let holder = path
            .ancestors()
            .find(|above| is_own(above) || above.join(".git").symlink_metadata().is_ok());
        match (layer.foreign_root(), holder) {
            (Some(root), _) => (with_repos(vec![root.into()]), None),
            (_, Some(root)) if is_own(root) => (Cow::Borrowed(own), None),
            (_, Some(root)) if self.site.is_in_project(root) => (
                with_repos([root.into()].into_iter().chain(own.repos.clone()).collect()),
                None,
            ),
            (_, other) => (
                Cow::Borrowed(own),
                other.filter(|_| layer.project.is_none()),
            ),
        }
    }

    fn touch(
        &self,
        found: &mut Judgement,
        Touch {
            operation,
            path,
            is_folder,
            certainty,
        }: Touch<'_>,
    ) {
        for (at, layer) in self.layers.iter().enumerate() {
            if layer
                .foreign_root()
                .is_some_and(|root| !path.starts_with(root))
            {
                continue;
            }
            let (places, other_project) = self.places(layer, path);
            let mut names = places.names(path, is_folder);
            if let Some(relative) = other_project.and_then(|root| path.strip_prefix(root).ok()) {
                names.push(uri_under(uri::REPO, relative, is_folder));
            }
            if at == 0 && certainty == Certainty::Sure {
                found.seen.push(Seen {
                    operation,
                    resource: names[0].clone(),
                });
            }
            for (nth, uri) in names.iter().enumerate() {
                let is_nearest = nth == 0;
                let certainty = if is_nearest {
                    certainty
                } else {
                    certainty.min(Certainty::Maybe)
                };
                self.ask(
                    found,
                    layer,
                    Question {
                        operation,
                        uri,
                        label: uri,
                        path: Some(path),
                        is_nearest,
                        certainty,
                    },
                );
            }
        }
    }

    fn may_read(&self, path: &Path) -> bool {
        let mut trial = Judgement::default();
        let without_evidence = Judge {
            given: super::Given::default(),
            ..*self
        };
        without_evidence.path(
            &mut trial,
            Operation::Read,
            path,
            &Extent::One,
            Certainty::Maybe,
        );
        trial.stops.is_empty()
    }

    /// Whether a rule would stop or record it.
    fn is_watched(&self, touch: Touch<'_>) -> bool {
        let mut trial = Judgement::default();
        self.touch(&mut trial, touch);
        !trial.stops.is_empty() || !trial.monitored.is_empty()
    }

    fn restricted(&self, operation: Operation, folder: &Path) -> Restricted<'_> {
        let mut restricted = Restricted::default();
        for layer in self.layers {
            let (places, _) = self.places(layer, folder);
            let rules = layer
                .policy
                .rules()
                .iter()
                .filter(|rule| rule.actor == self.actor);
            let restricting =
                rules.filter(|rule| Outcome::without_evidence(Some(rule)) != Outcome::Allow);
            for pattern in restricting.flat_map(|rule| rule.patterns_for(View::Full, operation)) {
                if !pattern.is_exact() && !pattern.is_tree() {
                    restricted.globs.push(pattern);
                    continue;
                }
                let roots = places.folders_of(pattern.root().unwrap_or(uri::REPO));
                let paths = roots
                    .into_iter()
                    .map(|root| root.join(pattern.body()).components().collect::<PathBuf>());
                restricted
                    .named
                    .extend(paths.filter(|path| path.starts_with(folder) && path != folder));
            }
        }
        restricted
    }

    /// Those of a folder's files that a glob matches.
    fn globbed(&self, globs: &[&Pattern], folder: &Path, relative: Vec<PathBuf>) -> Vec<PathBuf> {
        let (places, _) = self.places(&self.layers[0], folder);
        let is_matched = |uri: &String| globs.iter().any(|glob| glob.matches(uri));
        let files = relative.into_iter().map(|file| folder.join(file));
        files
            .filter(|file| places.names(file, false).iter().any(is_matched))
            .collect()
    }

    /// Judges the files and trees beneath a folder that the policies name, and tracked files there that a glob matches.
    fn beneath(&self, found: &mut Judgement, whole: Touch<'_>, extent: &Extent) {
        let folder = whole.path;
        let Restricted { mut named, globs } = self.restricted(whole.operation, folder);
        let source = if let Extent::CopyOf(source) = extent {
            real(source)
        } else {
            folder.into()
        };
        if !matches!(extent, Extent::Search(_)) && !globs.is_empty() {
            named.extend(self.globbed(&globs, folder, tracked(self.site, &source)));
        }
        for path in &named {
            let relative = path.strip_prefix(folder).unwrap_or(path);
            let Ok(there) = source.join(relative).symlink_metadata() else {
                continue;
            };
            let is_folder = there.is_dir();
            if !matches!(extent, Extent::Search(filter) if filter.reads_nothing_of(self.site, folder, path, is_folder))
            {
                self.touch(
                    found,
                    Touch {
                        path,
                        is_folder,
                        ..whole
                    },
                );
            }
        }
    }

    /// Judges the selected files that a rule is about. No other file is opened.
    fn selected(&self, found: &mut Judgement, whole: Touch<'_>, selection: &Selection) {
        let folder = whole.path;
        let places = if self.is_watched(whole) {
            BTreeSet::from([folder.into()])
        } else {
            let Restricted { mut named, globs } = self.restricted(whole.operation, folder);
            // Files such as `.env` are seldom tracked, and mostly at the top.
            let mut known = tracked(self.site, folder);
            known.extend(
                folder
                    .read_dir()
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.file_name().into()),
            );
            named.extend(self.globbed(&globs, folder, known));
            named
        };
        for path in &selection.files(self.site, folder, &places) {
            let touch = Touch {
                path,
                is_folder: false,
                ..whole
            };
            if self.is_watched(touch)
                && selection
                    .sieve
                    .keeps_content(path, |file| self.may_read(file))
            {
                self.touch(found, touch);
                if found
                    .stops
                    .last()
                    .is_some_and(|stop| stop.outcome == Outcome::Deny)
                {
                    return;
                }
            }
        }
    }
}
