//! A policy and its answers, in plain words.

use interlock_ir::text::{list, quoted_list};
use interlock_ir::{Effect, Kind, Overlaps, Policy, Requirement, Resource, Rule, View, uri};
use serde::Serialize;

use crate::diff::{Change, Diff, Fate};
pub use crate::requirement_text::{requirement, requirements};
pub use crate::stopped_call::{DEFAULT_DENY, StoppedCall};
use crate::{Decision, Outcome};

/// The most near misses that are worth reading.
const MAX_NEAR_MISSES: usize = 6;

/// What a resource names.
pub fn resource(resource: &Resource) -> String {
    match uri::command_words(&resource.uri) {
        Some(words) if resource.kind == Kind::Glob => format!("`{words}`"),
        _ if resource.uri == "**" => "anything".into(),
        _ => resource.uri.clone(),
    }
}

/// A rule as a sentence, without its reason.
pub fn rule(rule: &Rule) -> String {
    let (may, conjunction) = match rule.effect {
        Effect::Allow => ("may", "and"),
        Effect::Deny => ("may not", "or"),
    };
    let resources: Vec<_> = rule.resources.iter().map(|named| resource(named)).collect();
    let mut text = if rule.is_allow_rest() {
        format!("{} may do anything else, except publish", rule.actor)
    } else {
        let verbs = list(&rule.operations.verbs(), conjunction);
        format!(
            "{} {may} {verbs} {}",
            rule.actor,
            list(&resources, conjunction)
        )
    };
    if !rule.except.is_empty() {
        let exceptions: Vec<_> = rule.except.iter().map(|named| resource(named)).collect();
        text += &format!(", except {}", list(&exceptions, "and"));
    }
    if !rule.requires.is_empty() {
        text += &format!(", given {}", requirements(&rule.requires));
    }
    let flags = [
        (rule.locked, "locked"),
        (rule.hook_only, "hook only"),
        (rule.monitor, "monitor: recorded, not enforced"),
    ];
    for (_, flag) in flags.iter().filter(|(is_set, _)| *is_set) {
        text += &format!(" [{flag}]");
    }
    text
}

/// One rule of the table.
#[derive(Clone, Debug, Serialize)]
pub struct Row<'p> {
    /// Its place in the table, from 1.
    pub position: usize,
    /// Its id.
    pub id: &'p str,
    /// Its outcome for a request with no evidence.
    pub outcome: Outcome,
    /// The rule as a sentence.
    pub text: String,
    /// Its reason.
    pub reason: &'p str,
    /// The earlier rules that may decide some of its requests otherwise.
    pub except: Vec<&'p str>,
}

/// The table, or the part of it that is about one actor. Only that part has the exceptions to each rule.
pub fn table<'p>(policy: &'p Policy, actor: Option<&str>) -> Vec<Row<'p>> {
    let rules = policy
        .rules()
        .iter()
        .enumerate()
        .filter(|(_, rule)| actor.is_none_or(|actor| actor == rule.actor));
    let overlaps = actor.map(|_| Overlaps::new(rules.clone()));
    let rows = rules.map(|(at, own)| Row {
        position: at + 1,
        id: &own.id,
        outcome: Outcome::without_evidence(Some(own)),
        text: rule(own),
        reason: &own.reason,
        except: overlaps
            .as_ref()
            .map(|overlaps| exceptions(overlaps, at, own))
            .unwrap_or_default(),
    });
    rows.collect()
}

/// The ids of the rules before `position` that may decide some requests of `own` otherwise.
fn exceptions<'p>(overlaps: &Overlaps<'p>, position: usize, own: &Rule) -> Vec<&'p str> {
    let mut earlier = overlaps.with(&own.actor, own.patterns());
    earlier.retain(|other| other.position < position);
    earlier.dedup_by_key(|other| other.position);
    let differs = |other: &&Rule| {
        !(other.operations & own.operations).is_empty()
            && (other.is_weaker_than(own) || own.is_weaker_than(other))
    };
    earlier
        .iter()
        .map(|other| other.rule)
        .filter(differs)
        .map(|rule| rule.id.as_str())
        .collect()
}

/// A rule that almost decided a request.
#[derive(Clone, Debug, Serialize)]
pub struct NearMiss<'p> {
    /// Its id.
    pub rule_id: &'p str,
    /// The rule as a sentence.
    pub text: String,
    /// Why it did not decide.
    pub why_not: &'static str,
}

/// The rules that would have decided had one thing been different, the nearest first.
pub fn near_misses<'p>(decision: &Decision<'p, '_>) -> Vec<NearMiss<'p>> {
    let request = decision.request;
    let Some(operation) = decision.operation() else {
        return Vec::new();
    };
    let (root, body) = uri::split(&request.resource.uri);
    let first_segment = |body: &str| body.split('/').next().map(str::to_lowercase);
    let mut misses = Vec::new();
    for candidate in decision
        .policy
        .rules()
        .iter()
        .filter(|rule| rule.id != decision.rule_id())
    {
        // Paths and branches share a root, so a pattern for one can fit the URI of the other.
        let mut in_domain = candidate
            .patterns()
            .filter(|pattern| pattern.operations().contains(operation));
        let names_it = in_domain.any(|pattern| pattern.matches(&request.resource.uri));
        let is_excepted = candidate.excepts(operation.domain(), &request.resource.uri);
        let is_specific = candidate
            .resources
            .iter()
            .any(|resource| resource.uri != "**");
        let is_nearby = || {
            let mut patterns = candidate.patterns_for(View::Full, operation);
            patterns.any(|pattern| {
                pattern.root() == Some(root) && first_segment(pattern.body()) == first_segment(body)
            })
        };
        let (distance, why_not) = match (
            candidate.actor == request.actor,
            candidate.operations.contains(operation),
            names_it,
        ) {
            (true, true, true) if is_excepted => (0, "its `except` leaves this out"),
            (_, _, true) if is_excepted => continue,
            (true, true, true) if candidate.monitor => (0, "it matches, but only records"),
            (true, true, true) => (0, "it matches, but comes later"),
            (true, false, true) if is_specific => (1, "it is for other operations"),
            (false, true, true) => (2, "it is for another actor"),
            (true, true, false) if is_nearby() => (3, "it names something nearby"),
            _ => continue,
        };
        misses.push((distance, candidate, why_not));
    }
    misses.sort_by_key(|(distance, ..)| *distance);
    let nearest = misses.into_iter().take(MAX_NEAR_MISSES);
    nearest
        .map(|(_, missed, why_not)| NearMiss {
            rule_id: &missed.id,
            text: rule(missed),
            why_not,
        })
        .collect()
}

/// What a change is about, as in "agent to write, delete on repo://src/x".
pub fn changed_request(change: &Change<'_>) -> String {
    let request = &change.request;
    let place = if change.view == View::SandboxAndGate {
        ", in the sandbox and the gate"
    } else {
        ""
    };
    format!(
        "{} to {} on {}{place}",
        request.actor,
        change.operations.verbs().join(", "),
        request.resource.uri
    )
}

/// The patterns that a change reaches into, unless its example says it all.
pub fn changed_extent(change: &Change<'_>) -> Option<String> {
    const MAX_NAMED: usize = 60;
    let mut named: Vec<_> = change
        .within
        .iter()
        .take(MAX_NAMED)
        .map(ToString::to_string)
        .collect();
    if change.within.len() > MAX_NAMED {
        named.push(format!("and {} more", change.within.len() - MAX_NAMED));
    }
    let text = named.join(", ");
    if text == change.request.resource.uri || text == "**" {
        return None;
    }
    Some(text)
}

/// The answers before and after a change.
pub fn changed_answers(change: &Change<'_>) -> [String; 2] {
    let answer = |outcome, rule: Option<&str>, required: &[Requirement]| match rule {
        None => "deny by default".into(),
        Some(id) if outcome == Outcome::Require => {
            format!("needs {} under the rule `{id}`", requirements(required))
        }
        Some(id) => format!("{outcome} by `{id}`"),
    };
    let fate = match change.before_rule_fate {
        None => "",
        Some(Fate::Gone) => ", which is gone",
        Some(Fate::Monitors) => ", which now only monitors",
    };
    [
        answer(change.before, change.before_rule, change.before_requires) + fate,
        answer(change.after, change.after_rule, change.after_requires),
    ]
}

/// What differs besides decisions, each with a title.
pub fn other_changes(diff: &Diff<'_>) -> impl Iterator<Item = (&'static str, String)> {
    let lists = [
        ("No longer locked", diff.unlocked.as_slice()),
        (
            "Could be edited by hand, where this rule publishes",
            diff.unreserved.as_slice(),
        ),
        ("Detector settings differ", &diff.detectors),
    ];
    lists
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(title, names)| (title, quoted_list(names, "and")))
}

/// Why a request did not pass: the rule, its reason, and the evidence that is missing.
pub fn refusal(decision: &Decision<'_, '_>) -> String {
    let reason = decision.reason();
    match decision.rule {
        Some(rule) if decision.outcome == Outcome::Require => {
            let why = if rule.reason.is_empty() {
                String::new()
            } else {
                format!(" ({reason})")
            };
            format!(
                "rule `{}` needs {}{why}",
                rule.id,
                requirements(decision.missing())
            )
        }
        Some(rule) => format!("rule `{}`: {reason}", rule.id),
        None => reason.into(),
    }
}
