use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use dialoguer::{Confirm, Input, MultiSelect};
use interlock_broker::{IoContext, project};

use crate::exit::Exit;
use crate::scaffold::template::{self, Template};
use crate::scaffold::{self, Dependency, vendor};
use crate::{Launcher, ui};

/// Start a policy for a project
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  cargo interlock init --template generated --template main-branch --ci github"
)]
pub struct Args {
    /// The project's root [default: the current directory]
    dir: Option<PathBuf>,
    /// What the policy is written in [default: rust under cargo, json otherwise]
    #[arg(long, value_enum)]
    authoring: Option<Authoring>,
    /// What to protect; repeat it to combine them [default: ask on a terminal, else main-branch]
    #[arg(long, value_enum)]
    template: Vec<Template>,
    /// Write a CI workflow too, or alone if the project has a policy
    #[arg(long, value_enum)]
    ci: Option<Ci>,
    /// Get Interlock from this git repository, and vendor nothing
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// The commit or tag to take from --git
    #[arg(long, requires = "git")]
    rev: Option<String>,
    /// Get the DSL from this checkout, and vendor nothing
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    path: Option<PathBuf>,
    /// Refresh the vendored DSL from this program
    #[arg(long, conflicts_with_all = ["authoring", "template", "ci", "git", "path"])]
    update: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Authoring {
    /// A crate in policy/, checked by rustc
    Rust,
    /// A spec in .interlock/, which needs no toolchain
    Json,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Ci {
    Github,
}

impl Args {
    pub fn run(self, launcher: Launcher) -> Result<Exit> {
        if self.update {
            return update(&super::folder(self.dir.as_deref())?);
        }
        let here = project::current_dir()?;
        let root = project::normalize(&here.join(self.dir.unwrap_or_default()));
        let dependency = match (self.git, self.path) {
            (Some(url), _) => Dependency::Git {
                url,
                revision: self.rev,
            },
            (_, Some(path)) => Dependency::Path(path),
            _ => Dependency::Vendored,
        };
        let authoring = self.authoring.unwrap_or(if launcher == Launcher::Cargo {
            Authoring::Rust
        } else {
            Authoring::Json
        });
        let policy = project::policy_path(&root);
        if let Some(existing) = project::policy_crate(&root)
            .or(project::yaml_source(&policy))
            .or(policy.exists().then_some(policy))
        {
            if self.ci.is_none() || !self.template.is_empty() {
                return Err(Exit::NO.because(format!(
                    "{} exists, and `init` never overwrites",
                    ui::short(&existing).display()
                )));
            }
            return write(&root, &vec![scaffold::workflow(&dependency)]);
        }

        let asks = self.template.is_empty() && ui::is_interactive();
        let mut templates = if asks { choose()? } else { self.template };
        templates.sort_unstable();
        templates.dedup();
        if templates.is_empty() {
            templates.push(Template::MainBranch);
        }
        let name = format!(
            "{}.v1",
            root.file_name()
                .map_or("project".into(), |name| name.to_string_lossy())
        );
        let draft = template::combine(name, &templates, |blank| match asks {
            true => Ok(Input::new()
                .with_prompt(blank.question)
                .default(blank.default.to_owned())
                .interact_text()?),
            false => Ok(blank.default.into()),
        })?;
        let mut files = match authoring {
            Authoring::Rust => scaffold::rust(&root, &draft, &dependency)?,
            Authoring::Json => scaffold::json(&draft)?,
        };
        let wants_ci = || {
            Confirm::new()
                .with_prompt("Check it in GitHub Actions too?")
                .default(root.join(".github").is_dir())
                .interact()
        };
        let has_ci = self.ci.is_some() || asks && wants_ci()?;
        files.extend(has_ci.then(|| scaffold::workflow(&dependency)));
        write(&root, &files)?;

        say!();
        match authoring {
            Authoring::Rust => {
                say!(
                    "Next: edit policy/src/main.rs, then run `cargo interlock compile` and `cargo interlock test`."
                )
            }
            Authoring::Json => {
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

fn write(root: &Path, files: &scaffold::Files) -> Result<Exit> {
    scaffold::create(root, files)?;
    let vendored = Path::new(project::CRATE).join(vendor::FOLDER);
    let mut shown: Vec<_> = files
        .iter()
        .map(|(path, _)| {
            if path.starts_with(&vendored) {
                &vendored
            } else {
                path
            }
        })
        .collect();
    shown.dedup();
    shown.iter().for_each(|path| {
        say!(
            ui::GOOD,
            "wrote",
            "{}",
            ui::short(&root.join(path)).display()
        )
    });
    Ok(Exit::YES)
}

fn update(start: &Path) -> Result<Exit> {
    let mut crates =
        project::folders_up(start).flat_map(|folder| [folder.join(project::CRATE), folder.into()]);
    let folder = crates.find_map(|candidate| vendor::folder_of(&candidate));
    let folder = folder
        .ok_or(std::io::ErrorKind::NotFound)
        .doing("find a vendored DSL at or above", start)?;
    vendor::refresh(&folder)?;
    say!(
        ui::GOOD,
        "updated",
        "{} to {}; now run `cargo interlock compile`",
        ui::short(&folder).display(),
        interlock_ir::VERSION
    );
    Ok(Exit::YES)
}
