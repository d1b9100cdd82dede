use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_broker::policy_file::{self, Disk};
use interlock_broker::{Error, files, project};
use interlock_ir::text::counted;

use crate::exit::{self, Exit};
use crate::policy_crate::{self, CargoArgs, Placement, PolicyCrate};
use crate::{diff_report, scaffold, ui};

/// Compile a policy crate or a spec to canonical IR
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  cargo interlock compile              # writes .interlock/policy.json and tests.jsonl
  interlock compile team.yaml -o ir.json")]
pub struct Args {
    /// A policy crate, a folder that leads to one, or a spec file [default: the current directory]
    path: Option<PathBuf>,
    /// Write only the IR, to this file or to - for standard output [default for a spec: -]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    cargo: CargoArgs,
}

impl Args {
    pub fn run(mut self) -> Result<Exit> {
        match self.path.take() {
            Some(path) if path.ends_with("Cargo.toml") => self.cargo.manifest_path = Some(path),
            Some(path) if !path.is_dir() => return self.spec(&path),
            path => self.path = path,
        }
        let start = super::folder(self.path.as_deref())?;
        let crates = policy_crate::find(&start, &self.cargo)?;
        match (crates.as_slice(), &self.output) {
            ([], _) => return self.spec(&ui::short(&project::find_policy(&start)?)),
            ([only], Some(output)) => write_ir(output, &only.build(&self.cargo, Placement::Usual)?.policy.canonical())?,
            (several, Some(_)) => {
                let names = interlock_ir::text::quoted_list(several.iter().map(|found| &found.name), "or");
                return Err(Exit::USAGE.because(format!("--output takes one policy; choose {names} with --package")));
            }
            (all, None) => all.iter().try_for_each(|found| self.compile_in_place(found))?,
        }
        Ok(Exit::YES)
    }

    fn spec(&self, path: &Path) -> Result<Exit> {
        let loaded = match policy_file::load(path) {
            Err(invalid @ Error::Invalid(_)) => {
                exit::report(&invalid.into());
                return Ok(Exit::NO);
            }
            loaded => loaded?,
        };
        ui::rendered_to_stderr(&loaded.warnings.render());
        let output = self.output.as_deref().unwrap_or(Path::new("-"));
        let previous = Some(output).filter(|file| file.is_file()).and_then(|file| policy_file::load(file).ok());
        write_ir(output, &loaded.policy.canonical())?;
        if let Some(previous) = previous.filter(|previous| previous.policy.hash() != loaded.policy.hash()) {
            diff_report::print_aside(&diff_report::compare(&previous.policy, &loaded.policy));
        }
        Ok(Exit::YES)
    }

    fn compile_in_place(&self, source: &PolicyCrate) -> Result<()> {
        let path = source.policy_path();
        let previous = previous_ir(&path)?;
        let built = source.build(&self.cargo, Placement::Usual)?;
        if !source.is_repeatable(&built)? {
            return Err(Exit::NO.because(format!(
                "two runs of `{}` emit different policies; {}",
                source.name,
                super::verify::ORDER_HELP
            )));
        }
        let (policy, tests) = (&built.policy, &built.emitted.tests);
        files::write_all(&[(&path, policy.canonical().as_bytes()), (&source.tests_path(), tests.as_bytes())])?;

        let size = format!("{}, {}", counted(policy.rules().len(), "rule"), counted(tests.lines().count(), "test"));
        say!(ui::GOOD, "compiled", "{} ({size}) to {}", policy.id(), ui::short(&path).display());
        say!(ui::DIM, policy.hash().as_str());
        let previous = previous.and_then(|text| policy_file::parse(&Disk, &path, &text).ok());
        if let Some(previous) = previous.filter(|previous| previous.policy.hash() != policy.hash()) {
            say!();
            diff_report::print_aside(&diff_report::compare(&previous.policy, policy));
        }
        Ok(())
    }
}

/// The text at a destination, unless replacing it would lose a spec that someone wrote.
fn previous_ir(path: &Path) -> Result<Option<String>> {
    let text = Some(path).filter(|path| path.is_file()).and_then(|path| files::read_text(path).ok());
    if text.as_deref().is_some_and(scaffold::is_spec) {
        return Err(
            Exit::NO.because(format!("{} is a spec, not compiled IR; move it away first", ui::short(path).display()))
        );
    }
    Ok(text)
}

fn write_ir(output: &Path, ir: &str) -> Result<()> {
    if output == Path::new("-") {
        ui::document(ir);
        return Ok(());
    }
    previous_ir(output)?;
    Ok(files::write(output, ir)?)
}
