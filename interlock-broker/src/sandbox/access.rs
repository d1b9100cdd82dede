//! What the policies and the setting want for one path.

use std::path::Path;

use interlock_engine::{Evidence, Outcome, Request, decide_in};
use interlock_ir::{Operation, Operations, Policy, Requirement, Rule, View, uri};

use super::{Access, Listing, Setting};
use crate::places;
use crate::publish::publishing_rules;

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

#[derive(Clone, Copy, Debug)]
pub(super) struct Wish<'p> {
    pub access: Access,
    pub cause: Cause<'p>,
    /// Whether the broker may replace it during the run.
    pub is_published: bool,
}

pub(super) struct Judge<'a> {
    pub policies: &'a [&'a Policy],
    pub setting: &'a Setting,
    pub listing: &'a dyn Listing,
}

impl<'a> Judge<'a> {
    /// Whether a path lies in a place that can be writable, and if so whether that is the work tree proper.
    pub fn area(&self, path: &Path) -> Option<bool> {
        let root = &self.setting.options.root;
        let in_other = self
            .setting
            .areas
            .iter()
            .any(|area| path.starts_with(area) && !(root.starts_with(area) && path.starts_with(root)));
        (in_other || path.starts_with(root)).then_some(!in_other)
    }

    pub fn wish(&self, path: &Path, is_folder: bool) -> Wish<'a> {
        let area = self.area(path);
        let mut wish = Wish {
            access: if area.is_some() { Access::Writable } else { Access::ReadOnly },
            cause: Cause::Nothing,
            is_published: false,
        };
        let mut tighten = |access, cause| {
            if access > wish.access
                || access == wish.access
                    && matches!(wish.cause, Cause::Nothing | Cause::Default)
                    && cause != Cause::Default
            {
                (wish.access, wish.cause) = (access, cause);
            }
        };
        for guard in self.setting.guards.iter().filter(|guard| path.starts_with(&guard.path)) {
            tighten(guard.access, Cause::Guard);
        }
        let names = self.setting.places.names(&if is_folder { path.join(NEW_FILE) } else { path.into() }, false);
        let mut is_published = false;
        for (policy, (at, name)) in
            self.policies.iter().flat_map(|policy| names.iter().enumerate().map(move |name| (*policy, name)))
        {
            // A temporary folder is private, so rules about the host's have nothing to hold there.
            let is_nearest = at == 0 && !name.starts_with(uri::TMP);
            if let Some((Outcome::Deny, Some(rule))) = self.stop(policy, Operation::Read, name, is_nearest) {
                tighten(Access::Hidden, Cause::Rule(rule));
            }
            let Some(is_work_tree) = area else { continue };
            for operation in Operations::MODIFY.iter() {
                match self.stop(policy, operation, name, is_nearest) {
                    Some((_, Some(rule))) => tighten(Access::ReadOnly, Cause::Rule(rule)),
                    Some(_) if is_work_tree && operation == Operation::Write => {
                        tighten(Access::ReadOnly, Cause::Default)
                    }
                    _ => {}
                }
            }
            if let Some(rule) =
                self.reserved_by(policy, name).filter(|_| at == 0 && path.starts_with(&self.setting.options.root))
            {
                is_published = !self.setting.options.is_brief;
                tighten(Access::ReadOnly, Cause::Rule(rule));
            }
        }
        Wish { is_published, ..wish }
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
        let wants_unmerged =
            decide_in(View::SandboxAndGate, policy, &request).missing().any(|needed| *needed == Requirement::NotMerged);
        if wants_unmerged
            && name.strip_prefix(uri::REPO).is_some_and(|relative| !self.listing.is_merged(Path::new(relative)))
        {
            request.evidence.push(Evidence::meeting(&Requirement::NotMerged));
        }
        let decision = decide_in(View::SandboxAndGate, policy, &request);
        places::stops(&decision, is_nearest).then_some((decision.outcome, decision.rule))
    }

    /// The rule that lets the broker publish a path, unless a rule of the actor's own lets it write there too.
    fn reserved_by(&self, policy: &'a Policy, name: &str) -> Option<&'a Rule> {
        let rule = *publishing_rules(policy, name).first()?;
        let request = Request::new(self.setting.options.actor.as_str(), Operation::Write, name);
        let decision = decide_in(View::SandboxAndGate, policy, &request);
        (decision.outcome != Outcome::Allow || decision.rule.is_some_and(Rule::is_allow_rest)).then_some(rule)
    }
}
