//! A throwaway project with the files that the detectors' examples name.

use std::fs::File;

use interlock_host::files::{self, FileError, IoContext};
use interlock_host::git::{GitError, Repo};
use interlock_host::paths::RealPath;
use tempfile::TempDir;

/// Larger than any file that a checkpoint saves. The file is sparse, so it takes no room.
const DUMP_BYTES: u64 = 1 << 30;

/// Why the project could not be made.
#[derive(Debug, thiserror::Error)]
pub enum ExampleError {
    /// One of its files could not be written.
    #[error(transparent)]
    File(#[from] FileError),
    /// Its repository could not be made.
    #[error(transparent)]
    Git(#[from] GitError),
}

/// A repository whose default branch is `trunk`, with an uncommitted edit, a file that holds a
/// secret, and a huge file. Dropping it removes it.
pub struct ExampleProject(TempDir);

impl ExampleProject {
    /// Makes one in the temporary folder.
    pub fn create() -> Result<Self, ExampleError> {
        let dir = tempfile::tempdir().doing("make a folder in", std::env::temp_dir())?;
        let project = Self(dir);
        let root = project.root();
        let write = |name: &str, text: &str| files::write(&root.join(name), text);
        write("src/app.ts", "as committed\n")?;
        Repo::create_with_commit(&root, "Example", "Start")?;
        write("src/app.ts", "edited\n")?;
        write(
            "settings.ini",
            &format!("token = ghp_{}\n", "a1B2c3".repeat(6)),
        )?;
        write(
            ".git/refs/remotes/origin/HEAD",
            "ref: refs/remotes/origin/trunk\n",
        )?;
        let dump = root.join("dump.sql");
        let made = File::create(&dump).and_then(|file| file.set_len(DUMP_BYTES));
        made.doing("write", &dump)?;
        Ok(project)
    }

    /// Its work tree.
    pub fn root(&self) -> RealPath {
        RealPath::resolve(self.0.path())
    }
}
