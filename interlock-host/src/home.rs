//! `~/.interlock`: the user's policy, settings, keys and records. No agent may reach it.

use std::io;
use std::path::{Path, PathBuf};

use interlock_ir::Hash;

use crate::files::{FileError, IoContext};
use crate::paths::{AbsPath, RealPath};
use crate::{organisation, project, sys};

pub(crate) const CACHE_DIR: &str = "cache";

/// The user's Interlock folder. It need not exist yet.
#[derive(Clone, Debug)]
pub struct Home {
    /// The home folder itself.
    pub user: AbsPath,
    /// `.interlock` in it.
    pub dir: AbsPath,
    /// The folder of the organisation that this user answers to. A made-up home has none.
    pub organisation: Option<&'static Path>,
}

impl Home {
    /// The one of this process's user.
    pub fn find() -> Result<Self, FileError> {
        match std::env::home_dir() {
            Some(user) => Ok(Self {
                organisation: Some(organisation::dir()),
                ..Self::at(&user)?
            }),
            None => Err(no_home()),
        }
    }

    /// The one in this home folder, whose path must be absolute.
    pub fn at(user: &Path) -> Result<Self, FileError> {
        let user = AbsPath::new(user).ok_or_else(no_home)?;
        Ok(Self {
            dir: user.locate(project::DIR),
            user,
            organisation: None,
        })
    }

    /// The user's policy, unless the settings pin another.
    pub fn policy(&self) -> PathBuf {
        self.dir.join(project::POLICY)
    }

    /// Interlock's own settings.
    pub fn settings(&self) -> PathBuf {
        self.dir.join("settings.json")
    }

    /// The ledger, unless the settings name another.
    pub(crate) fn receipts(&self) -> PathBuf {
        self.dir.join("receipts.jsonl")
    }

    /// The ledger's key, unless the settings name another.
    pub(crate) fn key(&self) -> PathBuf {
        self.dir.join("receipts.key")
    }

    /// The review queue, unless a flag names another.
    pub(crate) fn reviews(&self) -> PathBuf {
        self.dir.join("reviews.db")
    }

    /// The usual socket of `interlock serve`.
    pub fn socket(&self) -> PathBuf {
        self.dir.join("guard.sock")
    }

    /// The projects whose policies are trusted.
    pub fn trust_store(&self) -> PathBuf {
        self.dir.join("trusted.json")
    }

    /// The rules that are paused.
    pub fn pauses(&self) -> PathBuf {
        self.dir.join("pauses.json")
    }

    /// What is kept only to save time.
    pub fn cache(&self) -> PathBuf {
        self.dir.join(CACHE_DIR)
    }

    /// The checkpoint store.
    pub fn checkpoints(&self) -> PathBuf {
        self.dir.join("checkpoints")
    }

    /// The ports on which consoles were last started, one a line.
    pub fn console_ports(&self) -> PathBuf {
        self.dir.join("console-ports")
    }

    /// The folder that holds each project's [`Self::work_dir`].
    pub fn work_dirs(&self) -> PathBuf {
        self.dir.join("work")
    }

    /// A private folder for work on one project, made if need be.
    pub fn work_dir(&self, root: &RealPath) -> Result<PathBuf, FileError> {
        let name = Hash::of(root.as_os_str().as_encoded_bytes());
        let dir = self.work_dirs().join(&name.digits()[..16]);
        sys::private_dir().create(&dir).doing("make", &dir)?;
        Ok(dir)
    }
}

fn no_home() -> FileError {
    let cause = io::Error::new(io::ErrorKind::NotFound, "set HOME to an absolute path");
    FileError::Io {
        action: "find",
        path: "the home folder".into(),
        cause,
    }
}
