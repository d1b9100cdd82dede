//! Finds the secret files, quickly enough to do so for every command.
//!
//! Folders are searched from the roots outwards. The nearest are checked on each call, and listed
//! again only if they have changed. The rest are swept once a minute.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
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
const SKIPPED_DIRS: [&str; 28] = [
    ".git", ".hg", ".svn", ".jj", "node_modules", "bower_components", ".pnpm-store", ".yarn", ".next", ".nuxt",
    ".turbo", ".cache", "vendor", "target", "Pods", ".gradle", ".terraform", ".venv", "venv", "virtenv",
    "site-packages", "__pycache__", ".mypy_cache", ".tox", "logs", "cliextensions", "telemetry", ".interlock",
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

/// Lists folders, within one budget of entries.
struct Search<'a> {
    kept: &'a Kept<'a>,
    now: SystemTime,
    entries: usize,
}

/// The folders of a search, from the roots outwards, up to a number.
struct Walk {
    /// Each folder with how much further down to go.
    pending: VecDeque<(PathBuf, usize)>,
    seen: FxHashSet<OsString>,
    max_dirs: usize,
    /// Whether a folder was left out.
    is_cut: bool,
}

/// The files that the policies keep from the actor, the likeliest to matter first.
pub(super) fn secret_files(
    site: &Site,
    kept: &Kept<'_>,
    now: SystemTime,
) -> Result<Vec<PathBuf>, FileError> {
    let mut search = Search {
        kept,
        now,
        entries: 0,
    };
    let cache = Cache::new(&site.home, &site.places.repos, &kept.hash());
    let mut listings = cache.read();
    let mut files = Vec::new();
    for file in kept.named_files() {
        if !is_opaque(&file) && file.is_file() && kept.holds(&file) {
            files.push(file.to_path_buf());
        }
    }

    let starts = starts(site, kept);
    let mut near = Walk::new(&starts, NEAR_DIRS);
    let mut has_changed = search.check_near(&mut near, &mut listings, &mut files)?;
    // However large the project, a dotenv file beside the command or above it is found at once.
    for dir in site.cwd.and_above() {
        let is_ours = dir == site.cwd || site.places.can_be_project(&dir);
        if is_ours && !near.seen.contains(dir.as_os_str()) {
            files.extend(search.list(&dir)?.paths_in(&dir));
        }
    }
    if near.is_cut {
        let age = listings.swept_at.map(|then| now.duration_since(then));
        if !matches!(age, Some(Ok(age)) if age < SWEEP_INTERVAL) {
            listings.far = search.sweep(Walk::new(&starts, MAX_DIRS), &listings)?;
            listings.swept_at = Some(now);
            has_changed = true;
        }
        files.extend(listings.far.iter().map(PathBuf::from));
    } else {
        listings.far.clear();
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

/// The folders that a search starts in, each with how far down to go.
fn starts(site: &Site, kept: &Kept<'_>) -> Vec<(PathBuf, usize)> {
    let mut starts = Vec::new();
    for root in &site.places.repos {
        starts.push((root.to_path_buf(), PROJECT_DEPTH));
    }
    starts.push((site.home.user.to_path_buf(), 0));
    for dir in kept.named_dirs() {
        if site.is_in_work_tree(&dir) {
            starts.push((dir.to_path_buf(), PROJECT_DEPTH));
        } else if !is_opaque(&dir) {
            starts.push((dir.to_path_buf(), OTHER_DEPTH));
        }
    }
    starts
}

impl Walk {
    fn new(starts: &[(PathBuf, usize)], max_dirs: usize) -> Self {
        let mut walk = Self {
            pending: VecDeque::new(),
            seen: FxHashSet::default(),
            max_dirs,
            is_cut: false,
        };
        for (dir, depth) in starts {
            walk.add(dir.clone(), *depth);
        }
        walk
    }

    fn add(&mut self, dir: PathBuf, depth: usize) {
        if self.seen.len() == self.max_dirs {
            self.is_cut = true;
        } else if self.seen.insert(dir.as_os_str().into()) {
            self.pending.push_back((dir, depth));
        }
    }

    fn descend(&mut self, dir: &Path, depth: usize, listing: &Listing) {
        for name in listing.dirs.split_terminator('/') {
            if depth == 0 || self.is_cut {
                break;
            }
            self.add(dir.join(name), depth - 1);
        }
    }
}

impl Search<'_> {
    /// Brings the listings of the nearest folders up to date, and says whether any has changed.
    fn check_near(
        &mut self,
        walk: &mut Walk,
        listings: &mut Listings,
        files: &mut Vec<PathBuf>,
    ) -> Result<bool, FileError> {
        let mut earlier = std::mem::take(&mut listings.near);
        listings.near.reserve(earlier.len());
        let mut has_changed = false;
        while self.entries < MAX_ENTRIES
            && let Some((dir, depth)) = walk.pending.pop_front()
        {
            let Ok(metadata) = dir.metadata() else {
                continue;
            };
            let changed_at = self.settled_time(&metadata);
            let key = dir.to_string_lossy().into_owned();
            let listing = match earlier.remove(&key) {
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
            files.extend(listing.paths_in(&dir));
            walk.descend(&dir, depth, &listing);
            listings.near.insert(key, listing);
        }
        // A folder that new ones have pushed out of the nearest must not be forgotten until the next sweep.
        for (dir, listing) in earlier {
            listings
                .far
                .extend(listing.paths_in(dir.as_ref()).map(PathBuf::into_os_string));
        }
        Ok(has_changed)
    }

    /// The secret files beyond the nearest folders.
    fn sweep(&mut self, mut walk: Walk, listings: &Listings) -> Result<Vec<OsString>, FileError> {
        let mut files = Vec::new();
        while self.entries < MAX_ENTRIES
            && let Some((dir, depth)) = walk.pending.pop_front()
        {
            if let Some(listing) = listings.near.get(&*dir.to_string_lossy()) {
                walk.descend(&dir, depth, listing);
            } else {
                let listing = self.list(&dir)?;
                files.extend(listing.paths_in(&dir).map(PathBuf::into_os_string));
                walk.descend(&dir, depth, &listing);
            }
        }
        Ok(files)
    }

    fn settled_time(&self, dir: &Metadata) -> Option<(i64, i64)> {
        let age = self.now.duration_since(dir.modified().ok()?).ok()?;
        (age > CLOCK_STEP).then(|| sys::changed_at(dir))
    }

    fn list(&mut self, dir: &Path) -> Result<Listing, FileError> {
        let entries = if_within_reach(dir.read_dir()).doing("list", dir)?;
        let (Some(entries), Some(dir)) = (entries, AbsPath::new(dir)) else {
            return Ok(Listing::default());
        };
        let kept = self.kept.in_dir(&dir);
        let mut dirs = Vec::new();
        let mut secret_files = Vec::new();
        for entry in entries.take(MAX_ENTRIES_IN_DIR) {
            self.entries += 1;
            let Some(entry) = if_within_reach(entry).doing("list", &dir)? else {
                break;
            };
            let Ok(name) = entry.file_name().into_string() else {
                continue;
            };
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if kept.holds(&name) && !has_skipped_extension(name.as_ref()) {
                    secret_files.push(name);
                }
            } else if !SKIPPED_DIRS.contains(&name.as_str()) {
                dirs.push(name);
            }
        }
        dirs.sort();
        secret_files.sort();
        secret_files.truncate(MAX_FILES_IN_DIR);
        Ok(Listing {
            changed_at: None,
            dirs: dirs.join("/"),
            secret_files,
        })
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

fn has_skipped_extension(name: &Path) -> bool {
    // `.env.db` is a dotenv file.
    let is_skipped = |extension: &OsStr| {
        SKIPPED_EXTENSIONS
            .iter()
            .any(|skipped| extension == *skipped)
    };
    name.extension().is_some_and(is_skipped) && !is_dotted(name)
}

fn is_dotted(file: &Path) -> bool {
    file.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
