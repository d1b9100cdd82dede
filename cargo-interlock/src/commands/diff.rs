use std::path::PathBuf;

use anyhow::{Context, Result};
use interlock_host::git::{Repo, Revision};
use interlock_broker::{policy_file, project};
use interlock_ir::regions::Undecided;
use interlock_ir::{Policy, packs};
use serde_json::json;

use crate::diff_report;
use crate::exit::Exit;
use crate::ui::{self, Format, FormatArgs};

/// Show what one policy permits that another does not, with an example of each
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0 if the two decide every request alike, and 1 if not or if that is undecided.

Example:
  interlock diff old.json new.json
  interlock diff --base main --head topic --format markdown"
)]
pub struct Args {
    /// The policy before; with --base, the file to compare [default: the project's]
    #[arg(required_unless_present = "base")]
    old: Option<PathBuf>,
    /// The policy after
    #[arg(required_unless_present = "base", conflicts_with = "base")]
    new: Option<PathBuf>,
    /// Compare the work tree's policy with the one where its branch left this commit
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Take this commit in place of the work tree
    #[arg(long, value_name = "REV", requires = "base")]
    head: Option<String>,
    #[command(flatten)]
    format: FormatArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let (old, new) = match &self.base {
            Some(base) => of_branch(base, self.head.as_deref(), super::policy_path(self.old)?)?,
            None => (
                super::load_policy(self.old)?.policy,
                super::load_policy(self.new)?.policy,
            ),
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

/// The policy where a branch left its base, and the branch's own.
fn of_branch(base: &str, head: Option<&str>, path: PathBuf) -> Result<(Policy, Policy)> {
    let absolute = project::normalize(&project::current_dir()?.join(&path));
    let repo = Repo::discover(&absolute)?;
    let relative = absolute
        .strip_prefix(repo.root())
        .context("the policy is outside its repository")?;
    let load = |revision: &Revision<'_>| {
        anyhow::Ok(policy_file::load_from(revision, relative)?.map(|loaded| loaded.policy))
    };
    let or_open = |policy: Option<Policy>, name: &str| {
        policy.unwrap_or_else(|| {
            note!(
                "`{name}` has no {}, so builtin:allow-rest stands in for it",
                relative.display()
            );
            packs::ALLOW_REST.compile().policy
        })
    };

    let (fork, tip) = (
        repo.branch_point(base, head.unwrap_or("HEAD"))?,
        head.map(|name| repo.revision(name)).transpose()?,
    );
    let new = match head.zip(tip.as_ref()) {
        Some((name, tip)) => or_open(load(tip)?, name),
        None => policy_file::load(&path)?.policy,
    };
    let (old, of_base) = (
        load(&fork)?,
        load(&repo.revision(base)?).unwrap_or_default(),
    );
    if old.as_ref().map(Policy::hash) != of_base.as_ref().map(Policy::hash) {
        note!(
            "`{base}` has changed its policy since the branch left it, and that is left out here"
        );
    }
    let old = or_open(old, base);
    let crate_sources = absolute
        .ancestors()
        .nth(2)
        .and_then(project::policy_crate)
        .map(|folder| folder.join("src"));
    if let Some(source) = project::yaml_source(&absolute)
        .or(crate_sources)
        .filter(|_| old.hash() == new.hash())
        && repo.has_changed(
            source.strip_prefix(repo.root()).unwrap_or(&source),
            &fork,
            tip.as_ref(),
        )?
    {
        note!(
            "{} is as it was, but its source has changed; `interlock verify` says if it is stale",
            path.display()
        );
    }
    Ok((old, new))
}
