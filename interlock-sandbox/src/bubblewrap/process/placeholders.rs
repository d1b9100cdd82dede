//! Paths that exist only so that they can be mounted. The user's last run to end removes them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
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

    /// This very share, for another process to [`inherit`](Self::inherit).
    ///
    /// A share of its own would not do: a killed run can hold its lock for a moment after its other
    /// descriptors have closed, and would be taken for a run that goes on.
    pub(super) fn share(&self) -> io::Result<OwnedFd> {
        self.list.try_clone().map(OwnedFd::from)
    }

    pub(super) fn inherit(share: OwnedFd, path: PathBuf) -> Self {
        let list = share.into();
        Self { list, path }
    }

    /// The list's file.
    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    fn is_empty(&self) -> bool {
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

#[cfg(test)]
mod tests {
    use interlock_host::paths::RealPath;

    use super::*;

    #[test]
    fn an_heir_tidies_up_while_the_dying_run_still_has_the_list_open() {
        let dir = tempfile::tempdir().unwrap();
        let (list, path) = (dir.path().join("list"), dir.path().join("absent"));
        let mut run = Placeholders::join(list.clone()).unwrap();
        let placeholder = Placeholder {
            path: RealPath::resolve(&path).into(),
            text: None,
        };
        run.make(&placeholder).unwrap();
        let heir = || Placeholders::inherit(run.share().unwrap(), list.clone());

        let other_run = Placeholders::join(list.clone()).unwrap();
        drop(other_run);
        assert!(path.exists());
        drop(heir());
        assert!(!path.exists());
    }
}
