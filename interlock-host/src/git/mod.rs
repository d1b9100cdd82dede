//! Reads a repository through a library, which runs nothing that the repository configures.

mod layout;
mod lookup;

use std::path::{Path, PathBuf};

use git2::{Commit, ErrorCode, Repository, Tree};

pub use self::layout::Layout;
use self::lookup::Lookup;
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
    lookup: Lookup<'r>,
}

impl Repo {
    /// The repository whose work tree holds this folder.
    pub fn discover(folder: &Path) -> Result<Self> {
        let root = crate::project::work_tree(folder).ok_or_else(|| {
            Error::Unavailable(format!("{} is not in a git repository", folder.display()))
        })?;
        Ok(Self {
            git: Repository::open(root)?,
            root: root.into(),
        })
    }

    /// The top of its work tree.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn commit(&self, name: &str) -> Result<Commit<'_>> {
        self.git.revparse_single(name).and_then(|object| object.peel_to_commit()).map_err(|error| {
            let branch = name.trim_start_matches("refs/remotes/").trim_start_matches("origin/");
            let branch = branch.split(['~', '^']).next().unwrap_or(branch);
            let fetch = format!("git fetch {}origin {branch}:refs/remotes/origin/{branch}", self.unshallow());
            let why = error.message();
            Error::Unavailable(format!(
                "`{name}` is no commit in this clone ({why}); `{fetch}` gets it as `origin/{branch}`"
            ))
        })
    }

    pub(crate) fn unshallow(&self) -> &'static str {
        if self.git.is_shallow() {
            "--unshallow "
        } else {
            ""
        }
    }

    /// The commit with this name, in any of git's spellings.
    pub fn revision(&self, name: &str) -> Result<Revision<'_>> {
        self.revision_of(name, &self.commit(name)?)
    }

    pub(crate) fn revision_of<'r>(
        &'r self,
        name: &str,
        commit: &Commit<'r>,
    ) -> Result<Revision<'r>> {
        Ok(Revision {
            repo: self,
            name: name.into(),
            lookup: Lookup::new(&self.git, commit.tree()?),
        })
    }

    /// The files that git would measure a merge of these two named commits from.
    pub(crate) fn fork(
        &self,
        [(ours, base), (theirs, head)]: [(&str, &Commit<'_>); 2],
    ) -> Result<Revision<'_>> {
        let refuse =
            |problem: &str| Error::Unavailable(format!("`{ours}` and `{theirs}` have {problem}"));
        let tangled = || {
            refuse(&format!(
                "several merge bases; merge `{ours}` into the branch, or rebase it"
            ))
        };
        let found = self
            .git
            .merge_bases(base.id(), head.id())
            .map(|ids| ids.to_vec())
            .unwrap_or_default();
        let tree = match found[..] {
            [] if self.git.is_shallow() => {
                return Err(refuse(
                    "no commit in common; the clone is shallow: run `git fetch --unshallow`, or check out with `fetch-depth: 0`",
                ));
            }
            [] => return Err(refuse("no commit in common; their histories are unrelated")),
            [only] => self.git.find_commit(only)?.tree()?,
            // Measured from just one of them, undoing what the other did would not show.
            [first, second] => {
                // What the merge makes stays in memory, so nothing is written into the repository.
                self.git
                    .odb()?
                    .add_new_mempack_backend(i32::from(i16::MAX))?;
                let (first, second) = (self.git.find_commit(first)?, self.git.find_commit(second)?);
                let mut both = self.git.merge_commits(&first, &second, None)?;
                if both.has_conflicts() {
                    return Err(tangled());
                }
                self.git.find_tree(both.write_tree_to(&self.git)?)?
            }
            _ => return Err(tangled()),
        };
        Ok(Revision {
            repo: self,
            name: "the merge base".into(),
            lookup: Lookup::new(&self.git, tree),
        })
    }

    /// The files from which `head` left `base`, or the base's own if this clone does not show that.
    pub fn branch_point(&self, base: &str, head: &str) -> Result<Revision<'_>> {
        let from = self.commit(base)?;
        let fork = self
            .commit(head)
            .and_then(|tip| self.fork([(base, &from), (head, &tip)]));
        fork.or_else(|_| self.revision_of(base, &from))
    }

    /// Whether anything beneath a path differs from `since`, in `head` or else in the work tree.
    pub fn has_changed(
        &self,
        path: &Path,
        since: &Revision<'_>,
        head: Option<&Revision<'_>>,
    ) -> Result<bool> {
        let mut options = git2::DiffOptions::new();
        options
            .disable_pathspec_match(true)
            .pathspec(crate::project::uri_body(path))?;
        let changes = match head {
            Some(head) => self.git.diff_tree_to_tree(
                Some(since.tree()),
                Some(head.tree()),
                Some(&mut options),
            )?,
            None => self
                .git
                .diff_tree_to_workdir_with_index(Some(since.tree()), Some(&mut options))?,
        };
        Ok(changes.deltas().len() > 0)
    }

    /// The library's own handle, for questions that only one caller asks.
    pub fn library(&self) -> &Repository {
        &self.git
    }

    /// The branch that a remote's HEAD names, as far as this clone knows.
    pub fn default_branch(&self, remote: &str) -> Option<String> {
        let head = self
            .git
            .find_reference(&format!("refs/remotes/{remote}/HEAD"))
            .ok()?;
        let target = String::from_utf8_lossy(head.symbolic_target_bytes()?).into_owned();
        target
            .strip_prefix(&format!("refs/remotes/{remote}/"))
            .map(String::from)
    }

    /// What has been merged: the default branch, here and on `origin`, or HEAD if there is none.
    pub fn merged(&self) -> Merged<'_> {
        let branches = self
            .default_branch("origin")
            .map_or(vec!["main".into(), "master".into()], |name| vec![name]);
        let names = branches.iter().flat_map(|name| {
            [
                format!("refs/heads/{name}"),
                format!("refs/remotes/origin/{name}"),
            ]
        });
        let tree = |name: String| match self
            .git
            .find_reference(&name)
            .and_then(|found| found.peel_to_tree())
        {
            Err(error)
                if matches!(error.code(), ErrorCode::NotFound | ErrorCode::UnbornBranch)
                    && error.class() == git2::ErrorClass::Reference =>
            {
                None
            }
            found => Some(found.ok().map(|tree| Lookup::new(&self.git, tree))),
        };
        let trees: Vec<_> = names.filter_map(tree).collect();
        Merged(if trees.is_empty() {
            tree("HEAD".into()).into_iter().collect()
        } else {
            trees
        })
    }
}

impl<'r> Revision<'r> {
    pub(crate) fn tree(&self) -> &Tree<'r> {
        &self.lookup.root
    }

    pub(crate) fn lacks(&self, path: &Path) -> bool {
        self.lookup.lacks(path)
    }

    /// A file's bytes, if the commit has it. Symlinks within the commit are followed.
    pub fn bytes(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        self.locate(path)?
            .map(|(_, id)| Ok(self.repo.git.find_blob(id)?.content().into()))
            .transpose()
    }

    /// The path that a file has once symlinks are followed, and its id.
    pub(crate) fn locate(&self, path: &Path) -> Result<Option<(PathBuf, git2::Oid)>> {
        const MOST_LINKS: usize = 16;
        let mut path = normalize(path);
        'resolve: for _ in 0..MOST_LINKS {
            let mut walked = PathBuf::new();
            for name in &path.clone() {
                walked.push(name);
                let entry = match self.tree().get_path(&walked) {
                    Err(error) if error.code() == ErrorCode::NotFound => return Ok(None),
                    entry => entry?,
                };
                if entry.filemode() == i32::from(git2::FileMode::Link) {
                    let target =
                        String::from_utf8_lossy(self.repo.git.find_blob(entry.id())?.content())
                            .into_owned();
                    let rest = path.strip_prefix(&walked).unwrap_or(&path);
                    path = normalize(&walked.with_file_name("").join(target).join(rest));
                    if !matches!(
                        path.components().next(),
                        Some(std::path::Component::Normal(_))
                    ) {
                        return Err(Error::Unavailable(format!(
                            "{} leads out of the repository",
                            self.label(&walked).display()
                        )));
                    }
                    continue 'resolve;
                } else if walked == path {
                    return Ok(Some((path, entry.id())));
                }
            }
        }
        Err(Error::Unavailable(format!(
            "{} is a loop of symlinks",
            self.label(&path).display()
        )))
    }
}

impl Store for Revision<'_> {
    fn read(&self, path: &Path) -> Result<Option<String>> {
        self.bytes(path)?
            .map(|bytes| files::text_from(bytes.as_slice()).doing("read", self.label(path)))
            .transpose()
    }

    fn identity(&self, path: &Path) -> PathBuf {
        normalize(path)
    }

    fn label(&self, path: &Path) -> PathBuf {
        format!("{}:{}", self.name, path.display()).into()
    }
}

/// The files of the default branch. A tree that cannot be read is `None`, and holds every path.
pub struct Merged<'r>(Vec<Option<Lookup<'r>>>);

impl Merged<'_> {
    /// Whether this path, from the root, is on the default branch or cannot be shown not to be.
    pub fn contains(&self, relative: &Path) -> bool {
        let is_absent = |tree: &Lookup<'_>| tree.lacks(relative);
        relative.as_os_str().is_empty()
            || !self
                .0
                .iter()
                .all(|tree| tree.as_ref().is_some_and(is_absent))
    }
}
