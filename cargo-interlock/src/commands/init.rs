use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ValueEnum;
use dialoguer::{Confirm, Input, MultiSelect};
use interlock_engine::draft::Draft;
use interlock_host::paths::{AbsPath, RealPath};
use interlock_host::project;
use interlock_ir::text::inert;

use super::inputs::real_dir;
use crate::exit::Exit;
use crate::launcher::Launcher;
use crate::scaffold::template::{self, Template};
use crate::scaffold::vendor::Storage;
use crate::scaffold::{self, Dependency};
use crate::survey::{self, Survey};
use crate::ui;

/// Start a policy for a project
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  cargo interlock init --template generated --template main-branch --ci github"
)]
pub(crate) struct Args {
    /// The project's root [default: the current directory]
    dir: Option<PathBuf>,
    /// What the policy is written in [default: rust under cargo, json otherwise]
    #[arg(long, value_enum)]
    authoring: Option<Authoring>,
    /// What to protect; repeat it to combine them [default: what the project suggests]
    #[arg(long, value_enum)]
    template: Vec<Template>,
    /// Put the crate in this folder of the project [default: policy]
    #[arg(long, value_name = "DIR", conflicts_with_all = ["lib", "update"])]
    crate_dir: Option<PathBuf>,
    /// Write a CI workflow too, or alone if the project has a policy
    #[arg(long, value_enum)]
    ci: Option<Ci>,
    /// Write a library of policies in this folder, for projects to extend
    #[arg(long, value_name = "DIR", conflicts_with_all = ["dir", "authoring", "template", "ci", "update"])]
    lib: Option<PathBuf>,
    /// Keep the DSL's sources in vendor/, to be committed, and not in an ignored folder
    #[arg(long, conflicts_with_all = ["git", "path"])]
    vendor: bool,
    /// Get Interlock from this git repository, and copy no sources
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// The commit or tag to take from --git
    #[arg(long, requires = "git")]
    rev: Option<String>,
    /// Get the DSL from this checkout, and copy no sources
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    path: Option<PathBuf>,
    /// Bring a crate's manifest and its copy of the DSL up to this program
    #[arg(long, conflicts_with_all = ["authoring", "template", "ci", "git", "path"])]
    update: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Authoring {
    /// A Rust crate, which rustc checks
    Rust,
    /// A JSON spec, which needs no toolchain
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Ci {
    Github,
}

impl Args {
    pub(crate) fn run(self, launcher: Launcher) -> Result<Exit> {
        if self.update {
            let wanted = self.vendor.then_some(Storage::Committed);
            scaffold::update(&real_dir(self.dir.as_deref())?, wanted)?;
            return Ok(Exit::YES);
        }
        let root = AbsPath::from_cwd(&self.dir.unwrap_or_default())?;
        let dependency = match (self.git, self.path) {
            (Some(url), _) => Dependency::Git {
                url,
                revision: self.rev,
            },
            (_, Some(path)) => Dependency::Path(path),
            _ if self.vendor => Dependency::Copy(Storage::Committed),
            _ => Dependency::Copy(Storage::Ignored),
        };
        if let Some(dir) = self.lib {
            return library(&dir, &dependency);
        }
        let authoring = self.authoring.unwrap_or(match launcher {
            _ if self.crate_dir.is_some() => Authoring::Rust,
            Launcher::Cargo => Authoring::Rust,
            Launcher::Direct => Authoring::Json,
        });
        if let Some(existing) = existing_policy(&root) {
            if self.ci.is_none() || !self.template.is_empty() {
                return Err(Exit::NO.because(format!(
                    "{} exists, and `init` never overwrites",
                    ui::short(&existing).display()
                )));
            }
            return write(&root, &scaffold::workflows(&root, &dependency)?);
        }

        let asks = self.template.is_empty() && ui::is_interactive();
        let crate_dir = match (authoring, self.crate_dir) {
            (Authoring::Rust, given) => Some(scaffold::place_crate(&root, given.as_deref())?),
            (Authoring::Json, None) => None,
            (Authoring::Json, Some(_)) => {
                return Err(
                    Exit::USAGE.because("a JSON spec has no crate, so it takes no --crate-dir")
                );
            }
        };
        let name = match root.file_name() {
            Some(name) => format!("{}.v1", name.to_string_lossy()),
            None => "project.v1".into(),
        };
        let draft = if self.template.is_empty() {
            from_project(&root, name, asks)?
        } else {
            from_templates(&root, name, self.template, false)?
        };
        let mut files = match &crate_dir {
            Some(dir) => scaffold::rust(&root, dir, &draft, &dependency)?,
            None => scaffold::json(&draft)?,
        };
        let wants_ci = || {
            Confirm::new()
                .with_prompt("Check it in GitHub Actions too?")
                .default(root.join(".github").is_dir())
                .interact()
        };
        let has_ci = self.ci.is_some() || (asks && wants_ci()?);
        if has_ci {
            files.extend(scaffold::workflows(&root, &dependency)?);
        }
        write(&root, &files)?;

        say!();
        match crate_dir {
            Some(dir) => {
                say!(
                    "Next: edit {}/src/main.rs, then run `cargo interlock compile` and `cargo interlock test`.",
                    dir.to_slashed()
                )
            }
            None => {
                say!("Next: edit .interlock/policy.json, then run `interlock test`.")
            }
        }
        if !has_ci {
            say!(
                "`{} init --ci github` adds a workflow that checks it.",
                launcher.name()
            );
        }
        Ok(Exit::YES)
    }
}

/// The project's policy crate, YAML source or policy file, if it has one.
fn existing_policy(root: &AbsPath) -> Option<PathBuf> {
    let policy = project::policy_path(root);
    if let Some(source) = project::policy_crate(root).or_else(|| project::yaml_source(&policy)) {
        return Some(source);
    }
    policy.exists().then_some(policy)
}

/// The rules that the project suggests: those that the user keeps, or all of them.
fn from_project(root: &AbsPath, name: String, asks: bool) -> Result<Draft> {
    let survey =
        Survey::of(root).context("cannot read the project; --template starts without it")?;
    survey.show();
    let mut proposals = survey.proposals;
    if asks {
        let items = proposals
            .iter()
            .map(|proposal| (inert(&proposal.summary), true));
        let kept = MultiSelect::new()
            .with_prompt(
                "Which do you want? (space selects, enter confirms; with none, you pick templates)",
            )
            .items_checked(items)
            .report(false)
            .interact()?;
        if kept.is_empty() {
            return from_templates(root, name, choose()?, true);
        }
        proposals = kept.into_iter().map(|at| proposals[at].clone()).collect();
    }
    survey::draft(name, proposals)
}

fn from_templates(
    root: &AbsPath,
    name: String,
    mut templates: Vec<Template>,
    asks: bool,
) -> Result<Draft> {
    templates.sort_unstable();
    templates.dedup();
    template::combine(name, &templates, |blank| {
        let found = if blank.is_branch() {
            survey::trunk(root)
        } else {
            None
        };
        let default = found.unwrap_or_else(|| blank.default.into());
        if !asks {
            return Ok(default);
        }
        Ok(Input::new()
            .with_prompt(blank.question)
            .default(default)
            .interact_text()?)
    })
}

fn choose() -> Result<Vec<Template>> {
    let all = Template::value_variants();
    let labels = all
        .iter()
        .filter_map(|template| Some(template.to_possible_value()?.get_help()?.to_string()));
    loop {
        let prompt = MultiSelect::new()
            .with_prompt("What are you protecting? (space selects, enter confirms)");
        let chosen = prompt.items(labels.clone()).report(false).interact()?;
        if !chosen.is_empty() {
            return Ok(chosen.into_iter().map(|at| all[at]).collect());
        }
        note!("select at least one with the space bar");
    }
}

fn write(root: &AbsPath, files: &scaffold::Files) -> Result<Exit> {
    scaffold::create(root, files)?;
    let mut shown: Vec<_> = files
        .iter()
        .map(|(path, _)| {
            let is_copy = |dir: &&Path| {
                dir.ends_with(project::COMMITTED_DSL) || dir.ends_with(project::IGNORED_DSL)
            };
            path.ancestors().find(is_copy).unwrap_or(path)
        })
        .collect();
    shown.dedup();
    for path in shown {
        say!(
            ui::GOOD,
            "wrote",
            "{}",
            ui::short(&root.join(path)).display()
        );
    }
    Ok(Exit::YES)
}

fn library(given: &Path, dependency: &Dependency) -> Result<Exit> {
    let dir = RealPath::resolve_from_cwd(given)?.into();
    write(&dir, &scaffold::library(&dir, dependency)?)?;
    say!();
    say!(
        "Next: edit {}, then run `cargo interlock test {}`.",
        given.join("src/lib.rs").display(),
        given.display()
    );
    Ok(Exit::YES)
}
