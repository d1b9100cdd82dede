//! The requests that an operation on one path becomes: one for each of its URIs, in each layer.

use std::borrow::Cow;
use std::path::Path;

use interlock_engine::Nearness;
use interlock_host::in_force::{Layer, LayerOwner};
use interlock_host::paths::{AbsPath, PathKind, RealPath};
use interlock_host::places::{Places, uri_under};
use interlock_ir::{Operation, uri};

use super::judgement::Judgement;
use super::requests::{Judge, Query};
use crate::effects::{Certainty, Stake, Unknown};

/// The real path that an operation on a written one acts on.
pub(crate) fn target_of(operation: Operation, written: &Path) -> RealPath {
    match operation {
        Operation::Delete | Operation::RenameFrom => RealPath::resolve_entry(written),
        _ => RealPath::resolve(written),
    }
}

/// An operation on one file or folder.
#[derive(Clone, Copy)]
pub(super) struct Access<'p> {
    pub(super) operation: Operation,
    path: &'p AbsPath,
    kind: PathKind,
    pub(super) certainty: Certainty,
    stake: Stake,
    /// What could not be read, if the access is assumed for that reason.
    pub(super) unknown: Option<&'p Unknown>,
}

impl<'p> Access<'p> {
    pub(super) fn new(
        operation: Operation,
        path: &'p AbsPath,
        kind: PathKind,
        certainty: Certainty,
    ) -> Self {
        Self {
            operation,
            path,
            kind,
            certainty,
            stake: Stake::Content,
            unknown: None,
        }
    }

    pub(super) fn with_stake(self, stake: Stake) -> Self {
        Self { stake, ..self }
    }

    /// The same operation on another path.
    pub(super) fn on(self, path: &'p AbsPath, kind: PathKind) -> Self {
        Self { path, kind, ..self }
    }

    pub(super) fn at_most(self, certainty: Certainty) -> Self {
        Self {
            certainty: self.certainty.min(certainty),
            ..self
        }
    }

    pub(super) fn assumed(self, unknown: &'p Unknown) -> Self {
        Self {
            unknown: Some(unknown),
            ..self
        }
    }
}

/// How one layer names a path.
pub(super) struct Naming<'a> {
    /// What the roots of URIs stand for.
    pub(super) places: Cow<'a, Places>,
    /// The work tree of another project that holds the path. The user's `repo://` rules hold there too.
    other_work_tree: Option<RealPath>,
}

impl Judge<'_> {
    pub(super) fn naming(&self, layer: &Layer, path: &Path) -> Naming<'_> {
        let own = &self.site.places;
        let with_repos = |repos| Naming {
            places: Cow::Owned(Places {
                repos,
                ..own.clone()
            }),
            other_work_tree: None,
        };
        if let LayerOwner::OtherProject(root) = &layer.owner {
            return with_repos(vec![root.clone()]);
        }
        match self.other_work_tree(path) {
            Some(root) if self.site.is_in_project(&root) => {
                with_repos([root].into_iter().chain(own.repos.clone()).collect())
            }
            Some(root) if layer.owner.project().is_none() => Naming {
                places: Cow::Borrowed(own),
                other_work_tree: Some(root),
            },
            _ => Naming {
                places: Cow::Borrowed(own),
                other_work_tree: None,
            },
        }
    }

    /// The nearest work tree that holds a path, unless that is one of the project's roots.
    fn other_work_tree(&self, path: &Path) -> Option<RealPath> {
        for dir in path.ancestors() {
            if self.site.places.repos.iter().any(|root| ***root == *dir) {
                return None;
            }
            if dir.join(".git").symlink_metadata().is_ok() {
                return Some(RealPath::resolve(dir));
            }
        }
        None
    }

    /// Judges an access under each of its path's URIs.
    pub(super) fn access(&self, found: &mut Judgement, access: Access<'_>) {
        let Access {
            operation,
            path,
            kind,
            certainty,
            stake,
            unknown,
        } = access;
        for (position, layer) in self.layers.iter().enumerate() {
            if matches!(&layer.owner, LayerOwner::OtherProject(root) if !path.starts_with(root)) {
                continue;
            }
            let naming = self.naming(layer, path);
            let mut uris = naming.places.uris(path, kind);
            if let Some(root) = &naming.other_work_tree
                && let Some(relative) = path.relative_to(root)
            {
                uris.push((uri_under(uri::REPO, &relative, kind), Nearness::Outer));
            }
            for (uri, nearness) in &uris {
                let query = Query {
                    nearness: *nearness,
                    path: Some(path),
                    stake,
                    unknown,
                    ..Query::new(operation, uri, certainty)
                };
                if position == 0 && *nearness == Nearness::Nearest && certainty == Certainty::Sure {
                    found.recorded.push(query.recorded());
                }
                self.ask(found, layer, query);
            }
        }
    }

    /// Judges a change that has been seen in a file. Only a rule that names the file counts.
    pub(crate) fn observed(&self, operation: Operation, file: &AbsPath, stake: Stake) -> Judgement {
        let mut found = Judgement::default();
        self.access(
            &mut found,
            Access::new(operation, file, PathKind::File, Certainty::Maybe).with_stake(stake),
        );
        found
    }

    /// Whether a rule would stop or record an access.
    pub(super) fn is_watched(&self, access: Access<'_>) -> bool {
        let mut trial = Judgement::default();
        self.access(&mut trial, access);
        !trial.violations.is_empty() || !trial.monitored.is_empty()
    }
}
