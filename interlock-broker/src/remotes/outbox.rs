//! An empty repository of the broker's, in which the user's git talks to one remote.
//!
//! Git there has the user's credentials, and reads nothing that a confined command can write.

use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use interlock_host::files::{FileError, IoContext};
use interlock_host::git::{Remote, TransportSettings, numbered_settings};
use tempfile::TempDir;

use super::protocol::{Channel, Frames};
use crate::users_programs::UsersPrograms;

/// Git inside says this itself.
const SAID_TWICE: &[u8] = b"error: failed to push some refs";

pub(super) struct Outbox<'r> {
    dir: TempDir,
    programs: &'r UsersPrograms,
    settings: Vec<(String, &'r str)>,
    pub ssh_command: Option<&'r str>,
}

impl<'r> Outbox<'r> {
    pub(super) fn new(
        work_dir: &Path,
        programs: &'r UsersPrograms,
        remote: &'r Remote,
        transport: &'r TransportSettings,
        object_format: &str,
    ) -> Result<Self, FileError> {
        let dir =
            TempDir::with_prefix_in("outbox-", work_dir).doing("make a folder in", work_dir)?;
        let own = format!(
            "[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = {object_format}\n"
        );
        let fill = |path: &Path| {
            fs::create_dir_all(path.join("objects/pack"))?;
            fs::create_dir(path.join("refs"))?;
            fs::write(path.join("HEAD"), "ref: refs/heads/none\n")?;
            fs::write(
                path.join("config"),
                [own.as_bytes(), &transport.sections].concat(),
            )
        };
        fill(dir.path()).doing("write in", dir.path())?;

        let ssh_command = transport.ssh_command.as_deref();
        let mut settings =
            Vec::from_iter(ssh_command.map(|command| ("core.sshCommand".into(), command)));
        for (key, urls) in [("url", &remote.urls), ("pushurl", &remote.push_urls)] {
            settings.extend(
                urls.iter()
                    .map(|url| (format!("remote.{}.{key}", remote.name), url.as_str())),
            );
        }
        // The first two have git go by the trees that are here, and by nothing that it asks the remote.
        for key in [
            "pack.useSparse",
            "push.negotiate",
            "advice.pushUpdateRejected",
        ] {
            settings.push((key.into(), "false"));
        }
        Ok(Self {
            dir,
            programs,
            settings,
            ssh_command,
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.dir.path()
    }

    /// A program of the user's that is not told of this repository.
    pub(super) fn program(&self, name: &str) -> Result<Command, FileError> {
        let mut command = self.programs.command(name).doing("run", name)?;
        command.env("GIT_ALLOW_PROTOCOL", "file:http:https:ssh");
        Ok(command)
    }

    pub(super) fn git(&self) -> Result<Command, FileError> {
        let mut command = self.program("git")?;
        command.env("GIT_DIR", self.path());
        command.envs(numbered_settings(
            self.settings.iter().map(|(key, value)| (key, value)),
        ));
        Ok(command)
    }
}

/// Runs git, shows the helper's user what it says, and gives its output with whether it succeeded.
pub(super) fn run(mut command: Command, frames: &Frames<'_>) -> Result<(Vec<u8>, bool), FileError> {
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .doing("run", "git")?;
    let (output, errors) = (child.stdout.take(), child.stderr.take());
    let mut printed = Vec::new();
    let read = std::thread::scope(|scope| {
        scope.spawn(|| pass_errors_on(errors.expect("it was piped"), frames));
        output.expect("it was piped").read_to_end(&mut printed)
    });
    let status = child.wait().and_then(|status| read.map(|_| status));
    Ok((printed, status.doing("run", "git")?.success()))
}

/// A push that has been allowed goes on though nobody listens.
fn pass_errors_on(errors: impl Read, frames: &Frames<'_>) -> io::Result<()> {
    let mut errors = BufReader::new(errors);
    loop {
        let bytes = errors.fill_buf()?;
        if bytes.is_empty() {
            return Ok(());
        }
        for line in bytes
            .split_inclusive(|byte| *byte == b'\n')
            .filter(|line| !line.starts_with(SAID_TWICE))
        {
            _ = frames.send(Channel::Errors, line);
        }
        let length = bytes.len();
        errors.consume(length);
    }
}
