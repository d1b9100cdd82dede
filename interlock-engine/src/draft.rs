//! A spec with its `test` and `never` lines: all that `policy!` or the builder has to say.

use interlock_ir::regions::{Budget, Undecided};
use interlock_ir::spec::RequirementSpec;
use interlock_ir::{
    Code, Compiled, Diagnostic, Effect, Operations, Policy, Protocol, Requirement, Resource, Spec, View,
};
use interlock_ir::{builtin_parent, uri};
use serde::{Deserialize, Serialize};

use crate::vectors::Vector;
use crate::{Evidence, Outcome, Request, never};

/// A policy as it is authored in Rust. Pointers reach its claims as `/tests/N` and `/never/N`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Draft {
    /// The part that is hashed.
    pub spec: Spec,
    /// Requests with their expected answers.
    pub tests: Vec<Test>,
    /// Requests that nothing may permit.
    pub never: Vec<Never>,
}

/// A `test` line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Test {
    /// What it shows.
    pub name: String,
    /// Who asks.
    pub actor: String,
    /// Verbs. Each operation becomes a vector.
    pub operations: Vec<String>,
    /// A URI, or a plain path, branch, host or command.
    pub uri: String,
    /// The id of a resource to take a URI from instead.
    pub resource: Option<String>,
    /// The requirements that the request meets.
    pub with: Vec<RequirementSpec>,
    /// The outcome that passes.
    pub expect: String,
    /// The rule that must decide, if it matters.
    pub rule: Option<String>,
}

/// A `never` line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Never {
    /// Who must not.
    pub actor: String,
    /// Verbs.
    pub operations: Vec<String>,
    /// Ids of resources.
    pub resource: Vec<String>,
}

/// A valid draft whose `never` lines are proved.
#[derive(Debug)]
pub struct Checked {
    /// The policy.
    pub policy: Policy,
    /// The `test` lines.
    pub vectors: Vec<Vector<'static>>,
    /// Problems that do not stop it from loading.
    pub warnings: Vec<Diagnostic>,
}

/// What a policy crate hands to `cargo interlock`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Emitted {
    /// The version of the DSL that it was built with.
    pub version: String,
    /// The text of `policy.json`.
    pub policy: String,
    /// The text of `tests.jsonl`.
    pub tests: String,
    /// Its warnings, ready to print.
    pub warnings: Vec<String>,
}

/// The variable that names the file to which a policy crate writes [`Emitted`].
pub const EMIT_VARIABLE: &str = "INTERLOCK_EMIT";

impl Draft {
    /// An empty draft with this name.
    pub fn named(name: String) -> Self {
        Self {
            spec: Spec { protocol: Protocol::SpecV2.name().into(), policy_id: name, ..Spec::default() },
            ..Self::default()
        }
    }

    /// Validates the policy and its claims, and reports every problem.
    pub fn check(&self) -> Result<Checked, Vec<Diagnostic>> {
        let compiled = interlock_ir::compile(&self.spec, &mut builtin_parent);
        let mut claims = Claims { draft: self, compiled: compiled.as_ref().ok(), problems: Vec::new() };
        let vectors = self.tests.iter().enumerate().filter_map(|(at, test)| claims.test(at, test)).flatten().collect();
        let mut budget = Budget::default();
        for (at, line) in self.never.iter().enumerate() {
            claims.never(at, line, &mut budget);
        }
        let mut problems = claims.problems;
        match compiled {
            Ok(Compiled { policy, mut warnings, .. }) if problems.is_empty() => {
                warnings.retain(|warning| !self.is_used_by_claim(warning));
                Ok(Checked { policy, vectors, warnings })
            }
            Ok(_) => Err(problems),
            Err(mut first) => {
                first.append(&mut problems);
                Err(first)
            }
        }
    }

    fn is_used_by_claim(&self, warning: &Diagnostic) -> bool {
        let Some(at) = warning.pointer.split('/').nth(2).and_then(|at| at.parse::<usize>().ok()) else { return false };
        match warning.code {
            Code::UnusedActor => {
                let mut named =
                    self.tests.iter().map(|test| &test.actor).chain(self.never.iter().map(|line| &line.actor));
                named.any(|actor| *actor == self.spec.actors[at])
            }
            Code::UnusedResource => {
                let mut named = self
                    .tests
                    .iter()
                    .flat_map(|test| &test.resource)
                    .chain(self.never.iter().flat_map(|n| &n.resource));
                named.any(|id| *id == self.spec.resources[at].id)
            }
            _ => false,
        }
    }
}

/// Checks the names in claims even where the policy is invalid, and their truth where it is valid.
struct Claims<'d> {
    draft: &'d Draft,
    compiled: Option<&'d Compiled>,
    problems: Vec<Diagnostic>,
}

impl<'d> Claims<'d> {
    fn actor(&mut self, name: &str, line: &str) -> Option<()> {
        let spec = &self.draft.spec;
        let known = self.compiled.map_or(spec.actors.as_slice(), |compiled| compiled.policy.actors());
        let may_be_implied = self.compiled.is_none()
            && (!spec.extends.is_empty() || spec.rules.iter().any(|rule| rule.generated.is_some()));
        if !known.iter().any(|actor| actor == name) && !may_be_implied {
            let known = known.iter().map(String::as_str);
            self.problems.push(Diagnostic::unknown(Code::UnknownActor, format!("{line}/actor"), "actor", name, known));
            return None;
        }
        Some(())
    }

    fn operations(&mut self, words: &[String], line: &str) -> Option<Operations> {
        let pointer = |item| format!("{line}/operations/{item}");
        if words.is_empty() {
            self.problems.push(Diagnostic::new(
                Code::NoOperation,
                pointer(0),
                "there is no operation",
                "name at least one",
            ));
        }
        let mut all = (!words.is_empty()).then_some(Operations::NONE);
        for (item, word) in words.iter().enumerate() {
            let operations = Operations::from_word(word);
            if operations.is_none() {
                self.problems.push(Diagnostic::unknown_operation(pointer(item), word, Protocol::SpecV2));
            }
            all = all.zip(operations).map(|(all, more)| all | more);
        }
        all
    }

    fn resource(&mut self, id: &str, pointer: String) -> Option<&'d Resource> {
        let mut known = self.draft.spec.resources.iter().map(|resource| resource.id.as_str());
        if !known.clone().any(|declared| declared == id) {
            self.problems.push(Diagnostic::unknown(Code::UnknownResource, pointer, "resource", id, &mut known));
            return None;
        }
        self.compiled?.policy.resource(id).map(AsRef::as_ref)
    }

    /// Refuses a claim that would hold only because no request can have this form.
    fn check_fit(
        &mut self,
        words: &[String],
        operations: Operations,
        resources: &[&Resource],
        line: &str,
    ) -> Option<()> {
        let possible = resources.iter().fold(Operations::NONE, |all, resource| all | resource.operations());
        let idle = resources.iter().find(|resource| (resource.operations() & operations).is_empty());
        let (misfits, resource) = match idle {
            Some(resource) => (operations, resource),
            None if operations.without(possible).is_empty() => return Some(()),
            None => (operations.without(possible), resources.first()?),
        };
        let is_misfit = |word: &String| Operations::from_word(word).is_some_and(|named| !(named & misfits).is_empty());
        let item = words.iter().position(is_misfit).unwrap_or_default();
        self.problems.push(Diagnostic::inapplicable(format!("{line}/operations/{item}"), misfits, resource));
        None
    }

    fn test(&mut self, at: usize, test: &Test) -> Option<Vec<Vector<'static>>> {
        let line = format!("/tests/{at}");
        if test.name.trim().is_empty() {
            self.problems.push(Diagnostic::new(
                Code::BlankId,
                format!("{line}/name"),
                "the test has no name",
                "give it one",
            ));
        }
        let actor = self.actor(&test.actor, &line);
        let operations = self.operations(&test.operations, &line);
        let resource = test.resource.as_ref().map(|id| self.resource(id, format!("{line}/resource/0")));
        let mut met = Vec::new();
        for (item, written) in test.with.iter().enumerate() {
            match Requirement::from_spec(written, || format!("{line}/requires/{item}")) {
                Ok(requirement) => met.push(requirement),
                Err(problem) => self.problems.push(problem),
            }
        }
        let expect = Outcome::from_name(&test.expect);
        if expect.is_none() {
            let pointer = format!("{line}/expect");
            self.problems.push(Diagnostic::unknown(
                Code::UnknownEffect,
                pointer,
                "outcome",
                &test.expect,
                Outcome::names(),
            ));
        }
        let mut rules = self.compiled?.policy.rules().iter().map(|rule| rule.id.as_str());
        if let Some(id) = test.rule.as_deref().filter(|id| !rules.clone().any(|known| known == *id)) {
            self.problems.push(Diagnostic::unknown(Code::UnknownRule, format!("{line}/rule"), "rule", id, &mut rules));
        }

        let ((), operations, expect) = (actor?, operations?, expect?);
        let resource = resource.map_or(Some(None), |found| found.map(Some))?;
        if let Some(resource) = resource {
            self.check_fit(&test.operations, operations, &[resource], &line)?;
        }
        let vectors = operations.iter().map(|operation| {
            let pattern =
                resource.and_then(|r| r.patterns.iter().find(|pattern| pattern.operations().contains(operation)));
            let domain = operation.domain();
            let uri =
                pattern.map_or_else(|| uri::from_shorthand(domain, &test.uri), |pattern| pattern.example(domain, 'x'));
            let mut request = Request::new(test.actor.clone(), operation, uri);
            request.evidence =
                met.iter().filter(|r| **r != Requirement::PolicyHashMatch).map(Evidence::meeting).collect();
            let is_alone = operations == operation.into();
            Vector {
                name: if is_alone { test.name.clone() } else { format!("{} ({})", test.name, operation.verb()) }.into(),
                request,
                use_policy_hash: met.contains(&Requirement::PolicyHashMatch),
                expect,
                expect_rule_id: test.rule.clone().unwrap_or_default().into(),
            }
        });
        Some(vectors.collect())
    }

    fn never(&mut self, at: usize, claim: &Never, budget: &mut Budget) -> Option<()> {
        let line = format!("/never/{at}");
        let actor = self.actor(&claim.actor, &line);
        let operations = self.operations(&claim.operations, &line);
        let ids = claim.resource.iter().enumerate();
        let resources: Vec<_> = ids.map(|(item, id)| self.resource(id, format!("{line}/resource/{item}"))).collect();
        let ((), operations, resources) = (actor?, operations?, resources.into_iter().collect::<Option<Vec<_>>>()?);
        self.check_fit(&claim.operations, operations, &resources, &line)?;

        let policy = &self.compiled?.policy;
        let patterns: Vec<_> = resources.iter().flat_map(|resource| &resource.patterns).collect();
        let problem = match never::counterexample(policy, &claim.actor, operations, &patterns, budget) {
            Ok(None) => return Some(()),
            Ok(Some(found)) => violation(line, policy, &claim.actor, &found),
            Err(undecided) => {
                Diagnostic::new(Code::Undecided, line, format!("cannot prove this; {undecided}"), Undecided::HELP)
            }
        };
        self.problems.push(problem);
        None
    }
}

fn violation(pointer: String, policy: &Policy, actor: &str, found: &never::Counterexample) -> Diagnostic {
    let rule = &policy.rules()[found.rule];
    debug_assert_eq!(rule.effect, Effect::Allow);
    let mut message = format!("rule `{}` lets `{actor}` {} {}", rule.id, found.operation.verb(), found.uri);
    if !rule.requires.is_empty() {
        message += &format!(", given {}", crate::explain::requirements(&rule.requires));
    }
    if found.view == View::SandboxAndGate {
        message += ", in the sandbox and the gate, which skip `hook_only` rules";
    }
    Diagnostic::new(
        Code::NeverViolated,
        pointer,
        message,
        format!("put a `deny` ahead of `{}`, or narrow that rule", rule.id),
    )
}
