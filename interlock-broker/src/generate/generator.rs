//! From a generator's command to published files.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use interlock_host::paths::{PathKind, RealPath};
use interlock_host::places::uri_under;
use interlock_ir::{Uri, uri};
use interlock_sandbox::Sandbox;
use serde::{Deserialize, Serialize};

use super::error::{GenerateError, Unpublishable};
use super::journal::{Journal, Step};
use super::output::Content;
use super::private_copy::{PrivateCopy, Report};
use super::recipe::{Recipe, recipes};
use crate::publish::{
    BatchError, Batches, Broker, Failure, Member, Mode, Order, PublishError, Skipped, batch_length,
    evidence,
};

/// What one generator changed. The fields are in canonical order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Generated {
    /// The command.
    pub command: String,
    /// Whether this finished a publish that had been interrupted.
    pub is_resumed: bool,
    /// The end of its output.
    pub output: String,
    /// The files that it removed.
    pub removed: Vec<PathBuf>,
    /// A reason to doubt that its files are up to date.
    pub warning: Option<String>,
    /// The files that it added or changed, from the root.
    pub written: Vec<PathBuf>,
}

impl Generated {
    fn new(command: &str, Report { output, warning }: Report, steps: Vec<Step>) -> Self {
        let mut written = Vec::new();
        let mut removed = Vec::new();
        for step in steps {
            match step.new {
                Some(_) => written.push(step.path),
                None => removed.push(step.path),
            }
        }
        Self {
            command: command.into(),
            is_resumed: false,
            output,
            removed,
            warning,
            written,
        }
    }
}

/// The broker's side of `generate`.
pub struct Generator<'a> {
    broker: Broker<'a>,
    sandbox: &'a Sandbox,
    root: &'a RealPath,
    run_id: &'a str,
    /// Where the policies come from, from the top of a work tree.
    policy_paths: Vec<PathBuf>,
}

impl<'a> Generator<'a> {
    /// One that runs commands in this sandbox for the work tree at `root`, and whose records belong to this run.
    pub fn new(
        broker: Broker<'a>,
        sandbox: &'a Sandbox,
        root: &'a RealPath,
        run_id: &'a str,
    ) -> Self {
        let paths = sandbox.confinement().policy_paths();
        let relative = paths
            .iter()
            .filter_map(|path| path.strip_prefix(sandbox.root()).ok());
        Self {
            policy_paths: relative.map(PathBuf::from).collect(),
            broker: Broker { root, ..broker },
            root,
            sandbox,
            run_id,
        }
    }

    /// Finishes any interrupted publish, and then runs the generators of these resources, or of all.
    pub fn generate(&self, resources: &[String]) -> Result<Vec<Generated>, GenerateError> {
        let recipes = recipes(self.broker.policy, resources)?;
        let journal = Journal::open(&self.sandbox.work_dir_for(self.root)?)?;
        let result = self.generate_all(&recipes, &journal);
        // After any other error the journal stays, so that the next attempt can finish the publish.
        if let Err(GenerateError::Abandoned(..) | GenerateError::DamagedJournal(_)) = result {
            journal.clear()?;
        }
        result
    }

    fn generate_all(
        &self,
        recipes: &[Recipe<'_>],
        journal: &Journal,
    ) -> Result<Vec<Generated>, GenerateError> {
        let mut done = Vec::new();
        if let Some((command, steps)) = journal.unfinished()? {
            done.push(self.resume(&command, steps, journal)?);
        }
        journal.clear()?;
        for recipe in recipes {
            done.push(self.run(recipe, journal)?);
            journal.clear()?;
        }
        Ok(done)
    }

    fn resume(
        &self,
        command: &str,
        steps: Vec<Step>,
        journal: &Journal,
    ) -> Result<Generated, GenerateError> {
        // A target is not as its step found it if the step was done, or the file has changed since.
        let skipped = self.publish(command, &steps, journal)?;
        let skipped: BTreeSet<_> = skipped.into_iter().map(|(at, _)| at).collect();
        let mut done = Vec::new();
        for (at, step) in steps.into_iter().enumerate() {
            if !skipped.contains(&at) {
                done.push(step);
            }
        }
        Ok(Generated {
            is_resumed: true,
            ..Generated::new(command, Report::default(), done)
        })
    }

    fn run(&self, recipe: &Recipe<'_>, journal: &Journal) -> Result<Generated, GenerateError> {
        let (report, steps) = match self.begin(recipe, journal) {
            Ok(begun) => begun,
            Err(error) => {
                // The copy may be what filled the disk. The first error is the one to report, and
                // `leftovers` finds a copy that cannot be removed now.
                _ = journal.clear();
                return Err(error);
            }
        };
        let skipped = self.publish(recipe.command, &steps, journal)?;
        if let Some((_, why)) = skipped.into_iter().next() {
            return Err(PublishError::Target(why).into());
        }
        Ok(Generated::new(recipe.command, report, steps))
    }

    /// Runs the command, and journals each change that it made. It gives the command's report too.
    fn begin(
        &self,
        recipe: &Recipe<'_>,
        journal: &Journal,
    ) -> Result<(Report, Vec<Step>), GenerateError> {
        let output = recipe.output();
        let copy_dir = journal.copy_dir();
        let before = output.list(self.broker.root)?;
        let report =
            PrivateCopy::make(self.sandbox, self.root, &output, &copy_dir)?.run(recipe.command)?;
        let after = output.list(&copy_dir)?;

        // Removals go first, so that a folder can take the place of a file.
        let mut steps = Vec::new();
        for (path, old) in &before {
            if !after.contains_key(path) {
                steps.push(self.plan_step(recipe, path, Some(old), None)?);
            }
        }
        for (path, new) in &after {
            let old = before.get(path);
            if old != Some(new) {
                steps.push(self.plan_step(recipe, path, old, Some(new))?);
            }
        }
        journal.begin(recipe.command, &mut steps)?;
        Ok((report, steps))
    }

    /// One change, as the first actor that may make it. A refusal is recorded.
    fn plan_step(
        &self,
        recipe: &Recipe<'_>,
        path: &Path,
        old: Option<&Content>,
        new: Option<&Content>,
    ) -> Result<Step, GenerateError> {
        let uri = uri_under(uri::REPO, path, PathKind::File);
        let (actor, denial) = self.publisher(recipe, &uri);
        let reason = if old.into_iter().chain(new).any(|content| content.is_symlink) {
            Unpublishable::Symlink
        } else if path.to_str().is_none() {
            Unpublishable::NotUtf8
        } else if let Some(reason) = self.protection(path) {
            reason
        } else if let Some(why) = denial {
            Unpublishable::Denied(why)
        } else {
            return Ok(Step {
                path: path.into(),
                actor: actor.into(),
                old: old.map(|old| old.hash),
                new: new.copied(),
                packed: 0..0,
            });
        };
        self.broker
            .record_failure(&self.order(actor, &uri), Failure::Refused);
        Err(GenerateError::Refused(uri, reason))
    }

    /// The first actor that may publish a file, or else the recipe's first with why it may not.
    fn publisher<'p>(&self, recipe: &Recipe<'p>, uri: &Uri) -> (&'p str, Option<String>) {
        let mut first_denied = None;
        for rule in &recipe.rules {
            let evidence = vec![evidence::generated_by(recipe.command)];
            let Some(shortfall) = self
                .broker
                .shortfall(&self.order(&rule.actor, uri), evidence)
            else {
                return (&rule.actor, None);
            };
            first_denied.get_or_insert((rule.actor.as_str(), Some(shortfall.why)));
        }
        first_denied.expect("a recipe has a rule")
    }

    /// Why no generator may replace a file, whatever the rule that publishes it says.
    fn protection(&self, relative: &Path) -> Option<Unpublishable> {
        let (confinement, own_root) = (self.sandbox.confinement(), self.sandbox.root());
        if self
            .policy_paths
            .iter()
            .any(|own| relative.starts_with(own))
        {
            return Some(Unpublishable::PolicyFile);
        }
        if let Some(rule) = confinement.ceiling_over(self.root, &self.root.join(relative)) {
            return Some(Unpublishable::AboveCeiling(rule));
        }
        if self.root != own_root
            && confinement
                .rules()
                .protects_outside_its_work_tree(&self.root.locate(relative))
        {
            return Some(Unpublishable::ProtectedOutside);
        }
        None
    }

    fn order<'o>(&'o self, actor: &'o str, uri: &'o Uri) -> Order<'o> {
        Order::new(self.run_id, "generate", actor, uri)
    }

    /// Carries out each step whose target is as the step found it, and gives the others.
    fn publish(
        &self,
        command: &str,
        steps: &[Step],
        journal: &Journal,
    ) -> Result<Skipped, GenerateError> {
        let mut batches = Batches::new(
            self.broker,
            evidence::generated_by(command),
            journal.pack_path(),
            steps.len(),
        )?;
        let mut skipped = Vec::new();
        let mut start = 0;
        while let Some(first) = steps.get(start) {
            // A removal may make room for what is added, so the two never share a batch.
            let is_alike = |step: &&Step| step.new.is_none() == first.new.is_none();
            let alike = steps[start..].iter().take_while(is_alike);
            let length = batch_length(alike.map(|step| &*step.path));
            let batch = &steps[start..start + length];
            for (at, why) in self.publish_batch(&mut batches, batch)? {
                skipped.push((start + at, why));
            }
            start += length;
        }
        batches.finish()?;
        Ok(skipped)
    }

    fn publish_batch(
        &self,
        batches: &mut Batches<'_>,
        steps: &[Step],
    ) -> Result<Skipped, GenerateError> {
        let uri_of = |step: &Step| uri_under(uri::REPO, &step.path, PathKind::File);
        let uris: Vec<_> = steps.iter().map(uri_of).collect();
        let mut members = Vec::new();
        for (step, uri) in steps.iter().zip(&uris) {
            let order = Order {
                expected: step.old,
                mode: match step.new {
                    Some(new) if new.is_executable => Mode::Executable,
                    _ => Mode::Plain,
                },
                ..self.order(&step.actor, uri)
            };
            let source = step.new.map(|new| (step.packed.clone(), new.hash));
            members.push(Member { order, source });
        }
        let abandon = |at: usize, reason| {
            self.broker
                .record_failure(&members[at].order, Failure::Refused);
            GenerateError::Abandoned(uris[at].clone(), reason)
        };
        // A resumed step was planned by another run, whose policies may have been other files.
        for (at, step) in steps.iter().enumerate() {
            if let Some(reason) = self.protection(&step.path) {
                return Err(abandon(at, reason));
            }
        }
        let skipped = batches.publish(&members).map_err(|error| match error {
            BatchError::Damaged(at) => abandon(at, Unpublishable::DamagedCopy),
            BatchError::Denied(at, why) => abandon(at, Unpublishable::Denied(why)),
            BatchError::Failed(error) => error.into(),
        })?;
        for beside in steps.chunk_by(|a, b| a.path.parent() == b.path.parent()) {
            if beside[0].new.is_none() {
                self.remove_emptied_dirs(&beside[0].path);
            }
        }
        Ok(skipped)
    }

    fn remove_emptied_dirs(&self, removed: &Path) {
        for above in removed.ancestors().skip(1) {
            let dir = self.broker.root.join(above);
            let must_stay =
                above.as_os_str().is_empty() || self.sandbox.confinement().must_stay(&dir);
            // Removal fails at the first folder that holds something else.
            if must_stay || fs::remove_dir(&dir).is_err() {
                return;
            }
        }
    }
}
