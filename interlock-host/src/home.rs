//! `~/.interlock`: the user's policy, keys and records. No agent may reach it.

use std::path::{Path, PathBuf};

use interlock_ir::Hash;

use crate::{Error, IoContext, Result, project, sys};

/// The user's Interlock folder. It need not exist yet.
#[derive(Clone, Debug)]
pub struct Home {
    /// The home folder itself.
    pub user: PathBuf,
    /// `.interlock` in it.
    pub folder: PathBuf,
}

impl Home {
    /// The one of this process's user.
    pub fn find() -> Result<Self> {
        let user = std::env::home_dir().filter(|home| home.is_absolute());
        user.map(Self::of)
            .ok_or_else(|| Error::Unavailable("there is no home folder; set HOME".into()))
    }

    /// The one in this home folder.
    pub fn of(user: PathBuf) -> Self {
        Self {
            folder: user.join(project::FOLDER),
            user,
        }
    }

    /// The user's policy.
    pub fn policy(&self) -> PathBuf {
        self.folder.join(project::POLICY)
    }

    /// The ledger.
    pub fn receipts(&self) -> PathBuf {
        self.folder.join("receipts.jsonl")
    }

    /// The ledger's key.
    pub fn key(&self) -> PathBuf {
        self.folder.join("receipts.key")
    }

    /// The usual socket of `interlock serve`.
    pub fn socket(&self) -> PathBuf {
        self.folder.join("guard.sock")
    }

    /// The projects whose policies are trusted.
    pub fn trust_store(&self) -> PathBuf {
        self.folder.join("trusted.json")
    }

    /// The review queue.
    pub fn reviews(&self) -> PathBuf {
        self.folder.join("reviews.db")
    }

    /// The rules that are paused.
    pub fn pauses(&self) -> PathBuf {
        self.folder.join("pauses.json")
    }

    /// The ports on which consoles were last started, one a line.
    pub fn console_ports(&self) -> PathBuf {
        self.folder.join("console-ports")
    }

    /// A private folder for work on one project, made if need be.
    pub fn workspace(&self, root: &Path) -> Result<PathBuf> {
        let folder = self
            .folder
            .join("work")
            .join(&Hash::of(root.as_os_str().as_encoded_bytes()).digits()[..16]);
        sys::private_folder()
            .create(&folder)
            .doing("make", &folder)?;
        Ok(folder)
    }
}

/// Hex digits that nobody can guess.
pub fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).doing("read", "the system's randomness")?;
    Ok(hex(&bytes))
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; bytes.len() * 2];
    base16ct::lower::encode_str(bytes, &mut digits)
        .expect("two digits hold a byte")
        .into()
}
