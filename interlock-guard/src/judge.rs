//! Effects become requests, and each layer decides them exactly as `interlock decide` would.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use interlock_broker::places::{self, Places, uri_under};
use interlock_broker::project::{self, normalize};
use interlock_engine::{Decision, Evidence, Outcome, Request, decide, monitors};
use interlock_ir::{Hazard, Operation, Pattern, Requirement, View, uri};

use crate::Site;
use crate::assess::{Seen, Stop};
use crate::layers::Layer;
use crate::lower::destruction::removed_path;
use crate::lower::{Act, Certainty, Extent, Filter, Object};
use crate::site::real;

/// The evidence that the guard can stand behind, besides `not_merged`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Given {
    pub approval: bool,
    pub snapshot: bool,
    pub redacted: bool,
}

/// Which refusals count.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// Only that of a locked rule.
    Locked,
    /// Only a deny by a rule that names it.
    NamedDeny,
    /// Only that of a rule that names it.
    Named,
    /// Any.
    Full,
}

#[derive(Default)]
pub(crate) struct Judgement {
    pub stops: Vec<Stop>,
    /// The effects that are sure, as the ledger may record them.
    pub seen: Vec<Seen>,
    /// Each monitor rule that would have stopped an effect, with that effect.
    pub monitored: Vec<(String, Seen)>,
}

pub(crate) struct Judge<'a> {
    pub site: &'a Site,
    pub layers: &'a [Layer],
    pub actor: &'a str,
    pub given: Given,
}

/// One request, before it is put to a layer.
#[derive(Clone, Copy)]
struct Question<'q> {
    operation: Operation,
    uri: &'q str,
    label: &'q str,
    path: Option<&'q Path>,
    /// Whether this is the only name, or a path's name under the nearest root.
    is_nearest: bool,
    weight: Weight,
}

impl<'q> Question<'q> {
    /// About a resource that is no path.
    fn about(operation: Operation, uri: &'q str, weight: Weight) -> Self {
        Self { operation, uri, label: uri, path: None, is_nearest: true, weight }
    }
}

/// The real path that an effect is about.
pub(crate) fn real_path(operation: Operation, written: &Path) -> PathBuf {
    if matches!(operation, Operation::Delete | Operation::RenameFrom) { removed_path(written) } else { real(written) }
}

impl Judge<'_> {
    pub fn judge(&self, acts: &[Act]) -> Judgement {
        let mut found = Judgement::default();
        for Act { operation, object, certainty } in acts {
            let weight = match certainty {
                Certainty::Sure => Weight::Full,
                Certainty::Maybe => Weight::Named,
                Certainty::Glance => Weight::Locked,
            };
            match object {
                Object::Uri(uri) => self.plain(&mut found, Question::about(*operation, uri, weight)),
                Object::Command { uri, label } => {
                    self.plain(&mut found, Question { label, ..Question::about(*operation, uri, weight) })
                }
                Object::Path(path, extent) => self.path(&mut found, *operation, path, extent, weight),
            }
        }
        found
    }

    fn plain(&self, found: &mut Judgement, question: Question<'_>) {
        if question.weight == Weight::Full {
            found.seen.push(Seen { operation: question.operation, resource: question.label.into() });
        }
        self.layers.iter().filter(|layer| !layer.is_foreign).for_each(|layer| self.ask(found, layer, question));
    }

    fn ask(&self, found: &mut Judgement, layer: &Layer, question: Question<'_>) {
        let mut request = Request::new(self.actor, question.operation, question.uri);
        let is_met = |needed: &&Requirement| match needed {
            Requirement::HumanApproval(_) => self.given.approval,
            Requirement::Snapshot => self.given.snapshot,
            // A hazard that is masked is no longer found, and so needs no evidence.
            Requirement::Redacted => self.given.redacted && question.operation != Operation::Risk,
            Requirement::NotMerged => self.is_unmerged(question),
            _ => false,
        };
        request.evidence = decide(&layer.policy, &request).missing().filter(is_met).map(Evidence::meeting).collect();
        let decision = decide(&layer.policy, &request);
        let seen = || Seen { operation: question.operation, resource: question.label.into() };
        for rule in monitors(&decision) {
            let imagined = Decision { outcome: Outcome::without_evidence(Some(rule)), rule: Some(rule), ..decision };
            found.monitored.extend(counts(&imagined, question).then(|| (rule.id.clone(), seen())));
        }
        if counts(&decision, question) {
            found.stops.push(Stop {
                effect: seen(),
                outcome: decision.outcome,
                layer: layer.name(),
                rule: decision.rule.map(|rule| rule.id.clone()),
                reason: decision.rule.map_or_else(|| decision.reason().into(), |rule| rule.reason.clone()),
                is_locked: decision.rule.is_some_and(|rule| rule.locked),
                missing: decision.missing().cloned().collect(),
                path: question.path.map(Into::into),
            });
        }
    }

    fn is_unmerged(&self, question: Question<'_>) -> bool {
        let Some((relative, path)) = question.uri.strip_prefix(uri::REPO).map(Path::new).zip(question.path) else {
            return false;
        };
        let root = path.ancestors().nth(relative.components().count());
        let relative: PathBuf = relative.components().collect();
        root.and_then(|root| self.site.repo(root)?.ok()).is_some_and(|repo| !repo.merged().contains(&relative))
    }

    fn path(&self, found: &mut Judgement, operation: Operation, written: &Path, extent: &Extent, weight: Weight) {
        let path = real_path(operation, written);
        let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir())
            || *extent == Extent::Folder
            || matches!(extent, Extent::CopyOf(source) if source.is_dir());
        let weight =
            if is_folder && matches!(extent, Extent::Search(_)) { weight.min(Weight::NamedDeny) } else { weight };
        self.one_path(found, operation, &path, is_folder, weight);
        let as_written = normalize(written);
        if as_written != path {
            self.one_path(found, operation, &as_written, is_folder, weight.min(Weight::Named));
        }
        if operation != Operation::Read {
            // A rule may name as a file what is a folder, or as a tree what is about to be a link.
            if is_folder || !path.exists() {
                self.one_path(found, operation, &path, !is_folder, weight.min(Weight::Named));
            }
            self.note_policy_sources(found, &path);
        }
        if is_folder && !matches!(extent, Extent::One | Extent::Folder) {
            self.beneath(found, operation, &path, extent);
        }
    }

    /// A policy crate cannot be named in a pack, since any project may have a folder called `policy`.
    fn note_policy_sources(&self, found: &mut Judgement, path: &Path) {
        let holds = |root: &&PathBuf| {
            path.strip_prefix(root.join(project::CRATE)).is_ok_and(|inner| !inner.starts_with("target"))
        };
        if self.site.places.repos.iter().find(holds).and_then(|root| project::policy_crate(root)).is_some() {
            self.plain(found, Question::about(Operation::Risk, &Hazard::AgentSettings.uri(), Weight::Named));
        }
    }

    /// What the roots of URIs stand for in a layer, with the work tree that holds a path if that is another project's.
    fn places<'p>(&'p self, layer: &Layer, path: &'p Path) -> (Cow<'p, Places>, Option<&'p Path>) {
        let own = &self.site.places;
        let with_repos = |repos| Cow::Owned(Places { repos, ..own.clone() });
        let holder = path
            .ancestors()
            .find(|above| own.repos.iter().any(|root| root == above) || above.join(".git").symlink_metadata().is_ok());
        match (layer.foreign_root(), holder) {
            (Some(root), _) => (with_repos(vec![root.into()]), None),
            (_, Some(root)) if own.repos.iter().any(|known| known == root) => (Cow::Borrowed(own), None),
            (_, Some(root)) if self.site.is_in_project(root) => {
                (with_repos([root.into()].into_iter().chain(own.repos.clone()).collect()), None)
            }
            (_, other) => (Cow::Borrowed(own), other.filter(|_| layer.project.is_none())),
        }
    }

    fn one_path(&self, found: &mut Judgement, operation: Operation, path: &Path, is_folder: bool, weight: Weight) {
        for (at, layer) in self
            .layers
            .iter()
            .enumerate()
            .filter(|(_, layer)| layer.foreign_root().is_none_or(|root| path.starts_with(root)))
        {
            let (places, other_project) = self.places(layer, path);
            let mut names = places.names(path, is_folder);
            names.extend(
                other_project
                    .and_then(|root| path.strip_prefix(root).ok())
                    .map(|relative| uri_under(uri::REPO, relative, is_folder)),
            );
            if at == 0 && weight == Weight::Full {
                found.seen.push(Seen { operation, resource: names[0].clone() });
            }
            for (nth, uri) in names.iter().enumerate() {
                let weight = if nth == 0 { weight } else { weight.min(Weight::Named) };
                self.ask(
                    found,
                    layer,
                    Question { operation, uri, label: uri, path: Some(path), is_nearest: nth == 0, weight },
                );
            }
        }
    }

    /// Judges the files and trees beneath a folder that the policies name, and tracked files there that a glob matches.
    fn beneath(&self, found: &mut Judgement, operation: Operation, folder: &Path, extent: &Extent) {
        let (mut named, mut globs): (Vec<PathBuf>, Vec<&Pattern>) = Default::default();
        for layer in self.layers {
            let (places, _) = self.places(layer, folder);
            let restricting = layer
                .policy
                .rules()
                .iter()
                .filter(|rule| rule.actor == self.actor && Outcome::without_evidence(Some(rule)) != Outcome::Allow);
            for pattern in restricting.flat_map(|rule| rule.patterns_for(View::Full, operation)) {
                if pattern.is_exact() || pattern.is_tree() {
                    let paths = places
                        .folders_of(pattern.root().unwrap_or(uri::REPO))
                        .into_iter()
                        .map(|root| root.join(pattern.body()));
                    named.extend(
                        paths
                            .filter(|path| path.starts_with(folder) && path != folder)
                            .map(|path| path.components().collect::<PathBuf>()),
                    );
                } else {
                    globs.push(pattern);
                }
            }
        }
        let source = if let Extent::CopyOf(source) = extent { real(source) } else { folder.into() };
        if !matches!(extent, Extent::Search(_)) && !globs.is_empty() {
            let moved = self.tracked(&source).into_iter().map(|relative| folder.join(relative));
            let places = self.places(&self.layers[0], folder).0;
            named.extend(
                moved.filter(|path| {
                    places.names(path, false).iter().any(|uri| globs.iter().any(|glob| glob.matches(uri)))
                }),
            );
        }
        named.sort_unstable();
        named.dedup();
        for path in named {
            let relative = path.strip_prefix(folder).unwrap_or(&path);
            let Ok(there) = source.join(relative).symlink_metadata() else { continue };
            match extent {
                Extent::Search(filter) if self.is_skipped(filter, &path, relative, there.is_dir()) => {}
                Extent::Search(_) => self.one_path(found, operation, &path, there.is_dir(), Weight::NamedDeny),
                _ => self.one_path(found, operation, &path, there.is_dir(), Weight::Named),
            }
        }
    }

    /// The tracked files beneath a folder, from there.
    fn tracked(&self, folder: &Path) -> Vec<PathBuf> {
        let Some(Ok(repo)) = self.site.repo(folder) else { return Vec::new() };
        let (Ok(index), Ok(start)) = (repo.library().index(), folder.strip_prefix(repo.root())) else {
            return Vec::new();
        };
        let prefix = uri_under("", start, true);
        let entries =
            index.find_prefix(prefix.as_str()).into_iter().flat_map(|first| (first..).map_while(|at| index.get(at)));
        entries.map_while(|entry| Some(String::from_utf8_lossy(&entry.path).strip_prefix(&prefix)?.into())).collect()
    }

    fn is_skipped(&self, filter: &Filter, path: &Path, relative: &Path, is_folder: bool) -> bool {
        let matches = |globs: &[String], name: &str| {
            globs.iter().any(|glob| glob::Pattern::new(glob).is_ok_and(|pattern| pattern.matches(name)))
        };
        let names: Vec<_> = relative.iter().map(|name| name.to_string_lossy()).collect();
        let is_ignored = || {
            self.site.repo(path).and_then(Result::ok).is_some_and(|repo| {
                path.strip_prefix(repo.root())
                    .is_ok_and(|inner| repo.library().is_path_ignored(uri_under("", inner, is_folder)).unwrap_or(false))
            })
        };
        names.iter().any(|name| filter.skips_hidden && name.starts_with('.') || matches(&filter.excluded, name))
            || !is_folder
                && !filter.included.is_empty()
                && !names.last().is_some_and(|name| matches(&filter.included, name))
            || filter.skips_ignored && is_ignored()
    }
}

fn counts(decision: &Decision<'_, '_>, question: Question<'_>) -> bool {
    let is_named = || places::is_named(decision, question.is_nearest);
    decision.outcome != Outcome::Allow
        && match question.weight {
            Weight::Full => true,
            Weight::Named => is_named(),
            Weight::NamedDeny => decision.outcome == Outcome::Deny && is_named(),
            Weight::Locked => decision.rule.is_some_and(|rule| rule.locked) && is_named(),
        }
}
