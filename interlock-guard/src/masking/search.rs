//! Finds the secret files, quickly enough to do so for every command.
//!
//! Folders are searched from the roots outwards. The nearest are checked on each call, and listed
//! again only if they have changed. The rest are swept once a minute.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, SystemTime};

use interlock_host::files::{FileError, IoContext};
use interlock_host::paths::AbsPath;
use interlock_host::sys;
use rustc_hash::FxHashSet;

use super::kept::Kept;
use super::listings::{Cache, Listing, Listings};
use crate::site::Site;

const NEAR_DIRS: usize = 128;
const MAX_DIRS: usize = 2_000;
const MAX_ENTRIES: usize = 50_000;
const MAX_ENTRIES_IN_DIR: usize = 10_000;
const MAX_FILES_IN_DIR: usize = 64;
/// How many folders down a project is searched, and a folder elsewhere that a rule names.
const PROJECT_DEPTH: usize = 8;
const OTHER_DEPTH: usize = 2;
const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// The coarsest clock of a file system. Two changes within it may leave the same time.
const CLOCK_STEP: Duration = Duration::from_secs(2);
/// With fewer folders than this, listing them is as quick as a cache.
const MIN_CACHED_DIRS: usize = 8;

/// Dependencies, caches and logs.
#[rustfmt::skip]
const SKIPPED_DIRS: [&str; 27] = [
    ".git", ".hg", ".svn", ".jj", "node_modules", "bower_components", ".pnpm-store", ".yarn", ".next", ".nuxt",
    ".turbo", ".cache", "vendor", "target", "Pods", ".gradle", ".terraform", ".venv", "venv", "virtenv",
    "site-packages", "__pycache__", ".mypy_cache", ".tox", "logs", "cliextensions", "telemetry",
];
/// Stores that hold nothing in the clear, and Interlock's own.
#[rustfmt::skip]
const OPAQUE_STORES: [&str; 12] = [
    ".interlock", ".gnupg", ".password-store", "Keychains", "keyrings", "firefox", "Firefox", "google-chrome",
    "Chrome", "chromium", "shadow", "gshadow",
];
#[rustfmt::skip]
const SKIPPED_EXTENSIONS: [&str; 20] = [
    "pub", "crt", "gpg", "db", "sqlite", "log", "lock", "csv", "parquet", "sql", "md", "html", "pdf", "png",
    "jpg", "svg", "zip", "gz", "p12", "jks",
];

struct Search<'a> {
    kept: &'a Kept<'a>,
    now: SystemTime,
    /// Each folder with how much further down to go.
    pending: VecDeque<(AbsPath, usize)>,
    visited: FxHashSet<OsString>,
    entries: usize,
}

/// The files that the policies keep from the actor, the likeliest to matter first.
pub(super) fn secret_files(
    site: &Site,
    kept: &Kept<'_>,
    now: SystemTime,
) -> Result<Vec<AbsPath>, FileError> {
    let mut search = Search::new(site, kept, now);
    let cache = Cache::new(&site.home, &site.places.repos, &kept.hash());
    let mut listings = cache.read();
    let mut files = kept.named_files();
    files.retain(|file| !is_opaque(file) && file.is_file() && kept.holds(file));

    let mut has_changed = search.check_near(&mut listings, &mut files)?;
    // However large the project, a dotenv file beside the command or above it is found at once.
    for dir in site.cwd.and_above() {
        let is_ours = dir == site.cwd || site.places.can_be_project(&dir);
        if is_ours && !listings.near.contains_key(dir.as_os_str()) {
            let listing = search.list(&dir)?;
            files.extend(listing.secret_files.iter().map(|name| dir.locate(name)));
        }
    }
    if !search.pending.is_empty() {
        let age = listings.swept_at.map(|then| now.duration_since(then));
        if !matches!(age, Some(Ok(age)) if age < SWEEP_INTERVAL) {
            listings.far = search.sweep()?;
            listings.swept_at = Some(now);
            has_changed = true;
        }
        files.extend(
            listings
                .far
                .iter()
                .filter_map(|path| AbsPath::new(Path::new(path))),
        );
    }
    if has_changed && listings.near.len() >= MIN_CACHED_DIRS {
        cache.write(&listings);
    }
    let mut distinct = FxHashSet::default();
    files.retain(|file| distinct.insert(file.as_os_str().to_owned()));
    // A large folder of kept files must not crowd the dotenv files out.
    files.sort_by_key(|file| !is_dotted(file));
    Ok(files)
}

impl<'a> Search<'a> {
    fn new(site: &Site, kept: &'a Kept<'a>, now: SystemTime) -> Self {
        let mut pending = VecDeque::new();
        for root in &site.places.repos {
            pending.push_back((root.clone().into(), PROJECT_DEPTH));
        }
        pending.push_back((site.home.user.clone(), 0));
        for dir in kept.named_dirs() {
            if site.is_in_work_tree(&dir) {
                pending.push_back((dir, PROJECT_DEPTH));
            } else if !is_opaque(&dir) {
                pending.push_back((dir, OTHER_DEPTH));
            }
        }
        Self {
            kept,
            now,
            pending,
            visited: FxHashSet::default(),
            entries: 0,
        }
    }

    /// Brings the listings of the nearest folders up to date, and says whether any has changed.
    fn check_near(
        &mut self,
        listings: &mut Listings,
        files: &mut Vec<AbsPath>,
    ) -> Result<bool, FileError> {
        let mut earlier = std::mem::take(&mut listings.near);
        let mut has_changed = false;
        while listings.near.len() < NEAR_DIRS
            && let Some((dir, depth)) = self.next_dir()
        {
            let Ok(metadata) = dir.metadata() else {
                continue;
            };
            let changed_at = self.settled_time(&metadata);
            let listing = match earlier.remove(dir.as_os_str()) {
                Some(known) if changed_at.is_some() && known.changed_at == changed_at => known,
                known => {
                    let listing = Listing {
                        changed_at,
                        ..self.list(&dir)?
                    };
                    has_changed |= known.as_ref() != Some(&listing);
                    listing
                }
            };
            files.extend(listing.secret_files.iter().map(|name| dir.locate(name)));
            self.descend(&dir, depth, &listing);
            listings.near.insert(dir.as_os_str().into(), listing);
        }
        // A folder that new ones have pushed out of the nearest must not be forgotten until the next sweep.
        for (dir, listing) in earlier {
            for name in listing.secret_files {
                listings.far.push(Path::new(&dir).join(name).into());
            }
        }
        if self.pending.is_empty() {
            listings.far.clear();
        }
        Ok(has_changed)
    }

    /// The secret files in the folders that are left.
    fn sweep(&mut self) -> Result<Vec<OsString>, FileError> {
        let mut files = Vec::new();
        while let Some((dir, depth)) = self.next_dir() {
            let listing = self.list(&dir)?;
            files.extend(
                listing
                    .secret_files
                    .iter()
                    .map(|name| dir.join(name).into()),
            );
            self.descend(&dir, depth, &listing);
        }
        Ok(files)
    }

    fn next_dir(&mut self) -> Option<(AbsPath, usize)> {
        while self.visited.len() < MAX_DIRS && self.entries < MAX_ENTRIES {
            let (dir, depth) = self.pending.pop_front()?;
            if self.visited.insert(dir.as_os_str().into()) {
                return Some((dir, depth));
            }
        }
        None
    }

    fn descend(&mut self, dir: &AbsPath, depth: usize, listing: &Listing) {
        if let Some(depth) = depth.checked_sub(1) {
            let room = MAX_DIRS.saturating_sub(self.visited.len() + self.pending.len());
            for name in listing.dirs.iter().take(room) {
                self.pending.push_back((dir.locate(name), depth));
            }
        }
    }

    fn settled_time(&self, dir: &Metadata) -> Option<(i64, i64)> {
        let age = self.now.duration_since(dir.modified().ok()?).ok()?;
        (age > CLOCK_STEP).then(|| sys::changed_at(dir))
    }

    fn list(&mut self, dir: &AbsPath) -> Result<Listing, FileError> {
        let mut listing = Listing::default();
        let Some(entries) = if_within_reach(dir.read_dir()).doing("list", dir)? else {
            return Ok(listing);
        };
        let kept = self.kept.in_dir(dir);
        for entry in entries.take(MAX_ENTRIES_IN_DIR) {
            self.entries += 1;
            let Some(entry) = if_within_reach(entry).doing("list", dir)? else {
                break;
            };
            let name = entry.file_name();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !has_skipped_extension(&name) && kept.holds(&name) {
                    listing.secret_files.push(name);
                }
            } else if !SKIPPED_DIRS.iter().any(|skipped| name == *skipped) && name != ".interlock" {
                listing.dirs.push(name);
            }
        }
        listing.dirs.sort();
        listing.dirs.truncate(MAX_DIRS);
        listing.secret_files.sort();
        listing.secret_files.truncate(MAX_FILES_IN_DIR);
        Ok(listing)
    }
}

/// `None` for what is gone or closed to this user, and so to the user's commands too.
pub(super) fn if_within_reach<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    match result {
        Err(error)
            if matches!(
                error.kind(),
                NotFound | PermissionDenied | NotADirectory | InvalidFilename
            ) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn is_opaque(path: &Path) -> bool {
    OPAQUE_STORES
        .iter()
        .any(|name| path.file_name() == Some(OsStr::new(name)))
}

fn has_skipped_extension(name: &OsStr) -> bool {
    // `.env.db` is a dotenv file.
    let is_skipped = |extension: &OsStr| {
        SKIPPED_EXTENSIONS
            .iter()
            .any(|skipped| extension == *skipped)
    };
    Path::new(name).extension().is_some_and(is_skipped) && !is_dotted(Path::new(name))
}

fn is_dotted(file: &Path) -> bool {
    file.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
