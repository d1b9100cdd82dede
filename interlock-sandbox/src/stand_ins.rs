//! Paths that exist only so that they can be mounted. The user's last run to end removes them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use interlock_ir::canonical;

use crate::{IoContext, Result, sys};

/// A share in the list of stand-ins. Being on disk, the list also outlives a run that was killed.
pub(super) struct StandIns {
    list: File,
    pub path: PathBuf,
}

impl StandIns {
    pub fn join(path: PathBuf) -> Result<Self> {
        let list = sys::private_file()
            .create(true)
            .append(true)
            .read(true)
            .open(&path)
            .doing("write", &path)?;
        list.lock_shared().doing("lock", &path)?;
        Ok(Self { list, path })
    }

    pub fn is_empty(&self) -> bool {
        self.list.metadata().is_ok_and(|found| found.len() == 0)
    }

    pub fn make(&mut self, wanted: &[(PathBuf, Option<&str>)]) -> io::Result<()> {
        for (path, text) in wanted {
            let missing: Vec<_> = path
                .ancestors()
                .take_while(|above| above.symlink_metadata().is_err())
                .collect();
            for made in missing.into_iter().rev() {
                let text = text.filter(|_| made == path);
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
        }
        Ok(())
    }
}

impl Drop for StandIns {
    /// Removing a stand-in would take it from under another run's mount. Whatever has been filled stays.
    fn drop(&mut self) {
        if self.is_empty() || self.list.unlock().is_err() || self.list.try_lock().is_err() {
            return;
        }
        let listed = fs::read_to_string(&self.path).unwrap_or_default();
        for (path, text) in listed
            .lines()
            .rev()
            .filter_map(|line| serde_json::from_str::<(PathBuf, Option<String>)>(line).ok())
        {
            match text {
                None => _ = fs::remove_dir(path),
                Some(text) if fs::read_to_string(&path).is_ok_and(|found| found == text) => {
                    _ = fs::remove_file(path)
                }
                Some(_) => {}
            }
        }
        _ = self.list.set_len(0);
    }
}
