//! Why a publish stopped. That the policy said no is not an error, but a result with a refusal.

use std::path::PathBuf;

use interlock_host::files::FileError;
use interlock_ir::{Hash, Uri, uri};

use crate::authority::AuthorityError;
use crate::signing::SigningError;

/// Why a publish stopped. The text holds users' words as they are, so whoever prints it must escape
/// control characters.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PublishError {
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// The ledger or the review queue cannot be used.
    #[error(transparent)]
    Authority(#[from] AuthorityError),
    /// The record of the publish cannot be signed.
    #[error(transparent)]
    Signing(#[from] SigningError),
    /// The target cannot be published, or is not as the request expects.
    #[error(transparent)]
    Target(#[from] TargetError),
    /// An envelope is no evidence for this publish.
    #[error("the envelope {} {flaw}", path.display())]
    Envelope {
        /// Its file.
        path: PathBuf,
        /// What is wrong with it.
        flaw: EnvelopeFlaw,
    },
    /// An input is a pipe or a device, which could stall the broker or never end.
    #[error("{} is not a regular file", .0.display())]
    InputNotRegular(PathBuf),
    /// The request's `expected_target_hash` is no hash, for this reason.
    #[error("`expected_target_hash`: {0}")]
    MalformedHash(String),
}

impl PublishError {
    /// Whether the inputs were read and the answer is no.
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::File(_) | Self::Authority(_) | Self::Signing(_) => false,
            Self::Target(_)
            | Self::Envelope { .. }
            | Self::InputNotRegular(_)
            | Self::MalformedHash(_) => true,
        }
    }
}

/// Why the broker does not write a target.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TargetError {
    /// The URI names nothing.
    #[error("cannot publish `{0}`: {1}")]
    MalformedUri(Uri, uri::Flaw),
    /// The URI names a folder, or lies outside the root.
    #[error("cannot publish `{0}`: it is not the `repo://` URI of a file")]
    NotInRepository(Uri),
    /// The URI leads through `.git` or `.interlock`.
    #[error("cannot publish `{0}`: git's and Interlock's own files are never published")]
    Reserved(Uri),
    /// The request's `target_path` is another file.
    #[error("`target_path` is {}, but the resource is {}", claimed.display(), target.display())]
    OtherPath {
        /// What the request says.
        claimed: PathBuf,
        /// What its URI names.
        target: PathBuf,
    },
    /// The folder with this name, on the way to this target, is a symlink.
    #[error("`{0}`, on the way to {path}, is a symlink", path = .1.display())]
    BehindSymlink(String, PathBuf),
    /// The entry with this name, on the way to this target, is no folder.
    #[error("`{0}`, on the way to {path}, is not a folder", path = .1.display())]
    BehindFile(String, PathBuf),
    /// The target is a symlink.
    #[error("{} is a symlink", .0.display())]
    Symlink(PathBuf),
    /// The target is a folder, a pipe or a device.
    #[error("{} is not a regular file", .0.display())]
    NotRegular(PathBuf),
    /// The target was expected not to exist, and has this hash.
    #[error("{path} exists; to replace it, give `expected_target_hash`: {1}", path = .0.display())]
    Exists(PathBuf, Hash),
    /// The target was expected to exist.
    #[error("{} was expected to exist, and does not", .0.display())]
    Missing(PathBuf),
    /// The target holds other bytes than were expected.
    #[error("{} is {}, not the expected {}", .0.display(), .1.found, .1.expected)]
    Changed(PathBuf, Box<Mismatch>),
}

/// Why an envelope is no evidence.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EnvelopeFlaw {
    /// The field with this name is empty.
    #[error("has an empty `{0}`")]
    EmptyField(&'static str),
    /// It belongs to another run.
    #[error("is from run `{found}`, not `{expected}`")]
    OtherRun {
        /// The run that it names.
        found: String,
        /// The run of the publish.
        expected: String,
    },
    /// It is about other bytes.
    #[error("is about {}, but the staged file is {}", .0.found, .0.expected)]
    OtherBytes(Box<Mismatch>),
    /// Its signature is not of its text.
    #[error("does not match its signature")]
    BadSignature,
}

/// Two hashes that should have been equal.
#[derive(Debug)]
pub struct Mismatch {
    /// The one that was found.
    pub found: Hash,
    /// The one that it should have been.
    pub expected: Hash,
}
