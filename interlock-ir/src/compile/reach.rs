//! Finds the rules that can never fire, and the own rules that weaken inherited ones.

use std::collections::BTreeSet;

use super::{Checker, Origin, Row};
use crate::regions::{self, Budget, Entry, Undecided};
use crate::text::quoted_list;
use crate::{Code, Effect, Index, Operation, Rule, View, uri};

/// Stands for a wildcard in a probe. Few patterns name it, so few probes are caught by accident.
const UNLIKELY: char = '\u{a4}';

pub(super) struct Reach {
    /// For each row, whether some request reaches it.
    pub is_live: Vec<bool>,
    /// The index over all rows.
    pub index: Index,
}

pub(super) fn check(rows: &[Row], checker: &mut Checker) -> Reach {
    let index = Index::new(rows.iter().map(|row| &row.rule));
    let mut budget = Budget::default();
    let mut is_live = vec![true; rows.len()];
    let inherits_limits = rows.iter().any(is_overridable_limit);
    for (position, row) in rows.iter().enumerate().filter(|(_, row)| !row.rule.monitor) {
        let result = hiders(rows, &index, position, &mut budget).and_then(|hiders| match hiders {
            Some(hiders) => {
                is_live[position] = false;
                report_hidden(row, hiders.into_iter().map(|at| &rows[at]).collect(), checker);
                Ok(())
            }
            None if inherits_limits => report_weakening(rows, position, &mut budget, checker),
            None => Ok(()),
        });
        if let Err(undecided) = result {
            let message = format!("cannot tell whether rule `{}` can fire; {undecided}", row.rule.id);
            checker.report(Code::Undecided, row.origin.pointer(), message, Undecided::HELP);
            break;
        }
    }
    Reach { is_live, index }
}

impl Origin {
    /// Where in the spec a problem with the rule is shown.
    pub fn pointer(self) -> String {
        match self {
            Self::Own(at) | Self::Implied(at) => format!("/rules/{at}/id"),
            Self::Inherited(at) => format!("/extends/{at}"),
        }
    }
}

/// A `hook_only` rule hides nothing from the sandbox and the gate.
fn widest_view(rule: &Rule) -> View {
    if rule.hook_only { View::Full } else { View::SandboxAndGate }
}

/// The rules that between them decide all that this one matches, or `None` if it can fire.
fn hiders(
    rows: &[Row],
    index: &Index,
    position: usize,
    budget: &mut Budget,
) -> Result<Option<BTreeSet<usize>>, Undecided> {
    let rule = &rows[position].rule;
    let view = widest_view(rule);
    let mut hiders = BTreeSet::new();
    // One request that reaches the rule is proof enough, and the first guess nearly always does.
    for operation in rule.operations.iter() {
        for pattern in rule.patterns_for(view, operation) {
            let probe = pattern.example(operation.domain(), UNLIKELY);
            let Some(earlier) = index.first(view, &rule.actor, operation, uri::split(&probe), position) else {
                return Ok(None);
            };
            hiders.insert(earlier);
        }
    }
    if rule.patterns().all(|pattern| pattern.is_exact()) {
        return Ok(Some(hiders));
    }
    for operation in rule.operations.iter() {
        let mut entries = overlapping(rows, 0..position, rule, view, operation, 0);
        entries.extend(rule.patterns_for(view, operation).map(|pattern| Entry {
            pattern,
            list: 1,
            rule: 0,
            focus: true,
        }));
        for region in regions::split(operation.domain(), &entries, budget, |[_, own]| own.is_some())? {
            let Some(earlier) = region.winners[0] else { return Ok(None) };
            hiders.insert(earlier);
        }
    }
    Ok(Some(hiders))
}

/// The patterns of the rows at `positions` that may meet those of `rule`.
fn overlapping<'a>(
    rows: &'a [Row],
    positions: impl Iterator<Item = usize>,
    rule: &Rule,
    view: View,
    operation: Operation,
    list: usize,
) -> Vec<Entry<'a>> {
    positions
        .filter(|&at| rows[at].rule.actor == rule.actor && !rows[at].rule.monitor)
        .flat_map(|at| rows[at].rule.patterns_for(view, operation).map(move |pattern| (at, pattern)))
        .filter(|(_, pattern)| rule.patterns().any(|own| own.may_overlap(pattern)))
        .map(|(at, pattern)| Entry { pattern, list, rule: at, focus: false })
        .collect()
}

fn report_hidden(row: &Row, hiders: Vec<&Row>, checker: &mut Checker) {
    if !matches!(row.origin, Origin::Own(_)) {
        return;
    }
    let (id, pointer) = (&row.rule.id, row.origin.pointer());
    let names = quoted_list(hiders.iter().map(|hider| &hider.rule.id), "and");
    let verb = if hiders.len() == 1 { "decides" } else { "together decide" };
    let message = format!("rule `{id}` can never fire: {names} {verb} all that it matches");
    if hiders.iter().any(|hider| hider.is_builtin) {
        checker.report(Code::HiddenByLocked, pointer, message, "a locked rule always comes first; remove yours");
    } else if hiders.iter().any(|hider| matches!(hider.origin, Origin::Inherited(_))) {
        checker.report(Code::DeadRule, pointer, message, "a locked rule always comes first; remove yours");
    } else {
        let help = format!("the first match decides, so move it above `{}`, or remove it", hiders[0].rule.id);
        checker.report(Code::DeadRule, pointer, message, help);
    }
}

fn is_overridable_limit(row: &Row) -> bool {
    let rule = &row.rule;
    matches!(row.origin, Origin::Inherited(_))
        && !rule.locked
        && (rule.effect == Effect::Deny || !rule.requires.is_empty())
}

fn report_weakening(
    rows: &[Row],
    position: usize,
    budget: &mut Budget,
    checker: &mut Checker,
) -> Result<(), Undecided> {
    let Row { rule, origin, .. } = &rows[position];
    if rule.effect == Effect::Deny || !matches!(origin, Origin::Own(_)) {
        return Ok(());
    }
    for operation in rule.operations.iter() {
        let inherited = (position..rows.len()).filter(|&at| matches!(rows[at].origin, Origin::Inherited(_)));
        let mut entries = overlapping(rows, inherited, rule, View::Full, operation, 1);
        if !entries.iter().any(|entry| rule.is_weaker_than(&rows[entry.rule].rule)) {
            continue;
        }
        entries.extend(overlapping(rows, 0..position, rule, View::Full, operation, 0));
        let own = rule.patterns_for(View::Full, operation);
        entries.extend(own.map(|pattern| Entry { pattern, list: 0, rule: position, focus: true }));
        let is_weakened = |[first, inherited]: regions::Winners| {
            first == Some(position) && inherited.is_some_and(|at| rule.is_weaker_than(&rows[at].rule))
        };
        if let Some(region) = regions::split(operation.domain(), &entries, budget, is_weakened)?.first()
            && let Some(weakened) = region.winners[1].map(|at| &rows[at].rule.id)
        {
            let (id, verb, example) = (&rule.id, operation.verb(), &region.example);
            let message = format!("rule `{id}` weakens the inherited rule `{weakened}`, as for {verb} on {example}");
            checker.report(
                Code::WeakensInherited,
                origin.pointer(),
                message,
                "narrow it, unless that is what you mean",
            );
            break;
        }
    }
    Ok(())
}
