//! Writes a set of new files: all of them, or none.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::files::IoContext;

use crate::exit::Exit;
use crate::ui;

/// Files by their paths from the project's root.
pub(crate) type Files = Vec<(PathBuf, Vec<u8>)>;

/// Writes all of the files or none, and replaces nothing.
pub(crate) fn create(root: &Path, files: &Files) -> Result<()> {
    for (path, _) in files {
        let path = root.join(path);
        if path.symlink_metadata().is_ok() {
            return Err(Exit::NO.because(format!(
                "{} exists, and `init` never overwrites",
                ui::short(&path).display()
            )));
        }
    }
    let mut made = Vec::new();
    let result = write_each(root, files, &mut made);
    if result.is_err() {
        for path in made {
            // The first failure is the one to report.
            _ = fs::remove_file(path);
        }
    }
    result
}

/// Writes the files in turn, and notes each in `made` as soon as it exists.
fn write_each(root: &Path, files: &Files, made: &mut Vec<PathBuf>) -> Result<()> {
    for (path, content) in files {
        let path = root.join(path);
        fs::create_dir_all(path.with_file_name("")).doing("write", &path)?;
        let mut file = File::create_new(&path).doing("write", &path)?;
        made.push(path.clone());
        file.write_all(content).doing("write", &path)?;
    }
    Ok(())
}
