//! What `/proc` says about a confined process. The process can shape all of it, so no boundary rests on it.

use std::fs;

use interlock_host::paths::AbsPath;
use interlock_sandbox::ProcessId;

/// No more descriptors or ancestors than this are looked at.
const MAX_STEPS: usize = 64;

/// The name of the file that it runs.
pub(super) fn program(ProcessId(id): ProcessId) -> Option<String> {
    let file = fs::read_link(format!("/proc/{id}/exe")).ok()?;
    Some(file.file_name()?.to_string_lossy().into())
}

pub(super) fn open_files(ProcessId(id): ProcessId) -> impl Iterator<Item = AbsPath> {
    let descriptors = fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten();
    (descriptors.take(MAX_STEPS))
        .filter_map(|entry| AbsPath::new(&entry.ok()?.path().read_link().ok()?))
}

/// Whether a process is that other one, or was started by it.
pub(super) fn descends_from(process: ProcessId, ancestor: ProcessId) -> bool {
    let lineage = std::iter::successors(Some(process), |child| parent(*child));
    lineage.take(MAX_STEPS).any(|found| found == ancestor)
}

fn parent(ProcessId(id): ProcessId) -> Option<ProcessId> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let number = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    number.trim().parse().ok().map(ProcessId)
}
