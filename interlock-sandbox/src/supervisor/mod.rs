//! The write supervisor: it makes the calls that change files for a command that cannot.
//!
//! The command sees the host read-only. A seccomp filter sends each call that would change a file
//! here, where its name is copied once, resolved as the caller sees it, found again on the host and
//! judged. The call is then made on that very folder and name. Whatever is left to the kernel, by
//! choice or through a race, meets the read-only mount.
//!
//! | Step | Module |
//! |---|---|
//! | Trap | `filter`, `kernel` |
//! | Copy the arguments | `caller`, `call` |
//! | Resolve in the caller's view | `lookup` |
//! | Find on the host | `host_view` |
//! | Judge and act | `worker`, `request`, and a module for each kind of call |

mod attributes;
mod call;
mod caller;
mod entries;
mod exec;
mod filter;
mod host_view;
mod kept;
mod kernel;
mod lookup;
mod open;
mod probe;
mod rename;
mod reply;
mod request;
mod sockets;
mod threads;
mod transfer;
mod worker;

pub(crate) use self::kernel::owner_of_namespace;
pub(crate) use self::probe::check_support;
pub(crate) use self::threads::{Assignment, Supervisor};
