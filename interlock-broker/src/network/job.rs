//! Serves the network of one job.

use std::collections::BTreeSet;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use interlock_sandbox::JobNetwork;
use rustix::net::sockopt::ip_original_dst;
use rustix::net::{SocketFlags, accept_with};
use tokio::net::{TcpListener, TcpSocket, TcpStream, UdpSocket};
use tokio::sync::watch;
use tokio::task::JoinSet;

use super::connection::Connection;
use super::gateway::{Shared, locked};
use super::ports::{self, Publisher};
use crate::supervision::Endpoint;

/// How long what a job has sent may take to leave, once the job has ended.
const DRAIN_TIME: Duration = Duration::from_secs(2);
/// How long to wait after a connection could not be accepted, as when descriptors have run out.
const ACCEPT_RETRY: Duration = Duration::from_millis(10);
const BACKLOG: u32 = 4096;

/// A job that is being served. Dropping it ends that.
pub(super) struct Serving {
    is_over: watch::Sender<bool>,
    /// It is disconnected once no connection has anything left to send.
    sending: mpsc::Receiver<()>,
    _tasks: JoinSet<()>,
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.is_over.send_replace(true);
        // Nothing is ever sent, so it ends in one of two errors.
        _ = self.sending.recv_timeout(DRAIN_TIME);
    }
}

/// Call it within the runtime.
pub(super) fn serve(shared: &Arc<Shared>, network: JobNetwork) -> io::Result<Serving> {
    let JobNetwork {
        outbound,
        queries,
        sockets,
        is_supervised,
    } = network;
    let mut own_ports = BTreeSet::from([outbound.local_addr()?.port()]);
    let mut listeners = vec![(outbound, None)];
    let in_use = || {
        ports::listening(Path::new("/proc/self/net"))
            .into_keys()
            .collect()
    };
    for to in shared.supervision.own_ports(&in_use) {
        own_ports.insert(to.port);
        // A kernel may have no IPv6.
        listeners.extend(
            sockets
                .listen((Ipv6Addr::LOCALHOST, to.port).into())
                .ok()
                .map(|listener| (listener, Some(to.clone()))),
        );
        listeners.push((
            sockets.listen((Ipv4Addr::LOCALHOST, to.port).into())?,
            Some(to),
        ));
    }

    let (is_over, _) = watch::channel(false);
    let (sender, sending) = mpsc::channel();
    let mut tasks = JoinSet::new();
    for (listener, to) in listeners {
        let listener = TcpListener::from_std(listener)?;
        tasks.spawn(accept_all(
            Arc::clone(shared),
            listener,
            to,
            is_over.subscribe(),
            sender.clone(),
        ));
    }
    tasks.spawn(answer_queries(
        Arc::clone(shared),
        UdpSocket::from_std(queries)?,
    ));
    let publisher = Publisher::new(sockets, own_ports);
    tasks.spawn(publisher.run(is_supervised.then(|| shared.listening.subscribe())));
    Ok(Serving {
        is_over,
        sending,
        _tasks: tasks,
    })
}

/// With no `fixed` endpoint, each connection goes where it was going before it was redirected.
async fn accept_all(
    shared: Arc<Shared>,
    listener: TcpListener,
    fixed: Option<Endpoint>,
    mut is_over: watch::Receiver<bool>,
    sending: mpsc::Sender<()>,
) {
    let carry = |client: TcpStream| {
        let original = || Some(shared.endpoint_at(ip_original_dst(&client).ok()?.into()));
        if let Some(to) = fixed.clone().or_else(original) {
            let shared = Arc::clone(&shared);
            tokio::spawn(Connection { shared, client, to }.carry(sending.clone()));
        }
    };
    loop {
        tokio::select! {
            (client, _) = accept(&listener) => carry(client),
            _ = is_over.changed() => break,
        }
    }
    // The runtime may not have heard yet of the job's last connections, so the kernel is asked.
    while let Ok(client) = accept_with(&listener, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC)
        && let Ok(client) = TcpStream::from_std(client.into())
    {
        carry(client);
    }
}

async fn answer_queries(shared: Arc<Shared>, socket: UdpSocket) {
    let mut datagram = [0; 1500];
    loop {
        if let Ok((length, asker)) = socket.recv_from(&mut datagram).await {
            let reply = locked(&shared.names).answer(&datagram[..length]);
            if let Some(reply) = reply {
                // A resolver asks again.
                _ = socket.send_to(&reply, asker).await;
            }
        }
    }
}

pub(super) async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
        }
    }
}

/// Listens at one of the host's loopback addresses.
pub(super) fn listen_on_host(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
