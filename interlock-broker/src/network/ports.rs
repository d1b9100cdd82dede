//! Opens each server that a job starts to the host, at the same port of its loopback.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use interlock_sandbox::SocketMaker;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::sleep;

use super::job::{accept, listen_on_host};
use super::pump::{abort, pump_to_end};

/// How often to look while a server is open, or where nothing tells of a new one.
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// The supervisor tells of a `listen` before the kernel has made the call.
const LOOK_AFTER: [Duration; 2] = [Duration::from_millis(2), Duration::from_millis(100)];
const MAX_PORTS: usize = 256;
/// `TCP_LISTEN`
const LISTENING: &str = "0A";

/// Each port that something listens on, with an address at which it answers, from a folder such as `/proc/self/net`.
pub(super) fn listening(tables: &Path) -> BTreeMap<u16, IpAddr> {
    let mut ports = BTreeMap::new();
    for table in ["tcp6", "tcp"] {
        // A kernel may have no IPv6. A table lists its listeners first.
        let lines = File::open(tables.join(table))
            .into_iter()
            .flat_map(|file| BufReader::new(file).lines());
        ports.extend(lines.skip(1).map_while(|line| listener_in(&line.ok()?)));
    }
    ports
}

fn listener_in(line: &str) -> Option<(u16, IpAddr)> {
    let [_, local, _, LISTENING, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let (digits, port) = local.split_once(':')?;
    let mut bytes = Vec::new();
    for at in (0..digits.len()).step_by(8) {
        bytes.extend(
            u32::from_str_radix(digits.get(at..at + 8)?, 16)
                .ok()?
                .to_ne_bytes(),
        );
    }
    let address = match <[u8; 16]>::try_from(&bytes[..]) {
        Ok(bytes) => IpAddr::from(bytes).to_canonical(),
        Err(_) => IpAddr::from(<[u8; 4]>::try_from(&bytes[..]).ok()?),
    };
    let address = match address {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        other => other,
    };
    Some((u16::from_str_radix(port, 16).ok()?, address))
}

pub(super) struct Publisher {
    sockets: Arc<SocketMaker>,
    /// The broker's own listeners inside.
    own_ports: BTreeSet<u16>,
    /// Each server inside, with the tasks that accept for it. There are none while the host has the port in use.
    servers: BTreeMap<SocketAddr, JoinSet<()>>,
}

impl Publisher {
    pub(super) fn new(sockets: SocketMaker, own_ports: BTreeSet<u16>) -> Self {
        Self {
            sockets: sockets.into(),
            own_ports,
            servers: BTreeMap::new(),
        }
    }

    pub(super) async fn run(mut self, mut news: Option<watch::Receiver<()>>) {
        loop {
            let must_poll = news.is_none() || !self.servers.is_empty();
            tokio::select! {
                Some(Ok(())) = async { Some(news.as_mut()?.changed().await) } => {
                    for delay in LOOK_AFTER {
                        sleep(delay).await;
                        self.look().await;
                    }
                }
                () = sleep(LOOK_EVERY), if must_poll => self.look().await,
                else => return,
            }
        }
    }

    async fn look(&mut self) {
        let tables = self.sockets.tables();
        let found = spawn_blocking(move || listening(&tables))
            .await
            .unwrap_or_default();
        let found = found
            .into_iter()
            .filter(|(port, _)| !self.own_ports.contains(port));
        let found = BTreeSet::from_iter(
            found
                .take(MAX_PORTS)
                .map(|(port, address)| SocketAddr::new(address, port)),
        );
        self.servers.retain(|server, _| found.contains(server));
        for server in found {
            let tasks = self.servers.entry(server).or_default();
            if tasks.is_empty()
                && let Ok(listener) = listen_on_host((Ipv4Addr::LOCALHOST, server.port()).into())
            {
                let second = listen_on_host((Ipv6Addr::LOCALHOST, server.port()).into());
                for listener in [listener].into_iter().chain(second) {
                    tasks.spawn(lead_inside(listener, Arc::clone(&self.sockets), server));
                }
            }
        }
    }
}

async fn lead_inside(listener: TcpListener, sockets: Arc<SocketMaker>, server: SocketAddr) {
    loop {
        let (visitor, _) = accept(&listener).await;
        let socket = sockets.tcp_socket(server);
        tokio::spawn(async move {
            if join(&visitor, socket, server).await.is_err() {
                abort(&visitor);
            }
        });
    }
}

async fn join(
    visitor: &TcpStream,
    socket: io::Result<std::os::fd::OwnedFd>,
    server: SocketAddr,
) -> io::Result<()> {
    let inside = TcpSocket::from_std_stream(socket?.into())
        .connect(server)
        .await?;
    inside.set_nodelay(true)?;
    tokio::try_join!(pump_to_end(visitor, &inside), pump_to_end(&inside, visitor)).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_table_lists_a_listener() {
        let listener = std::net::TcpListener::bind("127.0.0.2:0").unwrap();
        let address = listener.local_addr().unwrap();
        assert_eq!(
            listening(Path::new("/proc/self/net")).get(&address.port()),
            Some(&address.ip())
        );
    }
}
