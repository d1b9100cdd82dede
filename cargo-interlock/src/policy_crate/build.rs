//! Builds and runs a policy crate, and trusts nothing that it says.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use cargo_metadata::Message;
use etcetera::BaseStrategy;
use interlock_host::policy_file::{self, Disk};
use interlock_broker::server::Client;
use interlock_broker::{IoContext, files};
use interlock_engine::draft::{EMIT_VARIABLE, Emitted};
use interlock_engine::vectors::Vector;
use interlock_ir::{Hash, Policy};

use super::{CargoArgs, MANIFEST, PolicyCrate};
use crate::exit::Exit;
use crate::ui;

/// Where a build may leave files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    /// Wherever cargo would.
    Usual,
    /// Nowhere in the project.
    Outside,
}

/// What a policy crate emitted, validated again.
pub struct Built {
    pub policy: Policy,
    pub emitted: Emitted,
    executable: PathBuf,
}

impl PolicyCrate {
    pub fn build(&self, args: &CargoArgs, placement: Placement) -> Result<Built> {
        // Inside `interlock run` the crate is read-only.
        let placement = if Client::broker_socket().is_some() {
            Placement::Outside
        } else {
            placement
        };
        let executable = self.executable(args, placement)?;
        let emitted = self.run(&executable)?;
        for line in emitted
            .warnings
            .iter()
            .flat_map(|warning| warning.lines().chain([""]))
        {
            ui::to_stderr(ui::WARN, "", line);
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
    pub fn is_repeatable(&self, built: &Built) -> Result<bool> {
        let again = self.run(&built.executable)?;
        Ok(again.policy == built.emitted.policy && again.tests == built.emitted.tests)
    }

    fn executable(&self, args: &CargoArgs, placement: Placement) -> Result<PathBuf> {
        let binary = self
            .binary
            .as_ref()
            .with_context(|| format!("`{}` needs one binary, or a `default-run`", self.name))?;
        let mut build = escargot::CargoBuild::new()
            .manifest_path(self.folder.join(MANIFEST))
            .package(&self.name)
            .bin(binary);
        build = args
            .features
            .iter()
            .fold(build, escargot::CargoBuild::features);
        if placement == Placement::Outside {
            let lock = self.workspace.join("Cargo.lock");
            if !lock.exists() {
                return Err(Exit::NO.because(format!(
                    "{} is missing; run `cargo interlock compile` and commit it",
                    lock.display()
                )));
            }
            if std::env::var_os("CARGO_TARGET_DIR").is_none() {
                build = build.target_dir(self.cache()?);
            }
        }
        let flags = [
            (args.locked || placement == Placement::Outside, "--locked"),
            (args.offline, "--offline"),
        ];
        let quiet_command = build
            .args(
                flags
                    .iter()
                    .filter(|(is_on, _)| *is_on)
                    .map(|(_, flag)| flag),
            )
            .into_command();

        // escargot asks for every message as JSON, and hides them. Cargo is to show rustc's itself.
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
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .stdout(Stdio::piped());
        let mut cargo = command.spawn().doing("run", "cargo")?;
        let mut executable = None;
        for message in cargo
            .stdout
            .take()
            .into_iter()
            .flat_map(|out| Message::parse_stream(BufReader::new(out)))
        {
            if let Message::CompilerArtifact(artifact) = message.doing("read", "cargo's output")? {
                executable = artifact.executable.or(executable);
            }
        }
        let succeeded = cargo.wait().doing("run", "cargo")?.success();
        executable
            .filter(|_| succeeded)
            .map(Into::into)
            .ok_or_else(|| Exit::NO.because(format!("`{}` does not build", self.name)))
    }

    fn cache(&self) -> Result<PathBuf> {
        let caches = etcetera::choose_base_strategy()
            .context("cannot find a cache folder; set CARGO_TARGET_DIR")?
            .cache_dir();
        Ok(caches
            .join("interlock")
            .join(&Hash::of(self.workspace.as_os_str().as_encoded_bytes()).digits()[..16]))
    }

    /// The IR comes through a file, so that nothing the program prints can spoil it.
    fn run(&self, executable: &Path) -> Result<Emitted> {
        let folder = tempfile::tempdir().doing("make", "a temporary folder")?;
        let path = folder.path().join("emitted.json");
        let mut command = Command::new(executable);
        command
            .current_dir(&self.folder)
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
