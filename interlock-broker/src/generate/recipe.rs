//! The generators that a policy names.

use interlock_ir::{Effect, Operation, Policy, Rule, suggest};

use super::Output;
use crate::{Error, Result};

/// One command, with every publish rule that requires `generated_by` it.
pub struct Recipe<'p> {
    /// The shell command, which runs at the project's root.
    pub command: &'p str,
    /// Never empty.
    pub(super) rules: Vec<&'p Rule>,
}

impl<'p> Recipe<'p> {
    pub(crate) fn output(&self) -> Output<'p> {
        Output::of(self.rules.iter().copied())
    }

    fn resource_ids(&self) -> impl Iterator<Item = &str> + Clone {
        self.rules
            .iter()
            .flat_map(|rule| &rule.resources)
            .map(|resource| resource.id.as_str())
    }
}

/// Each rule that publishes a command's output, with that command.
pub(super) fn generating_rules(policy: &Policy) -> impl Iterator<Item = (&Rule, &str)> {
    let publishes = |rule: &&Rule| {
        rule.effect == Effect::Allow
            && !rule.monitor
            && rule.operations.contains(Operation::Publish)
    };
    policy
        .rules()
        .iter()
        .filter(publishes)
        .filter_map(|rule| Some((rule, rule.generator()?)))
}

/// The generators of these resources, or of all, in the policy's order.
pub fn recipes<'p>(policy: &'p Policy, resources: &[String]) -> Result<Vec<Recipe<'p>>> {
    let mut all: Vec<Recipe<'p>> = Vec::new();
    for (rule, command) in generating_rules(policy) {
        match all.iter_mut().find(|recipe| recipe.command == command) {
            Some(recipe) => recipe.rules.push(rule),
            None => all.push(Recipe {
                command,
                rules: vec![rule],
            }),
        }
    }
    if all.is_empty() {
        return Err(Error::Refused(
            "the policy names no generator; add `generated RESOURCE by \"COMMAND\";`".into(),
        ));
    }
    let ids = || all.iter().flat_map(Recipe::resource_ids);
    if let Some(unknown) = resources
        .iter()
        .find(|wanted| !ids().any(|id| id == *wanted))
    {
        let help = suggest("generated resource", unknown, ids());
        return Err(Error::Refused(format!(
            "no generator makes `{unknown}`; {help}"
        )));
    }
    let is_wanted = |id: &str| resources.is_empty() || resources.iter().any(|wanted| wanted == id);
    all.retain(|recipe| recipe.resource_ids().any(is_wanted));
    Ok(all)
}
