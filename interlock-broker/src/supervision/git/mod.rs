//! Git's settings and hooks, which a git outside the sandbox would obey.

mod call;
mod disk;
mod folders;
mod lfs;
mod rename;
mod settings;

pub(super) use self::call::GitCall;
pub(super) use self::disk::read_candidate;
pub(super) use self::folders::GitFiles;
pub(super) use self::rename::Rename;
