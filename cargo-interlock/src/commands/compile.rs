use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::policy_file::{self, Loaded};
use interlock_broker::server::Client;
use interlock_broker::{Error, files, project};
use interlock_ir::Policy;
use interlock_ir::text::counted;

use crate::exit::{self, Exit};
use crate::policy_crate::{self, CargoArgs, Placement, PolicyCrate};
use crate::{diff_report, misspelt, ui};

/// Compile a policy crate or a spec to canonical IR
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  cargo interlock compile              # writes .interlock/policy.json and tests.jsonl
  interlock compile team.yaml -o ir.json")]
pub struct Args {
    /// A policy crate, a folder that leads to one, or a spec file [default: the current directory]
    path: Option<PathBuf>,
    /// Write only the IR, to this file or to - for standard output [default for a spec that is named: -]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    cargo: CargoArgs,
}

impl Args {
    pub fn run(mut self) -> Result<Exit> {
        match self.path.take() {
            Some(path) if path.ends_with("Cargo.toml") => self.cargo.manifest_path = Some(path),
            Some(path) if !path.is_dir() => return self.spec(&path, None),
            path => self.path = path,
        }
        let start = super::folder(self.path.as_deref())?;
        let crates = policy_crate::find(&start, &self.cargo)?;
        match (crates.as_slice(), &self.output) {
            ([], _) => {
                let source = ui::short(&project::find_source(&start)?);
                let place =
                    Some(source.with_file_name(project::POLICY)).filter(|place| *place != source);
                return self.spec(&source, place.as_deref());
            }
            ([only], Some(output)) => {
                write_ir(output, &only.build(&self.cargo, Placement::Usual)?.policy)?
            }
            (several, Some(_)) => {
                let names =
                    interlock_ir::text::quoted_list(several.iter().map(|found| &found.name), "or");
                return Err(Exit::USAGE.because(format!(
                    "--output takes one policy; choose {names} with --package"
                )));
            }
            (all, None) => all
                .iter()
                .try_for_each(|found| self.compile_in_place(found))?,
        }
        Ok(Exit::YES)
    }

    /// `place` is where the IR goes if this is the project's own source.
    fn spec(&self, path: &Path, place: Option<&Path>) -> Result<Exit> {
        let Loaded {
            policy, warnings, ..
        } = match policy_file::load(path) {
            Err(invalid @ Error::Invalid(_)) => {
                exit::report(&invalid.into());
                return Ok(Exit::NO);
            }
            loaded => loaded?,
        };
        ui::rendered_to_stderr(&warnings.render());
        let output = self.output.as_deref().or(place).unwrap_or(Path::new("-"));
        let previous = previous_ir(output)?;
        write_ir(output, &policy)?;
        if Some(output) == place {
            announce(&policy, &counted(policy.rules().len(), "rule"), output);
        }
        print_change(previous, &policy);
        Ok(Exit::YES)
    }

    fn compile_in_place(&self, source: &PolicyCrate) -> Result<()> {
        let path = source.policy_path();
        if Client::broker_socket().is_some() && tempfile::tempfile_in(&source.output).is_err() {
            return Err(Exit::NO
                .because("the policy is read-only inside `interlock run`; compile it outside"));
        }
        let previous = previous_ir(&path)?;
        let built = source.build(&self.cargo, Placement::Usual)?;
        if !source.is_repeatable(&built)? {
            let (name, help) = (&source.name, super::verify::ORDER_HELP);
            return Err(Exit::NO.because(format!(
                "two runs of `{name}` emit different policies; {help}"
            )));
        }
        let (policy, tests) = (&built.policy, &built.emitted.tests);
        files::write_all(&[
            (&path, policy.canonical().as_bytes()),
            (&source.tests_path(), tests.as_bytes()),
        ])?;
        let size = format!(
            "{}, {}",
            counted(policy.rules().len(), "rule"),
            counted(tests.lines().count(), "test")
        );
        announce(policy, &size, &path);
        print_change(previous, policy);
        Ok(())
    }
}

fn announce(policy: &Policy, size: &str, path: &Path) {
    say!(
        ui::GOOD,
        "compiled",
        "{} ({size}) to {}",
        policy.id(),
        ui::short(path).display()
    );
    say!(ui::DIM, policy.hash().as_str());
    misspelt::note(policy, path);
}

fn print_change(previous: Option<Policy>, policy: &Policy) {
    if let Some(previous) = previous.filter(|previous| previous.hash() != policy.hash()) {
        say!();
        diff_report::print_aside(&diff_report::compare(&previous, policy));
    }
}

/// The policy at a destination, unless replacing it would lose a spec that someone wrote.
fn previous_ir(path: &Path) -> Result<Option<Policy>> {
    refuse_spec(path)?;
    Ok(path
        .is_file()
        .then(|| policy_file::load(path).ok())
        .flatten()
        .map(|loaded| loaded.policy))
}

fn refuse_spec(path: &Path) -> Result<()> {
    if project::holds_spec(path) {
        let shown = ui::short(path);
        return Err(Exit::NO.because(format!(
            "{} is a spec, not compiled IR; move it away first",
            shown.display()
        )));
    }
    Ok(())
}

fn write_ir(output: &Path, policy: &Policy) -> Result<()> {
    if output == Path::new("-") {
        ui::document(policy.canonical());
        return Ok(());
    }
    refuse_spec(output)?;
    Ok(files::write(output, policy.canonical())?)
}
