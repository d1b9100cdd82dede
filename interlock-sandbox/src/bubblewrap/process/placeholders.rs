//! Paths that exist only so that they can be mounted. The user's last run to end removes them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use interlock_host::files::{FileError, IoContext};
use interlock_host::sys;
use interlock_ir::canonical;

use crate::bubblewrap::mount_table::Placeholder;

/// A share in the list of placeholders. Being on disk, the list also outlives a run that was killed.
pub(super) struct Placeholders {
    list: File,
    path: PathBuf,
}

impl Placeholders {
    pub(super) fn join(path: PathBuf) -> Result<Self, FileError> {
        let mut options = sys::private_file();
        let list = options
            .create(true)
            .append(true)
            .read(true)
            .open(&path)
            .doing("write", &path)?;
        list.lock_shared().doing("lock", &path)?;
        Ok(Self { list, path })
    }

    /// The list's file.
    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.metadata().is_ok_and(|found| found.len() == 0)
    }

    /// Makes a placeholder, and each missing folder above it.
    pub(super) fn make(&mut self, Placeholder { path, text }: &Placeholder) -> io::Result<()> {
        let is_missing = |above: &&Path| above.symlink_metadata().is_err();
        let missing: Vec<_> = path.ancestors().take_while(is_missing).collect();
        for made in missing.into_iter().rev() {
            let text = if *made == **path { *text } else { None };
            self.list
                .write_all(canonical::to_line(&(made.to_string_lossy(), text)).as_bytes())?;
            let result = match text {
                Some(text) => {
                    File::create_new(made).and_then(|mut file| file.write_all(text.as_bytes()))
                }
                None => fs::create_dir(made),
            };
            match result {
                // Another run made it meanwhile.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                other => other?,
            }
        }
        Ok(())
    }

    /// Removes all that is listed and has not been filled since.
    fn remove_all(&self) -> io::Result<()> {
        let listed = fs::read(&self.path)?;
        for line in listed.rsplit(|byte| *byte == b'\n') {
            // A line is written before its path is made, so a torn one stands for nothing.
            let Ok((path, text)) = serde_json::from_slice::<(PathBuf, Option<String>)>(line) else {
                continue;
            };
            // A folder that has been filled cannot be removed, and is meant to stay.
            match text {
                None => _ = fs::remove_dir(path),
                Some(text) if fs::read_to_string(&path).is_ok_and(|found| found == text) => {
                    _ = fs::remove_file(path);
                }
                Some(_) => {}
            }
        }
        self.list.set_len(0)
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        if self.is_empty() {
            return;
        }
        // While another run has a share, removing a placeholder would take it from under a mount.
        let is_last = self.list.unlock().is_ok() && self.list.try_lock().is_ok();
        if is_last {
            // If this fails, the list stays for the next run.
            _ = self.remove_all();
        }
    }
}
