//! What the write supervisor asks before it acts for a confined command, and the answers that it takes.

use std::ffi::OsString;
use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex};

use interlock_host::paths::AbsPath;

use crate::file_tree::FileKind;

/// Decides for the write supervisor. One call is judged and carried out before the next is judged.
pub trait Judge: Send {
    /// Decides one change. A call with several, such as a rename, is made only if all are let through.
    fn change(&mut self, change: &Change<'_>) -> Verdict;

    /// Answers `access(W_OK)`. Nothing is about to change, so nothing is recorded.
    fn may_write(&mut self, path: &AbsPath, kind: FileKind) -> bool;

    /// Decides whether a program may start. The error is what the caller is told.
    fn launch(&mut self, _launch: &Launch<'_>) -> Result<(), String> {
        Ok(())
    }

    /// Runs at each trapped call, before the supervisor looks at any file for it.
    fn before_call(&mut self, _process: ProcessId) {}
}

/// The one judge of a sandbox's jobs. Its lock is held from a verdict until the call has been made.
pub(crate) type SharedJudge = Arc<Mutex<Box<dyn Judge>>>;

/// A confined process, by its id on the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProcessId(pub u32);

/// One change to one name.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// The name, with no symlink in its folders.
    pub path: &'a AbsPath,
    /// What would happen to it.
    pub action: Action<'a>,
    /// What is there, or for an action that puts something there, what would be.
    pub kind: FileKind,
    /// Whether something has this name now.
    pub exists: bool,
    /// Who asks.
    pub process: ProcessId,
}

/// What a call would do to a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action<'a> {
    /// Open it for writing, or cut it short. What it will hold is not known.
    Write,
    /// Make a folder, a pipe or a socket.
    Make,
    /// Make a symlink.
    Symlink {
        /// Where it would lead.
        target: &'a Path,
    },
    /// Change its mode, owner, times or extended attributes.
    SetAttributes,
    /// Unlink it, or remove the empty folder.
    Remove,
    /// Rename it, or a folder above it.
    MoveAway,
    /// Rename something to it, or to a folder above it.
    MoveIn {
        /// Where that can be read now. A process may still hold it open for writing.
        source: &'a Path,
        /// Whether it comes as part of a folder, so that [`Verdict::Copy`] cannot be carried out.
        is_in_folder: bool,
    },
    /// Give it another hard link.
    LinkFrom,
    /// Make it a hard link of another file.
    LinkTo,
}

/// What the supervisor does about a change.
#[derive(Debug)]
pub enum Verdict {
    /// Makes the call.
    Allow,
    /// Leaves the call to the kernel, for which the path is read-only.
    Leave,
    /// Fails the call with `EACCES`, and writes this text to the caller's standard error.
    Refuse(String),
    /// For a file that is moved in: puts a new file with these bytes there and removes the source, so
    /// that no descriptor of the source leads to the name.
    Copy(Vec<u8>),
    /// For an open: hands over this file in place of the named one, with the mode that that would have.
    Divert(File),
    /// Reports success and does nothing.
    Pretend,
}

/// A program that is about to start.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// Its file, as the caller named it.
    pub program: &'a Path,
    /// Its arguments, from the name that it is given as its own.
    pub arguments: &'a [OsString],
    /// Who asks.
    pub process: ProcessId,
}
