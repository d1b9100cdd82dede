//! The repository's work trees, as they come and go during a run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use interlock_host::files::{self, FileError, FileStamp};
use interlock_host::git::Layout;
use interlock_host::paths::RealPath;
use interlock_sandbox::NameRules;

use super::refs::read_regular;

/// How long after git's list has changed a work tree in it may still be in the making.
const SETTLING_TIME: Duration = Duration::from_secs(2);
/// Git takes longer than this to make a work tree.
const LOOK_INTERVAL: Duration = Duration::from_micros(500);

pub(super) struct WorkTrees {
    rules: NameRules,
    root: RealPath,
    git_dir: RealPath,
    /// Git's list of linked work trees.
    list: PathBuf,
    list_stamp: Option<FileStamp>,
    unsettled_since: Option<Instant>,
    looked_at: Option<Instant>,
    /// The linked work trees that the rules have seen complete, with their `.git` files.
    complete: BTreeSet<RealPath>,
    /// The work trees that have been protected since they were empty, in this run, in the order of their making.
    made: Vec<RealPath>,
    /// The file that names such work trees for later runs.
    made_list: PathBuf,
}

impl WorkTrees {
    pub(super) fn new(
        rules: &NameRules,
        root: &RealPath,
        git_dir: &RealPath,
        work_dir: &Path,
    ) -> Result<Self, FileError> {
        let known = rules.work_trees();
        let trees = Self {
            rules: rules.clone(),
            root: root.clone(),
            git_dir: git_dir.clone(),
            list: git_dir.join("worktrees"),
            list_stamp: None,
            unsettled_since: None,
            looked_at: None,
            complete: known.iter().cloned().collect(),
            made: Vec::new(),
            made_list: work_dir.join("work-trees.json"),
        };
        // This run does not protect one that git no longer lists.
        trees
            .edit_list(|listed| listed.retain(|path| known.iter().any(|tree| ***tree == **path)))?;
        Ok(trees)
    }

    /// A damaged list names none.
    fn listed(&self) -> Result<BTreeSet<PathBuf>, FileError> {
        Ok(serde_json::from_slice(&read_regular(&self.made_list)?).unwrap_or_default())
    }

    fn edit_list(&self, edit: impl FnOnce(&mut BTreeSet<PathBuf>)) -> Result<(), FileError> {
        let before = self.listed()?;
        let mut listed = before.clone();
        edit(&mut listed);
        listed.retain(|path| path.to_str().is_some());
        if listed == before {
            return Ok(());
        }
        files::write(
            &self.made_list,
            serde_json::to_vec(&listed).expect("each path is text"),
        )
    }

    pub(super) fn root(&self) -> &RealPath {
        &self.root
    }

    /// The innermost work tree that holds a path.
    pub(super) fn holding(&self, path: &Path) -> Option<RealPath> {
        let trees = self
            .rules
            .work_trees()
            .into_iter()
            .filter(|tree| path.starts_with(tree));
        trees.max_by_key(|tree| tree.as_os_str().len())
    }

    /// Whether a work tree's protected files have always been protected. Any folder can be linked as
    /// a work tree once it has been filled.
    pub(super) fn is_sound(&self, tree: &RealPath) -> Result<bool, FileError> {
        Ok(*tree == self.root || self.listed()?.contains(tree.as_ref() as &Path))
    }

    /// Protects the work trees that have been linked since the last call, from inside or outside.
    pub(super) fn look(&mut self) {
        if self
            .looked_at
            .is_some_and(|at| at.elapsed() < LOOK_INTERVAL)
        {
            return;
        }
        self.looked_at = Some(Instant::now());
        let stamp = FileStamp::of(&self.list);
        if stamp != self.list_stamp {
            self.list_stamp = stamp;
            self.unsettled_since = Some(Instant::now());
        }
        let Some(since) = self.unsettled_since else {
            return;
        };
        let linked = self.linked();
        let entries = self.list.read_dir().map_or(0, Iterator::count);
        if linked.len() >= entries || since.elapsed() > SETTLING_TIME {
            self.unsettled_since = None;
        }
        for tree in linked {
            self.note_complete(tree);
        }
    }

    pub(super) fn note_complete(&mut self, tree: RealPath) {
        // The rules would make any other writable.
        let is_writable = || {
            self.rules
                .writable_places()
                .iter()
                .any(|place| tree.starts_with(place))
        };
        if !self.complete.contains(&tree) && is_writable() && !self.rules.is_in_tool_dir(&tree) {
            self.rules.add_work_tree(&tree);
            self.complete.insert(tree);
        }
    }

    /// The work trees that git lists besides the main one. It lists none if its files cannot be read.
    pub(super) fn linked(&self) -> Vec<RealPath> {
        let layout = Layout {
            common: self.git_dir.clone(),
            own: self.git_dir.clone(),
        };
        let mut trees = layout.work_trees().unwrap_or_default();
        trees.retain(|tree| Some(tree) != layout.main_work_tree().as_ref());
        trees
    }

    /// Whether git is about to turn an empty folder into a work tree, by writing this `.git` file.
    pub(super) fn is_being_made(&self, dot_git: &Path) -> bool {
        let is_empty = dot_git
            .with_file_name("")
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none());
        let names_it = |entry: std::fs::DirEntry| {
            let text = read_regular(&entry.path().join("gitdir")).unwrap_or_default();
            let named = entry.path().join(String::from_utf8_lossy(&text).trim_end());
            **RealPath::resolve(&named) == *dot_git
        };
        is_empty
            && self
                .list
                .read_dir()
                .is_ok_and(|entries| entries.flatten().any(names_it))
    }

    /// Protects a folder that is empty or absent as a work tree, and makes it writable.
    pub(super) fn add(&mut self, tree: &RealPath, is_sound: bool) -> Result<(), FileError> {
        self.rules.add_work_tree(tree);
        self.made.push(tree.clone());
        self.edit_list(|listed| {
            if is_sound {
                listed.insert(tree.to_path_buf());
            } else {
                listed.remove(tree.as_ref() as &Path);
            }
        })
    }

    /// How many work trees have been made in this run.
    pub(super) fn made_count(&self) -> usize {
        self.made.len()
    }

    /// Takes in that files from before all but the first `count` were made are about to be put back.
    pub(super) fn doubt_made_after(&self, count: usize) -> Result<(), FileError> {
        self.edit_list(|listed| {
            listed.retain(|path| !self.made[count..].iter().any(|tree| ***tree == **path))
        })
    }

    pub(super) fn remove(&mut self, tree: &RealPath) -> Result<(), FileError> {
        self.edit_list(|listed| _ = listed.remove(tree.as_ref() as &Path))?;
        self.rules.remove_work_tree(tree);
        self.complete.remove(tree);
        Ok(())
    }
}
