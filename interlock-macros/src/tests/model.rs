//! Random policies, each written for the macro, for the builder and as a spec.

use interlock_dsl::{Hazard, Policy, Requirement, Rule, Setting, Verb};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::{Value, json};

/// Ids that are no identifiers, are keywords, or collide once they are made into identifiers.
const ACTORS: [&str; 5] = ["Agent", "release-bot", "release_bot", "to", "9 é"];

const PATH_VERBS: &[(&str, Verb)] = &[
    ("read", Verb::Read),
    ("write", Verb::Write),
    ("delete", Verb::Delete),
    ("rename_from", Verb::RenameFrom),
    ("rename_to", Verb::RenameTo),
    ("publish", Verb::Publish),
];

/// Id, kind, URI, and the verbs that fit.
type Declared = (
    &'static str,
    &'static str,
    &'static str,
    &'static [(&'static str, Verb)],
);

const RESOURCES: [Declared; 10] = [
    ("test", "tree", "repo://tests/**", PATH_VERBS),
    (
        "Cargo.lock",
        "file",
        "repo://Cargo.lock",
        &[("read", Verb::Read), ("modify", Verb::Modify)],
    ),
    ("locked", "file", "repo://tests/\"a\\b\".rs", PATH_VERBS),
    (
        "on",
        "branch",
        "repo://branch/main",
        &[("push", Verb::Push), ("force_push", Verb::ForcePush)],
    ),
    (
        "self",
        "process",
        "exec://make/",
        &[("execute", Verb::Execute)],
    ),
    ("keys", "glob", "home://**/*.{pem,key}", PATH_VERBS),
    (
        "name",
        "command",
        "terraform ** destroy",
        &[("execute", Verb::Execute)],
    ),
    (
        "host",
        "host",
        "net://example.org",
        &[("connect", Verb::Connect)],
    ),
    (
        "type",
        "tool",
        "mcp://github/merge",
        &[("call", Verb::Call)],
    ),
    (
        "never",
        "hazard",
        "hazard://privilege",
        &[("risk", Verb::Risk)],
    ),
];
/// How many of the resources and of the requirements the first language has.
const V1: usize = 5;

const FLAGS: [&str; 3] = ["locked", "hook_only", "monitor"];

fn requirements() -> Vec<(Requirement, &'static str, Value)> {
    use Requirement::*;
    vec![
        (
            PolicyHashMatch,
            "policy_hash_match",
            json!({"kind": "policy_hash_match"}),
        ),
        (
            StagedHashMatch,
            "staged_hash_match",
            json!({"kind": "staged_hash_match"}),
        ),
        (
            TargetHashMatch,
            "target_hash_match()",
            json!({"kind": "target_hash_match"}),
        ),
        (
            ReceiptStatus {
                receipt: "ci".into(),
                status: "ok".into(),
            },
            r#"receipt_status("ci", "ok",)"#,
            json!({"kind": "receipt_status", "receipt": "ci", "status": "ok"}),
        ),
        (
            HumanApproval("a".into()),
            r#"human_approval(r"a")"#,
            json!({"kind": "human_approval", "approval": "a"}),
        ),
        (Redacted, "redacted", json!({"kind": "redacted"})),
        (Snapshot, "snapshot", json!({"kind": "snapshot"})),
        (NotMerged, "not_merged", json!({"kind": "not_merged"})),
        (
            GeneratedBy("make".into()),
            r#"generated_by("make")"#,
            json!({"kind": "generated_by", "command": "make"}),
        ),
        (
            SignedBy(vec!["ssh-rsa AAAA1".into(), "ssh-rsa AAAA2".into()]),
            r#"signed_by("ssh-rsa AAAA1", "ssh-rsa AAAA2")"#,
            json!({"kind": "signed_by", "keys": ["ssh-rsa AAAA1", "ssh-rsa AAAA2"]}),
        ),
    ]
}

/// A policy, apart from any way to write it.
#[derive(Clone, Debug)]
pub(super) struct Model {
    is_v2: bool,
    extends: bool,
    disables: bool,
    detectors: Option<(u64, Vec<String>)>,
    rules: Vec<ModelRule>,
}

#[derive(Clone, Debug)]
struct ModelRule {
    effect: &'static str,
    /// `None` for the agent, which only the pack declares.
    actor: Option<usize>,
    verbs: Vec<(&'static str, Verb)>,
    resources: Vec<usize>,
    requires: Vec<(Requirement, &'static str, Value)>,
    reason: String,
    flags: Vec<&'static str>,
}

fn text() -> impl Strategy<Value = String> {
    vec(any::<char>(), 0..6).prop_map(String::from_iter)
}

fn rule(is_v2: bool, extends: bool) -> impl Strategy<Value = ModelRule> {
    let (known, effects, most) = if is_v2 {
        (RESOURCES.len(), 4, 2)
    } else {
        (V1, 3, 1)
    };
    let targets = subsequence(Vec::from_iter(0..known), 1..=most).prop_shuffle();
    let requires = subsequence(requirements()[..known].to_vec(), 0..3).prop_shuffle();
    let effect = select(&["allow", "deny", "ask", "generated"][..effects]);
    let parts = (
        effect,
        0..ACTORS.len() + usize::from(extends),
        targets,
        vec(any::<Index>(), 1..3),
        requires,
        text(),
    );
    (parts, subsequence(&FLAGS, 0..=2 * usize::from(is_v2))).prop_map(
        |((effect, actor, mut resources, picks, requires, reason), flags)| {
            if effect == "generated" {
                resources = vec![resources[0] % 3];
            }
            let mut verbs = Vec::new();
            for verb in resources
                .iter()
                .flat_map(|&at| picks.iter().map(move |pick| *pick.get(RESOURCES[at].3)))
            {
                if !verbs.contains(&verb) {
                    verbs.push(verb);
                }
            }
            let requires = if matches!(effect, "allow" | "ask") {
                requires
            } else {
                Vec::new()
            };
            ModelRule {
                effect,
                actor: Some(actor).filter(|&at| at < ACTORS.len()),
                verbs,
                resources,
                requires,
                reason,
                flags,
            }
        },
    )
}

pub(super) fn model() -> impl Strategy<Value = Model> {
    (
        prop::bool::weighted(0.8),
        any::<bool>(),
        prop::bool::weighted(0.2),
    )
        .prop_flat_map(|(is_v2, extends, disables)| {
            let extends = is_v2 && extends;
            let detectors =
                prop::option::of((1..u64::MAX, vec(text().prop_map(|text| text + "!"), 0..3)));
            (vec(rule(is_v2, extends), 0..6), detectors).prop_map(move |(rules, detectors)| Model {
                is_v2,
                extends,
                disables: extends && disables,
                detectors: detectors.filter(|_| is_v2),
                rules,
            })
        })
}

fn join(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    items
        .into_iter()
        .map(Into::into)
        .collect::<Vec<String>>()
        .join(", ")
}

impl Model {
    fn resources(&self) -> &'static [Declared] {
        if self.is_v2 {
            &RESOURCES
        } else {
            &RESOURCES[..V1]
        }
    }

    /// The declarations come last and backwards, as their order must not matter.
    pub(super) fn as_macro(&self) -> String {
        let mut lines = Vec::new();
        for (at, rule) in self.rules.iter().enumerate() {
            let ModelRule { effect, reason, .. } = rule;
            let actor = rule.actor.map_or("agent".into(), |at| format!("a{at}"));
            let verbs = join(rule.verbs.iter().map(|(word, _)| *word));
            let resources = join(rule.resources.iter().map(|at| format!("r{at}")));
            let mut line = rule.flags.join(" ");
            line += &match *effect {
                "generated" => format!(" generated {resources} by \"make\""),
                _ => format!(" {effect} \"rule-{at}\": {actor} to {verbs} on {resources},"),
            };
            if !rule.requires.is_empty() {
                line += &format!(
                    " requiring {}",
                    join(rule.requires.iter().map(|(_, text, _)| *text))
                );
            }
            lines.push(format!("{line} because {reason:?}"));
        }
        let resources = self.resources().iter().enumerate().rev();
        lines.extend(
            resources.map(|(at, (id, kind, uri, _))| format!("{kind} r{at} as {id:?} = {uri:?}")),
        );
        lines.extend(
            ACTORS
                .iter()
                .enumerate()
                .rev()
                .map(|(at, id)| format!("actor a{at} as {id:?}")),
        );
        lines.extend(self.extends.then(|| "extends allow_rest".into()));
        lines.extend(self.disables.then(|| "disable \"allow-rest\"".into()));
        if let Some((count, texts)) = &self.detectors {
            lines.push(format!("detector \"call-rate\" with seconds = {count}"));
            lines.push(format!("detector \"canary\" with strings = {texts:?}"));
        }
        lines.push("name \"random.v1\";".into());
        lines.join(";\n")
    }

    pub(super) fn as_json(&self) -> Value {
        let rules = self.rules.iter().enumerate().map(|(at, rule)| {
            let resources: Vec<_> = rule.resources.iter().map(|&at| RESOURCES[at].0).collect();
            let mut object = match rule.effect {
                "generated" => json!({"generated": resources[0], "by": "make"}),
                effect => json!({
                    "id": format!("rule-{at}"),
                    "effect": effect,
                    "actor": rule.actor.map_or("agent", |at| ACTORS[at]),
                    "operations": Vec::from_iter(rule.verbs.iter().map(|(word, _)| word)),
                    "resource": resources,
                    "requires": Vec::from_iter(rule.requires.iter().map(|(_, _, object)| object)),
                }),
            };
            object["reason"] = json!(rule.reason);
            rule.flags
                .iter()
                .for_each(|flag| object[flag] = json!(true));
            object
        });
        let resources = self
            .resources()
            .iter()
            .map(|(id, kind, uri, _)| json!({"id": id, "kind": kind, "uri": uri}));
        let detectors = self.detectors.as_ref();
        json!({
            "protocol": "interlock.spec.v2",
            "policy_id": "random.v1",
            "extends": self.extends.then_some(["builtin:allow-rest"]),
            "disable": self.disables.then_some(["allow-rest"]),
            "actors": ACTORS,
            "resources": Vec::from_iter(resources),
            "rules": Vec::from_iter(rules),
            "detectors": detectors.map(|(count, texts)| json!({"call-rate": {"seconds": count}, "canary": {"strings": texts}})),
        })
    }

    pub(super) fn as_builder(&self) -> Policy {
        fn finish<Effect>(policy: &mut Policy, model: &ModelRule, rule: Rule<Effect>) {
            policy.rule(
                model
                    .flags
                    .iter()
                    .fold(rule.because(&model.reason), |rule, flag| match *flag {
                        "locked" => rule.locked(),
                        "hook_only" => rule.hook_only(),
                        _ => rule.monitor(),
                    }),
            );
        }

        let mut policy = Policy::new("random.v1");
        if self.extends {
            policy.extends("allow-rest");
        }
        if self.disables {
            policy.disable("allow-rest");
        }
        if let Some((count, texts)) = &self.detectors {
            policy.detector(Hazard::CallRate, "seconds", Setting::Count(*count));
            policy.detector(Hazard::Canary, "strings", Setting::Texts(texts.clone()));
        }
        let actors = ACTORS.map(|id| policy.actor(id));
        let resources = Vec::from_iter(self.resources().iter().map(
            |&(id, kind, uri, _)| match kind {
                "file" => policy.file(id, uri),
                "tree" => policy.tree(id, uri),
                "glob" => policy.glob(id, uri),
                "branch" => policy.branch(id, uri),
                "process" => policy.process(id, uri),
                "command" => policy.command(id, uri),
                "host" => policy.host(id, uri),
                "tool" => policy.tool(id, uri),
                _ => policy.hazard(id, uri),
            },
        ));
        for (at, model) in self.rules.iter().enumerate() {
            let id = format!("rule-{at}");
            let actor = model
                .actor
                .map_or_else(|| policy.actor("agent"), |at| actors[at].clone());
            let verbs = model.verbs.iter().map(|(_, verb)| *verb);
            let targets = Vec::from_iter(model.resources.iter().map(|&at| &resources[at]));
            match model.effect {
                "generated" => finish(
                    &mut policy,
                    model,
                    interlock_dsl::generated(targets[0], "make"),
                ),
                "deny" => finish(
                    &mut policy,
                    model,
                    interlock_dsl::deny(id).by(&actor).to(verbs).on(targets),
                ),
                effect => {
                    let start = if effect == "ask" {
                        interlock_dsl::ask(id)
                    } else {
                        interlock_dsl::allow(id)
                    };
                    let rule = start.by(&actor).to(verbs).on(targets);
                    let rule = model
                        .requires
                        .iter()
                        .fold(rule, |rule, (needed, ..)| rule.requiring(needed.clone()));
                    finish(&mut policy, model, rule);
                }
            }
        }
        policy
    }

    /// Two tests and a `never` about each rule's resource, in the macro's syntax.
    pub(super) fn claims(&self) -> String {
        let claims = self
            .rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| rule.effect != "generated");
        let claims = claims.map(|(at, rule)| {
            let (verb, resource) = (rule.verbs[0].0, rule.resources[0]);
            let with = rule.requires.first().map(|(_, text, _)| format!("with {text}")).unwrap_or_default();
            format!(
                "actor idle{at}; test \"a{at}\": a0 to {verb} on r{resource} {with} => allow by \"rule-{at}\";
                 test \"b{at}\": a1 to modify, read on {:?} => fault; never idle{at} to {verb} on r{resource};",
                rule.reason
            )
        });
        claims.collect()
    }
}
