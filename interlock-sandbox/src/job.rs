//! One command to confine, and what it is shown besides what the plan gives.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use interlock_host::files::FileError;
use interlock_host::paths::PathKind;

use crate::access::Access;
use crate::stop_log::StopLog;
use crate::transcript::Transcript;

/// One command to confine.
pub struct Job {
    pub(crate) command: Vec<OsString>,
    pub(crate) dir: PathBuf,
    pub(crate) streams: Streams,
    pub(crate) variables: Vec<(String, OsString)>,
    pub(crate) supplied: Vec<Supplied>,
    pub(crate) revealed: Vec<PathBuf>,
    pub(crate) substitutions: Vec<Substitution>,
    pub(crate) stops: StopLog,
}

pub(crate) enum Streams {
    /// The command has this process's terminal and streams, and gets the signals sent to it.
    Inherited,
    /// The command has no input and no terminal.
    Captured { output: File, errors: File },
}

/// A path of the host's that the command sees at another.
pub(crate) struct Supplied {
    pub source: PathBuf,
    pub inside: PathBuf,
    pub access: Access,
}

impl Job {
    /// A program with its arguments, which takes this process's place at the terminal.
    pub fn interactive(command: Vec<OsString>, dir: &Path) -> Self {
        Self::new(command, dir, Streams::Inherited)
    }

    /// A shell command with no input, whose output and errors go to a transcript.
    pub fn script(script: &str, dir: &Path, output: &Transcript) -> Result<Self, FileError> {
        let command = ["/bin/sh", "-c", script].map(OsString::from).into();
        let streams = Streams::Captured {
            output: output.handle()?,
            errors: output.handle()?,
        };
        Ok(Self::new(command, dir, streams))
    }

    fn new(command: Vec<OsString>, dir: &Path, streams: Streams) -> Self {
        Self {
            command,
            dir: dir.into(),
            streams,
            variables: Vec::new(),
            supplied: Vec::new(),
            revealed: Vec::new(),
            substitutions: Vec::new(),
            stops: StopLog::default(),
        }
    }

    /// Sets a variable of the command's environment.
    pub fn set_variable(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.push((name.into(), value.into()));
    }

    /// Shows a file of the host's at `inside`, which lies under the sandbox's own folder.
    pub fn supply(&mut self, source: &Path, inside: &Path, access: Access) {
        self.supplied.push(Supplied {
            source: source.into(),
            inside: inside.into(),
            access,
        });
    }

    /// Shows an absolute path read-only, if it is missing inside only because the temporary folders
    /// are private. It never shows what a rule hides.
    pub fn reveal(&mut self, written: &Path) {
        self.revealed.push(written.into());
    }

    /// Shows a copy in place of a folder.
    pub fn substitute(&mut self, substitution: Substitution) {
        self.substitutions.push(substitution);
    }

    /// What the supervisor will have kept the command from, once it has run.
    pub fn stops(&self) -> StopLog {
        self.stops.clone()
    }

    /// The host's entries that the command sees within its copies.
    pub(crate) fn kept(&self) -> impl Iterator<Item = &Path> {
        let kept = self.substitutions.iter().flat_map(|made| &made.kept);
        kept.map(|(path, _)| path.as_path())
    }

    pub(crate) fn is_interactive(&self) -> bool {
        matches!(self.streams, Streams::Inherited)
    }
}

/// A writable copy that a command sees in place of a real folder.
pub struct Substitution {
    pub(crate) dir: PathBuf,
    pub(crate) copy: PathBuf,
    pub(crate) copied: Vec<PathBuf>,
    pub(crate) kept: Vec<(PathBuf, PathKind)>,
}

impl Substitution {
    /// The command sees `copy` in place of the real path `dir`.
    pub fn new(dir: &Path, copy: &Path) -> Self {
        Self {
            dir: dir.into(),
            copy: copy.into(),
            copied: vec![dir.into()],
            kept: Vec::new(),
        }
    }

    /// This file or folder beneath the folder is the copy's, and writable whatever the plan says.
    pub fn use_copy(&mut self, real: &Path) {
        self.copied.push(real.into());
    }

    /// This entry beneath the folder stays the real one, with the access that the plan gives it.
    pub fn keep_original(&mut self, real: &Path, kind: PathKind) -> io::Result<()> {
        let relative = real.strip_prefix(&self.dir).map_err(io::Error::other)?;
        let mount_point = self.copy.join(relative);
        match kind {
            PathKind::Dir => fs::create_dir_all(mount_point)?,
            PathKind::File => drop(File::create(mount_point)?),
        }
        self.kept.push((real.into(), kind));
        Ok(())
    }
}
