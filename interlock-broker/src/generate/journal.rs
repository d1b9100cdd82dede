//! What a publish of many files is about to do, kept on disk so that the next one can finish it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use interlock_ir::{Hash, canonical};
use serde::{Deserialize, Serialize};

use super::Content;
use interlock_host::files::{self, if_there};
use crate::{IoContext, Result, sys};

/// One file to replace, add or remove.
#[derive(Serialize, Deserialize)]
pub(super) struct Step {
    pub path: PathBuf,
    pub actor: String,
    pub old: Option<Hash>,
    pub new: Option<Content>,
}

/// One project's journal. Whoever holds it is the only one generating there.
pub(super) struct Journal {
    workspace: PathBuf,
    _turn: File,
}

impl Journal {
    pub fn open(workspace: &Path) -> Result<Self> {
        let path = workspace.join("generate.lock");
        let turn = sys::private_file()
            .create(true)
            .append(true)
            .open(&path)
            .doing("write", &path)?;
        turn.lock().doing("lock", &path)?;
        Ok(Self {
            workspace: workspace.into(),
            _turn: turn,
        })
    }

    /// The folder that stands for the project's root in the private copy.
    pub fn copy(&self) -> PathBuf {
        self.workspace.join("generated")
    }

    fn steps_path(&self) -> PathBuf {
        self.workspace.join("generate.json")
    }

    /// The command and the steps of a publish that did not reach its end.
    pub fn unfinished(&self) -> Option<(String, Vec<Step>)> {
        serde_json::from_slice(&fs::read(self.steps_path()).ok()?).ok()
    }

    pub fn begin(&self, command: &str, steps: &[Step]) -> Result<()> {
        files::write(&self.steps_path(), canonical::to_line(&(command, steps)))
    }

    pub fn clear(&self) -> Result<()> {
        if_there(fs::remove_file(self.steps_path())).doing("remove", self.steps_path())?;
        if if_there(fs::remove_dir_all(self.copy())).is_err() {
            // A generator may leave folders that are read-only.
            let folders = walkdir::WalkDir::new(self.copy())
                .into_iter()
                .flatten()
                .filter(|entry| entry.file_type().is_dir());
            folders.for_each(|entry| _ = sys::set_mode(entry.path(), 0o700));
            fs::remove_dir_all(self.copy()).doing("remove", self.copy())?;
        }
        Ok(())
    }
}
