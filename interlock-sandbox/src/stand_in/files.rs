//! The files that are mounted as stand-ins. Each is rewritten in place, so that every mount of it follows.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use interlock_host::files::{FileError, FileStamp, IoContext};
use interlock_host::paths::AbsPath;
use interlock_host::sys;
use tempfile::TempDir;

use super::content::{Content, Contents, Hidden};

/// Git inside notes a stand-in's time in the index that it shares with git outside. With
/// `core.checkStat=minimal` the same second would make the person's own change look like none.
const OLDER_BY: Duration = Duration::from_secs(2);

pub(crate) struct StandIns {
    work_dir: PathBuf,
    /// Made for the first stand-in.
    dir: Option<TempDir>,
    made: BTreeMap<AbsPath, (PathBuf, Content)>,
    /// The hidden files that they were made for.
    hidden: Vec<AbsPath>,
    sources: Vec<(PathBuf, Option<FileStamp>)>,
}

impl StandIns {
    pub(crate) fn new(work_dir: &Path) -> Self {
        Self {
            work_dir: work_dir.into(),
            dir: None,
            made: BTreeMap::new(),
            hidden: Vec::new(),
            sources: Vec::new(),
        }
    }

    /// Each path that has a stand-in, with the file to mount there.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&AbsPath, &PathBuf)> {
        self.made.iter().map(|(path, (file, _))| (path, file))
    }

    /// The files whose change calls for [`Self::refresh`].
    pub(crate) fn sources(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources.iter().map(|(path, _)| path)
    }

    /// The file to mount at a path. A new one is unreadable until it is refreshed.
    pub(crate) fn file_for(&mut self, path: &AbsPath) -> Result<PathBuf, FileError> {
        if let Some((file, _)) = self.made.get(path) {
            return Ok(file.clone());
        }
        let dir = match &self.dir {
            Some(dir) => dir,
            None => {
                let made = TempDir::with_prefix_in("stand-ins-", &self.work_dir);
                self.dir.insert(made.doing("write", &self.work_dir)?)
            }
        };
        let file = dir.path().join(self.made.len().to_string());
        File::create_new(&file)
            .and_then(|_| sys::set_mode(&file, 0))
            .doing("write", &file)?;
        self.made
            .insert(path.clone(), (file.clone(), Content::Unreadable));
        Ok(file)
    }

    /// Makes the stand-ins anew if anything that they were made from has changed.
    pub(crate) fn refresh(
        &mut self,
        hidden: &[Hidden<'_>],
        can_use_git: impl Fn(&Path) -> bool,
    ) -> Result<(), FileError> {
        let paths: Vec<_> = hidden.iter().map(|(path, _)| (*path).clone()).collect();
        let mut stamps = BTreeMap::new();
        let mut has_changed = paths != self.hidden;
        for (path, before) in &self.sources {
            let now = FileStamp::of(path);
            has_changed |= now != *before;
            stamps.insert(path.clone(), now);
        }
        if !has_changed {
            return Ok(());
        }
        let mut contents = Contents::of(hidden, can_use_git, |list| self.made.contains_key(list));
        self.hidden = paths;
        contents.sources.sort_unstable();
        contents.sources.dedup();
        // A source that is new has no stamp from before it was read, so it is read once more.
        self.sources.clear();
        for path in contents.sources {
            let stamp = stamps.remove(&path).flatten();
            self.sources.push((path, stamp));
        }
        for (path, content) in contents.by_path {
            let file = self.file_for(&path)?;
            if self.made[&path].1 != content {
                write(&file, &content, &path).doing("write", &file)?;
                self.made.insert(path, (file, content));
            }
        }
        Ok(())
    }
}

fn write(file: &Path, content: &Content, real: &Path) -> io::Result<()> {
    let (bytes, mode) = match content {
        Content::Unreadable => (&[][..], 0),
        Content::Plain(bytes) => (&bytes[..], 0o600),
        Content::Executable(bytes) => (&bytes[..], 0o700),
    };
    sys::set_mode(file, 0o600)?;
    // It is never empty in between, which a program that loads it meanwhile would take for no settings.
    let mut opened = File::options().write(true).open(file)?;
    opened.write_all(bytes)?;
    opened.set_len(bytes.len() as u64)?;
    let modified = real.metadata().and_then(|found| found.modified());
    opened.set_modified(modified.unwrap_or_else(|_| SystemTime::now()) - OLDER_BY)?;
    sys::set_mode(file, mode)
}
