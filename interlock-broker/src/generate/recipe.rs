//! The generators that a policy names.

use interlock_ir::{Policy, Rule, suggest};

use super::error::GenerateError;
use super::output::{Output, generating_rules};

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
        let resources = self.rules.iter().flat_map(|rule| &rule.resources);
        resources.map(|resource| resource.id.as_str())
    }
}

/// The generators of these resources, or of all, in the policy's order.
pub fn recipes<'p>(
    policy: &'p Policy,
    resources: &[String],
) -> Result<Vec<Recipe<'p>>, GenerateError> {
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
        return Err(GenerateError::NoGenerator);
    }
    if resources.is_empty() {
        return Ok(all);
    }
    let ids = || all.iter().flat_map(Recipe::resource_ids);
    for wanted in resources {
        if !ids().any(|id| id == wanted) {
            let help = suggest("generated resource", wanted, ids());
            return Err(GenerateError::UnknownResource {
                id: wanted.clone(),
                help,
            });
        }
    }
    let is_wanted = |id: &str| resources.iter().any(|wanted| wanted == id);
    all.retain(|recipe| recipe.resource_ids().any(is_wanted));
    Ok(all)
}
