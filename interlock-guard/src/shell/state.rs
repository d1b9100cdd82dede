//! What is known of the shell at one point in a script, and the limits on following it.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use interlock_host::paths::{RealPath, normalize};
use interlock_ir::Hazard;
use interlock_shell::Node;
use rustc_hash::{FxHashMap, FxHashSet};

use super::listing::Listing;
use super::markers::{ON_DISK, UNKNOWN, listing_marker, split_listing_marker};
use super::tracer::Tracer;
use crate::effects::Effects;

/// The commands, words and directory entries that one call may take to follow.
const MAX_WORK: usize = 100_000;
/// The deepest nesting of scripts, functions and wrappers.
const MAX_DEPTH: usize = 16;

/// What a subshell gets a copy of.
#[derive(Clone, Default)]
pub(super) struct Scope {
    /// `None` once it cannot be known.
    pub cwd: Option<PathBuf>,
    /// Where the shell still is if the last `cd` failed and nothing checked.
    pub left_behind: Option<PathBuf>,
    /// The stack of `pushd`.
    pub pushed: Vec<Option<PathBuf>>,
    /// The values that each variable may have.
    pub variables: FxHashMap<String, Vec<String>>,
    pub functions: FxHashMap<String, Rc<Node>>,
    /// `$0` and on.
    pub arguments: Option<Vec<String>>,
    pub exits_on_error: bool,
    /// The scripts that `trap` has set, which see the variables as they are at the end.
    pub traps: Vec<String>,
}

/// What earlier commands of the same call did to one repository.
#[derive(Clone, Default)]
pub(super) struct GitState {
    pub root: Option<RealPath>,
    /// The branch that was checked out.
    pub branch: Option<String>,
    /// The one before that, which `-` names.
    pub previous_branch: Option<String>,
    /// Whether a stash has taken the untracked files away.
    pub has_stashed_untracked: bool,
    /// Whether tracked files have edits, if a stash or a commit changed that.
    pub is_dirty: Option<bool>,
    pub has_added_all: bool,
}

impl GitState {
    /// After a branch that may not have run, only what is sure stays.
    pub(super) fn may_also_be(&mut self, other: &Self) {
        if self.is_dirty == Some(false) {
            self.is_dirty = if self.root == other.root {
                other.is_dirty
            } else {
                None
            };
        }
        self.has_stashed_untracked &= other.has_stashed_untracked;
    }
}

pub(super) struct Shell<'e, 's> {
    pub effects: &'e mut Effects<'s>,
    pub scope: Scope,
    /// The text of each file that the call itself writes.
    pub written: FxHashMap<PathBuf, String>,
    /// The folders that the call itself makes.
    pub made: FxHashSet<PathBuf>,
    /// The scripts behind `>(…)`, by the paths that stand for them.
    pub sinks: FxHashMap<PathBuf, Node>,
    /// The files whose text was given as [`ON_DISK`], in the order of reading.
    pub read_from_disk: Vec<PathBuf>,
    /// The files that a filter such as `grep` is reading, until it is known how much of them is shown.
    pub held: Option<Vec<PathBuf>>,
    /// Follows secrets through the script, in the pass that looks for those.
    pub tracer: Option<Tracer<'e>>,
    /// Whether a command has printed an access token.
    pub has_token: bool,
    /// Whether output goes to a substitution, a pipe or a file, and not to the transcript.
    pub is_captured: bool,
    /// Whether the shell prints each command that it runs.
    pub is_traced: bool,
    /// For the repository that git was last used in.
    pub git: GitState,
    /// For the others, by their roots.
    pub git_elsewhere: FxHashMap<Option<RealPath>, GitState>,
    listings: Vec<Rc<Listing>>,
    work_left: usize,
    depth: usize,
    pub has_reached_limit: bool,
}

impl<'e, 's> Shell<'e, 's> {
    pub(super) fn new(effects: &'e mut Effects<'s>, dir: PathBuf) -> Self {
        Self {
            effects,
            scope: Scope {
                cwd: Some(dir),
                ..Scope::default()
            },
            written: FxHashMap::default(),
            made: FxHashSet::default(),
            sinks: FxHashMap::default(),
            read_from_disk: Vec::new(),
            held: None,
            tracer: None,
            has_token: false,
            is_captured: false,
            is_traced: false,
            git: GitState::default(),
            git_elsewhere: FxHashMap::default(),
            listings: Vec::new(),
            work_left: MAX_WORK,
            depth: 0,
            has_reached_limit: false,
        }
    }

    /// Notes that part of the command cannot be followed. The rest still is, so that a deny wins.
    pub(super) fn note_unreadable(&mut self) {
        self.effects.hazard(Hazard::UnreadableCommand);
    }

    /// Notes that part of the command is past a limit.
    pub(super) fn note_limit(&mut self) {
        self.has_reached_limit = true;
        self.note_unreadable();
    }

    /// Takes work from the budget, and says whether there was that much. If not, it notes the limit.
    pub(super) fn spend(&mut self, amount: usize) -> bool {
        let is_affordable = amount <= self.work_left;
        self.work_left = self.work_left.saturating_sub(amount);
        if !is_affordable {
            self.note_limit();
        }
        is_affordable
    }

    /// Follows something nested, unless that is too deep.
    pub(super) fn nested(&mut self, follow: impl FnOnce(&mut Self) -> String) -> String {
        if self.depth >= MAX_DEPTH {
            self.note_limit();
            return UNKNOWN.into();
        }
        self.depth += 1;
        let output = follow(self);
        self.depth -= 1;
        output
    }

    /// Follows something whose output does not reach the transcript.
    pub(super) fn captured(&mut self, follow: impl FnOnce(&mut Self) -> String) -> String {
        let was_captured = std::mem::replace(&mut self.is_captured, true);
        let output = follow(self);
        self.is_captured = was_captured;
        output
    }

    /// Gives the effects of a command on another host, whose shell shares this one's limits.
    pub(super) fn on_another_host(
        &mut self,
        follow: impl FnOnce(&mut Shell<'_, '_>) -> String,
    ) -> Effects<'s> {
        let mut effects = self.effects.for_another_host();
        let mut remote = Shell {
            scope: Scope::default(),
            work_left: self.work_left,
            depth: self.depth,
            tracer: self.tracer.as_ref().map(Tracer::for_another_host),
            is_captured: self.tracer.is_some(),
            ..Shell::new(&mut effects, "/".into())
        };
        let output = remote.subshell(|remote| remote.nested(follow));
        if let (Some(ours), Some(theirs)) = (&mut self.tracer, &remote.tracer) {
            ours.from_elsewhere.extend(theirs.in_text(&output));
        }
        self.work_left = remote.work_left;
        if remote.has_reached_limit {
            self.note_limit();
        }
        effects
    }

    /// The text of a file at this point in the call. The disk is not read.
    pub(super) fn text_of(&self, path: &Path) -> String {
        match self.written.get(&normalize(path)) {
            Some(text) => text.clone(),
            None => format!("{ON_DISK}\n"),
        }
    }

    /// Whether a path is a folder now, or will be once the call gets this far.
    pub(super) fn is_dir(&self, path: &Path) -> bool {
        path.is_dir() || self.made.contains(&normalize(path))
    }

    pub(super) fn make_dir(&mut self, path: &Path) {
        self.made
            .extend(normalize(path).ancestors().map(Path::to_owned));
    }

    /// The text that stands for a list of files from now on.
    pub(super) fn placeholder(&mut self, listing: Listing) -> String {
        let Ok(number) = u16::try_from(self.listings.len()) else {
            self.note_limit();
            return UNKNOWN.into();
        };
        self.listings.push(listing.into());
        listing_marker(number)
    }

    /// The list that this text starts with, and what follows each of its names.
    pub(super) fn listing<'t>(&self, text: &'t str) -> Option<(Rc<Listing>, &'t str)> {
        let (number, rest) = split_listing_marker(text)?;
        Some((Rc::clone(self.listings.get(number)?), rest))
    }

    /// The list that this text is, with nothing added to its names.
    pub(super) fn whole_listing(&self, text: &str) -> Option<Rc<Listing>> {
        let (listing, rest) = self.listing(text)?;
        rest.trim_end().is_empty().then_some(listing)
    }
}
