//! Reads a repository through a library, which runs nothing that the repository configures.

use std::path::{Path, PathBuf};

use git2::{Commit, ErrorCode, Repository, Tree};

use crate::policy_file::Store;
use crate::project::normalize;
use crate::{Error, IoContext, Result, files};

/// A repository with a work tree.
pub struct Repo {
    pub(crate) git: Repository,
    root: PathBuf,
}

/// The files of one commit, by their paths from the root.
pub struct Revision<'r> {
    repo: &'r Repo,
    name: String,
    pub(crate) tree: Tree<'r>,
}

impl Repo {
    /// The repository whose work tree holds this folder.
    pub fn discover(folder: &Path) -> Result<Self> {
        let root = crate::project::work_tree(folder)
            .ok_or_else(|| Error::Unavailable(format!("{} is not in a git repository", folder.display())))?;
        Ok(Self { git: Repository::open(root)?, root: root.into() })
    }

    /// The top of its work tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn commit(&self, name: &str) -> Result<Commit<'_>> {
        self.git.revparse_single(name).and_then(|object| object.peel_to_commit()).map_err(|error| {
            let branch = name.strip_prefix("origin/").unwrap_or(name);
            let fetch = format!("git fetch {}origin {branch}:refs/remotes/origin/{branch}", self.unshallow());
            let why = error.message();
            Error::Unavailable(format!(
                "`{name}` is no commit in this clone ({why}); `{fetch}` gets it as `origin/{branch}`"
            ))
        })
    }

    fn unshallow(&self) -> &'static str {
        if self.git.is_shallow() { "--unshallow " } else { "" }
    }

    /// The commit with this name, in any of git's spellings.
    pub fn revision(&self, name: &str) -> Result<Revision<'_>> {
        Ok(Revision { repo: self, name: name.into(), tree: self.commit(name)?.tree()? })
    }
}

impl Revision<'_> {
    /// A file's bytes, if the commit has it. Symlinks within the commit are followed.
    pub fn bytes(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        const MOST_LINKS: usize = 16;
        let mut path = normalize(path);
        'resolve: for _ in 0..MOST_LINKS {
            let mut walked = PathBuf::new();
            for name in &path.clone() {
                walked.push(name);
                let entry = match self.tree.get_path(&walked) {
                    Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
                    entry => entry?,
                };
                if entry.filemode() == i32::from(git2::FileMode::Link) {
                    let target = String::from_utf8_lossy(self.repo.git.find_blob(entry.id())?.content()).into_owned();
                    let rest = path.strip_prefix(&walked).unwrap_or(&path);
                    path = normalize(&walked.with_file_name("").join(target).join(rest));
                    if !matches!(path.components().next(), Some(std::path::Component::Normal(_))) {
                        return Err(Error::Unavailable(format!(
                            "{} leads out of the repository",
                            self.label(&walked).display()
                        )));
                    }
                    continue 'resolve;
                } else if walked == path {
                    return Ok(Some(self.repo.git.find_blob(entry.id())?.content().into()));
                }
            }
        }
        Err(Error::Unavailable(format!("{} is a loop of symlinks", self.label(&path).display())))
    }
}

impl Store for Revision<'_> {
    fn read(&self, path: &Path) -> Result<Option<String>> {
        self.bytes(path)?.map(|bytes| files::text_from(bytes.as_slice()).doing("read", self.label(path))).transpose()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        normalize(path)
    }

    fn label(&self, path: &Path) -> PathBuf {
        format!("{}:{}", self.name, path.display()).into()
    }
}
