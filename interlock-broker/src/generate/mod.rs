//! Runs a generator against a private copy of its output, and publishes what it made.

mod journal;
mod private_copy;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use interlock_engine::Evidence;
use interlock_ir::{Effect, Hash, Operation, Pattern, Policy, Requirement, Rule, View, suggest, uri};
use serde::{Deserialize, Serialize};

use self::journal::{Journal, Step};
pub(crate) use self::private_copy::PrivateCopy;
use crate::places::uri_under;
use crate::publish::{Broker, Order, Target, hash_file, open_regular};
use crate::sandbox::Sandbox;
use crate::{Error, IoContext, Result, sys};

/// A publish rule that requires `generated_by`.
#[derive(Clone, Copy)]
pub struct Recipe<'p> {
    /// The rule.
    pub rule: &'p Rule,
    /// Its shell command, which runs at the project's root.
    pub command: &'p str,
}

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

/// What matters about a generated file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub hash: Hash,
    pub is_executable: bool,
    pub is_symlink: bool,
}

/// The generators of these resources, or of all. Rules that share a command share one run of it.
pub fn recipes<'p>(policy: &'p Policy, resources: &[String]) -> Result<Vec<Vec<Recipe<'p>>>> {
    let rules = policy
        .rules()
        .iter()
        .filter(|rule| rule.effect == Effect::Allow && !rule.monitor && rule.operations.contains(Operation::Publish));
    let all: Vec<_> = rules.filter_map(|rule| Some(Recipe { rule, command: rule.generator()? })).collect();
    let ids = |recipe: &Recipe<'p>| recipe.rule.resources.iter().map(|resource| resource.id.as_str());
    if all.is_empty() {
        return Err(Error::Refused("the policy names no generator; add `generated RESOURCE by \"COMMAND\";`".into()));
    }
    if let Some(unknown) = resources.iter().find(|wanted| !all.iter().flat_map(ids).any(|id| id == *wanted)) {
        let help = suggest("generated resource", unknown, all.iter().flat_map(ids));
        return Err(Error::Refused(format!("no generator makes `{unknown}`; {help}")));
    }
    let mut groups: Vec<Vec<Recipe<'p>>> = Vec::new();
    for recipe in all {
        match groups.iter_mut().find(|group| group[0].command == recipe.command) {
            Some(group) => group.push(recipe),
            None => groups.push(vec![recipe]),
        }
    }
    groups.retain(|group| {
        resources.is_empty() || group.iter().flat_map(ids).any(|id| resources.iter().any(|wanted| wanted == id))
    });
    Ok(groups)
}

/// The paths that one command makes.
pub(crate) struct Output<'p>(Vec<&'p Pattern>);

impl<'p> Output<'p> {
    pub fn of(recipes: &[Recipe<'p>]) -> Self {
        let patterns = recipes.iter().flat_map(|recipe| recipe.rule.patterns_for(View::Full, Operation::Publish));
        Self(patterns.filter(|pattern| pattern.root().is_none_or(|root| root == uri::REPO)).collect())
    }

    pub fn contains(&self, relative: &Path) -> bool {
        let uri = uri_under(uri::REPO, relative, false);
        self.0.iter().any(|pattern| pattern.matches(&uri))
    }

    /// The files and folders that hold all of it, from the root, with none inside another.
    pub fn tops(&self) -> Vec<PathBuf> {
        let mut tops: Vec<PathBuf> =
            self.0.iter().map(|pattern| Path::new(pattern.body()).components().collect()).collect();
        tops.sort_unstable();
        tops.dedup_by(|inner, outer| inner.starts_with(outer));
        tops
    }

    /// Its files under a root.
    pub fn list(&self, root: &Path) -> Result<BTreeMap<PathBuf, Content>> {
        let mut files = BTreeMap::new();
        for top in self.tops() {
            let start = root.join(&top);
            let is_behind_link = top.ancestors().skip(1).any(|above| root.join(above).is_symlink());
            if is_behind_link || start.symlink_metadata().is_err() {
                continue;
            }
            let walk = walkdir::WalkDir::new(&start).follow_root_links(false).into_iter();
            for entry in walk.filter_entry(|entry| entry.depth() == 0 || !private_copy::is_foreign(entry.path())) {
                let entry = entry.doing("read", &start)?;
                let relative = entry.path().strip_prefix(root).unwrap_or(entry.path());
                if !entry.file_type().is_dir() && self.contains(relative) {
                    let is_symlink = entry.path_is_symlink();
                    let hash = match is_symlink {
                        true => Hash::of(
                            entry.path().read_link().doing("read", entry.path())?.as_os_str().as_encoded_bytes(),
                        ),
                        false => hash_file(entry.path())?,
                    };
                    let is_executable =
                        !is_symlink && sys::is_executable(&entry.metadata().doing("read", entry.path())?);
                    files.insert(relative.to_owned(), Content { hash, is_executable, is_symlink });
                }
            }
        }
        Ok(files)
    }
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
        let groups = recipes(self.broker.policy, resources)?;
        let journal = Journal::open(&self.sandbox.workspace)?;
        let mut done = Vec::new();
        if let Some((command, steps)) = journal.unfinished() {
            let mut resumed = Vec::new();
            for step in steps.into_iter().filter(|step| step.new.is_none() || journal.copy().join(&step.path).exists())
            {
                match self.publish(&command, &step, &journal) {
                    Ok(()) => resumed.push(step),
                    // It was done already, or its file has changed since.
                    Err(Error::Refused(_)) => {}
                    // The journal stays, for the next attempt.
                    Err(error) => return Err(error),
                }
            }
            done.push(Generated { is_resumed: true, ..report(&command, String::new(), resumed) });
        }
        for recipes in groups {
            done.push(self.run(&recipes, &journal)?);
        }
        Ok(done)
    }

    fn run(&self, recipes: &[Recipe<'_>], journal: &Journal) -> Result<Generated> {
        let (command, output) = (recipes[0].command, Output::of(recipes));
        journal.clear()?;
        let before = output.list(self.broker.root)?;
        let said = PrivateCopy::make(self.sandbox, &output, &journal.copy())?.run(command)?;
        let after = output.list(&journal.copy())?;

        // Removals go first, so that a folder can take the place of a file.
        let removed =
            before.iter().filter(|(path, _)| !after.contains_key(*path)).map(|(path, old)| (path, Some(*old), None));
        let written = after
            .iter()
            .filter(|(path, new)| before.get(*path) != Some(new))
            .map(|(path, new)| (path, before.get(path).copied(), Some(*new)));
        let mut steps = Vec::new();
        for (path, old, new) in removed.chain(written) {
            let uri = uri_under(uri::REPO, path, false);
            let actors = recipes.iter().map(|recipe| &recipe.rule.actor);
            let may = |actor: &str| self.broker.foresee(&self.order(actor, &uri), vec![evidence(command)]);
            let actor = actors.clone().find(|actor| may(actor).is_ok()).unwrap_or(&recipes[0].rule.actor);
            let refusal = match may(actor) {
                _ if old.iter().chain(&new).any(|content| content.is_symlink) => {
                    "the broker publishes no symlink".into()
                }
                _ if path.to_str().is_none() => "its name is not UTF-8".into(),
                Err((_, why)) => why,
                Ok(()) => {
                    steps.push(Step { path: path.clone(), actor: actor.clone(), old: old.map(|old| old.hash), new });
                    continue;
                }
            };
            let refused = Error::Refused(format!("nothing was published, because of {uri}: {refusal}"));
            return self.broker.recording_failure(&self.order(actor, &uri), || Err(refused));
        }
        journal.begin(command, &steps)?;
        steps.iter().try_for_each(|step| self.publish(command, step, journal))?;
        journal.clear()?;
        Ok(report(command, said, steps))
    }

    fn order<'o>(&'o self, actor: &'o str, uri: &'o str) -> Order<'o> {
        Order {
            run_id: self.run_id,
            request_id: "generate",
            actor,
            uri,
            kind: "file",
            expected: None,
            is_executable: None,
        }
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
        let staged = step.new.map(|_| target.stage(open_regular(&source)?, &source)).transpose()?;
        if staged.as_ref().map(|staged| staged.hash) != step.new.map(|new| new.hash) {
            return Err(Error::Refused(format!("the broker's copy of {uri} is damaged")));
        }
        if step.old.is_none() {
            // An empty folder is no part of the old output, and may be in the way.
            _ = std::fs::remove_dir(target.path());
        }
        let result = self.broker.settle(&order, &target, staged, vec![evidence(command)])?;
        if step.new.is_none() {
            // A folder that is mounted somewhere must stay.
            let path = target.path();
            let emptied = path.ancestors().skip(1).take_while(|folder| !self.sandbox.plan.mounts.contains_key(*folder));
            _ = emptied.map(std::fs::remove_dir).find(Result::is_err);
        }
        result.refusal.map_or(Ok(()), |why| Err(Error::Refused(why)))
    }
}

fn evidence(command: &str) -> Evidence<'static> {
    Evidence::meeting(&Requirement::GeneratedBy(command.into()))
}

fn report(command: &str, output: String, steps: Vec<Step>) -> Generated {
    let (written, removed): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.new.is_some());
    let paths = |steps: Vec<Step>| steps.into_iter().map(|step| step.path).collect();
    Generated { command: command.into(), output, written: paths(written), removed: paths(removed), is_resumed: false }
}
