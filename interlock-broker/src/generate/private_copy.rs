//! A view of the project in which a generator's output, and the folder around it, are its own.
//!
//! Many generators delete their output folder and make it again, which a mount point would stop.
//! So the private folder is the one above, and its other entries are mounted back in.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::output::{Output, is_foreign};
use interlock_sandbox::{Access, Bind, Job, Mount, Plan, Sandbox, Transcript, outermost};
use crate::{Error, IoContext, Result, project, sys};

pub(crate) struct PrivateCopy<'a> {
    sandbox: &'a Sandbox,
    output: &'a Output<'a>,
    tops: Vec<PathBuf>,
    /// Stands for the project's root.
    folder: &'a Path,
    plan: Plan,
    binds: Vec<Bind>,
}

impl<'a> PrivateCopy<'a> {
    /// Copies the output as it is now into `folder`.
    pub fn make(sandbox: &'a Sandbox, output: &'a Output<'a>, folder: &'a Path) -> Result<Self> {
        let tops = output.tops();
        let parents = outermost(
            tops.iter()
                .map(|top| top.parent().unwrap_or(top).to_owned()),
        );
        let mut copy = Self {
            sandbox,
            output,
            tops,
            folder,
            plan: sandbox.plan.clone(),
            binds: Vec::new(),
        };
        for parent in parents {
            let real = sandbox.plan.root.join(&parent);
            let existing = parent
                .ancestors()
                .find(|above| sandbox.plan.root.join(above).is_dir())
                .unwrap_or(Path::new(""));
            if project::resolve(&real) != real {
                return Err(Error::Refused(format!(
                    "{} is behind a symlink, which the broker does not follow",
                    real.display()
                )));
            }
            let destination = sandbox.plan.root.join(existing).components().collect();
            copy.binds.push(Bind {
                source: folder.join(existing),
                destination,
                access: Access::Writable,
            });
            copy.fill(existing).doing("copy", &real)?;
            fs::create_dir_all(folder.join(parent)).doing("write", folder)?;
        }
        Ok(copy)
    }

    fn fill(&mut self, relative: &Path) -> std::io::Result<()> {
        let root = &self.sandbox.plan.root;
        self.plan.mounts.remove(&root.join(relative));
        fs::create_dir_all(self.folder.join(relative))?;
        for entry in fs::read_dir(root.join(relative))? {
            let entry = entry?;
            let (kind, real, inner) = (
                entry.file_type()?,
                entry.path(),
                relative.join(entry.file_name()),
            );
            let (copy, access) = (self.folder.join(&inner), self.sandbox.plan.access(&real));
            let is_inside = self.tops.iter().any(|top| inner.starts_with(top));
            let leads_there = self.tops.iter().any(|top| top.starts_with(&inner));
            if kind.is_symlink() {
                sys::symlink(real.read_link()?, copy)?;
            } else if access == Access::Hidden && self.output.contains(&inner) {
                return Err(std::io::Error::other(format!(
                    "the agent may not read {}, so its generator may not",
                    real.display()
                )));
            } else if kind.is_dir()
                && access != Access::Hidden
                && (leads_there || is_inside && !is_foreign(&real, true))
            {
                self.fill(&inner)?;
            } else if kind.is_file() && is_inside && access != Access::Hidden {
                self.plan.mounts.remove(&real);
                fs::copy(&real, &copy)?;
                // Output that looks older than any source is made again, even by make.
                let age = if self.output.contains(&inner) {
                    SystemTime::UNIX_EPOCH + Duration::from_secs(1)
                } else {
                    entry.metadata()?.modified()?
                };
                File::open(&copy)?.set_modified(age)?;
            } else {
                if kind.is_dir() {
                    fs::create_dir(copy)?
                } else {
                    drop(File::create(copy)?)
                }
                self.plan.mounts.entry(real).or_insert(Mount {
                    access,
                    is_folder: kind.is_dir(),
                    is_guard: false,
                });
            }
        }
        Ok(())
    }

    /// Runs a shell command at the project's root, and gives the end of its output.
    pub fn run(self, command: &str) -> Result<String> {
        let transcript = Transcript::new(&self.sandbox.workspace)?;
        let job = Job {
            binds: self.binds,
            ..Job::script(command, &self.plan.root, transcript.output()?)
        };
        match self.sandbox.run_under(&self.plan, job)? {
            0 => Ok(transcript.ending()),
            code => Err(Error::Refused(format!(
                "`{command}` exited with {code}, so nothing was changed{}",
                transcript.ending()
            ))),
        }
    }
}
