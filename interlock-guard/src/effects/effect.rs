//! One thing that a call would do.

use std::path::PathBuf;

use interlock_ir::{Hazard, Operation, Uri};

use super::filter::Filter;
use super::selection::Selection;
use crate::unknown::Unknown;

/// How sure it is that a call has an effect, and so which refusals count. The least sure comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Certainty {
    /// Only a name is looked at, so it counts only if a locked rule stops it.
    Glance,
    /// It is one of many that a command passes over, so it counts only if a rule that names it denies it.
    Swept,
    /// It counts only if a rule that names it stops it.
    Maybe,
    /// It counts like any request.
    Sure,
}

/// How much of a folder an effect reaches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    /// The path alone.
    One,
    /// A folder that may not exist yet, and nothing in it.
    Dir,
    /// All that is beneath it.
    Tree,
    /// All that is beneath this other folder, at the same places.
    CopyOf(PathBuf),
    /// What a search would read beneath it.
    Search(Filter),
    /// Some of the files beneath it, and not the folder itself.
    Selected(Box<Selection>),
}

/// What an operation on a file puts at stake.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Stake {
    /// What the file holds may be shown or lost.
    Content,
    /// The file is new, or only its keys are counted or listed.
    Nothing,
}

/// One thing that a call would do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Effect {
    /// An operation on a file or a folder.
    Path {
        operation: Operation,
        /// Absolute, and otherwise as it was written: `link` and `link/.` are different targets.
        path: PathBuf,
        extent: Extent,
        certainty: Certainty,
        stake: Stake,
    },
    /// An operation on a host, a branch or a tool.
    Resource {
        operation: Operation,
        uri: Uri,
        certainty: Certainty,
    },
    /// The start of a program.
    Command {
        uri: Uri,
        /// The part of the command that may be recorded: its program and subcommand.
        label: Uri,
        certainty: Certainty,
    },
    /// Something risky that a detector or a program's description has found.
    Hazard(Hazard),
    /// A secret in output that cannot be masked, with sentences that say where it is from and what
    /// to do instead. It is judged as [`Hazard::SecretInResult`].
    Exposure(String),
    /// A change to files that could not be listed. It is judged as [`Hazard::UnresolvedTarget`].
    Unknown(Unknown),
}
