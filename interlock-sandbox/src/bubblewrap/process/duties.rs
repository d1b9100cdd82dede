//! What is looked after while a job runs: read-only mounts, hidden paths and git's settings.

use std::path::Path;
use std::time::SystemTime;

use interlock_host::sys;

use super::changes::{Changes, Interests};
use super::git_settings::GitSettings;
use super::hiding::Hiding;
use super::init::Init;
use crate::bubblewrap::mount_table::MountTable;
use crate::error::{GitSettingChange, SandboxError};
use crate::observer::Observer;

pub(super) struct Duties<'a> {
    pub guarded: GuardedPaths<'a>,
    pub hiding: &'a Hiding,
    pub observer: Option<&'a dyn Observer>,
    pub git_settings: &'a GitSettings,
    /// The changes to git's settings that have been put back.
    pub undone: &'a mut Vec<GitSettingChange>,
}

impl Duties<'_> {
    /// Mends what it can, and fails if the job must be stopped. Whatever changes after it has looked is told to `changes`.
    pub(super) fn carry_out(
        &mut self,
        init: Init,
        changes: &mut Changes,
    ) -> Result<(), SandboxError> {
        // A secret is in sight until this is done, so it comes before all that can wait.
        self.hiding.cover_exposed(init, self.observer)?;
        let mut watched = self.interests();
        loop {
            changes.watch(&watched);
            self.guarded.check()?;
            self.git_settings.undo_unsafe_changes(self.undone)?;
            self.hiding.update(self.observer)?;
            self.hiding.cover_exposed(init, self.observer)?;
            let now = self.interests();
            if now == watched {
                return Ok(());
            }
            watched = now;
        }
    }

    fn interests(&self) -> Interests {
        let mut interests = Interests::default();
        interests
            .names
            .extend(self.guarded.0.iter().map(|(path, _)| path.to_path_buf()));
        interests.files.extend(self.git_settings.paths().cloned());
        self.hiding.add_interests(&mut interests);
        interests
    }
}

/// Which file is at a path. The time of creation tells it from a later one that was given its number.
#[derive(PartialEq, Eq)]
struct Identity {
    inode: (u64, u64),
    created: Option<SystemTime>,
}

/// It is `None` for a path that cannot be seen, so one that goes out of sight counts as changed.
fn identity(path: &Path) -> Option<Identity> {
    let found = path.symlink_metadata().ok()?;
    Some(Identity {
        inode: sys::inode(&found).id,
        created: found.created().ok(),
    })
}

/// The paths that must stay what they are.
pub(super) struct GuardedPaths<'t>(Vec<(&'t Path, Option<Identity>)>);

impl<'t> GuardedPaths<'t> {
    pub(super) fn of(table: &'t MountTable) -> Self {
        Self(
            table
                .guarded()
                .map(|path| (&**path, identity(path)))
                .collect(),
        )
    }

    pub(super) fn check(&self) -> Result<(), SandboxError> {
        for (path, before) in &self.0 {
            if identity(path) != *before {
                return Err(SandboxError::ProtectionLost(path.into()));
            }
        }
        Ok(())
    }
}
