//! A job's own network, in which every way out leads to two sockets of the broker's.
//!
//! Only a process with one thread can join a user namespace. So this program is started again, joins
//! the job's network, and makes sockets there on request. The broker owns that namespace, so it can use
//! them to set the network up.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use nix::sched::{CloneFlags, setns};
use rustix::net::{
    AddressFamily, SocketFlags, SocketType, bind, listen, netlink, socket_with, sockopt,
};

use super::passing::{receive_descriptor, send_descriptor};
use super::routing;
use super::spawn::spawn_with_only;
use crate::supervisor::owner_of_namespace;

/// The argument that makes this program make sockets.
pub(super) const ARGUMENT: &str = "--sockets-in-sandbox";
const BACKLOG: i32 = 4096;

/// The sockets that can be asked for.
#[derive(Clone, Copy)]
enum Kind {
    Tcp,
    Tcp6,
    Udp,
    Route,
    Netfilter,
}

impl Kind {
    const ALL: [Self; 5] = [
        Self::Tcp,
        Self::Tcp6,
        Self::Udp,
        Self::Route,
        Self::Netfilter,
    ];

    fn make(self) -> io::Result<OwnedFd> {
        let (family, kind, protocol) = match self {
            Self::Tcp => (AddressFamily::INET, SocketType::STREAM, None),
            Self::Tcp6 => (AddressFamily::INET6, SocketType::STREAM, None),
            Self::Udp => (AddressFamily::INET, SocketType::DGRAM, None),
            Self::Route => (AddressFamily::NETLINK, SocketType::RAW, None),
            Self::Netfilter => (
                AddressFamily::NETLINK,
                SocketType::RAW,
                Some(netlink::NETFILTER),
            ),
        };
        Ok(socket_with(family, kind, SocketFlags::CLOEXEC, protocol)?)
    }
}

/// The network of one job, before the job has started. No socket here blocks.
pub struct JobNetwork {
    /// Every TCP connection that would leave arrives here.
    pub outbound: TcpListener,
    /// So does every DNS query over UDP.
    pub queries: UdpSocket,
    /// What makes more sockets there.
    pub sockets: SocketMaker,
    /// Whether the supervisor tells when the job begins to listen.
    pub is_supervised: bool,
}

/// Makes sockets in one job's network.
pub struct SocketMaker {
    helper: Child,
    channel: Mutex<UnixStream>,
}

impl Drop for SocketMaker {
    fn drop(&mut self) {
        // Each fails only if the process has gone already.
        _ = self.helper.kill();
        _ = self.helper.wait();
    }
}

impl SocketMaker {
    /// Starts the helper, which loads while bubblewrap does.
    pub(super) fn start() -> io::Result<Self> {
        let (channel, other_end) = UnixStream::pair()?;
        // This is the running program, even if its file has been replaced.
        let mut command = Command::new("/proc/self/exe");
        command.arg(ARGUMENT).process_group(0);
        command
            .stdin(OwnedFd::from(other_end))
            .stdout(Stdio::null());
        Ok(Self {
            helper: spawn_with_only(command, Vec::new())?,
            channel: Mutex::new(channel),
        })
    }

    /// Joins a new network, and turns all that would leave it to the broker.
    pub(super) fn set_up(self, namespace: &File, is_supervised: bool) -> io::Result<JobNetwork> {
        let channel = self.channel.lock().unwrap_or_else(PoisonError::into_inner);
        send_descriptor(&channel, namespace.as_fd())?;
        drop(channel);
        routing::add_default_route(&self.socket(Kind::Route)?)?;
        let outbound = self.listen((Ipv4Addr::LOCALHOST, 0).into())?;
        let queries = UdpSocket::from(self.socket(Kind::Udp)?);
        bind(
            &queries,
            &SocketAddr::from((Ipv4Addr::LOCALHOST, routing::DNS_PORT)),
        )?;
        queries.set_nonblocking(true)?;
        routing::redirect(
            &self.socket(Kind::Netfilter)?,
            outbound.local_addr()?.port(),
        )?;
        Ok(JobNetwork {
            outbound,
            queries,
            sockets: self,
            is_supervised,
        })
    }

    fn socket(&self, kind: Kind) -> io::Result<OwnedFd> {
        let channel = self.channel.lock().unwrap_or_else(PoisonError::into_inner);
        (&*channel).write_all(&[kind as u8])?;
        receive_descriptor(&channel)
    }

    /// A TCP socket of an address's family, which does not block.
    pub fn tcp_socket(&self, address: SocketAddr) -> io::Result<OwnedFd> {
        let socket = self.socket(if address.is_ipv4() {
            Kind::Tcp
        } else {
            Kind::Tcp6
        })?;
        rustix::io::ioctl_fionbio(&socket, true)?;
        Ok(socket)
    }

    /// Listens at an address of the job's.
    pub fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.tcp_socket(address)?;
        sockopt::set_tcp_nodelay(&socket, true)?;
        bind(&socket, &address)?;
        listen(&socket, BACKLOG)?;
        Ok(socket.into())
    }

    /// The folder in which the kernel lists this network's sockets.
    pub fn tables(&self) -> PathBuf {
        format!("/proc/{}/net", self.helper.id()).into()
    }
}

/// The helper. Its standard input is the channel, and it ends when that does.
pub(super) fn main() -> ! {
    std::process::exit(make_sockets().is_err().into())
}

fn make_sockets() -> io::Result<()> {
    let channel = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let joined = join(&receive_descriptor(&channel)?).map_err(|error| error.raw_os_error());
    let mut request = [0];
    loop {
        (&channel).read_exact(&mut request)?;
        let kind = Kind::ALL[usize::from(request[0])];
        match joined.and_then(|()| kind.make().map_err(|error| error.raw_os_error())) {
            Ok(socket) => send_descriptor(&channel, socket.as_fd())?,
            Err(errno) => (&channel).write_all(&[errno.unwrap_or(nix::libc::EIO) as u8])?,
        }
    }
}

fn join(namespace: &OwnedFd) -> io::Result<()> {
    setns(
        owner_of_namespace(namespace.as_fd())?,
        CloneFlags::CLONE_NEWUSER,
    )?;
    Ok(setns(namespace, CloneFlags::CLONE_NEWNET)?)
}
