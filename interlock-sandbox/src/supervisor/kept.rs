//! The host's entries that a job sees mounted within its private copy, such as a folder beside a
//! generator's output.
//!
//! The job cannot remove a mount point. The supervisor can, since it is none in the host's
//! namespace, and the kernel then takes the mount away too.

use rustix::fs::{AtFlags, unlinkat};

use super::host_view::Name;
use super::reply::Step;
use super::request::Request;
use crate::file_tree::FileKind;
use crate::judge::Action;

/// One such entry.
pub(super) struct Kept {
    pub original: Name,
    pub mount_point: Name,
}

impl Kept {
    fn flags(&self) -> AtFlags {
        match self.original.kind() {
            Some(FileKind::Dir) => AtFlags::REMOVEDIR,
            _ => AtFlags::empty(),
        }
    }

    /// Takes it out of the job's sight, once the original has gone.
    pub(super) fn unmount(&self) -> Step<()> {
        Ok(unlinkat(
            &self.mount_point.dir,
            &self.mount_point.name,
            self.flags(),
        )?)
    }
}

impl Request<'_> {
    /// Removes the original and its mount. `flags` say which kind of entry the caller expects.
    pub(super) fn remove_kept(&mut self, kept: &Kept, kind: FileKind, flags: AtFlags) -> Step<()> {
        self.require(&kept.original, Action::Remove, kind)?;
        unlinkat(&kept.original.dir, kept.original.written(), flags)?;
        kept.unmount()
    }
}
