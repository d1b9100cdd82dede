//! What one job sees: the sandbox's mounts, with the job's own changes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use interlock_host::files::{FileError, IoContext};
use interlock_host::paths::{AbsPath, RealPath, normalize};
use interlock_host::programs;

use super::hiding::Current;
use crate::access::{Access, outermost};
use crate::bubblewrap::mount_table::{Mount, MountTable};
use crate::job::{Job, Substitution, Supplied};

pub(super) struct View<'t> {
    pub table: Cow<'t, MountTable>,
    /// The file to mount at each hidden path that has a stand-in.
    pub stand_ins: &'t BTreeMap<AbsPath, PathBuf>,
    /// Paths that go over the table's mounts.
    pub supplied: Vec<Supplied>,
    /// The program of ours that starts the job, by its path inside.
    pub entry_program: Option<PathBuf>,
}

impl<'t> View<'t> {
    pub(super) fn new(current: &'t Current<'_>, job: &mut Job) -> Result<Self, FileError> {
        let table = &*current.table;
        let mut view = Self {
            table: Cow::Borrowed(table),
            stand_ins: &current.stand_ins,
            supplied: std::mem::take(&mut job.supplied),
            entry_program: None,
        };
        for substitution in &job.substitutions {
            view.substitute(table, substitution)?;
        }
        view.reveal(job);
        view.add_own_program(job)?;
        Ok(view)
    }

    /// The folder inside that holds this program.
    pub(super) fn programs_dir(&self) -> PathBuf {
        self.table.own_dir().join("bin")
    }

    /// Mounts the copy over the folder, and the entries that are kept over the copy.
    fn substitute(
        &mut self,
        planned: &MountTable,
        substitution: &Substitution,
    ) -> Result<(), FileError> {
        let Substitution {
            dir,
            copy,
            copied,
            kept,
        } = substitution;
        let mounts = &mut self.table.to_mut().mounts;
        for path in copied {
            mounts.remove(path.as_path());
        }
        for (path, kind) in kept {
            let Some(real) = AbsPath::new(path) else {
                return Err(ErrorKind::InvalidInput).doing("keep", path);
            };
            let access = planned.access(&real);
            mounts.entry(real).or_insert(Mount {
                access,
                kind: *kind,
                is_guard: false,
            });
        }
        self.supplied.push(Supplied {
            source: copy.clone(),
            inside: normalize(dir),
            access: Access::Writable,
        });
        Ok(())
    }

    /// The temporary folders are private, so what a job needs of the host's has to be brought in.
    fn reveal(&mut self, job: &Job) {
        let mut paths = Vec::new();
        for written in &job.revealed {
            paths.push(normalize(written));
            paths.push(RealPath::resolve(written).into());
        }
        if let Some(program) = job.command.first() {
            let file = normalize(&job.dir.join(program));
            if file.is_file() {
                paths.push(file);
            }
        }
        paths.retain(|path| self.can_reveal(path));
        for path in outermost(paths) {
            self.supplied.push(Supplied {
                source: path.clone(),
                inside: path,
                access: Access::ReadOnly,
            });
        }
    }

    /// Nothing is revealed that is a socket, leads to what a mount hides, or would cover a mount.
    fn can_reveal(&self, path: &Path) -> bool {
        self.table.is_out_of_sight(path)
            && (path.is_file() || path.is_dir())
            && self.table.is_out_of_sight(&RealPath::resolve(path))
            && self.table.beneath(path).next().is_none()
    }

    /// Shows this program, to start the job inside and to be on its `PATH`.
    fn add_own_program(&mut self, job: &Job) -> Result<(), FileError> {
        let source = std::env::current_exe().doing("find", "this program")?;
        // A job of the broker's starts later, when this program may have been upgraded or rewritten by the agent.
        let is_intact = job.is_interactive()
            || source.exists() && self.table.access(&source) != Access::Writable;
        if !is_intact {
            return Ok(());
        }
        let inside = self.programs_dir().join(programs::MAIN);
        // The hook's program starts sooner. It will do where the sandbox shows it and lets nobody change it.
        let hook = programs::beside(&source, programs::HOOK).map(|hook| RealPath::resolve(&hook));
        self.entry_program = Some(match hook {
            Some(hook) if self.table.access(&hook) == Access::ReadOnly => hook.into(),
            _ => inside.clone(),
        });
        self.supplied.push(Supplied {
            source,
            inside,
            access: Access::ReadOnly,
        });
        Ok(())
    }
}
