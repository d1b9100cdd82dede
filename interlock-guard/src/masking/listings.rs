//! What is remembered of the folders that were searched for secret files: names, and never a value.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use interlock_host::files::{FileError, Replacement};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::sys;
use interlock_ir::Hash;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// What matters in one folder.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Listing {
    /// When the folder last changed, unless that was too recently to tell from the next change.
    pub(super) changed_at: Option<(i64, i64)>,
    /// The names of its folders with `/` between them, which is quicker to load than a list.
    pub(super) dirs: String,
    pub(super) secret_files: Vec<String>,
}

impl Listing {
    /// The paths of the secret files, if this is the listing of that folder.
    pub(super) fn paths_in(&self, dir: &Path) -> impl Iterator<Item = PathBuf> {
        self.secret_files.iter().map(|name| dir.join(name))
    }
}

/// The outcome of a search.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Listings {
    /// The folders nearest to the roots, by their paths.
    pub(super) near: FxHashMap<String, Listing>,
    /// The paths of the secret files in all other folders.
    pub(super) far: Vec<OsString>,
    /// When those were searched for.
    pub(super) swept_at: Option<SystemTime>,
}

/// Where the listings of one project are kept. Nothing here can fail a call.
pub(super) struct Cache {
    file: PathBuf,
    /// The roots and the policies that the listings hold for.
    key: String,
}

impl Cache {
    pub(super) fn new(home: &Home, roots: &[RealPath], policies: &Hash) -> Self {
        let roots = Hash::of(format!("{roots:?}").as_bytes());
        // Projects share 256 files, so the cache cannot grow without end.
        let name = format!("secret-files-{}", &roots.digits()[..2]);
        Self {
            file: home.cache().join(name),
            key: format!("{roots} {policies}"),
        }
    }

    /// The last search's listings, or none.
    pub(super) fn read(&self) -> Listings {
        // Opening a pipe would wait for a writer.
        if self.file.is_file()
            && let Ok(bytes) = fs::read(&self.file)
            && let Some(rest) = bytes.strip_prefix(self.key.as_bytes())
            && let Ok(listings) = postcard::from_bytes(rest)
        {
            return listings;
        }
        Listings::default()
    }

    pub(super) fn write(&self, listings: &Listings) {
        let Some(dir) = self.file.parent() else {
            return;
        };
        // The Interlock folder itself is made only when the user sets Interlock up.
        _ = sys::private_dir().recursive(false).create(dir);
        if dir.is_dir()
            && let Ok(bytes) = postcard::to_allocvec(listings)
        {
            _ = self.replace(&bytes);
        }
    }

    fn replace(&self, bytes: &[u8]) -> Result<(), FileError> {
        let mut file = Replacement::with_mode(&self.file, 0o600)?;
        file.append(self.key.as_bytes())?;
        file.append(bytes)?;
        file.commit()
    }
}
