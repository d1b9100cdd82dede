//! Every way in which two policies decide differently.

mod edits;
mod extent;
mod reservations;

use std::collections::BTreeSet;

use interlock_ir::regions::{self, Budget, Entry, Region, Undecided, Winners};
use interlock_ir::{Operation, Operations, Pattern, Policy, Requirement, Rule, View, named_enum};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::{Outcome, Request, first_match, witness};

named_enum! {
    /// The direction of a change.
    pub enum Direction {
        /// The outcome is less strict than it was.
        NewlyAllowed = "newly-allowed",
        /// The outcome is stricter than it was.
        NewlyStopped = "newly-stopped",
        /// Evidence is still needed, but not the same.
        DifferentEvidence = "different-evidence",
    }
}

named_enum! {
    /// Why a rule decides nothing any more.
    pub enum Fate {
        /// No rule has its id.
        Gone = "gone",
        /// It only records.
        Monitors = "monitors",
    }
}

/// The requests of one actor that move from one rule to another and so get another answer.
#[derive(Clone, Debug, Serialize)]
pub struct Change<'p> {
    /// One of them, with no evidence.
    pub request: Request<'p>,
    /// The patterns that hold them all.
    pub within: Vec<&'p Pattern>,
    /// Its outcome under the old policy.
    pub before: Outcome,
    /// Its outcome under the new policy.
    pub after: Outcome,
    /// The direction.
    pub change: Direction,
    /// Whether something that was stopped can now pass.
    pub loosens: bool,
    /// The operations for which the example changes in this way.
    pub operations: Operations,
    /// The rule that decided.
    pub before_rule: Option<&'p str>,
    /// What became of that rule, if it decides nothing any more.
    pub before_rule_fate: Option<Fate>,
    /// The rule that decides now.
    pub after_rule: Option<&'p str>,
    /// The evidence that was needed.
    pub before_requires: &'p [Requirement],
    /// The evidence that is needed now.
    pub after_requires: &'p [Requirement],
    /// Where the change shows: in `full`, or only where `hook_only` rules are skipped.
    pub view: View,
}

/// How two policies differ.
#[derive(Clone, Debug, Serialize)]
pub struct Diff<'p> {
    /// The changes in decisions, those that allow more first.
    pub changes: Vec<Change<'p>>,
    /// The detectors whose settings differ. They change which requests a call makes.
    pub detectors: Vec<&'p str>,
    /// The rules that are locked no more. That changes no decision, but lets them be paused or overridden.
    pub unlocked: Vec<&'p str>,
    /// A publish rule whose paths the sandbox and the gate may no longer keep for the broker.
    pub unreserved: Option<&'p str>,
}

impl Diff<'_> {
    /// Whether the two decide every request alike.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.detectors.is_empty()
    }

    /// Whether it is proved that nothing passes now, or can be made to, that did not before.
    pub fn only_tightens(&self) -> bool {
        self.detectors.is_empty()
            && self.unlocked.is_empty()
            && self.unreserved.is_none()
            && !self.changes.iter().any(|change| change.loosens)
    }
}

/// Whether `new` is proved to let nothing more through than `old`. A comparison that is undecided proves nothing.
pub fn is_within(old: &Policy, new: &Policy) -> bool {
    diff(old, new, &mut Budget::default()).is_ok_and(|found| found.only_tightens())
}

/// Compares two policies over every possible request.
pub fn diff<'p>(
    old: &'p Policy,
    new: &'p Policy,
    budget: &mut Budget,
) -> Result<Diff<'p>, Undecided> {
    let mut comparison = Comparison {
        policies: [old, new],
        is_edited: edits::edited(old.rules(), new.rules()),
        fates: edits::fates(old, new),
        extent_budget: Budget::of(regions::BUDGET / 10),
        changes: Vec::new(),
    };
    let edited_rules = || {
        let sides = [old, new].into_iter().zip(&comparison.is_edited);
        sides
            .flat_map(|(policy, flags)| policy.rules().iter().zip(flags))
            .filter_map(|(rule, &flag)| flag.then_some(rule))
    };
    let actors: BTreeSet<_> = edited_rules().map(|rule| rule.actor.as_str()).collect();
    let has_hook_only = old
        .rules()
        .iter()
        .chain(new.rules())
        .any(|rule| rule.hook_only);
    for actor in actors {
        let mut reported = FxHashMap::default();
        comparison.actor(actor, View::Full, Operations::ALL, &mut reported, budget)?;
        if has_hook_only {
            comparison.actor(
                actor,
                View::SandboxAndGate,
                Operations::FILESYSTEM,
                &mut reported,
                budget,
            )?;
        }
    }
    let mut changes = comparison.changes;
    changes.sort_by_key(|change| change.change);
    let names: BTreeSet<_> = old
        .detectors()
        .keys()
        .chain(new.detectors().keys())
        .map(String::as_str)
        .collect();
    let detectors = names
        .into_iter()
        .filter(|&name| old.detectors().get(name) != new.detectors().get(name))
        .collect();
    let has_changed = comparison
        .is_edited
        .iter()
        .flatten()
        .any(|is_edited| *is_edited);
    let unreserved = if has_changed {
        reservations::lifted(old, new, budget)?
    } else {
        None
    };
    Ok(Diff {
        changes,
        detectors,
        unlocked: edits::unlocked(old, new),
        unreserved: unreserved.map(|rule| rule.id.as_str()),
    })
}

struct Comparison<'p> {
    policies: [&'p Policy; 2],
    is_edited: [Vec<bool>; 2],
    fates: FxHashMap<&'p str, Fate>,
    /// Apart from the comparison's own, so that telling more cannot leave it undecided.
    extent_budget: Budget,
    changes: Vec<Change<'p>>,
}

/// What has been said about the requests that move between one pair of rules.
#[derive(Default)]
struct Reported {
    operations: Operations,
    /// The position of the last change.
    latest: Option<usize>,
}

impl<'p> Comparison<'p> {
    fn rules(&self, winners: Winners) -> [Option<&'p Rule>; 2] {
        [0, 1].map(|side| winners[side].map(|at| &self.policies[side].rules()[at]))
    }

    /// Adds the changes for one actor in one view.
    fn actor(
        &mut self,
        actor: &'p str,
        view: View,
        operations: Operations,
        reported: &mut FxHashMap<Winners, Reported>,
        budget: &mut Budget,
    ) -> Result<(), Undecided> {
        for (operations, entries) in self.tables(actor, view, operations) {
            let differs = |winners| {
                let [before, after] = self.rules(winners);
                is_weaker(before, after) || is_weaker(after, before)
            };
            for region in regions::split(plainest(operations).domain(), &entries, budget, differs)?
            {
                let reported = reported.entry(region.winners).or_default();
                let fresh = operations.without(reported.operations);
                if !fresh.is_empty() {
                    reported.operations = reported.operations | fresh;
                    reported.latest =
                        Some(self.record(actor, view, fresh, &entries, region, reported.latest));
                }
            }
        }
        Ok(())
    }

    /// Adds a change and gives its position. Operations with different tables often share an example,
    /// and then join the `latest` change between the same rules.
    fn record(
        &mut self,
        actor: &'p str,
        view: View,
        operations: Operations,
        table: &[Entry<'p>],
        region: Region,
        latest: Option<usize>,
    ) -> usize {
        let (policies, operation) = (self.policies, plainest(operations));
        let is_alike = |uri: &str| {
            policies.map(|p| first_match(view, p, actor, operation, uri)) == region.winners
        };
        let rules = self.rules(region.winners);
        let within = extent::patterns(
            operation.domain(),
            table,
            region.winners,
            rules,
            &mut self.extent_budget,
        );
        if let Some(at) = latest
            && let known = &mut self.changes[at]
            && known.view == view
            && plainest(known.operations).domain() == operation.domain()
            && is_alike(&known.request.resource.uri)
        {
            known.operations = known.operations | operations;
            let more: Vec<_> = within
                .into_iter()
                .filter(|pattern| !known.within.contains(pattern))
                .collect();
            known.within.extend(more);
            return at;
        }
        let request = Request::new(
            actor,
            operation,
            witness::readable(operation.domain(), region.example, is_alike),
        );
        let before_rule_fate = rules[0].and_then(|rule| self.fates.get(rule.id.as_str()).copied());
        self.changes.push(Change {
            within,
            before_rule_fate,
            ..change(request, operations, view, rules)
        });
        self.changes.len() - 1
    }

    /// One policy's patterns for this actor and operation, with those of edited rules as the focus.
    fn entries(
        &self,
        side: usize,
        view: View,
        actor: &str,
        operation: Operation,
    ) -> Vec<Entry<'p>> {
        let mut entries = Vec::new();
        for (at, rule) in self.policies[side].rules().iter().enumerate() {
            if rule.operations.contains(operation) && rule.actor == actor && !rule.monitor {
                let entry = |pattern| Entry {
                    pattern,
                    list: side,
                    rule: at,
                    focus: self.is_edited[side][at],
                };
                entries.extend(rule.patterns_for(view, operation).map(entry));
            }
        }
        entries
    }

    /// The patterns for each operation that an edit touches, with operations that have the same ones together.
    fn tables(
        &self,
        actor: &'p str,
        view: View,
        operations: Operations,
    ) -> Vec<(Operations, Vec<Entry<'p>>)> {
        let mut tables: Vec<(Operations, Vec<Entry<'p>>)> = Vec::new();
        for operation in operations.iter() {
            let entries = [0, 1]
                .map(|side| self.entries(side, view, actor, operation))
                .concat();
            let key =
                |entry: &Entry<'_>| (entry.list, entry.rule, std::ptr::from_ref(entry.pattern));
            let twin = tables.iter_mut().find(|(others, theirs)| {
                plainest(*others).domain() == operation.domain()
                    && theirs.iter().map(key).eq(entries.iter().map(key))
            });
            match twin {
                Some((others, _)) => *others = *others | operation.into(),
                None if entries.iter().any(|entry| entry.focus) => {
                    tables.push((operation.into(), entries))
                }
                None => {}
            }
        }
        tables
    }
}

/// The operation that makes the plainest example.
fn plainest(operations: Operations) -> Operation {
    let preferred = [Operation::Write, Operation::Read, Operation::Push];
    let first = preferred
        .into_iter()
        .chain(operations.iter())
        .find(|&operation| operations.contains(operation));
    first.expect("a change has an operation")
}

/// Whether some evidence passes `a` and not `b`, where no rule is a deny.
fn is_weaker(a: Option<&Rule>, b: Option<&Rule>) -> bool {
    a.is_some_and(|a| {
        b.map_or(a.effect == interlock_ir::Effect::Allow, |b| {
            a.is_weaker_than(b)
        })
    })
}

fn change<'p>(
    request: Request<'p>,
    operations: Operations,
    view: View,
    [old, new]: [Option<&'p Rule>; 2],
) -> Change<'p> {
    let (before, after) = (
        Outcome::without_evidence(old),
        Outcome::without_evidence(new),
    );
    let change = match after.cmp(&before) {
        std::cmp::Ordering::Less => Direction::NewlyAllowed,
        std::cmp::Ordering::Greater => Direction::NewlyStopped,
        std::cmp::Ordering::Equal => Direction::DifferentEvidence,
    };
    let [before_rule, after_rule] = [old, new].map(|rule| rule.map(|rule| rule.id.as_str()));
    let [before_requires, after_requires] =
        [old, new].map(|rule| rule.map_or(&[][..], |rule| &rule.requires));
    let loosens = is_weaker(new, old);
    Change {
        request,
        within: Vec::new(),
        before_rule_fate: None,
        before,
        after,
        change,
        loosens,
        operations,
        before_rule,
        after_rule,
        before_requires,
        after_requires,
        view,
    }
}
