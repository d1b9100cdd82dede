//! What each stand-in holds, so that git inside sees no change in it and never adds it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use interlock_host::files;
use interlock_host::git::{FileMode, GitError, Layout, Repo};
use interlock_host::paths::{AbsPath, PathKind, RealPath, RepoPath};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::Format;

/// What a command finds at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Unreadable,
    Plain(Vec<u8>),
    Executable(Vec<u8>),
}

/// The stand-ins for the hidden files as they are now.
#[derive(Default)]
pub(super) struct Contents {
    pub by_path: BTreeMap<AbsPath, Content>,
    /// The files that they were made from.
    pub sources: Vec<PathBuf>,
}

/// A hidden file.
pub(crate) type Hidden<'p> = (&'p AbsPath, Option<Format>);

impl Contents {
    /// `can_use_git` says whether the command can read a path of a work tree or a git folder.
    /// Git's list of files to ignore keeps a stand-in once it `is_covered`.
    pub(super) fn of(
        hidden: &[Hidden<'_>],
        can_use_git: impl Fn(&Path) -> bool,
        is_covered: impl Fn(&AbsPath) -> bool,
    ) -> Self {
        let mut contents = Self::default();
        let mut by_work_tree: BTreeMap<RealPath, Vec<Hidden<'_>>> = BTreeMap::new();
        for &(path, format) in hidden {
            if format.is_some() {
                contents.sources.push(path.to_path_buf());
                contents.by_path.insert(path.clone(), Content::Unreadable);
            }
            let dir = path.locate("..");
            let root = can_use_git(&dir).then(|| RealPath::resolve(&dir).work_tree());
            match root.flatten() {
                Some(root) => by_work_tree.entry(root).or_default().push((path, format)),
                None => contents.mask(path, format),
            }
        }
        let mut excluded = BTreeMap::new();
        for (root, hidden) in by_work_tree {
            // Where git cannot be asked, the files stay unreadable, and so cannot be committed either.
            _ = contents.add_work_tree(&root, &hidden, &can_use_git, &mut excluded);
        }
        for (list, untracked) in excluded {
            if !untracked.is_empty() || is_covered(&list) {
                contents.exclude(list, &untracked);
            }
        }
        contents
    }

    fn mask(&mut self, path: &AbsPath, format: Option<Format>) {
        if let Some(format) = format
            && let Ok(text) = open_exactly(path).and_then(files::text_from)
        {
            self.by_path
                .insert(path.clone(), Content::Plain(format.mask(&text).into()));
        }
    }

    fn add_work_tree<'p>(
        &mut self,
        root: &RealPath,
        hidden: &[Hidden<'p>],
        can_use_git: impl Fn(&Path) -> bool,
        excluded: &mut BTreeMap<AbsPath, Vec<(Hidden<'p>, RepoPath)>>,
    ) -> Result<(), GitError> {
        let layout = Layout::of(root)?.filter(|layout| can_use_git(&layout.common.join("objects")));
        let Some((layout, repo)) = layout.zip(Repo::at(root)?) else {
            for (path, format) in hidden {
                self.mask(path, *format);
            }
            return Ok(());
        };
        let repo = repo.narrowed_to(&Vec::from_iter(
            hidden.iter().filter_map(|(path, _)| path.relative_to(root)),
        ))?;
        let list = layout.common.locate("info/exclude");
        self.sources
            .extend([layout.own.join("index"), list.to_path_buf()]);
        let untracked = excluded.entry(list).or_default();
        for &(path, format) in hidden {
            let Some(name) = path.relative_to(root) else {
                continue;
            };
            let above = path
                .ancestors()
                .skip(1)
                .take_while(|dir| dir.starts_with(root));
            self.sources.extend(above.map(|dir| dir.join(".gitignore")));
            if repo.tracks(&name)? {
                if format.is_some() {
                    self.by_path.insert(path.clone(), staged(&repo, &name)?);
                }
            } else if repo.is_ignored(&name, PathKind::File)? {
                self.mask(path, format);
            } else {
                untracked.push(((path, format), name));
            }
        }
        Ok(())
    }

    /// Gives git's own list of files to ignore a stand-in, which names these too.
    fn exclude(&mut self, list: AbsPath, untracked: &[(Hidden<'_>, RepoPath)]) {
        let Ok(mut text) = read_or_make(&list) else {
            return;
        };
        for ((path, format), name) in untracked {
            let name = name.as_os_str().as_bytes();
            text.extend(b"\n/");
            for &byte in name {
                match byte {
                    b'\n' | b'\r' => text.push(b'?'),
                    b'*' | b'?' | b'[' | b'\\' | b' ' => text.extend([b'\\', byte]),
                    _ => text.push(byte),
                }
            }
            self.mask(path, *format);
        }
        text.push(b'\n');
        self.by_path.insert(list, Content::Plain(text));
    }
}

/// The version in the index, which git gives to anybody who asks for it.
fn staged(repo: &Repo, name: &RepoPath) -> Result<Content, GitError> {
    // A filter such as git-crypt would take the stored bytes for new content, and git would commit them.
    let file = match repo.staged_file(name)? {
        Some(file) if file.mode.is_regular() && !repo.has_attribute(name, "filter")? => file,
        _ => return Ok(Content::Unreadable),
    };
    let mut bytes = repo.blob(file.id)?;
    // Git takes another length for a change, without looking further.
    let length = repo.staged_length(name)?.map(|length| length as usize);
    if length != Some(bytes.len()) {
        let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').collect();
        let with_crlf = lines.join(&b"\r\n"[..]);
        if length == Some(with_crlf.len()) {
            bytes = with_crlf;
        }
    }
    Ok(match file.mode {
        FileMode::Executable => Content::Executable(bytes),
        _ => Content::Plain(bytes),
    })
}

/// Opens a regular file, with no symlink on the way: one could lead to any secret.
fn open_exactly(path: &Path) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(openat2(
        CWD,
        path,
        flags,
        Mode::empty(),
        ResolveFlags::NO_SYMLINKS,
    )?);
    if !file.metadata()?.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    Ok(file)
}

/// Only a file that exists can be mounted over. Git makes this one in each new repository.
fn read_or_make(list: &AbsPath) -> io::Result<Vec<u8>> {
    if !list.exists() && *RealPath::resolve(list) == *list {
        fs::create_dir_all(list.locate(".."))?;
        File::create_new(list)?;
    }
    files::bytes_from(open_exactly(list)?)
}
