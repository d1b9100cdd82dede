//! Drafts a policy from what a ledger saw allowed. The same records always give the same draft.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use interlock_engine::Outcome;
use interlock_engine::draft::{Draft, Test};
use interlock_guard::detect::MASK;
use interlock_guard::has_subcommands;
use interlock_ir::spec::RuleSpec;
use interlock_ir::{AGENT, Kind, Operation, Operations, Pattern, uri};
use interlock_store::ledger::{Entry, Event, LedgerError, Reader};

use crate::drafting::{self, rule};

/// The rules of a draft, in order: an id and a verb.
const RULES: [(&str, &str); 5] = [
    ("seen-commands", "execute"),
    ("seen-reads", "read"),
    ("seen-changes", "modify"),
    ("seen-hosts", "connect"),
    ("seen-tools", "call"),
];

/// Wildcards, and the character that the guard records for a part of a word that it could not work out.
const NOT_LITERAL: [char; 5] = ['*', '?', '{', '}', '\u{fdd0}'];

/// A resource of a draft: its kind, and its URI or words.
type Resource = (&'static str, String);

/// Resources, by the verb that was allowed on them.
type Allowed = BTreeMap<&'static str, BTreeSet<Resource>>;

/// Why there is no draft.
#[derive(Debug, thiserror::Error)]
pub enum LearnError {
    /// The ledger cannot be read.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// This ledger has nothing to go by.
    #[error("{} has no allowed call to learn from", .0.display())]
    NothingAllowed(PathBuf),
}

/// A policy that allows what this ledger saw allowed, and asks about the rest.
pub fn draft(ledger: &Path, name: String) -> Result<Draft, LearnError> {
    let mut allowed = Allowed::new();
    let mut has_brokered_hosts = false;
    Reader::new(ledger, None).advance(|record| {
        note(&record.entry, &mut allowed);
        if let Event::Request(decided) = &record.entry.event {
            let mut effects = decided.effects.iter();
            has_brokered_hosts |= effects.any(|effect| effect.operation == Operation::Connect);
        }
    })?;
    if allowed.is_empty() {
        return Err(LearnError::NothingAllowed(ledger.into()));
    }
    let mut draft = drafting::open_policy(name);
    for (id, verb) in RULES {
        let Some(resources) = allowed.get(verb) else {
            continue;
        };
        let ids: Vec<_> = resources
            .iter()
            .map(|(kind, uri)| declare(&mut draft, kind, uri))
            .collect();
        draft.tests.push(Test {
            name: format!("{} pass", id.replace('-', " ")),
            actor: AGENT.into(),
            operations: vec![verb.into()],
            resource: ids.first().cloned(),
            expect: "allow".into(),
            ..Test::default()
        });
        draft.spec.rules.push(rule(id, "allow", &[verb], ids));
    }
    // Only the broker sees every connection. Held to the hosts that the hook saw, a run could not reach its model.
    if has_brokered_hosts {
        let resource = declare(&mut draft, "glob", "net://**");
        draft.spec.rules.push(RuleSpec {
            reason: "the agent has not reached this host before".into(),
            ..rule("unfamiliar-host", "ask", &["connect"], vec![resource])
        });
    }
    let unfamiliar: &[_] = if has_brokered_hosts {
        &["read", "modify", "execute"]
    } else {
        &["read", "modify", "execute", "connect"]
    };
    let asks = [
        ("unfamiliar", unfamiliar, "**"),
        ("unfamiliar-tool", &["call"], "mcp://**"),
    ];
    for (id, verbs, glob) in asks {
        let resource = declare(&mut draft, "glob", glob);
        draft.spec.rules.push(RuleSpec {
            reason: "the agent has not done this before".into(),
            hook_only: true,
            ..rule(id, "ask", verbs, vec![resource])
        });
    }
    Ok(draft)
}

/// Declares a resource under a name made from its URI, unless it is declared already.
fn declare(draft: &mut Draft, kind: &str, text: &str) -> String {
    let resources = &mut draft.spec.resources;
    if let Some(known) = resources
        .iter()
        .find(|known| known.kind == kind && known.uri == text)
    {
        return known.id.clone();
    }
    let words: Vec<_> = text
        .trim_start_matches(uri::REPO)
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let stem = match text {
        "**" => "anything".into(),
        _ if words.is_empty() => "top_level".into(),
        _ => words.join("_").to_lowercase(),
    };
    let mut id = stem.clone();
    let mut count = 1;
    while resources.iter().any(|known| known.id == id) {
        count += 1;
        id = format!("{stem}_{count}");
    }
    resources.push(drafting::resource(&id, kind, text.into()));
    id
}

fn note(entry: &Entry<'_>, allowed: &mut Allowed) {
    let (Event::Call(decided) | Event::Request(decided)) = &entry.event else {
        return;
    };
    // A person's yes to a host in the sandbox is about the host, and not about one call.
    let is_approved_host = decided.review.is_some()
        && decided.enforced == interlock_store::ledger::Enforced::Pass
        && decided
            .effects
            .iter()
            .all(|effect| effect.operation == Operation::Connect);
    if decided.said != Outcome::Allow && !is_approved_host || entry.is_probe() {
        return;
    }
    let effects = decided
        .effects
        .iter()
        .map(|effect| (effect.operation, &*effect.resource));
    let tool = decided.tool.as_deref().map(|tool| (Operation::Call, tool));
    for (operation, recorded) in effects.chain(tool) {
        if let Some((verb, resource)) = generalise(operation, recorded)
            && is_valid(&resource)
        {
            allowed.entry(verb).or_default().insert(resource);
        }
    }
}

/// The verb and the resource that allow a recorded effect and others like it.
fn generalise(operation: Operation, recorded: &str) -> Option<(&'static str, Resource)> {
    // A name that was masked, or not known in full, stands for nothing in particular.
    if recorded.contains(MASK) || recorded.contains(NOT_LITERAL) {
        return None;
    }
    match operation {
        Operation::Execute => Some(("execute", command(recorded)?)),
        Operation::Connect => Some(("connect", ("host", host(recorded)))),
        Operation::Call if recorded.starts_with("mcp://") => {
            Some(("call", ("tool", recorded.into())))
        }
        Operation::Read => Some(("read", enclosing_dir(recorded))),
        _ if Operations::MODIFY.contains(operation) => Some(("modify", enclosing_dir(recorded))),
        _ => None,
    }
}

/// A host, with its port only where that tells one service from another.
fn host(recorded: &str) -> String {
    let usual = [":443", ":80"]
        .iter()
        .find_map(|port| recorded.strip_suffix(port));
    usual.unwrap_or(recorded).into()
}

/// A `command` is shorthand and no kind of its own, and [`command`] has checked its words.
fn is_valid((kind, uri): &Resource) -> bool {
    Kind::from_name(kind).is_none_or(|kind| Pattern::parse(kind, uri).is_ok())
}

/// A program with its subcommand. Having seen `git --version` does not allow all of git.
fn command(label: &str) -> Option<Resource> {
    let words = uri::command_words(&format!("{label}**"))?;
    if !words
        .chars()
        .all(|c| c.is_alphanumeric() || " ._+-:".contains(c))
    {
        None
    } else if has_subcommands(&words) {
        Some(("glob", format!("{label}{{,-*/}}")))
    } else {
        Some(("command", words))
    }
}

/// The folder that stands for a path: one level down in a project, and two elsewhere.
fn enclosing_dir(resource: &str) -> Resource {
    let (root, body) = uri::split(resource);
    let depth = match root {
        uri::TMP => 0,
        uri::REPO => 1,
        _ => 2,
    };
    let dirs: Vec<_> = body
        .split_inclusive('/')
        .filter(|name| name.ends_with('/'))
        .take(depth)
        .collect();
    if dirs.len() == depth {
        ("tree", format!("{root}{}**", dirs.concat()))
    } else if root == uri::REPO {
        ("glob", format!("{root}*"))
    } else {
        ("file", resource.into())
    }
}
