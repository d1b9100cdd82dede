//! Seeded policies and requests, in a plain form that every engine's encoding starts from.

use std::collections::HashSet;

use anyhow::{Result, anyhow};
use fastrand::Rng;
use interlock_engine::Request;
use interlock_ir::{Operation, Policy, Spec};
use serde_json::json;

pub const SEED: u64 = 7;
pub const ACTORS: [&str; 5] = ["agent", "reviewer", "builder", "releaser", "auditor"];
const OPERATIONS: [Operation; 4] = [
    Operation::Read,
    Operation::Write,
    Operation::Delete,
    Operation::Publish,
];
/// How many extensions the globs in one folder choose from.
const EXTENSIONS: usize = 16;

/// A rule for all that is beneath a folder, or for the files there with one extension.
#[derive(Clone)]
pub struct Rule {
    pub id: usize,
    pub allows: bool,
    pub actor: &'static str,
    pub operation: Operation,
    /// A URI that ends in `/`.
    pub folder: String,
    pub extension: Option<String>,
}

impl Rule {
    pub fn effect(&self) -> &'static str {
        if self.allows { "allow" } else { "deny" }
    }

    pub fn kind(&self) -> &'static str {
        if self.extension.is_some() {
            "glob"
        } else {
            "tree"
        }
    }

    pub fn uri(&self) -> String {
        match &self.extension {
            Some(extension) => format!("{}**/*.{extension}", self.folder),
            None => format!("{}**", self.folder),
        }
    }
}

/// `count` rules over five actors and four operations. The first `globs` each deny an extension
/// in one area. The rest are trees inside the areas, of which three in four allow.
///
/// No rule hides another, so the policy is valid in any order.
pub fn rules(count: usize, globs: usize) -> Vec<Rule> {
    let mut rng = Rng::with_seed(SEED);
    let mut seen = HashSet::new();
    let mut rules = Vec::new();
    while rules.len() < count {
        let (id, area) = (rules.len(), rng.usize(..count.isqrt()));
        let (actor, operation) = (pick(&mut rng, &ACTORS), pick(&mut rng, &OPERATIONS));
        let (allows, folder, extension) = if id < globs {
            (
                false,
                format!("repo://area{area}/"),
                Some(format!("e{}", rng.usize(..EXTENSIONS))),
            )
        } else {
            (
                rng.usize(..4) > 0,
                format!("repo://area{area}/module{id}/"),
                None,
            )
        };
        let rule = Rule {
            id,
            allows,
            actor,
            operation,
            folder,
            extension,
        };
        if seen.insert((actor, operation.name(), rule.uri())) {
            rules.push(rule);
        }
    }
    rules
}

/// Requests for files in the rules' folders. Every other one is aimed at a rule; the rest have
/// any actor and operation, and so nearly always reach the default deny.
pub fn requests(rules: &[Rule]) -> impl Iterator<Item = Request<'static>> {
    let mut rng = Rng::with_seed(SEED + 1);
    (0..).map(move |number: usize| {
        let rule = &rules[rng.usize(..rules.len())];
        let (actor, operation) = match number % 2 {
            0 => (rule.actor, rule.operation),
            _ => (pick(&mut rng, &ACTORS), pick(&mut rng, &OPERATIONS)),
        };
        let (folder, file) = (&rule.folder, rng.usize(..100));
        let uri = match &rule.extension {
            Some(extension) => format!(
                "{folder}module{}/src/file{file}.{extension}",
                rng.usize(..rules.len())
            ),
            None => format!("{folder}src/file{file}.e{}", rng.usize(..EXTENSIONS)),
        };
        Request::new(actor, operation, uri)
    })
}

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// The text of a spec file.
pub fn spec(rules: &[Rule]) -> String {
    let actors: Vec<_> = ACTORS
        .into_iter()
        .filter(|&actor| rules.iter().any(|rule| rule.actor == actor))
        .collect();
    let resource = |rule: &Rule| json!({"id": format!("place-{}", rule.id), "kind": rule.kind(), "uri": rule.uri()});
    let row = |rule: &Rule| {
        json!({
            "id": format!("rule-{}", rule.id), "effect": rule.effect(), "actor": rule.actor,
            "operations": [rule.operation.name()], "resource": format!("place-{}", rule.id),
        })
    };
    let (resources, rules): (Vec<_>, Vec<_>) =
        rules.iter().map(|rule| (resource(rule), row(rule))).unzip();
    json!({
        "protocol": "interlock.spec.v2", "policy_id": "bench.v1",
        "actors": actors, "resources": resources, "rules": rules,
    })
    .to_string()
}

/// Parses and validates the text of a spec file.
pub fn load(text: &str) -> Result<Policy> {
    validate(&serde_json::from_str(text)?)
}

pub fn validate(spec: &Spec) -> Result<Policy> {
    let compiled = interlock_ir::compile(spec, &mut interlock_ir::builtin_parent);
    Ok(compiled
        .map_err(|problems| anyhow!("a generated policy is invalid: {problems:?}"))?
        .policy)
}

/// A team's everyday policy: generated code, migrations, vendored code and a secret.
pub fn everyday() -> serde_json::Value {
    let modify = ["write", "delete", "rename_from", "rename_to"];
    serde_json::json!({
        "protocol": "interlock.spec.v2", "policy_id": "bench.v1", "extends": ["builtin:allow-rest"], "actors": ["agent"],
        "resources": [
            {"id": "client", "kind": "tree", "uri": "repo://web/client/**"},
            {"id": "migrations", "kind": "tree", "uri": "repo://db/migrations/**"},
            {"id": "vendor", "kind": "tree", "uri": "repo://vendor/**"},
            {"id": "env", "kind": "file", "uri": "repo://.env"},
        ],
        "rules": [
            {"generated": "client", "by": "pnpm codegen"},
            {"id": "new", "effect": "allow", "actor": "agent", "operations": modify, "resource": "migrations",
             "requires": [{"kind": "not_merged"}]},
            {"id": "vendor", "effect": "deny", "actor": "agent", "operations": modify, "resource": "vendor"},
            {"id": "env", "effect": "deny", "actor": "agent", "operations": ["read"], "resource": "env"},
        ],
    })
}
