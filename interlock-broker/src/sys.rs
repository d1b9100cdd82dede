//! What differs between operating systems, confinement aside.

use std::fs::File;
use std::io;

use cap_std::fs::Dir;

#[cfg(unix)]
mod imp {
    use std::os::unix::fs::PermissionsExt;

    use super::{Dir, File, io};

    pub fn with_mode<'a, 'b>(mut builder: tempfile::Builder<'a, 'b>, mode: u32) -> tempfile::Builder<'a, 'b> {
        builder.permissions(PermissionsExt::from_mode(mode));
        builder
    }

    pub fn lock_handle(folder: &Dir) -> io::Result<File> {
        Ok(folder.open(".")?.into_std())
    }

    pub fn sync_folder(folder: &Dir) -> io::Result<()> {
        folder.open(".")?.sync_all()
    }
}

#[cfg(windows)]
mod imp {
    use super::{Dir, File, io};

    pub fn with_mode<'a, 'b>(builder: tempfile::Builder<'a, 'b>, _: u32) -> tempfile::Builder<'a, 'b> {
        builder
    }

    /// A folder cannot be locked here, so all of a user's publishers share one lock.
    pub fn lock_handle(_: &Dir) -> io::Result<File> {
        File::options().create(true).append(true).read(true).open(std::env::temp_dir().join("interlock-publish.lock"))
    }

    /// NTFS journals a rename, and has no call to flush a folder.
    pub fn sync_folder(_: &Dir) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) use imp::*;
