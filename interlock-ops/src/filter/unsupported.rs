//! Windows has no filter, and none is installed there.

use std::io;
use std::process::Command;

use interlock_guard::detect::secrets::Scanner;

pub(super) enum Running {}

pub(super) fn start(_: Command) -> io::Result<Running> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(super) fn replace_with(_: Command) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

impl Running {
    pub(super) fn relay(self, _: Option<&Scanner>) -> io::Result<u8> {
        match self {}
    }
}
