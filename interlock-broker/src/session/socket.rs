//! Where a run's socket lies on the host.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use interlock_host::files::{FileError, IoContext};
use interlock_host::random::random_hex;
use interlock_host::sys::{self, UnixStream};
use tempfile::TempPath;

const PREFIX: &str = "interlock-run-";

/// A new path for a socket, which is removed when it is dropped.
pub(super) fn new_path() -> Result<TempPath, FileError> {
    // A socket's path must be short, and the home folder's may not be. Memory is quicker than a disk to tidy.
    let in_memory = Path::new("/dev/shm");
    let dir = if tempfile::tempfile_in(in_memory).is_ok() {
        in_memory
    } else {
        Path::new("/tmp")
    };
    remove_stale(dir);
    let path = dir.join(format!("{PREFIX}{}", random_hex::<8>()?));
    TempPath::try_from_path(&path).doing("make", &path)
}

/// Removes the sockets of runs that were killed. One that stays does no harm, so errors are ignored.
fn remove_stale(dir: &Path) {
    let Ok(entries) = fs::read_dir(dir) else {
        return;
    };
    for entry in entries.flatten() {
        let is_a_runs = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry
                .metadata()
                .is_ok_and(|found| sys::may_be_socket(&found));
        if is_a_runs
            && UnixStream::connect(entry.path())
                .is_err_and(|why| why.kind() == ErrorKind::ConnectionRefused)
        {
            _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use interlock_host::sys::UnixListener;

    use super::*;

    #[test]
    fn only_a_runs_socket_that_nobody_serves_is_removed() {
        let dir = tempfile::tempdir().unwrap();
        let at = |name: &str| dir.path().join(name);
        let names = [
            "interlock-run-dead",
            "interlock-run-live",
            "other",
            "interlock-run-file",
        ];
        let [dead, live, other, file] = names.map(at);
        drop([&dead, &other].map(|path| UnixListener::bind(path).unwrap()));
        let _listener = UnixListener::bind(live).unwrap();
        fs::write(file, "").unwrap();
        remove_stale(dir.path());
        assert_eq!(
            names.map(|name| at(name).exists()),
            [false, true, true, true]
        );
    }
}
