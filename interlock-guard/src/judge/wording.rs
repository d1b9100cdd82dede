//! Violations in words: a line for each rule, with all that it covers in the call.

use interlock_engine::explain::StoppedCall;
use interlock_ir::Operation;
use interlock_ir::text::{list, list_some};
use rustc_hash::FxHashSet;

use super::judgement::Violation;
use crate::detect::mask_secrets;

/// A longer piece of a command is quoted by its two ends.
const MAX_QUOTE_CHARS: usize = 240;

/// How much a message names.
#[derive(Clone, Copy)]
pub(crate) enum Length {
    /// The first few paths and commands under each rule.
    Short,
    /// Every one.
    Full,
}

impl Violation {
    /// The rule, the effect, the reason and what to do instead.
    pub fn describe(&self) -> String {
        describe(&[self], Length::Short, &mask_secrets)
    }
}

/// A line for each rule, in the order of the violations. `mask` takes the secrets out of a piece of the command.
pub(crate) fn describe_all(
    violations: &[Violation],
    length: Length,
    mask: &dyn Fn(&str) -> String,
) -> Vec<String> {
    let mut by_rule: Vec<Vec<&Violation>> = Vec::new();
    for violation in violations {
        let is_of_rule = |group: &&mut Vec<&Violation>| {
            group[0].rule == violation.rule && group[0].layer == violation.layer
        };
        match by_rule.iter_mut().find(is_of_rule) {
            Some(group) => group.push(violation),
            None => by_rule.push(vec![violation]),
        }
    }
    by_rule
        .iter()
        .map(|group| describe(group, length, mask))
        .collect()
}

fn distinct<'v>(texts: impl Iterator<Item = &'v String>) -> Vec<&'v String> {
    let mut seen = FxHashSet::default();
    texts.filter(|text| seen.insert(*text)).collect()
}

/// Describes violations of one rule.
fn describe(group: &[&Violation], length: Length, mask: &dyn Fn(&str) -> String) -> String {
    let first = group[0];
    let mut text = StoppedCall {
        layer: first.layer.name(),
        rule: first.rule.as_deref(),
        effects: &describe_effects(group, length, mask),
        reason: &first.reason,
        missing: &first.missing,
    }
    .to_string();
    if group.iter().any(|violation| violation.is_swept) {
        text += " Leave that path out, or name narrower folders.";
    }
    for advice in distinct(group.iter().flat_map(|violation| &violation.advice)) {
        text.extend([" ", advice]);
    }
    for unknown in distinct(group.iter().flat_map(|violation| &violation.unknown)) {
        text += &format!(
            " The guard assumes the worst, since it could not list the files that this reaches: {}.",
            unknown.trim_end_matches('.')
        );
    }
    text
}

/// As in "write a.rs and b.rs in `sed -i s/a/b/ *.rs`". A quoted command says more than a hazard's name does.
fn describe_effects(group: &[&Violation], length: Length, mask: &dyn Fn(&str) -> String) -> String {
    let listed = |names: &[String]| match length {
        Length::Short => list_some(names),
        Length::Full => list(names, "and"),
    };
    let quotes = distinct(group.iter().flat_map(|violation| &violation.quotes));
    let quotes: Vec<_> = quotes
        .into_iter()
        .map(|quote| quoted(&mask(quote)))
        .collect();
    let mut operations = Vec::new();
    for violation in group {
        let operation = violation.effect.operation;
        let is_told_by_quote =
            matches!(operation, Operation::Risk | Operation::Execute) && !quotes.is_empty();
        if !is_told_by_quote && !operations.contains(&operation) {
            operations.push(operation);
        }
    }
    let mut effects = Vec::new();
    for operation in operations {
        let alike = group
            .iter()
            .filter(|violation| violation.effect.operation == operation);
        let targets: Vec<_> = distinct(alike.map(|violation| &violation.target))
            .into_iter()
            .cloned()
            .collect();
        effects.push(match operation {
            Operation::Risk => listed(&targets),
            Operation::Execute => format!("running {}", listed(&targets)),
            _ => format!("{} {}", operation.verb(), listed(&targets)),
        });
    }
    match (effects.join(", "), listed(&quotes)) {
        (effects, quotes) if effects.is_empty() || quotes.is_empty() => effects + &quotes,
        (effects, quotes) => format!("{effects} in {quotes}"),
    }
}

fn quoted(command: &str) -> String {
    let chars: Vec<_> = command.chars().collect();
    if chars.len() <= MAX_QUOTE_CHARS {
        return format!("`{command}`");
    }
    let half = MAX_QUOTE_CHARS / 2;
    let [start, end] = [&chars[..half], &chars[chars.len() - half..]].map(String::from_iter);
    format!("`{start} … {end}`")
}
