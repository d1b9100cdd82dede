//! Runs a generator against a private copy of its output, and publishes what it made.

mod journal;
mod output;
mod private_copy;
mod recipe;

use std::path::{Path, PathBuf};

use interlock_engine::Evidence;
use interlock_ir::{Requirement, uri};
use serde::{Deserialize, Serialize};

use self::journal::{Journal, Step};
pub(crate) use self::output::{Content, Files, Output};
pub(crate) use self::private_copy::PrivateCopy;
pub use self::recipe::{Recipe, recipes};
use interlock_host::places::uri_under;
use crate::publish::{Broker, Order, Target, open_regular};
use interlock_sandbox::Sandbox;
use crate::{Error, Result};

/// What one generator changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Generated {
    /// The command.
    pub command: String,
    /// The end of its output.
    pub output: String,
    /// The files that it added or changed, from the root.
    pub written: Vec<PathBuf>,
    /// The files that it removed.
    pub removed: Vec<PathBuf>,
    /// Whether this finished a publish that had been interrupted.
    pub is_resumed: bool,
}

/// The broker's side of `generate`.
pub struct Generator<'a> {
    /// The authority to publish.
    pub broker: Broker<'a>,
    /// Where the commands run.
    pub sandbox: &'a Sandbox,
    /// The run that the records belong to.
    pub run_id: &'a str,
}

impl Generator<'_> {
    /// Runs the generators of these resources, or of all, one after another.
    pub fn generate(&self, resources: &[String]) -> Result<Vec<Generated>> {
        let recipes = recipes(self.broker.policy, resources)?;
        let journal = Journal::open(&self.sandbox.workspace)?;
        let resumed = journal
            .unfinished()
            .map(|(command, steps)| self.resume(&command, steps, &journal));
        resumed
            .into_iter()
            .chain(recipes.iter().map(|recipe| self.run(recipe, &journal)))
            .collect()
    }

    fn resume(&self, command: &str, steps: Vec<Step>, journal: &Journal) -> Result<Generated> {
        let mut done = Vec::new();
        for step in steps
            .into_iter()
            .filter(|step| step.new.is_none() || journal.copy().join(&step.path).exists())
        {
            match self.publish(command, &step, journal) {
                Ok(()) => done.push(step),
                // It was done already, or its file has changed since.
                Err(Error::Refused(_)) => {}
                // The journal stays, for the next attempt.
                Err(error) => return Err(error),
            }
        }
        Ok(Generated {
            is_resumed: true,
            ..report(command, String::new(), done)
        })
    }

    fn run(&self, recipe: &Recipe<'_>, journal: &Journal) -> Result<Generated> {
        let (command, output) = (recipe.command, recipe.output());
        journal.clear()?;
        let before = output.list(self.broker.root)?;
        let said = PrivateCopy::make(self.sandbox, &output, &journal.copy())?.run(command)?;
        let after = output.list(&journal.copy())?;

        // Removals go first, so that a folder can take the place of a file.
        let removed = before.keys().filter(|path| !after.contains_key(*path));
        let written = after
            .keys()
            .filter(|path| before.get(*path) != after.get(*path));
        let step = |path: &PathBuf| {
            self.step(
                recipe,
                path,
                before.get(path).copied(),
                after.get(path).copied(),
            )
        };
        let steps = removed
            .chain(written)
            .map(step)
            .collect::<Result<Vec<_>>>()?;
        journal.begin(command, &steps)?;
        steps
            .iter()
            .try_for_each(|step| self.publish(command, step, journal))?;
        journal.clear()?;
        Ok(report(command, said, steps))
    }

    /// One change, as the first actor that may make it. A refusal is recorded.
    fn step(
        &self,
        recipe: &Recipe<'_>,
        path: &Path,
        old: Option<Content>,
        new: Option<Content>,
    ) -> Result<Step> {
        let uri = uri_under(uri::REPO, path, false);
        let shortfall = |actor: &str| {
            self.broker
                .shortfall(&self.order(actor, &uri), vec![evidence(recipe.command)])
        };
        let able = recipe
            .rules
            .iter()
            .find(|rule| shortfall(&rule.actor).is_none());
        let actor = &able.unwrap_or(&recipe.rules[0]).actor;
        let refusal = if old.iter().chain(&new).any(|content| content.is_symlink) {
            "the broker publishes no symlink".into()
        } else if path.to_str().is_none() {
            "its name is not UTF-8".into()
        } else if self.sandbox.plan.is_policy(&self.broker.root.join(path)) {
            "it is part of the policy".into()
        } else if let Some(shortfall) = able.is_none().then(|| shortfall(actor)).flatten() {
            shortfall.why
        } else {
            return Ok(Step {
                path: path.into(),
                actor: actor.clone(),
                old: old.map(|old| old.hash),
                new,
            });
        };
        let refused = Error::Refused(format!(
            "nothing was published, because of {uri}: {refusal}"
        ));
        self.broker
            .recording_failure(&self.order(actor, &uri), || Err(refused))
    }

    fn order<'o>(&'o self, actor: &'o str, uri: &'o str) -> Order<'o> {
        Order::new(self.run_id, "generate", actor, uri)
    }

    fn publish(&self, command: &str, step: &Step, journal: &Journal) -> Result<()> {
        let uri = uri_under(uri::REPO, &step.path, false);
        let order = Order {
            expected: step.old,
            is_executable: step.new.map(|new| new.is_executable),
            ..self.order(&step.actor, &uri)
        };
        let target = Target::open(self.broker.root, &uri)?;
        let source = journal.copy().join(&step.path);
        let staged = step
            .new
            .map(|_| target.stage(open_regular(&source)?, &source))
            .transpose()?;
        if staged.as_ref().map(|staged| staged.hash) != step.new.map(|new| new.hash) {
            return Err(Error::Refused(format!(
                "the broker's copy of {uri} is damaged"
            )));
        }
        if step.old.is_none() {
            // An empty folder is no part of the old output, and may be in the way.
            _ = std::fs::remove_dir(target.path());
        }
        let result = self
            .broker
            .settle(&order, &target, staged, vec![evidence(command)])?;
        if step.new.is_none() {
            // A folder that is mounted somewhere must stay.
            let path = target.path();
            let emptied = path
                .ancestors()
                .skip(1)
                .take_while(|folder| !self.sandbox.plan.mounts.contains_key(*folder));
            _ = emptied.map(std::fs::remove_dir).find(Result::is_err);
        }
        result
            .refusal
            .map_or(Ok(()), |why| Err(Error::Refused(why)))
    }
}

fn evidence(command: &str) -> Evidence<'static> {
    Evidence::meeting(&Requirement::GeneratedBy(command.into()))
}

fn report(command: &str, output: String, steps: Vec<Step>) -> Generated {
    let (written, removed): (Vec<_>, Vec<_>) =
        steps.into_iter().partition(|step| step.new.is_some());
    let paths = |steps: Vec<Step>| steps.into_iter().map(|step| step.path).collect();
    Generated {
        command: command.into(),
        output,
        written: paths(written),
        removed: paths(removed),
        is_resumed: false,
    }
}
