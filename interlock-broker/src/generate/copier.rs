//! Fills a private copy from the work tree.
//!
//! The agent may change the tree meanwhile, and the broker can read more than the agent can. So each
//! entry is opened from its folder, through no symlink.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, DirEntry, OpenOptions};
use interlock_host::files::if_there;
use interlock_host::paths::{PathKind, RealPath};
use interlock_host::sys;
use interlock_sandbox::{Confinement, Substitution};

use super::output::Output;
use super::side_effects::can_hold_output;

/// A larger file that is no output stays the real one.
const MAX_COPIED_BYTES: u64 = 4 << 20;

pub(super) struct Copier<'a> {
    pub(super) confinement: &'a Confinement,
    pub(super) root: &'a RealPath,
    pub(super) output: &'a Output<'a>,
    pub(super) tops: Vec<PathBuf>,
    /// The folder that stands for the root.
    pub(super) dir: &'a Path,
    /// The entries that stay the real ones, from the root.
    pub(super) kept: Vec<PathBuf>,
}

impl Copier<'_> {
    pub(super) fn copy_dir(
        &mut self,
        dir: &Dir,
        relative: &Path,
        substitution: &mut Substitution,
    ) -> io::Result<()> {
        substitution.use_copy(&self.root.locate(relative));
        fs::create_dir_all(self.dir.join(relative))?;
        for entry in dir.entries()? {
            let entry = entry?;
            let relative = relative.join(entry.file_name());
            // Another program may have removed it since it was listed.
            if_there(self.copy_entry(dir, &entry, relative, substitution))?;
        }
        Ok(())
    }

    fn copy_entry(
        &mut self,
        dir: &Dir,
        entry: &DirEntry,
        relative: PathBuf,
        substitution: &mut Substitution,
    ) -> io::Result<()> {
        let (name, file_type) = (entry.file_name(), entry.file_type()?);
        let real = self.root.locate(&relative);
        if file_type.is_symlink() {
            return sys::symlink(dir.read_link_contents(name)?, self.dir.join(relative));
        }
        let kind = if file_type.is_dir() {
            PathKind::Dir
        } else {
            PathKind::File
        };
        let is_output = self.output.contains(&relative);
        if self.confinement.hides(&real, kind) {
            if is_output {
                let why = format!(
                    "the agent may not read {}, so its generator may not",
                    real.display()
                );
                return Err(io::Error::other(why));
            }
        } else if kind == PathKind::Dir && can_hold_output(&self.tops, &relative, &real) {
            return self.copy_dir(&dir.open_dir_nofollow(name)?, &relative, substitution);
        } else if file_type.is_file() && self.copy_file(entry, &relative, is_output)? {
            substitution.use_copy(&real);
            return Ok(());
        }
        substitution.keep_original(&real, kind)?;
        self.kept.push(relative);
        Ok(())
    }

    /// Says whether it did.
    fn copy_file(&self, entry: &DirEntry, relative: &Path, is_output: bool) -> io::Result<bool> {
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let mut source = match entry.open_with(&options) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !is_output => {
                return Ok(false);
            }
            opened => opened?.into_std(),
        };
        let found = source.metadata()?;
        if !found.is_file() || !is_output && found.len() > MAX_COPIED_BYTES {
            return Ok(false);
        }
        let mut copy = File::create_new(self.dir.join(relative))?;
        io::copy(&mut source, &mut copy)?;
        copy.set_permissions(found.permissions())?;
        // Output that looks older than any source is made again, even by make.
        let modified = if is_output {
            SystemTime::UNIX_EPOCH + Duration::from_secs(1)
        } else {
            found.modified()?
        };
        copy.set_modified(modified)?;
        Ok(true)
    }
}
