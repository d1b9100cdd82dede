use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use interlock_host::git::{Repo, Revision};
use interlock_host::paths::{AbsPath, RealPath, RepoPath};
use interlock_host::{policy_file, project};
use interlock_ir::regions::Undecided;
use interlock_ir::{Policy, packs};
use serde_json::json;

use super::inputs::{load_policy, policy_path};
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
pub(crate) struct Args {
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
    pub(crate) fn run(self) -> Result<Exit> {
        let (old, new) = match &self.base {
            Some(base) => of_branch(base, self.head.as_deref(), &policy_path(self.old)?)?,
            None => (load_policy(self.old)?.policy, load_policy(self.new)?.policy),
        };
        let diff = match diff_report::compare(&old, &new) {
            Ok(diff) => diff,
            Err(undecided) => {
                if self.format.get() == Format::Json {
                    ui::json(&json!({"undecided": true}));
                }
                return Err(Exit::NO.because(format!("{undecided}; {}", Undecided::HELP)));
            }
        };
        match self.format.get() {
            Format::Text => diff_report::print(&diff),
            Format::Json => ui::json(&diff),
            Format::Markdown => ui::document(diff_report::markdown(&diff)),
        }
        Ok(Exit::yes_if(diff.is_empty()))
    }
}

/// The policy where a branch left its base, and the branch's own.
fn of_branch(base: &str, head: Option<&str>, path: &Path) -> Result<(Policy, Policy)> {
    let (repo, relative) = locate(path)?;
    let fork = repo.branch_point(base, head.unwrap_or("HEAD"))?;
    let (tip, new) = match head {
        Some(name) => {
            let tip = repo.revision(name)?;
            let new = or_allow_rest(load(&tip, &relative)?, name, &relative);
            (Some(tip), new)
        }
        None => (None, policy_file::load(path)?.policy),
    };
    let old = load(&fork, &relative)?;
    let is_as_on_base = match load(&repo.revision(base)?, &relative) {
        Ok(on_base) => on_base.as_ref().map(Policy::hash) == old.as_ref().map(Policy::hash),
        // The fork's loaded, so one that does not has changed.
        Err(_) => false,
    };
    if !is_as_on_base {
        note!(
            "`{base}` has changed its policy since the branch left it, and that is left out here"
        );
    }
    let old = or_allow_rest(old, base, &relative);
    if old.hash() == new.hash()
        && let Some(source) = source_of(&relative, &repo)
        && fork.differs_at(&source, tip.as_ref())?
    {
        note!(
            "{} is as it was, but its source has changed; `interlock verify` says if it is stale",
            path.display()
        );
    }
    Ok((old, new))
}

/// The repository that holds a file, and the file's path there. Symlinks inside the work tree are not
/// followed, since they may differ from commit to commit.
fn locate(path: &Path) -> Result<(Repo, RepoPath)> {
    let absolute = AbsPath::from_cwd(path)?;
    let written_root = absolute.ancestors().find(|dir| dir.join(".git").exists());
    let written_root = written_root.unwrap_or(&absolute);
    let root = RealPath::resolve(written_root);
    let repo = Repo::require(&root)?;
    let file = root.locate(absolute.strip_prefix(written_root)?);
    let relative = file
        .relative_to(repo.root())
        .context("the policy is outside its repository")?;
    Ok((repo, relative))
}

fn load(revision: &Revision<'_>, path: &RepoPath) -> Result<Option<Policy>> {
    Ok(policy_file::load_from(revision, path)?.map(|loaded| loaded.policy))
}

fn or_allow_rest(policy: Option<Policy>, revision: &str, path: &RepoPath) -> Policy {
    policy.unwrap_or_else(|| {
        note!(
            "`{revision}` has no {}, so builtin:allow-rest stands in for it",
            path.display()
        );
        packs::ALLOW_REST.compile().policy
    })
}

/// The YAML file, or the crate's sources, that a policy file is compiled from.
fn source_of(policy: &RepoPath, repo: &Repo) -> Option<RepoPath> {
    let policy = policy.under(repo.root());
    let source = match project::yaml_source(&policy) {
        Some(file) => file,
        None => project::policy_crate(policy.ancestors().nth(2)?)?.join("src"),
    };
    AbsPath::new(&source)?.relative_to(repo.root())
}
