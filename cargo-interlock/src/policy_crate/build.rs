//! Builds and runs a policy crate, and trusts nothing that it says.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use cargo_metadata::Message;
use etcetera::BaseStrategy;
use interlock_engine::draft::{EMIT_VARIABLE, Emitted};
use interlock_engine::vectors::Vector;
use interlock_host::files::{self, IoContext};
use interlock_host::policy_file::{self, Disk};
use interlock_host::programs;
use interlock_ir::{Hash, Policy};

use super::package::{CargoArgs, MANIFEST, PolicyCrate};
use crate::exit::Exit;
use crate::ui;

/// What to do about a crate whose two runs differ.
pub(crate) const REPEATABILITY_HELP: &str =
    "look for a clock, a random number, or a loop over a hash map or a folder";

/// Where a build may leave files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Wherever cargo would.
    Usual,
    /// Nowhere in the project.
    Outside,
}

/// What a policy crate emitted, validated again.
pub(crate) struct Built {
    pub policy: Policy,
    pub emitted: Emitted,
    executable: PathBuf,
}

impl PolicyCrate {
    pub(crate) fn build(&self, args: &CargoArgs, placement: Placement) -> Result<Built> {
        // Inside `interlock run` the crate is read-only, so the build must go elsewhere.
        let placement = if programs::broker_socket().is_some() {
            Placement::Outside
        } else {
            placement
        };
        let executable = self.executable(args, placement)?;
        let emitted = self.run(&executable)?;
        for warning in &emitted.warnings {
            for line in warning.lines().chain([""]) {
                ui::to_stderr(ui::WARN, "", line);
            }
        }
        let label = PathBuf::from(format!("the output of {}", self.name));
        let policy = policy_file::parse(&Disk, &label, &emitted.policy)?.policy;
        files::parse_lines::<Vector<'_>>(&label, &emitted.tests)?;
        Ok(Built {
            policy,
            emitted,
            executable,
        })
    }

    /// Whether a second run emits the same.
    pub(crate) fn is_repeatable(&self, built: &Built) -> Result<bool> {
        let again = self.run(&built.executable)?;
        Ok(again.policy == built.emitted.policy && again.tests == built.emitted.tests)
    }

    /// Builds the crate, and gives the program that cargo made.
    fn executable(&self, args: &CargoArgs, placement: Placement) -> Result<PathBuf> {
        let mut command = self.cargo_build(args, placement)?;
        let mut cargo = command.spawn().doing("run", "cargo")?;
        let output = cargo.stdout.take().expect("cargo's output is piped");
        let mut executable = None;
        for message in Message::parse_stream(BufReader::new(output)) {
            if let Message::CompilerArtifact(artifact) = message.doing("read", "cargo's output")? {
                executable = artifact.executable.or(executable);
            }
        }
        let status = cargo.wait().doing("run", "cargo")?;
        match executable {
            Some(executable) if status.success() => Ok(executable.into()),
            _ => Err(Exit::NO.because(format!("`{}` does not build", self.name))),
        }
    }

    fn cargo_build(&self, args: &CargoArgs, placement: Placement) -> Result<Command> {
        let binary = self
            .binary
            .as_ref()
            .with_context(|| format!("`{}` needs one binary, or a `default-run`", self.name))?;
        let mut build = escargot::CargoBuild::new()
            .manifest_path(self.dir.join(MANIFEST))
            .package(&self.name)
            .bin(binary);
        for features in &args.features {
            build = build.features(features);
        }
        if placement == Placement::Outside {
            let lock = self.workspace.join("Cargo.lock");
            if !lock.exists() {
                return Err(Exit::NO.because(format!(
                    "{} is missing; run `cargo interlock compile` and commit it",
                    lock.display()
                )));
            }
            if std::env::var_os("CARGO_TARGET_DIR").is_none() {
                build = build.target_dir(self.cache_dir()?);
            }
        }
        if args.locked || placement == Placement::Outside {
            build = build.arg("--locked");
        }
        if args.offline {
            build = build.arg("--offline");
        }
        let quiet_command = build.into_command();

        // escargot asks for every message as JSON, which would hide rustc's errors from the author.
        let mut command = Command::new(quiet_command.get_program());
        command.args(quiet_command.get_args().map(|argument| {
            if argument == "--message-format=json" {
                "--message-format=json-render-diagnostics".as_ref()
            } else {
                argument
            }
        }));
        command
            .env("INTERLOCK_WORKSPACE", &self.workspace)
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .stdout(Stdio::piped());
        Ok(command)
    }

    /// A target folder for this workspace, outside the project.
    fn cache_dir(&self) -> Result<PathBuf> {
        let caches = etcetera::choose_base_strategy()
            .context("cannot find a cache folder; set CARGO_TARGET_DIR")?
            .cache_dir();
        Ok(caches
            .join("interlock")
            .join(&Hash::of(self.workspace.as_os_str().as_encoded_bytes()).digits()[..16]))
    }

    /// The IR comes through a file, so that nothing the program prints can spoil it.
    fn run(&self, executable: &Path) -> Result<Emitted> {
        let dir = tempfile::tempdir().doing("make", "a temporary folder")?;
        let path = dir.path().join("emitted.json");
        let mut command = Command::new(executable);
        command
            .current_dir(&self.dir)
            .env(EMIT_VARIABLE, &path)
            .stdin(Stdio::null())
            .stdout(io::stderr());
        let status = command.status().doing("run", executable)?;
        if !status.success() {
            return Err(Exit::NO.because(format!(
                "`{}` emitted no valid policy ({status})",
                self.name
            )));
        }
        let text = files::read_text_if_there(&path)?.ok_or_else(|| {
            Exit::NO.because(format!(
                "`{}` emitted nothing; end its `main` with `.emit()`",
                self.name
            ))
        })?;
        Ok(files::parse(&path, &text)?)
    }
}
