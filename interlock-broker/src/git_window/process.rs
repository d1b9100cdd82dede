//! What the host shows of a confined process. All of it can be faked, and none of it grants anything
//! that the process could not get by opening a window of its own.

use std::fs;
use std::path::Path;

use interlock_host::sys;
use interlock_sandbox::ProcessId;

/// Deeper than git nests.
const MAX_DEPTH: usize = 64;

/// The name of a process's program, and its parent.
fn status(process: ProcessId) -> Option<(String, ProcessId)> {
    let bytes = fs::read(format!("/proc/{}/stat", process.0)).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let (name, rest) = text.split_once('(')?.1.rsplit_once(')')?;
    let parent = rest.split_whitespace().nth(1)?.parse().ok()?;
    Some((name.into(), ProcessId(parent)))
}

/// For a process of git's, the nearest of itself and its ancestors that `is_shim` accepts.
pub(super) fn shim_above(
    mut process: ProcessId,
    is_shim: impl Fn(ProcessId) -> bool,
) -> Option<ProcessId> {
    // A hook, an editor or a build that git starts is judged as any other program is.
    let (name, _) = status(process)?;
    if name != "git" && !name.starts_with("git-") {
        return None;
    }
    for _ in 0..MAX_DEPTH {
        if is_shim(process) {
            return Some(process);
        }
        process = status(process)?.1;
    }
    None
}

/// Whether a process applies patches. Such a one looks for a file as soon as it has written it.
pub(super) fn applies_patches(process: ProcessId) -> bool {
    let line = fs::read(format!("/proc/{}/cmdline", process.0)).unwrap_or_default();
    matches!(line.split(|byte| *byte == 0).nth(1), Some(b"apply" | b"am"))
}

/// Whether a process sees something else than the host has at a path or at its folder.
pub(super) fn is_covered(process: ProcessId, path: &Path) -> bool {
    let identity = |path: &Path| {
        path.symlink_metadata()
            .ok()
            .map(|found| sys::inode(&found).id)
    };
    path.ancestors().take(2).any(|name| {
        let mut inside = std::ffi::OsString::from(format!("/proc/{}/root", process.0));
        inside.push(name);
        identity(Path::new(&inside)) != identity(name)
    })
}
