//! Statements to a draft, and pointers into that draft back to spans.

use std::collections::HashMap;

use interlock_engine::draft::{Draft, Never, Test};
use interlock_ir::spec::{Names, RequirementSpec, ResourceSpec, RuleSpec};
use interlock_ir::{Code, Diagnostic, packs, suggest};
use proc_macro2::{Ident, Span};

use crate::ast::{self, Clause, Declared, Source, word};
use crate::parse::Problem;

/// The draft that the statements say, with the mistakes that only this front end can make.
pub fn draft(source: &Source, problems: &mut Vec<Problem>) -> Draft {
    let mut draft = Draft::named(source.names.first().map(|name| name.value.clone()).unwrap_or_default());
    for name in source.names.iter().skip(1) {
        problems.push(duplicate(name.span, "the policy already has a name".into()));
    }
    let actors = Scope::new(source.actors.iter(), problems);
    let resources = Scope::new(source.resources.iter().map(|resource| &resource.declared), problems);
    let mut lowering = Lowering { actors, resources, problems };

    let spec = &mut draft.spec;
    spec.extends =
        source.extends.iter().map(|pack| format!("{}{}", packs::PREFIX, word(pack).replace('_', "-"))).collect();
    spec.disable = source.disable.iter().map(|id| id.value.clone()).collect();
    spec.actors = source.actors.iter().map(Declared::id).collect();
    for ast::Resource { kind, declared, uri } in &source.resources {
        let uri = uri.as_ref().map(|uri| uri.value.clone()).unwrap_or_default();
        spec.resources.push(ResourceSpec { id: declared.id(), kind: word(kind), uri, ..ResourceSpec::default() });
    }
    for detector in &source.detectors {
        let values = spec.detectors.entry(detector.hazard.value.clone()).or_default();
        for (key, value) in &detector.settings {
            if values.insert(word(key), value.clone()).is_some() {
                lowering.problems.push(duplicate(key.span(), format!("`{key}` is already set")));
            }
        }
    }
    spec.rules = source.rules.iter().map(|rule| lowering.rule(rule)).collect();
    draft.tests = source.tests.iter().map(|test| lowering.test(test)).collect();
    for line in &source.never {
        let (actor, operations, resource) = lowering.clause(&line.clause);
        draft.never.push(Never { actor, operations, resource });
    }
    draft
}

fn duplicate(span: Span, message: String) -> Problem {
    Problem { span, code: Code::DuplicateId, message, help: "rename or remove one of them".into() }
}

/// Ids by the identifiers that stand for them.
struct Scope(HashMap<String, String>);

impl Scope {
    fn new<'a>(declarations: impl Iterator<Item = &'a Declared>, problems: &mut Vec<Problem>) -> Self {
        let mut ids = HashMap::new();
        for declared in declarations {
            let id = declared.id();
            // Equal ids are the validator's to report.
            if *ids.entry(word(&declared.name)).or_insert_with(|| id.clone()) != id {
                problems.push(duplicate(declared.name.span(), format!("`{}` is already declared", declared.name)));
            }
        }
        Self(ids)
    }

    /// An undeclared identifier stands for itself: a pack may declare it, or the validator will object.
    fn id(&self, name: &Ident) -> String {
        let name = word(name);
        self.0.get(&name).cloned().unwrap_or(name)
    }
}

struct Lowering<'p> {
    actors: Scope,
    resources: Scope,
    problems: &'p mut Vec<Problem>,
}

impl Lowering<'_> {
    fn clause(&self, clause: &Clause) -> (String, Vec<String>, Vec<String>) {
        (
            clause.actor.as_ref().map(|actor| self.actors.id(actor)).unwrap_or_default(),
            clause.verbs.iter().map(word).collect(),
            clause.resources.iter().map(|resource| self.resources.id(resource)).collect(),
        )
    }

    fn requirements(&mut self, clause: &Clause) -> Vec<RequirementSpec> {
        let lowered = clause.requirements.iter().map(|ast::Requirement { kind, arguments }| {
            let mut values: Vec<_> = arguments.iter().map(|argument| argument.value.clone()).collect();
            let spec = loop {
                match RequirementSpec::positional(&word(kind), values.clone()) {
                    Some(spec) => break spec,
                    None => drop(values.pop()),
                }
            };
            if let Some(extra) = arguments.get(values.len()) {
                let (message, help) = (format!("`{kind}` has no such argument"), "remove it".into());
                self.problems.push(Problem { span: extra.span, code: Code::IncompleteRequirement, message, help });
            }
            spec
        });
        lowered.collect()
    }

    fn rule(&mut self, rule: &ast::Rule) -> RuleSpec {
        let (actor, operations, mut resources) = self.clause(&rule.clause);
        let has = |flag: &str| rule.flags.iter().any(|word| word == flag);
        let (effect, label) = (word(&rule.effect), rule.label.value.clone());
        let common = RuleSpec {
            reason: rule.reason.as_ref().map(|reason| reason.value.clone()).unwrap_or_default(),
            locked: has("locked"),
            hook_only: has("hook_only"),
            monitor: has("monitor"),
            ..RuleSpec::default()
        };
        if effect == "generated" {
            return RuleSpec { generated: resources.pop(), by: Some(label), ..common };
        }
        let requires = self.requirements(&rule.clause);
        RuleSpec { id: label, effect, actor, operations, resource: Names(resources), requires, ..common }
    }

    fn test(&mut self, test: &ast::Test) -> Test {
        let (actor, operations, mut resources) = self.clause(&test.clause);
        Test {
            name: test.name.value.clone(),
            actor,
            operations,
            uri: test.uri.as_ref().map(|uri| uri.value.clone()).unwrap_or_default(),
            resource: resources.pop(),
            with: self.requirements(&test.clause),
            expect: word(&test.expect),
            rule: test.rule.as_ref().map(|rule| rule.value.clone()),
        }
    }
}

/// A finding of the validator on its token, unless a syntax error already explains it.
pub fn locate(source: &Source, diagnostic: Diagnostic) -> Option<Problem> {
    let Diagnostic { code, pointer, message, mut help } = diagnostic;
    let path: Vec<_> = pointer.split('/').skip(1).collect();
    let at = path.get(1).and_then(|at| at.parse::<usize>().ok()).unwrap_or_default();
    let has_syntax_error = source.is_broken;
    let clause = match path[0] {
        "rules" => source.rules.get(at).map(|rule| &rule.clause),
        "tests" => source.tests.get(at).map(|test| &test.clause),
        "never" => source.never.get(at).map(|line| &line.clause),
        _ => None,
    };
    let named = clause.and_then(|clause| ident_in(clause, &path[2..]));
    match (code, named) {
        // A rule that did not parse may be the one that these ask for.
        (Code::NeverViolated | Code::UnknownRule, _) if has_syntax_error => return None,
        (Code::UnknownActor | Code::UnknownResource, Some(name)) => {
            let name = word(name);
            if source.strays.contains(&name) {
                return None;
            }
            help = suggest_name(source, code, &name).unwrap_or(help);
        }
        (Code::BadParent, _) => help = help.replace(packs::PREFIX, "").replace('-', "_"),
        _ => {}
    }
    let span = match path.as_slice() {
        ["policy_id"] if source.names.is_empty() && has_syntax_error => return None,
        ["policy_id"] => {
            help = "write `name \"acme.v1\";`".into();
            source.names.first().map(|name| name.span)
        }
        ["extends", _] => Some(source.extends[at].span()),
        ["disable", _] => Some(source.disable[at].span),
        ["actors", _] => Some(source.actors[at].id_span()),
        ["resources", _, "uri"] => Some(source.resources[at].uri.as_ref()?.span),
        ["resources", ..] => Some(source.resources[at].declared.id_span()),
        ["detectors", hazard, rest @ ..] => {
            let hazard = hazard.replace("~1", "/").replace("~0", "~");
            let mut statements = source.detectors.iter().filter(|detector| detector.hazard.value == hazard);
            match rest {
                [key] => {
                    statements.flat_map(|d| &d.settings).find(|(name, _)| name == key).map(|(name, _)| name.span())
                }
                _ => statements.next().map(|detector| detector.hazard.span),
            }
        }
        _ if named.is_some() => named.map(Ident::span),
        [_, _, "requires"] => clause.and_then(|clause| clause.requiring),
        ["rules", ..] => Some(source.rules[at].label.span),
        ["tests", _, "expect"] => Some(source.tests[at].expect.span()),
        ["tests", _, "rule"] => source.tests[at].rule.as_ref().map(|rule| rule.span),
        ["tests", ..] => Some(source.tests[at].name.span),
        ["never", ..] => Some(source.never[at].keyword),
        _ => None,
    };
    Some(Problem { span: span.unwrap_or_else(Span::call_site), code, message, help })
}

fn ident_in<'c>(clause: &'c Clause, path: &[&str]) -> Option<&'c Ident> {
    let item = path.get(1).and_then(|item| item.parse::<usize>().ok());
    match *path.first()? {
        "actor" => clause.actor.as_ref(),
        "operations" => clause.verbs.get(item?),
        "resource" | "generated" => clause.resources.get(item.unwrap_or_default()),
        "requires" => clause.requirements.get(item?).map(|requirement| &requirement.kind),
        _ => None,
    }
}

/// The validator suggests ids, but here things go by their identifiers.
fn suggest_name(source: &Source, code: Code, name: &str) -> Option<String> {
    let actors: Vec<_> = source.actors.iter().map(|actor| word(&actor.name)).collect();
    let resources: Vec<_> = source.resources.iter().map(|resource| word(&resource.declared.name)).collect();
    let (what, wanted, other_what, others) = match code {
        Code::UnknownActor => ("actor", actors, "a resource", resources),
        _ => ("resource", resources, "an actor", actors),
    };
    if others.iter().any(|other| other == name) {
        return Some(format!("`{name}` is {other_what}; a rule reads `ACTOR to VERB on RESOURCE`"));
    }
    (!wanted.is_empty()).then(|| suggest(what, name, wanted.iter().map(String::as_str)))
}
