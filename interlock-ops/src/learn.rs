//! Drafts a policy from what a ledger saw allowed. The same records always give the same draft.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use interlock_store::ledger::{Entry, Kind, Reader};
use interlock_broker::{Error, Result};
use interlock_engine::Outcome;
use interlock_engine::draft::{Draft, Test};
use interlock_ir::spec::RuleSpec;
use interlock_ir::{AGENT, Operation, Operations, Pattern, uri};

use crate::drafting::{self, rule};

/// The rules of a draft, in order: an id and a verb.
const RULES: [(&str, &str); 5] = [
    ("seen-commands", "execute"),
    ("seen-reads", "read"),
    ("seen-changes", "modify"),
    ("seen-hosts", "connect"),
    ("seen-tools", "call"),
];

/// Resources as kind and URI, by the verb that was allowed on them.
type Seen = BTreeMap<&'static str, BTreeSet<(&'static str, String)>>;

/// A policy that allows what this ledger saw allowed, and asks about the rest.
pub fn draft(ledger: &Path, name: String) -> Result<Draft> {
    let mut seen = Seen::new();
    Reader::new(ledger, None).advance(|record, _, _| note(&record.entry, &mut seen))?;
    if seen.is_empty() {
        return Err(Error::Unavailable(format!(
            "{} has no allowed call to learn from",
            ledger.display()
        )));
    }
    let mut draft = drafting::open_policy(name);
    for (id, verb) in RULES {
        let Some(resources) = seen.get(verb) else {
            continue;
        };
        let ids: Vec<_> = resources
            .iter()
            .map(|(kind, uri)| declare(&mut draft, kind, uri))
            .collect();
        let (name, resource) = (
            format!("{} pass", id.replace('-', " ")),
            ids.first().cloned(),
        );
        draft.tests.push(Test {
            name,
            actor: AGENT.into(),
            operations: vec![verb.into()],
            resource,
            expect: "allow".into(),
            ..Test::default()
        });
        draft.spec.rules.push(rule(id, "allow", &[verb], ids));
    }
    let asks = [
        (
            "unfamiliar",
            &["read", "modify", "execute", "connect"][..],
            "**",
        ),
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
    let numbered = (2..).map(|count| format!("{stem}_{count}"));
    let id = [stem.clone()]
        .into_iter()
        .chain(numbered)
        .find(|id| resources.iter().all(|known| known.id != *id))
        .expect("the numbers do not end");
    resources.push(drafting::resource(&id, kind, text.into()));
    id
}

fn note(entry: &Entry<'_>, seen: &mut Seen) {
    if entry.said != Some(Outcome::Allow)
        || !matches!(entry.kind, Kind::Call | Kind::Request)
        || entry.session == crate::doctor::SESSION
    {
        return;
    }
    let effects = entry
        .effects
        .iter()
        .map(|effect| (effect.operation, &*effect.resource))
        .chain([(Operation::Call, &*entry.tool)]);
    // A name that was masked, or not known in full, stands for nothing in particular.
    for (operation, resource) in effects.filter(|(_, resource)| {
        !resource.contains(crate::detect::MASK)
            && !resource.contains(['*', '?', '{', '}', '\u{fdd0}'])
    }) {
        let found = match operation {
            Operation::Execute => command(resource).map(|found| ("execute", found)),
            Operation::Connect => Some(("connect", ("host", resource.into()))),
            Operation::Call if resource.starts_with("mcp://") => {
                Some(("call", ("tool", resource.into())))
            }
            Operation::Read => Some(("read", folder(resource))),
            _ if Operations::MODIFY.contains(operation) => Some(("modify", folder(resource))),
            _ => None,
        };
        let is_valid = |(_, (kind, uri)): &(_, (&str, String))| {
            interlock_ir::Kind::from_name(kind).is_none_or(|kind| Pattern::parse(kind, uri).is_ok())
        };
        if let Some((verb, resource)) = found.filter(is_valid) {
            seen.entry(verb).or_default().insert(resource);
        }
    }
}

/// A program with its subcommand. Having seen `git --version` does not allow all of git.
fn command(label: &str) -> Option<(&'static str, String)> {
    let words = uri::command_words(&format!("{label}**")).filter(|words| {
        words
            .chars()
            .all(|c| c.is_alphanumeric() || " ._+-:".contains(c))
    })?;
    Some(if crate::shell::has_subcommands(&words) {
        ("glob", format!("{label}{{,-*/}}"))
    } else {
        ("command", words)
    })
}

/// The folder that stands for a path: one level down in a project, and two elsewhere.
fn folder(resource: &str) -> (&'static str, String) {
    let (root, body) = uri::split(resource);
    let depth = match root {
        uri::TMP => 0,
        uri::REPO => 1,
        _ => 2,
    };
    let folders: Vec<_> = body
        .split_inclusive('/')
        .filter(|name| name.ends_with('/'))
        .take(depth)
        .collect();
    match folders.len() == depth {
        true => ("tree", format!("{root}{}**", folders.concat())),
        false if root == uri::REPO => ("glob", format!("{root}*")),
        false => ("file", resource.into()),
    }
}
