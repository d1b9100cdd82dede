use std::path::PathBuf;

use anyhow::{Context, Result};
use interlock_broker::git::Repo;
use interlock_broker::{policy_file, project};
use interlock_ir::regions::Undecided;
use interlock_ir::{Policy, packs};
use serde_json::json;

use crate::diff_report;
use crate::exit::Exit;
use crate::ui::{self, Format, FormatArgs};

/// Show what one policy permits that another does not, with an example of each
#[derive(Debug, clap::Args)]
#[command(after_help = "Exits 0 if the two decide every request alike, and 1 if not or if that is undecided.

Example:
  interlock diff old.json new.json
  interlock diff --base main --format markdown")]
pub struct Args {
    /// The policy before; with --base, the file to compare [default: the project's]
    #[arg(required_unless_present = "base")]
    old: Option<PathBuf>,
    /// The policy after
    #[arg(required_unless_present = "base", conflicts_with = "base")]
    new: Option<PathBuf>,
    /// Compare the policy in the work tree with the one in this commit
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    #[command(flatten)]
    format: FormatArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let (old, new) = match &self.base {
            Some(base) => against_base(base, super::policy_path(self.old)?)?,
            None => (super::load_policy(self.old)?.policy, super::load_policy(self.new)?.policy),
        };
        let diff = diff_report::compare(&old, &new).map_err(|undecided| {
            if self.format.get() == Format::Json {
                ui::json(&json!({"undecided": true}));
            }
            Exit::NO.because(format!("{undecided}; {}", Undecided::HELP))
        })?;
        match self.format.get() {
            Format::Text => diff_report::print(&diff),
            Format::Json => ui::json(&diff),
            Format::Markdown => ui::document(diff_report::markdown(&diff)),
        }
        Ok(Exit::yes_if(diff.is_empty()))
    }
}

fn against_base(base: &str, path: PathBuf) -> Result<(Policy, Policy)> {
    let new = policy_file::load(&path)?.policy;
    let absolute = project::normalize(&project::current_dir()?.join(&path));
    let repo = Repo::discover(&absolute)?;
    let relative = absolute.strip_prefix(repo.root()).context("the policy is outside its repository")?;
    let old =
        policy_file::load_from(&repo.revision(base)?, relative)?.map(|loaded| loaded.policy).unwrap_or_else(|| {
            note!("`{base}` has no {}, so the comparison is with builtin:allow-rest", relative.display());
            packs::ALLOW_REST.compile().policy
        });
    Ok((old, new))
}
