//! A spec with its `test` and `never` lines: all that `policy!` or the builder has to say.

mod claims;

use interlock_ir::spec::RequirementSpec;
use interlock_ir::{Code, Compiled, Diagnostic, Policy, Protocol, Spec, builtin_parent};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::vectors::Vector;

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
            spec: Spec {
                protocol: Protocol::SpecV2.name().into(),
                policy_id: name,
                ..Spec::default()
            },
            ..Self::default()
        }
    }

    /// Validates the policy and its claims, and reports every problem.
    pub fn check(&self) -> Result<Checked, Vec<Diagnostic>> {
        let compiled = interlock_ir::compile(&self.spec, &mut builtin_parent);
        let (vectors, problems) = claims::check(
            self,
            compiled.as_ref().ok().map(|compiled| &compiled.policy),
        );
        match compiled {
            Ok(Compiled {
                policy, warnings, ..
            }) if problems.is_empty() => Ok(Checked {
                policy,
                vectors,
                warnings: self.without_claimed(warnings),
            }),
            Ok(_) => Err(problems),
            Err(of_policy) => Err([of_policy, problems].concat()),
        }
    }

    /// The validator sees no claims, so it calls unused what only they name.
    fn without_claimed(&self, mut warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let (mut actors, mut resources) = (FxHashSet::default(), FxHashSet::default());
        for test in &self.tests {
            actors.insert(&test.actor);
            resources.extend(&test.resource);
        }
        for line in &self.never {
            actors.insert(&line.actor);
            resources.extend(&line.resource);
        }
        warnings.retain(|warning| {
            let item = warning
                .pointer
                .split('/')
                .nth(2)
                .and_then(|at| at.parse::<usize>().ok());
            match (warning.code, item) {
                (Code::UnusedActor, Some(at)) => !actors.contains(&self.spec.actors[at]),
                (Code::UnusedResource, Some(at)) => {
                    !resources.contains(&self.spec.resources[at].id)
                }
                _ => true,
            }
        });
        warnings
    }
}
