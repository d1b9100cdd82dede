//! One connection, from its verdict to its end.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::addresses::reach_needed;
use super::dial::{Route, proxy_for};
use super::gateway::Shared;
use super::opening::{self, Hello, Opening};
use super::pump::{abort, end, pump_to_end, read_more, write_all};
use super::requests::{Agreement, Requests, Stop};
use super::{dns, lending};
use crate::supervision::{Admission, Endpoint, Reach};

/// How often the queue is asked about a review that a connection waits for.
const REVIEW_INTERVAL: Duration = Duration::from_millis(200);
/// How long a refused client is given to show which protocol it speaks.
const REFUSAL_WAIT: Duration = Duration::from_millis(500);
/// TLS's fatal alert `access_denied`.
const ACCESS_DENIED: &[u8] = &[0x15, 3, 3, 0, 2, 2, 49];

/// Why a connection is not made.
enum Failure {
    /// With what the agent is told.
    Refused(String),
    Unreachable(io::Error),
}

pub(super) struct Connection {
    pub shared: Arc<Shared>,
    pub client: TcpStream,
    pub to: Endpoint,
}

impl Connection {
    /// `sending` is dropped once all that the client sends has been passed on.
    pub(super) async fn carry(self, sending: impl Send) {
        let mut pending = Vec::new();
        let result = match self.route().await {
            Ok(route) if self.is_opened(&mut pending).await => {
                drop(sending);
                return lending::serve(self.shared, self.client, pending, route).await;
            }
            Ok(route) => self.relay(&route, &mut pending, sending).await,
            Err(failure) => Err(failure),
        };
        match result {
            Ok(()) => {}
            Err(Failure::Refused(text)) => {
                self.answer(pending, "403 Forbidden", &self.shared.note_refusal(text))
                    .await
            }
            // The client has long been told that it is connected, so this is all that is left to say.
            Err(Failure::Unreachable(error))
                if error.kind() == io::ErrorKind::ConnectionRefused =>
            {
                abort(&self.client)
            }
            Err(Failure::Unreachable(error)) => {
                self.shared.note_refusal(
                    self.shared
                        .supervision
                        .tell(format!("Interlock could not reach {}: {error}.", self.to)),
                );
                abort(&self.client);
            }
        }
    }

    async fn route(&self) -> Result<Route, Failure> {
        self.once_admitted(&self.to, Shared::route)
            .await
            .map_err(Failure::Refused)?
    }

    /// Waits for a review if there is one, for as long as the client does. `then` may block.
    async fn once_admitted<T: Send + 'static>(
        &self,
        to: &Endpoint,
        then: fn(&Shared, &Endpoint, &Admission) -> T,
    ) -> Result<T, String> {
        let mut turn = None;
        loop {
            let (shared, asked) = (Arc::clone(&self.shared), to.clone());
            let decide = move || {
                shared
                    .supervision
                    .admit(&asked)
                    .map(|admission| then(&shared, &asked, &admission))
            };
            let unsettled = match spawn_blocking(decide)
                .await
                .map_err(|error| format!("Interlock denied this. {error}."))?
            {
                Ok(done) => return Ok(done),
                Err(unsettled) => unsettled,
            };
            // Of all the connections that wait for one host, one asks the queue.
            let wait = async {
                match turn {
                    None => turn = Some(self.shared.turn_for(&to.host).lock_owned().await),
                    Some(_) => sleep(REVIEW_INTERVAL).await,
                }
            };
            if unsettled.is_pending {
                tokio::select! {
                    () = wait => continue,
                    () = self.until_closed() => {}
                }
            }
            return Err(self.shared.supervision.tell(unsettled.text));
        }
    }

    async fn until_closed(&self) {
        while self
            .client
            .ready(Interest::READABLE)
            .await
            .is_ok_and(|ready| !ready.is_read_closed())
        {
            sleep(REVIEW_INTERVAL).await;
        }
    }

    /// Whether the broker speaks TLS in the host's place, in order to lend it a secret.
    async fn is_opened(&self, pending: &mut Vec<u8>) -> bool {
        if !self.shared.lends_to(&self.to) {
            return false;
        }
        while read_more(&self.client, pending).await.unwrap_or(false) {
            match opening::read(pending) {
                Opening::Incomplete => {}
                Opening::Tls(Hello { name, speaks_http1 }) => {
                    return speaks_http1 && name.is_none_or(|name| name == self.to.host);
                }
                _ => break,
            }
        }
        false
    }

    async fn relay(
        &self,
        route: &Route,
        pending: &mut Vec<u8>,
        sending: impl Send,
    ) -> Result<(), Failure> {
        let (server, proxy_form) = route.dial().await.map_err(Failure::Unreachable)?;
        let mut requests = Requests {
            client: &self.client,
            server: &server,
            pending,
            proxy_form: proxy_form.as_ref(),
        };
        let up = async {
            let _sending = sending;
            match requests.pass_on(self).await {
                // The server may have answered before it stopped listening.
                Err(Stop::Failed) => {
                    end(&server);
                    Ok(())
                }
                passed => passed,
            }
        };
        let down = async { Ok(pump_to_end(&server, &self.client).await?) };
        let Err(stop) = tokio::try_join!(up, down) else {
            return Ok(());
        };
        abort(&server);
        match stop {
            Stop::Failed => {
                abort(&self.client);
                Ok(())
            }
            Stop::Malformed => Err(Failure::Refused(
                self.refuse("its TLS or HTTP does not say plainly which host it is for".into())
                    .await,
            )),
            Stop::Refused(text) => Err(Failure::Refused(text)),
        }
    }

    async fn refuse(&self, why: String) -> String {
        self.shared.refuse(&self.to, why).await
    }

    /// Tells the client why, as far as its protocol can.
    async fn answer(&self, mut pending: Vec<u8>, status: &str, text: &str) {
        let listen = async {
            while matches!(
                opening::read(&pending),
                Opening::Undecided | Opening::Incomplete
            ) && read_more(&self.client, &mut pending).await.unwrap_or(false)
            {}
        };
        // A client that waits for the server to speak is told nothing.
        _ = timeout(REFUSAL_WAIT, listen).await;
        let reply = match opening::read(&pending) {
            Opening::Http(_) => {
                let headers = format!(
                    "Content-Type: text/plain; charset=utf-8\r\nContent-Length: {}\r\nConnection: close",
                    text.len() + 1
                );
                format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{text}\n").into_bytes()
            }
            Opening::Tls(_) => ACCESS_DENIED.into(),
            _ => return abort(&self.client),
        };
        if write_all(&self.client, &reply).await.is_ok() {
            end(&self.client);
            // Closing a socket with bytes unread would destroy the reply.
            let drain = async {
                while read_more(&self.client, &mut pending).await.unwrap_or(false) {
                    pending.clear();
                }
            };
            _ = timeout(REFUSAL_WAIT, drain).await;
        }
    }
}

impl Agreement for Connection {
    async fn agree(&self, name: &str) -> Result<(), String> {
        let address = address_in(&self.to.host);
        let is_own =
            self.to.host == "localhost" || address.is_some_and(|address| address.is_loopback());
        if name == self.to.host || is_own || !self.shared.restricts_hosts {
            return Ok(());
        }
        if address.is_none() || !dns::is_host_name(name) {
            let shown = if dns::is_host_name(name) {
                name
            } else {
                "another host"
            };
            return Err(self
                .refuse(format!("its TLS or HTTP asks for {shown}"))
                .await);
        }
        // An address has no name to agree with, so the name must be allowed too.
        let named = Endpoint {
            host: name.into(),
            port: self.to.port,
        };
        self.once_admitted(&named, |_, _, _| ()).await
    }
}

fn address_in(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn resolve(to: &Endpoint) -> io::Result<Vec<SocketAddr>> {
    // All that is sent to loopback inside goes by this name, which not every hosts file has.
    if to.host == "localhost" {
        let own: [IpAddr; 2] = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        return Ok(own.map(|address| SocketAddr::new(address, to.port)).into());
    }
    Ok((to.host.trim_matches(['[', ']']), to.port)
        .to_socket_addrs()?
        .collect())
}

impl Shared {
    /// Resolves a name once, keeps the addresses that its rule reaches, and records the connection.
    fn route(&self, to: &Endpoint, admission: &Admission) -> Result<Route, Failure> {
        let mut proxy = proxy_for(&self.proxies, to);
        let mut addresses: Vec<SocketAddr> = match resolve(to) {
            Ok(found) => found,
            Err(_) if proxy.is_some() => Vec::new(),
            Err(error) => {
                self.supervision
                    .record_connection(to, admission)
                    .map_err(Failure::Refused)?;
                return Err(Failure::Unreachable(error));
            }
        };
        // Only an address of this machine's can be bound.
        let needed = |address: &SocketAddr| {
            reach_needed(address.ip(), |own| UdpSocket::bind((own, 0)).is_ok())
        };
        let first = addresses.first().copied();
        addresses.retain(|address| needed(address).is_some_and(|reach| reach <= admission.reach));
        if let (Some(first), []) = (first, &addresses[..]) {
            let why = match needed(&first) {
                None => "that is a link-local or metadata address, which no rule can allow".into(),
                Some(Reach::Loopback) => {
                    format!("that is this machine, which needs a rule that spells out `net://{to}`")
                }
                Some(_) => format!(
                    "that is a private address, which needs a rule that spells out `net://{}`",
                    to.host
                ),
            };
            return Err(Failure::Refused(
                self.supervision.refuse_connection(to, &why),
            ));
        }
        if addresses
            .iter()
            .any(|address| address.ip().to_canonical().is_loopback())
        {
            proxy = None;
        }
        self.supervision
            .record_connection(to, admission)
            .map_err(Failure::Refused)?;
        Ok(Route {
            to: to.clone(),
            addresses,
            proxy,
        })
    }

    /// Records a refusal that is none of the policies', and gives what the agent is told.
    pub(super) async fn refuse(self: &Arc<Self>, to: &Endpoint, why: String) -> String {
        let (shared, to) = (Arc::clone(self), to.clone());
        let told = spawn_blocking(move || shared.supervision.refuse_connection(&to, &why)).await;
        told.unwrap_or_else(|error| format!("Interlock denied this. {error}."))
    }
}
