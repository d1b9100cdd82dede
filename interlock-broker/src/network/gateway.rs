//! What a sandbox hands its jobs' networks to, and all that their connections share.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hyper_util::client::proxy::matcher::Matcher;
use interlock_host::paths::AbsPath;
use interlock_sandbox::{Gateway, JobNetwork, Network};
use rustc_hash::FxHashMap;
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Handle};
use tokio::sync::watch;

use super::connection::Connection;
use super::dns::Names;
use super::job;
use super::lending::Lender;
use crate::supervision::{Endpoint, Supervision};

pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) struct Shared {
    pub supervision: Arc<Supervision>,
    pub names: Mutex<Names>,
    pub proxies: Matcher,
    pub lender: Option<Lender>,
    /// Whether a rule stopped any host at the start.
    pub restricts_hosts: bool,
    /// It changes when a supervised job is about to listen.
    pub listening: watch::Sender<()>,
    pub turns: Mutex<FxHashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

impl Shared {
    /// The name that an address was made up for, or else the address.
    pub(super) fn endpoint_at(&self, address: SocketAddr) -> Endpoint {
        let host = match (
            locked(&self.names).name_of(address.ip()),
            address.ip().to_canonical(),
        ) {
            (Some(name), _) => name.into(),
            (None, IpAddr::V4(address)) => address.to_string(),
            (None, IpAddr::V6(address)) => format!("[{address}]"),
        };
        Endpoint {
            host,
            port: address.port(),
        }
    }

    pub(super) fn lends_to(&self, to: &Endpoint) -> bool {
        self.lender
            .as_ref()
            .is_some_and(|lender| lender.loans_to(to).next().is_some())
    }

    pub(super) fn turn_for(&self, host: &str) -> Arc<tokio::sync::Mutex<()>> {
        Arc::clone(locked(&self.turns).entry(host.into()).or_default())
    }

    /// Keeps a refusal for the person at the terminal, and gives it back.
    pub(super) fn note_refusal(&self, text: String) -> String {
        self.supervision.note_for_user(&text);
        text
    }
}

/// The connections that have been diverted on the host's network, by the port that each comes from.
type Diverted = Mutex<FxHashMap<u16, Endpoint>>;

pub(super) struct Relay {
    pub shared: Arc<Shared>,
    pub network: Network,
    /// The Unix sockets that the user lets through.
    pub passed: Vec<AbsPath>,
    /// Its thread starts when it is first needed, by when signals are held.
    pub runtime: Mutex<Option<Handle>>,
    pub diversion: Mutex<Option<(SocketAddr, Arc<Diverted>)>>,
}

impl Relay {
    fn runtime(&self) -> io::Result<Handle> {
        let mut started = locked(&self.runtime);
        if let Some(handle) = &*started {
            return Ok(handle.clone());
        }
        // Each connection takes two descriptors. With the usual limit, the first few hundred work.
        let mut limit = getrlimit(Resource::Nofile);
        limit.current = limit.maximum;
        _ = setrlimit(Resource::Nofile, limit);
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        std::thread::Builder::new()
            .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
        Ok(started.insert(handle).clone())
    }

    /// Any program on this machine can connect to the listener, but only a diverted connection is served.
    fn diversion(&self) -> io::Result<(SocketAddr, Arc<Diverted>)> {
        let mut started = locked(&self.diversion);
        if let Some(diversion) = &*started {
            return Ok(diversion.clone());
        }
        let runtime = self.runtime()?;
        let _entered = runtime.enter();
        let listener = job::listen_on_host((Ipv4Addr::LOCALHOST, 0).into())?;
        let diversion = (listener.local_addr()?, Arc::default());
        runtime.spawn(accept_diverted(
            Arc::clone(&self.shared),
            listener,
            Arc::clone(&diversion.1),
        ));
        Ok(started.insert(diversion).clone())
    }
}

async fn accept_diverted(shared: Arc<Shared>, listener: TcpListener, diverted: Arc<Diverted>) {
    loop {
        let (client, peer) = job::accept(&listener).await;
        if peer.ip() == Ipv4Addr::LOCALHOST
            && let Some(to) = locked(&diverted).remove(&peer.port())
        {
            let shared = Arc::clone(&shared);
            tokio::spawn(Connection { shared, client, to }.carry(()));
        }
    }
}

impl Gateway for Relay {
    fn serve(&self, network: JobNetwork) -> io::Result<Box<dyn Send>> {
        let runtime = self.runtime()?;
        let _entered = runtime.enter();
        Ok(Box::new(job::serve(&self.shared, network)?))
    }

    fn diverts(&self, to: SocketAddr) -> bool {
        let is_made_up = locked(&self.shared.names).name_of(to.ip()).is_some();
        self.network == Network::Host
            && (is_made_up || self.shared.lends_to(&self.shared.endpoint_at(to)))
    }

    fn divert(&self, socket: BorrowedFd<'_>, to: SocketAddr) -> io::Result<()> {
        let (mut listener, diverted) = self.diversion()?;
        if to.is_ipv6() {
            listener.set_ip(Ipv4Addr::LOCALHOST.to_ipv6_mapped().into());
        }
        let endpoint = self.shared.endpoint_at(to);
        // The listener looks here only once the connection has been noted.
        let mut diverted = locked(&diverted);
        let connected = rustix::net::connect(socket, &listener);
        if matches!(connected, Ok(()) | Err(Errno::INPROGRESS)) {
            let from = SocketAddr::try_from(rustix::net::getsockname(socket)?)?;
            diverted.insert(from.port(), endpoint);
        }
        Ok(connected?)
    }

    fn admit_socket(&self, path: &Path) -> Result<(), String> {
        if !self.shared.restricts_hosts || self.passed.iter().any(|passed| **passed == *path) {
            return Ok(());
        }
        Err(self.shared.supervision.refuse_socket(path))
    }

    fn note_listening(&self) {
        self.shared.listening.send_replace(());
    }
}
