//! Finds the crates that hold policies.

mod build;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use cargo_metadata::{MetadataCommand, Package};
use interlock_host::project::{self, normalize};
use interlock_broker::{IoContext, files};
use interlock_ir::suggest;
use serde::Deserialize;

pub use self::build::{Built, Placement};
use crate::exit::Exit;

const MANIFEST: &str = "Cargo.toml";

/// How to choose and build policy crates.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Cargo")]
pub struct CargoArgs {
    /// The policy crate, where there are several
    #[arg(short, long, value_name = "NAME")]
    pub package: Option<String>,
    /// The Cargo.toml of the crate or its workspace
    #[arg(long, value_name = "FILE")]
    pub manifest_path: Option<PathBuf>,
    /// Features of the crate to turn on
    #[arg(short = 'F', long, value_name = "NAMES")]
    features: Vec<String>,
    /// Fail rather than change Cargo.lock
    #[arg(long)]
    locked: bool,
    /// Do not use the network
    #[arg(long)]
    offline: bool,
}

/// A package with `[package.metadata.interlock]`.
#[derive(Debug)]
pub struct PolicyCrate {
    pub name: String,
    pub folder: PathBuf,
    /// The folder of its `policy.json` and `tests.jsonl`.
    pub output: PathBuf,
    workspace: PathBuf,
    binary: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    output: Option<PathBuf>,
}

pub fn has_cargo() -> bool {
    let cargo = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    Command::new(cargo)
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .is_ok_and(|done| done.status.success())
}

/// The manifests that may lead to a policy crate, nearest first. It needs no toolchain.
pub fn manifests(start: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for folder in project::folders_up(start) {
        for manifest in [
            folder.join(project::CRATE).join(MANIFEST),
            folder.join(MANIFEST),
        ] {
            let text = files::read_text_if_there(&manifest)
                .ok()
                .flatten()
                .unwrap_or_default();
            if text.contains("interlock") || text.contains("[workspace") {
                found.push(manifest);
            }
        }
        // A spec is its own source, and a folder above it belongs to another policy.
        let policy = project::policy_path(folder);
        if project::holds_spec(&policy) || project::sole_yaml_source(&policy).is_some() {
            return Ok(Vec::new());
        }
    }
    Ok(found)
}

/// The policy crates for a folder: the one that it is in, or else those beneath or beside it.
pub fn find(start: &Path, args: &CargoArgs) -> Result<Vec<PolicyCrate>> {
    let candidates = match &args.manifest_path {
        Some(manifest) => vec![manifest.clone()],
        None => manifests(start)?,
    };
    let mut names = Vec::new();
    for manifest in candidates {
        let metadata = MetadataCommand::new()
            .manifest_path(&manifest)
            .no_deps()
            .exec()
            .map_err(|error| match error {
                cargo_metadata::Error::CargoMetadata { stderr } => {
                    stderr
                        .lines()
                        .for_each(|line| crate::ui::to_stderr(crate::ui::DIM, "", line));
                    anyhow::anyhow!("cargo cannot read {}", manifest.display())
                }
                other => anyhow::Error::new(other).context(format!(
                    "cannot run cargo, which {} needs",
                    manifest.display()
                )),
            })?;
        let packages = metadata.workspace_packages().into_iter();
        let found = packages.filter_map(|package| {
            PolicyCrate::new(package, metadata.workspace_root.as_std_path()).transpose()
        });
        let mut crates: Vec<_> = found.collect::<Result<_>>()?;
        names.extend(crates.iter().map(|found| found.name.clone()));
        match &args.package {
            Some(name) => crates.retain(|found| found.name == *name),
            None => keep_nearest(
                &mut crates,
                args.manifest_path
                    .as_deref()
                    .and_then(Path::parent)
                    .unwrap_or(start),
            ),
        }
        if let Some((a, b)) = sharing_output(&crates) {
            return Err(Exit::USAGE.because(format!(
                "`{a}` and `{b}` compile to the same folder; choose one with --package"
            )));
        }
        if !crates.is_empty() {
            return Ok(crates);
        }
    }
    match &args.package {
        Some(name) => {
            let help = suggest("policy crate", name, names.iter().map(String::as_str));
            Err(Exit::USAGE.because(format!("there is no policy crate `{name}`; {help}")))
        }
        None => Ok(Vec::new()),
    }
}

fn keep_nearest(crates: &mut Vec<PolicyCrate>, start: &Path) {
    let start = start.canonicalize().unwrap_or_else(|_| start.into());
    let tests: [&dyn Fn(&PolicyCrate) -> bool; 3] = [
        &|found| start.starts_with(&found.folder) && found.folder != found.workspace,
        &|found| found.folder.starts_with(&start),
        &|found| {
            found
                .output
                .parent()
                .is_some_and(|project| start.starts_with(project))
        },
    ];
    if let Some(test) = tests.into_iter().find(|test| crates.iter().any(test)) {
        crates.retain(test);
    }
}

fn sharing_output(crates: &[PolicyCrate]) -> Option<(&str, &str)> {
    crates.iter().enumerate().find_map(|(at, later)| {
        let earlier = crates[..at]
            .iter()
            .find(|earlier| earlier.output == later.output)?;
        Some((earlier.name.as_str(), later.name.as_str()))
    })
}

impl PolicyCrate {
    fn new(package: &Package, workspace: &Path) -> Result<Option<Self>> {
        let Some(settings) = package.metadata.get("interlock") else {
            return Ok(None);
        };
        let settings = Settings::deserialize(settings)
            .with_context(|| format!("{}: [package.metadata.interlock]", package.manifest_path))?;
        let folder = package.manifest_path.as_std_path().with_file_name("");
        let folder = folder.canonicalize().doing("open", &folder)?;
        let output = settings.output.map_or_else(
            || {
                project::work_tree(&folder)
                    .or(folder.parent())
                    .unwrap_or(&folder)
                    .join(project::FOLDER)
            },
            |output| normalize(&folder.join(output)),
        );
        let mut binaries = package
            .targets
            .iter()
            .filter(|target| target.is_bin())
            .map(|target| target.name.clone());
        let binary = package
            .default_run
            .clone()
            .or_else(|| binaries.next().filter(|_| binaries.next().is_none()));
        Ok(Some(Self {
            name: package.name.to_string(),
            folder,
            output,
            workspace: workspace.into(),
            binary,
        }))
    }

    pub fn policy_path(&self) -> PathBuf {
        self.output.join(project::POLICY)
    }

    pub fn tests_path(&self) -> PathBuf {
        self.output.join(project::TESTS)
    }
}
