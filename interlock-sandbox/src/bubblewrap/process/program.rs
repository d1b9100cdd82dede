//! The system's bubblewrap.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use interlock_host::files::IoContext;
use interlock_host::paths::RealPath;

use super::spawn::spawn_with_only;
use crate::error::{SandboxError, Unsupported};

const APPARMOR_RESTRICTION: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

pub(crate) struct Bubblewrap(PathBuf);

impl Bubblewrap {
    /// The first on `PATH` that lies outside these folders and the home folder, where a confined
    /// command could have put one.
    pub(crate) fn find(untrusted: &[&RealPath]) -> Result<Self, Unsupported> {
        let home = std::env::home_dir()
            .filter(|home| home.is_absolute() && home.parent().is_some())
            .map(|home| RealPath::resolve(&home));
        let is_trusted = |program: &PathBuf| {
            let mut dirs = untrusted.iter().copied().chain(&home);
            !dirs.any(|dir| program.starts_with(dir))
        };
        let on_path = which::which_all("bwrap").map_err(|_| Unsupported::NoBubblewrap)?;
        // One whose real path is not known cannot be trusted, and is passed over.
        let found = on_path
            .filter_map(|program| program.canonicalize().ok())
            .find(is_trusted);
        found.map(Self).ok_or(Unsupported::NoBubblewrap)
    }

    pub(super) fn path(&self) -> &Path {
        &self.0
    }

    /// A command for new namespaces, with no capabilities and a read-only view of the host.
    pub(super) fn isolated(&self) -> Command {
        let mut command = Command::new(&self.0);
        command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc"]);
        command.args(["--cap-drop", "ALL", "--die-with-parent"]);
        command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
        command
    }

    /// Tries a real namespace, and says why this host cannot confine if it fails.
    pub(crate) fn probe(&self) -> Result<(), SandboxError> {
        let mut command = self.isolated();
        command.args(["/bin/sh", "-c", ":"]);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let child = spawn_with_only(command, Vec::new()).doing("run", &self.0)?;
        let done = child.wait_with_output().doing("run", &self.0)?;
        if done.status.success() {
            return Ok(());
        }
        let complaint = String::from_utf8_lossy(&done.stderr);
        let complaint = complaint.trim().into();
        let restriction = std::fs::read_to_string(APPARMOR_RESTRICTION);
        if restriction.is_ok_and(|value| value.trim() == "1") {
            return Err(Unsupported::AppArmor(complaint).into());
        }
        Err(Unsupported::NoNamespaces(complaint).into())
    }
}
