//! A spec with its `test` and `never` lines: all that `policy!` or the builder has to say.

mod claims;
mod model;

use interlock_ir::{Code, Compiled, Diagnostic, Policy, builtin_parent};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

pub use self::model::{Draft, Never, Test};
use crate::vectors::Vector;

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

    /// Drops the "unused" warnings about names that a `test` or a `never` uses. The validator does
    /// not see those lines.
    fn without_claimed(&self, mut warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut actors = FxHashSet::default();
        let mut resources = FxHashSet::default();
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
