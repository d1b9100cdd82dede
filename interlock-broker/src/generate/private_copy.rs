//! A view of the project in which a generator's output, and the folder around it, are its own.
//!
//! Many generators delete their output folder and make it again, which they cannot do to a folder
//! that the sandbox has put in place. So the private folder is the one above. Its files are copies,
//! and its other folders stay the real ones.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use interlock_host::files::IoContext;
use interlock_host::paths::RealPath;
use interlock_sandbox::{Access, Job, Sandbox, Substitution, Tier, Transcript, outermost};

use super::copier::Copier;
use super::error::GenerateError;
use super::output::Output;
use super::side_effects::{Changes, Snapshot};
use crate::publish::open_real_dir;
use crate::tools;

/// How the C library, Node, Go and Rust name the errors that a mount gives.
const MOUNT_ERRORS: &[&str] = &[
    "read-only file system",
    "cross-device link",
    "resource busy",
];

pub(crate) struct PrivateCopy<'a> {
    sandbox: &'a Sandbox,
    root: &'a RealPath,
    output: &'a Output<'a>,
    dir: &'a Path,
    substitutions: Vec<Substitution>,
    kept: Vec<PathBuf>,
}

/// What a generator that succeeded has to say.
#[derive(Default)]
pub(crate) struct Report {
    /// The end of its output.
    pub(crate) output: String,
    /// A reason to doubt that its files are up to date.
    pub(crate) warning: Option<String>,
}

impl<'a> PrivateCopy<'a> {
    /// Copies the output as it is now into `dir`, which stands for the work tree at `root`.
    pub(crate) fn make(
        sandbox: &'a Sandbox,
        root: &'a RealPath,
        output: &'a Output<'a>,
        dir: &'a Path,
    ) -> Result<Self, GenerateError> {
        let tops = output.tops();
        let parents = outermost(tops.iter().map(|top| top.parent().unwrap_or(top)));
        let mut existing = Vec::new();
        for parent in &parents {
            let real = root.locate(parent);
            if *RealPath::resolve(&real) != real {
                return Err(GenerateError::BehindSymlink(real.into()));
            }
            let nearest = parent.ancestors().find(|above| root.join(above).is_dir());
            existing.push(nearest.unwrap_or(Path::new("")));
        }
        let mut copier = Copier {
            confinement: sandbox.confinement(),
            root,
            output,
            tops: tops.clone(),
            dir,
            kept: Vec::new(),
        };
        let mut substitutions = Vec::new();
        for relative in outermost(existing) {
            let real = root.locate(relative);
            let mut substitution = Substitution::new(&real, &dir.join(relative));
            open_real_dir(&real)
                .and_then(|opened| copier.copy_dir(&opened, relative, &mut substitution))
                .doing("copy", &real)?;
            substitutions.push(substitution);
        }
        for parent in parents {
            fs::create_dir_all(dir.join(parent)).doing("write", dir)?;
        }
        Ok(Self {
            sandbox,
            root,
            output,
            dir,
            substitutions,
            kept: copier.kept,
        })
    }

    /// Shows the command one more copy in place of a folder.
    pub(crate) fn substitute(&mut self, substitution: Substitution) {
        self.substitutions.push(substitution);
    }

    /// Runs a shell command at the root, and then repeats in the work tree what it did beside its output.
    pub(crate) fn run(mut self, command: &str) -> Result<Report, GenerateError> {
        let before = Snapshot::take(self.dir, self.output)?;
        let transcript = Transcript::new(self.sandbox.work_dir())?;
        let mut job = Job::script(command, self.root, &transcript)?;
        for substitution in self.substitutions.drain(..) {
            job.substitute(substitution);
        }
        tools::lend(&mut job, self.sandbox);
        // Python would try to save compiled files beside a protected script, and be refused.
        job.set_variable("PYTHONDONTWRITEBYTECODE", "1");
        let stops = job.stops();
        let code = self.sandbox.run(job)?;

        // A generator that fails leaves its other changes behind, as it does unconfined.
        let after = Snapshot::take(self.dir, self.output)?;
        let changes = Changes::between(&before, &after, self.output, &self.kept);
        let repeated = self.repeat(command, &changes);
        let (command, output) = (command.to_owned(), transcript.ending());
        if code != 0 {
            return Err(GenerateError::Failed {
                command,
                code,
                output,
            });
        }
        let stopped = |what| GenerateError::Stopped {
            command,
            what,
            output: output.clone(),
        };
        if let Some(what) = stops.refused() {
            return Err(stopped(what));
        }
        repeated?;
        let mut warning = None;
        if let Some(path) = stops.outside() {
            let what = format!("changing {}, which needs `--writable`", path.display());
            // Many tools save statistics in the home folder, and do their work without.
            if !changes.touches_output {
                return Err(stopped(what));
            }
            warning = Some(format!("the sandbox kept it from {what}"));
        }
        if self.sandbox.confinement().tier() == Tier::Mounts {
            if let Some(line) = transcript.line_with(MOUNT_ERRORS)? {
                return Err(stopped(format!("something, for it said: {line}")));
            }
            if !changes.touches_output {
                let why = "it wrote none of its files, and mounts do not show whether one kept it from that";
                warning = Some(why.into());
            }
        }
        Ok(Report { output, warning })
    }

    fn repeat(&self, command: &str, changes: &Changes) -> Result<(), GenerateError> {
        let (work_dir, own_dir) = (
            self.sandbox.work_dir(),
            self.sandbox.confinement().own_dir(),
        );
        let (copy_inside, script_inside) = (own_dir.join("copy"), own_dir.join("changes.sh"));
        let Some(text) = changes.script(&copy_inside) else {
            return Ok(());
        };
        let mut script = tempfile::NamedTempFile::new_in(work_dir).doing("write", work_dir)?;
        script.write_all(&text).doing("write", script.path())?;
        let transcript = Transcript::new(work_dir)?;
        let mut job = Job::script(
            &format!(". {}", script_inside.display()),
            self.root,
            &transcript,
        )?;
        job.supply(self.dir, &copy_inside, Access::ReadOnly);
        job.supply(script.path(), &script_inside, Access::ReadOnly);
        if self.sandbox.run(job)? == 0 {
            return Ok(());
        }
        Err(GenerateError::Stopped {
            command: command.into(),
            what: "a change beside its output".into(),
            output: transcript.ending(),
        })
    }
}
