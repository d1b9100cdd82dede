//! Why a command was not confined, or was stopped.

use std::path::PathBuf;
use std::{fmt, io};

use interlock_host::files::FileError;
use interlock_host::git::GitError;

/// Why a command did not run to its end under full protection.
#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    /// The system refused an operation.
    #[error(transparent)]
    File(#[from] FileError),
    /// The repository cannot be read.
    #[error(transparent)]
    Git(#[from] GitError),
    /// The policies cannot be held for the files as they are.
    #[error(transparent)]
    Plan(#[from] Refusal),
    /// This host cannot confine.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The write supervisor was insisted on, and cannot be had.
    #[error("the write supervisor cannot be used: {0}")]
    NoSupervisor(#[from] NoSupervisor),
    /// The host can confine, but this sandbox failed before its command started.
    #[error("bubblewrap could not set the sandbox up, so nothing was run")]
    NotSetUp,
    /// The command would inherit a descriptor of a folder.
    #[error("a standard stream is a folder, which would lead out of the sandbox")]
    StreamIsDir,
    /// The sandbox's first program was given nothing to start.
    #[error("there is no command")]
    NoCommand,
    /// The sandbox has been closed.
    #[error("the run has ended")]
    Closed,
    /// Something outside changed this path, and the command was stopped.
    #[error(
        "the run was stopped: {} was replaced, removed or made, so its protection was lost; check that file, then start the run again",
        .0.display()
    )]
    ProtectionLost(PathBuf),
    /// A hidden path came into sight, and no mount could be added.
    #[error("the run was stopped: {} came into sight and could not be hidden again ({cause}); start the run again", .path.display())]
    NotHiddenAgain {
        /// The path.
        path: PathBuf,
        /// Why not.
        cause: io::Error,
    },
    /// The command ran to its end, and git's settings were put back meanwhile.
    #[error("{}", listed(.0))]
    GitSettingsUndone(Vec<GitSettingChange>),
    /// The command was stopped, as git's settings kept changing or could not be put back.
    #[error("the run was stopped: {}", listed(.0))]
    StoppedForGitSettings(Vec<GitSettingChange>),
}

impl SandboxError {
    /// Whether the inputs were read, and the answer is no.
    pub fn is_refusal(&self) -> bool {
        !matches!(self, Self::File(_) | Self::Git(_))
    }
}

/// Why the policies cannot be held for the files as they are.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The analysis of this rule's exceptions ran out of its budget.
    #[error(
        "cannot tell what the exceptions of rule `{0}` leave to publish; give them fewer wildcards"
    )]
    TangledExceptions(String),
    /// The way to a protected tree or a published file leads through a symlink in a writable folder.
    #[error(
        "cannot protect {}: the symlink {} could be replaced; put the real folder or file in its place, or name the real path in the policy",
        path.display(), link.display()
    )]
    ReplaceableSymlink {
        /// The protected path.
        path: PathBuf,
        /// The symlink.
        link: PathBuf,
    },
    /// The rule with this id has a glob that starts with no folder.
    #[error(
        "rule `{0}` publishes files anywhere in the work tree; start the glob with a folder, or rely on the hook and the gate"
    )]
    PublishesAnywhere(String),
    /// This published file is hidden, and its folder is not.
    #[error(
        "cannot keep {0} unreadable across a publish; deny reading its whole folder, as a tree"
    )]
    HiddenAndPublished(String),
    /// This published file is at the top of the work tree.
    #[error(
        "cannot protect {0} across a publish at the top of the work tree; move it into a folder, or pass --seal-root, \
        which stops adding, removing and renaming at the top; for a lock file, a `hook_only` deny is the better rule"
    )]
    PublishedAtRoot(String),
    /// A writable file stands where a protected path needs a folder.
    #[error("cannot protect {}: the file {} is in the way; move that file", path.display(), file.display())]
    FileInTheWay {
        /// The protected path.
        path: PathBuf,
        /// The file.
        file: PathBuf,
    },
    /// This protected file may have a name that is less protected.
    #[error(
        "cannot protect {}: it has another hard link; `find / -xdev -samefile FILE` lists its names; \
        remove the others, or replace the file with a copy",
        .0.display()
    )]
    HardLink(PathBuf),
    /// This folder of the user's cannot be searched for what must be protected.
    #[error(
        "cannot protect the files in {}: the folder cannot be listed; make it readable with `chmod u+rx`",
        .0.display()
    )]
    Unlistable(PathBuf),
    /// There are more mounts than bubblewrap takes arguments for.
    #[error(
        "the policy needs {needed} mounts, and {max} is the most; protect whole folders as trees, or mark the rule `hook_only`"
    )]
    TooManyMounts {
        /// How many the plan needs.
        needed: usize,
        /// The limit.
        max: usize,
    },
}

/// Why this host cannot confine.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported {
    /// There is no back end for this operating system.
    #[error(
        "only Linux can confine a command; use a Linux container or VM, or rely on the hook and the gate"
    )]
    System,
    /// There is no bubblewrap outside the folders that a confined command may write.
    #[error("this host cannot confine: install the system package `bubblewrap`")]
    NoBubblewrap,
    /// bubblewrap cannot make a namespace, and said this.
    #[error("this host cannot confine ({0}); in a container, permit user namespaces")]
    NoNamespaces(String),
    /// As [`Self::NoNamespaces`], where AppArmor keeps them from programs without a profile, as on Ubuntu.
    #[error(
        "this host cannot confine ({0}), as AppArmor restricts user namespaces; load Ubuntu's profile for bubblewrap: \
        sudo apt install apparmor-profiles && \
        sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && \
        sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
    )]
    AppArmor(String),
    /// A job cannot be given a network of its own, for this reason.
    #[error(
        "this host cannot give the command a network that the broker holds ({0}); the kernel needs nftables with NAT, \
        in the modules `nf_tables`, `nft_chain_nat` and `nft_redir`. `--no-network` needs none"
    )]
    NoNetwork(String),
}

/// Why the write supervisor cannot be used, so that mounts hold the rules.
#[derive(Debug, thiserror::Error)]
pub enum NoSupervisor {
    /// The kernel lacks `SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV`.
    #[error("it needs Linux 5.19 or later")]
    OldKernel,
    /// Its filter knows the system calls of two architectures.
    #[error("it needs an x86-64 or AArch64 processor")]
    Architecture,
    /// A tree of processes can have only one seccomp listener.
    #[error(
        "another supervisor already watches this process, as in another run or in WSL's mirrored networking"
    )]
    ListenerTaken,
    /// It cannot read a caller's arguments.
    #[error("kernel.yama.ptrace_scope is 3, which lets no process read another's memory")]
    Yama,
    /// A protected file would have many names.
    #[error("the work tree is on a file system that ignores case")]
    IgnoresCase,
    /// Each call that it needs works, and yet it made no file for a command.
    #[error("a trial failed ({0})")]
    TrialFailed(String),
    /// A call that it needs failed.
    #[error("the system refuses a call that it needs ({0})")]
    Forbidden(io::Error),
}

/// A change to one of git's settings files that is not known to be harmless.
#[derive(Debug)]
pub struct GitSettingChange {
    /// The file.
    pub path: PathBuf,
    /// What happened to it, in words.
    pub change: String,
    /// What was done about it.
    pub undoing: Undoing,
}

/// What became of a changed file of git's.
#[derive(Debug)]
pub enum Undoing {
    /// It is as it was at the start.
    PutBack {
        /// Where its changed content is kept.
        kept_at: Option<PathBuf>,
    },
    /// It is still changed.
    Failed(io::Error),
}

impl fmt::Display for GitSettingChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (path, change) = (self.path.display(), &self.change);
        write!(
            f,
            "{path} {change}, which could have git run a program outside. "
        )?;
        match &self.undoing {
            Undoing::PutBack { kept_at: None } => f.write_str("It has been put back"),
            Undoing::PutBack {
                kept_at: Some(kept),
            } => {
                write!(
                    f,
                    "It has been put back, and the changed file is {}",
                    kept.display()
                )
            }
            Undoing::Failed(error) => {
                write!(
                    f,
                    "It cannot be put back ({error}), so repair it before you run git"
                )
            }
        }
    }
}

fn listed(changes: &[GitSettingChange]) -> String {
    let lines: String = changes.iter().map(|change| format!("{change}\n")).collect();
    lines + "make such a change while no run is active"
}
