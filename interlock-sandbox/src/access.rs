//! What the policies and the setting want for one path.

use std::path::{Path, PathBuf};

use interlock_engine::{Evidence, Outcome, Request, decide_in};
use interlock_ir::{Operation, Operations, Policy, Requirement, Rule, View, uri};

use super::Access;
use super::listing::Listing;
use super::setting::Setting;
use interlock_host::places;
use crate::publish::reserving_rule;

/// The name of a file that is not there yet. A folder is judged by what such a file would get.
pub(super) const NEW_FILE: &str = "\u{a4}";

/// Why a path is protected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause<'p> {
    /// It is writable, or outside every writable place.
    Nothing,
    /// No rule allows writing it.
    Default,
    /// The setting protects it.
    Guard,
    /// This rule stops the actor, or lets only the broker publish it.
    Rule(&'p Rule),
}

impl Cause<'_> {
    /// Whether the setting or a rule names the path in particular.
    pub fn is_named(self) -> bool {
        matches!(self, Self::Guard | Self::Rule(_))
    }
}

/// A place that is writable unless something protects it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Area {
    /// The work tree proper, where the default deny holds too.
    WorkTree,
    /// Git's folder, a cache or the like, from which only a rule that names it takes.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Wish<'p> {
    pub access: Access,
    pub cause: Cause<'p>,
    pub is_folder: bool,
    /// Whether the broker may replace it during the run.
    pub is_published: bool,
}

impl<'p> Wish<'p> {
    /// Takes a stricter access, or a more telling cause for the same one.
    fn tighten(&mut self, access: Access, cause: Cause<'p>) {
        if access > self.access
            || access == self.access && cause.is_named() && !self.cause.is_named()
        {
            (self.access, self.cause) = (access, cause);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub policies: &'a [&'a Policy],
    pub setting: &'a Setting,
    pub listing: &'a Listing<'a>,
}

impl<'a> Judge<'a> {
    pub fn rules(&self) -> impl Iterator<Item = &'a Rule> + use<'a> {
        self.policies
            .iter()
            .flat_map(|policy| policy.rules())
            .filter(|rule| !rule.monitor)
    }

    pub fn area(&self, path: &Path) -> Option<Area> {
        let root = &self.setting.options.root;
        let in_work_tree = path.starts_with(root);
        // An area that holds the whole work tree does not lift the default deny there.
        let holds_path =
            |area: &&PathBuf| path.starts_with(area) && !(in_work_tree && root.starts_with(area));
        let other = self
            .setting
            .areas
            .iter()
            .find(holds_path)
            .map(|_| Area::Other);
        other.or(in_work_tree.then_some(Area::WorkTree))
    }

    pub fn wish(&self, path: &Path, is_folder: bool) -> Wish<'a> {
        let Setting {
            options,
            places,
            guards,
            ..
        } = self.setting;
        let area = self.area(path);
        let access = if area.is_some() {
            Access::Writable
        } else {
            Access::ReadOnly
        };
        let mut wish = Wish {
            access,
            cause: Cause::Nothing,
            is_folder,
            is_published: false,
        };
        for guard in guards.iter().filter(|guard| path.starts_with(&guard.path)) {
            wish.tighten(guard.access, Cause::Guard);
        }
        let names = places.names(
            &if is_folder {
                path.join(NEW_FILE)
            } else {
                path.into()
            },
            false,
        );
        for policy in self.policies {
            for (at, name) in names.iter().enumerate() {
                // A temporary folder is private, so rules about the host's have nothing to hold there.
                let is_nearest = at == 0 && !name.starts_with(uri::TMP);
                self.apply_rules(policy, name, is_nearest, area, &mut wish);
                let is_name_in_work_tree = at == 0 && path.starts_with(&options.root);
                if is_name_in_work_tree
                    && let Some(rule) = reserving_rule(policy, &options.actor, name)
                {
                    wish.is_published = !options.is_brief;
                    wish.tighten(Access::ReadOnly, Cause::Rule(rule));
                }
            }
        }
        wish
    }

    /// Takes away what a policy stops under one of a path's names.
    fn apply_rules(
        &self,
        policy: &'a Policy,
        name: &str,
        is_nearest: bool,
        area: Option<Area>,
        wish: &mut Wish<'a>,
    ) {
        if let Some((Outcome::Deny, Some(rule))) =
            self.stop(policy, Operation::Read, name, is_nearest)
        {
            wish.tighten(Access::Hidden, Cause::Rule(rule));
        }
        let Some(area) = area else { return };
        for operation in Operations::MODIFY.iter() {
            match self.stop(policy, operation, name, is_nearest) {
                Some((_, Some(rule))) => wish.tighten(Access::ReadOnly, Cause::Rule(rule)),
                Some((_, None)) if area == Area::WorkTree && operation == Operation::Write => {
                    wish.tighten(Access::ReadOnly, Cause::Default);
                }
                _ => {}
            }
        }
    }

    /// The outcome and rule, if they stop the actor. An unmerged path brings its own evidence.
    fn stop(
        &self,
        policy: &'a Policy,
        operation: Operation,
        name: &str,
        is_nearest: bool,
    ) -> Option<(Outcome, Option<&'a Rule>)> {
        let mut request = Request::new(self.setting.options.actor.as_str(), operation, name);
        let mut decision = decide_in(View::SandboxAndGate, policy, &request);
        let is_unmerged = || {
            name.strip_prefix(uri::REPO)
                .is_some_and(|rest| !self.listing.is_merged(Path::new(rest)))
        };
        if decision
            .missing()
            .any(|needed| *needed == Requirement::NotMerged)
            && is_unmerged()
        {
            request
                .evidence
                .push(Evidence::meeting(&Requirement::NotMerged));
            decision = decide_in(View::SandboxAndGate, policy, &request);
        }
        places::stops(&decision, is_nearest).then_some((decision.outcome, decision.rule))
    }
}
