//! What the policies and the baseline give one path.

use std::path::Path;
use std::sync::Arc;

use interlock_engine::publishers::reserving_rule;
use interlock_engine::{Nearness, Outcome, Request, decide_supplying};
use interlock_host::paths::{AbsPath, PathKind, RepoPath, is_within};
use interlock_ir::{Operation, Operations, Pattern, Policy, Requirement, Rule, Uri, View, uri};

use super::baseline::{Area, Baseline};
use super::dependencies::{self, Certainty, DependencyDir};
use super::path_access::{Cause, PathAccess};
use crate::access::Access;
use crate::file_tree::FileTree;
use crate::options::{Options, Purpose};

/// The name of a file that is not there yet. A folder is judged by what such a file would get.
pub(crate) const NEW_FILE: &str = "\u{a4}";

/// Answers for any path.
#[derive(Clone, Copy)]
pub(crate) struct PathRules<'a> {
    pub policies: &'a [Arc<Policy>],
    pub options: &'a Options,
    pub baseline: &'a Baseline,
    pub tree: &'a dyn FileTree,
}

/// A policy's reason to keep an operation from a file.
pub(super) struct Objection<'a> {
    pub policy: &'a Arc<Policy>,
    /// [`Operation::Publish`] if the file is kept for the broker.
    pub operation: Operation,
    pub uri: Uri,
    pub cause: Cause<'a>,
    /// Whether a person's approval is all that is missing.
    pub is_ask: bool,
}

/// A decision that stops the actor.
struct Stopped<'p> {
    outcome: Outcome,
    /// The rule that decides, or the allow whose exception leaves the path to the default deny.
    /// `None` for the default deny elsewhere.
    rule: Option<&'p Rule>,
    is_ask: bool,
}

impl<'a> PathRules<'a> {
    /// The rules of all policies, less those that only record.
    pub(super) fn enforced(&self) -> impl Iterator<Item = &'a Rule> + use<'a> {
        self.policies
            .iter()
            .flat_map(|policy| policy.rules())
            .filter(|rule| !rule.monitor)
    }

    /// What a mount must give a path. It cannot tell one change from another.
    pub(super) fn judge(&self, path: &AbsPath, kind: PathKind) -> PathAccess<'a> {
        let access = match self.baseline.area(path) {
            Some(_) => Access::Writable,
            None => Access::ReadOnly,
        };
        let mut found = PathAccess::new(access, Cause::Location, kind);
        for built_in in &self.baseline.built_in {
            if is_within(path, &built_in.path) {
                found.tighten(built_in.access, Cause::BuiltIn);
            }
        }
        let file = match kind {
            PathKind::Dir => &path.locate(NEW_FILE),
            PathKind::File => path,
        };
        for objection in self.objections(file, Operations::MODIFY | Operation::Read.into()) {
            match objection.operation {
                Operation::Read => found.tighten(Access::Hidden, objection.cause),
                _ => found.tighten(Access::ReadOnly, objection.cause),
            }
            if objection.operation == Operation::Publish {
                found.is_published = matches!(self.options.purpose, Purpose::Run(_));
            }
        }
        found
    }

    /// Every objection to these operations on a file, under each of its URIs.
    pub(super) fn objections(&self, file: &AbsPath, operations: Operations) -> Vec<Objection<'a>> {
        let area = self.baseline.area(file);
        let mut found = Vec::new();
        let uris = self.baseline.places.uris(file, PathKind::File);
        for policy in self.policies {
            for (uri, nearness) in &uris {
                let mut object = |operation, cause, is_ask| {
                    found.push(Objection {
                        policy,
                        operation,
                        uri: uri.clone(),
                        cause,
                        is_ask,
                    });
                };
                for operation in operations.iter() {
                    if area.is_none() && operation != Operation::Read {
                        continue;
                    }
                    let Some(stopped) = self.decide_for(file, policy, operation, uri, *nearness)
                    else {
                        continue;
                    };
                    match (stopped.rule, operation) {
                        // A read that needs evidence stays possible.
                        (_, Operation::Read) if stopped.outcome != Outcome::Deny => {}
                        (Some(rule), _) => object(operation, Cause::Rule(rule), stopped.is_ask),
                        (None, Operation::Write) if area == Some(Area::WorkTree) => {
                            object(operation, Cause::DefaultDeny, false);
                        }
                        (None, _) => {}
                    }
                }
                if area.is_some()
                    && *nearness == Nearness::Nearest
                    && uri.root() == uri::REPO
                    && let Some(rule) = reserving_rule(policy, &self.options.actor, uri.as_str())
                {
                    object(Operation::Publish, Cause::Rule(rule), false);
                }
            }
        }
        found
    }

    /// In a folder of dependencies, a file's own name counts only for a rule that spells that folder.
    fn decide_for(
        &self,
        file: &AbsPath,
        policy: &'a Policy,
        operation: Operation,
        uri: &Uri,
        nearness: Nearness,
    ) -> Option<Stopped<'a>> {
        let stopped = self.decide(policy, operation, uri, nearness)?;
        let Some(DependencyDir { dir, certainty }) = self.dependency_dir(file) else {
            return Some(stopped);
        };
        // A secret of the user's may lie in a folder that is only likely to be a tool's.
        if operation == Operation::Read && certainty != Certainty::Certain
            || self.spells(policy, operation, uri, dir)
        {
            return Some(stopped);
        }
        let within = file.strip_prefix(dir).map_or(0, |rest| rest.iter().count());
        let Some(dir_uri) = uri
            .as_str()
            .rsplitn(within + 1, '/')
            .nth(within)
            .filter(|start| start.len() >= uri.root().len())
        else {
            return Some(stopped);
        };
        let any_file = Uri::new(format!("{dir_uri}/{NEW_FILE}"));
        self.decide(policy, operation, &any_file, nearness)
            .and(Some(stopped))
    }

    /// Whether a file lies in a folder of dependencies, and only its own name keeps it from being read.
    pub(super) fn is_tools_own(&self, file: &AbsPath, objections: &[Objection<'_>]) -> bool {
        let Some(DependencyDir { dir, .. }) = self.dependency_dir(file) else {
            return false;
        };
        let is_about_reading = |objection: &&Objection<'_>| objection.operation == Operation::Read;
        let spells_it =
            |found: &Objection<'_>| self.spells(found.policy, Operation::Read, &found.uri, dir);
        let Some(dir) = AbsPath::new(dir) else {
            return false;
        };
        !objections.iter().filter(is_about_reading).any(spells_it)
            && self.judge(&dir, PathKind::Dir).access != Access::Hidden
    }

    /// The folder above a file in which a tool chooses the names, if there is one.
    fn dependency_dir<'p>(&self, file: &'p AbsPath) -> Option<DependencyDir<'p>> {
        let places = &self.baseline.places;
        let holders = places.repos.iter().chain(&self.baseline.writable);
        let top = holders
            .filter(|dir| is_within(file, dir))
            .max_by_key(|dir| dir.as_os_str().len())?;
        if self.baseline.tool_dirs.contains(top) {
            let dir = file.ancestors().skip(1).find(|dir| **dir == ***top)?;
            return Some(DependencyDir {
                dir,
                certainty: Certainty::Likely,
            });
        }
        let is_committed = || {
            places.repos.contains(top)
                && file
                    .relative_to(top)
                    .is_none_or(|path| self.tree.may_be_merged(&path))
        };
        dependencies::above(file, top)
            .filter(|found| found.certainty == Certainty::Certain || !is_committed())
    }

    /// Whether a rule about this URI has the folder's name in its pattern.
    fn spells(&self, policy: &Policy, operation: Operation, uri: &Uri, dir: &Path) -> bool {
        let name = dir.file_name().unwrap_or_default().to_string_lossy();
        let spells_it = |pattern: &Pattern| {
            pattern.matches(uri) && pattern.to_string().split('/').any(|part| part == name)
        };
        let of_actor = |rule: &&Rule| !rule.monitor && rule.actor == self.options.actor;
        let mut rules = policy.rules().iter().filter(of_actor);
        rules.any(|rule| {
            rule.patterns_for(View::SandboxAndGate, operation)
                .any(spells_it)
                || rule.exception_patterns().any(spells_it)
        })
    }

    fn decide(
        &self,
        policy: &'a Policy,
        operation: Operation,
        uri: &Uri,
        nearness: Nearness,
    ) -> Option<Stopped<'a>> {
        // The temporary folder is private, so a rule on all of `tmp://` has nothing to hold there.
        let nearness = if uri.root() == uri::TMP {
            Nearness::Outer
        } else {
            nearness
        };
        let mut request = Request::new(self.options.actor.as_str(), operation, uri.as_str());
        let is_met =
            |needed: &Requirement| *needed == Requirement::NotMerged && self.is_unmerged(uri);
        let decision = decide_supplying(View::SandboxAndGate, policy, &mut request, is_met);
        let is_approval = |needed: &Requirement| matches!(needed, Requirement::HumanApproval(_));
        decision.stops(nearness).then(|| Stopped {
            outcome: decision.outcome,
            rule: decision.rule.or_else(|| decision.excepting_allow(nearness)),
            is_ask: decision.outcome == Outcome::Require && decision.missing().all(is_approval),
        })
    }

    fn is_unmerged(&self, uri: &Uri) -> bool {
        uri.root() == uri::REPO
            && RepoPath::new(uri.body()).is_some_and(|path| !self.tree.may_be_merged(&path))
    }
}
