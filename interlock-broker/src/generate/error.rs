//! Why a generator's output was not published.

use std::path::PathBuf;

use interlock_host::files::FileError;
use interlock_ir::Uri;
use interlock_sandbox::SandboxError;

use crate::publish::PublishError;

/// Why a generator's output was not published.
#[derive(Debug, thiserror::Error)]
pub enum GenerateError {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The command could not be confined, or protection was lost.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// One file could not be put in place.
    #[error(transparent)]
    Publish(#[from] PublishError),
    /// The policy has no `generated` rule.
    #[error("the policy names no generator; add `generated RESOURCE by \"COMMAND\";`")]
    NoGenerator,
    /// A resource that was asked for is not generated.
    #[error("no generator makes `{id}`; {help}")]
    UnknownResource {
        /// What was asked for.
        id: String,
        /// What may have been meant.
        help: String,
    },
    /// The folder that holds the output is reached through a symlink.
    #[error("{} is behind a symlink, which the broker does not follow", .0.display())]
    BehindSymlink(PathBuf),
    /// The command exited with an error.
    #[error("`{command}` exited with {code}, so nothing was published{output}")]
    Failed {
        /// The command.
        command: String,
        /// Its exit code.
        code: u8,
        /// The end of its output.
        output: String,
    },
    /// The command exited with 0, but the sandbox had stopped something that it tried.
    #[error("the sandbox kept `{command}` from {what}, so its output was not published{output}")]
    Stopped {
        /// The command.
        command: String,
        /// What it was kept from.
        what: String,
        /// The end of its output.
        output: String,
    },
    /// `generate` was called in a folder that the run has no authority over.
    #[error("{} is in no work tree of this run's repository that the run may write", .0.display())]
    ForeignDir(PathBuf),
    /// One file of the output may not be published, so none was.
    #[error("nothing was published, because of {0}: {1}")]
    Refused(Uri, Unpublishable),
    /// A publish that was under way has been given up, because this file may not be published.
    #[error(
        "the rest of the output was not published, because of {0}: {1}; run `interlock generate` again"
    )]
    Abandoned(Uri, Unpublishable),
    /// The list of what an interrupted publish had left to do could not be parsed, and is dropped.
    #[error("an interrupted publish cannot be finished: {0}; run `interlock generate` again")]
    DamagedJournal(FileError),
}

impl GenerateError {
    /// Whether the inputs were read and the answer is no.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::File(_) | Self::DamagedJournal(_) => false,
            Self::Sandbox(error) => error.is_refusal(),
            Self::Publish(error) => error.is_refusal(),
            Self::NoGenerator
            | Self::UnknownResource { .. }
            | Self::BehindSymlink(_)
            | Self::Failed { .. }
            | Self::Stopped { .. }
            | Self::ForeignDir(_)
            | Self::Refused(..)
            | Self::Abandoned(..) => true,
        }
    }
}

/// Why one generated file may not be published.
#[derive(Debug, thiserror::Error)]
pub enum Unpublishable {
    /// It is a symlink, or takes the place of one.
    #[error("the broker publishes no symlink")]
    Symlink,
    /// No URI names it exactly.
    #[error("its name is not UTF-8")]
    NotUtf8,
    /// A policy in force is read from it.
    #[error("it is part of the policy")]
    PolicyFile,
    /// The organisation's policy protects it.
    #[error("the organisation's rule `{0}` protects it")]
    AboveCeiling(String),
    /// It lies in another work tree, and the tree around that one protects it.
    #[error("it is protected under the name that it has outside its work tree")]
    ProtectedOutside,
    /// The private copy no longer holds what the generator made.
    #[error("the broker's copy is damaged")]
    DamagedCopy,
    /// The policy does not allow it, as this text explains.
    #[error("{0}")]
    Denied(String),
}
