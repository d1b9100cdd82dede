//! A view of the project in which a generator's output, and the folder around it, are its own.
//!
//! Many generators delete their output folder and make it again, which they cannot do to a folder
//! that the sandbox has put in place. So the private folder is the one above, and its other entries
//! stay the real ones.

use std::fs::{self, DirEntry, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use interlock_host::files::IoContext;
use interlock_host::paths::{PathKind, RealPath};
use interlock_host::sys;
use interlock_sandbox::{Access, Job, Sandbox, Substitution, Transcript, outermost};

use super::error::GenerateError;
use super::output::{Output, is_foreign};

pub(crate) struct PrivateCopy<'a> {
    sandbox: &'a Sandbox,
    substitutions: Vec<Substitution>,
}

impl<'a> PrivateCopy<'a> {
    /// Copies the output as it is now into `dir`, which stands for the project's root.
    pub(crate) fn make(
        sandbox: &'a Sandbox,
        output: &Output<'_>,
        dir: &Path,
    ) -> Result<Self, GenerateError> {
        let root = sandbox.root();
        let copier = Copier {
            sandbox,
            output,
            tops: output.tops(),
            dir,
        };
        let parents = outermost(copier.tops.iter().map(|top| top.parent().unwrap_or(top)));
        let mut existing = Vec::new();
        for parent in &parents {
            let real = root.locate(parent);
            if *RealPath::resolve(&real) != real {
                return Err(GenerateError::BehindSymlink(real.into()));
            }
            let nearest = parent.ancestors().find(|above| root.join(above).is_dir());
            existing.push(nearest.unwrap_or(Path::new("")));
        }
        let mut substitutions = Vec::new();
        for relative in outermost(existing) {
            let real = root.locate(relative);
            let mut substitution = Substitution::new(&real, &dir.join(relative));
            copier
                .copy_dir(relative, &mut substitution)
                .doing("copy", &real)?;
            substitutions.push(substitution);
        }
        for parent in parents {
            fs::create_dir_all(dir.join(parent)).doing("write", dir)?;
        }
        Ok(Self {
            sandbox,
            substitutions,
        })
    }

    /// Runs a shell command at the project's root, and gives the end of its output.
    pub(crate) fn run(self, command: &str) -> Result<String, GenerateError> {
        let transcript = Transcript::new(self.sandbox.work_dir())?;
        let mut job = Job::script(command, self.sandbox.root(), &transcript)?;
        for substitution in self.substitutions {
            job.substitute(substitution);
        }
        let code = self.sandbox.run(job)?;
        let output = transcript.ending();
        if code != 0 {
            return Err(GenerateError::Failed {
                command: command.into(),
                code,
                output,
            });
        }
        Ok(output)
    }
}

struct Copier<'a> {
    sandbox: &'a Sandbox,
    output: &'a Output<'a>,
    tops: Vec<PathBuf>,
    dir: &'a Path,
}

impl Copier<'_> {
    fn copy_dir(&self, relative: &Path, substitution: &mut Substitution) -> io::Result<()> {
        let real = self.sandbox.root().locate(relative);
        substitution.use_copy(&real);
        fs::create_dir_all(self.dir.join(relative))?;
        for entry in fs::read_dir(&real)? {
            let entry = entry?;
            self.copy_entry(&entry, &relative.join(entry.file_name()), substitution)?;
        }
        Ok(())
    }

    fn copy_entry(
        &self,
        entry: &DirEntry,
        relative: &Path,
        substitution: &mut Substitution,
    ) -> io::Result<()> {
        let file_type = entry.file_type()?;
        let real = entry.path();
        let copy = self.dir.join(relative);
        if file_type.is_symlink() {
            return sys::symlink(real.read_link()?, copy);
        }
        let kind = PathKind::of(file_type);
        if self.sandbox.confinement().access(&real) == Access::Hidden {
            if self.output.contains(relative) {
                let why = format!(
                    "the agent may not read {}, so its generator may not",
                    real.display()
                );
                return Err(io::Error::other(why));
            }
            substitution.keep_original(&real, kind);
            return Ok(());
        }
        let is_inside = self.tops.iter().any(|top| relative.starts_with(top));
        let leads_there = self.tops.iter().any(|top| top.starts_with(relative));
        if kind == PathKind::Dir && (leads_there || is_inside && !is_foreign(&real, kind)) {
            return self.copy_dir(relative, substitution);
        }
        if !file_type.is_file() || !is_inside {
            substitution.keep_original(&real, kind);
            return Ok(());
        }
        substitution.use_copy(&real);
        fs::copy(&real, &copy)?;
        // Output that looks older than any source is made again, even by make.
        let modified = if self.output.contains(relative) {
            SystemTime::UNIX_EPOCH + Duration::from_secs(1)
        } else {
            entry.metadata()?.modified()?
        };
        File::open(&copy)?.set_modified(modified)
    }
}
