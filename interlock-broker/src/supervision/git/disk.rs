//! Reading and writing files in folders that a confined command controls.

use std::io::{self, Write};
use std::path::Path;

use cap_fs_ext::{FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions};
use interlock_host::{files, sys};

/// The bytes of a regular file. A symlink could lead to a hidden one, and a pipe would stall the supervisor.
pub(in crate::supervision) fn read_candidate(path: &Path) -> io::Result<Vec<u8>> {
    let (Some(dir), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let mut options = OpenOptions::new();
    options.read(true).follow(FollowSymlinks::No).nonblock(true);
    let file = Dir::open_ambient_dir(dir, ambient_authority())?.open_with(name, &options)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is no regular file"));
    }
    files::bytes_from(file)
}

/// Puts a new file at a name, so that no descriptor and no other hard link leads there.
pub(super) fn put(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    sys::set_mode(file.path(), mode)?;
    file.persist(path)?;
    Ok(())
}

/// As [`put`], with the mode of the file that is there.
pub(super) fn renew(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let found = cap_std::fs::Metadata::from_just_metadata(path.symlink_metadata()?);
    put(path, bytes, sys::permission_bits(&found))
}
