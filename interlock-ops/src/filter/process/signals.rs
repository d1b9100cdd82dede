//! The signals that are meant for the command, and the one that ends it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rustix::process::{Resource, Rlimit, Signal, setrlimit};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;
use signal_hook::low_level::emulate_default_handler;

const FORWARDED: [Signal; 7] = [
    Signal::HUP,
    Signal::INT,
    Signal::QUIT,
    Signal::TERM,
    Signal::USR1,
    Signal::USR2,
    Signal::WINCH,
];

/// The signals that this process has had. It can be read from whenever there is a new one.
pub(super) struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    /// Watches for the end of a child.
    pub(super) fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        SignalDelivery::with_pipe(reader, writer, SignalOnly, [Signal::CHILD.as_raw()]).map(Self)
    }

    /// Catches those to forward. The child is started first, so that it inherits any that are ignored.
    pub(super) fn catch_forwarded(&self) -> io::Result<()> {
        let handle = self.0.handle();
        for signal in FORWARDED {
            handle.add_signal(signal.as_raw())?;
        }
        Ok(())
    }

    /// Those to forward that have come since the last call.
    pub(super) fn take(&mut self) -> Vec<Signal> {
        let caught = self.0.pending().filter_map(Signal::from_named_raw);
        caught.filter(|signal| *signal != Signal::CHILD).collect()
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}

/// The command's exit code. If a signal ended the command, it ends this process here.
pub(super) fn exit_like(status: ExitStatus) -> u8 {
    let Some(signal) = status.signal() else {
        return status.code().unwrap_or_default() as u8;
    };
    // A core file of this process would hold the secrets that it knows.
    let no_core = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    if setrlimit(Resource::Core, no_core).is_ok() {
        // If this fails, the code below says the same as a shell would.
        _ = emulate_default_handler(signal);
    }
    128 + signal as u8
}
