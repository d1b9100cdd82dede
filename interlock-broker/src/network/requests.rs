//! Passes on what a client sends, as long as each name in it is agreed to.
//!
//! Many sites share an address, so a connection to one could otherwise ask for another. Plain HTTP
//! names a host in every request, and each is checked.

use std::io;

use tokio::net::TcpStream;

use super::opening::{self, Head, Opening};
use super::pump::{end, pump, pump_to_end, read_more, write_all};

const MAX_LINE_BYTES: usize = 8 << 10;

/// Why the rest was not passed on.
#[derive(Debug)]
pub(super) enum Stop {
    Failed,
    /// The name cannot be told.
    Malformed,
    /// A name was not agreed to, for this reason.
    Refused(String),
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::Failed
    }
}

/// Decides the names that a client sends.
pub(super) trait Agreement {
    /// The error is what the agent is told.
    fn agree(&self, name: &str) -> impl Future<Output = Result<(), String>> + Send;
}

/// What a proxy needs in each request for a plain HTTP site.
pub(super) struct ProxyForm {
    /// As in `http://example.org`.
    pub origin: String,
    /// The header line with the proxy's password, or nothing.
    pub login: Vec<u8>,
}

impl ProxyForm {
    fn apply(&self, head: &[u8]) -> Vec<u8> {
        let head = head.trim_ascii_start();
        let after = |wanted| {
            head.iter()
                .position(|byte| *byte == wanted)
                .map_or(0, |at| at + 1)
        };
        let (target, headers) = (after(b' '), after(b'\n'));
        let origin = if head[target] == b'/' {
            self.origin.as_bytes()
        } else {
            b""
        };
        [
            &head[..target],
            origin,
            &head[target..headers],
            &self.login,
            &head[headers..],
        ]
        .concat()
    }
}

/// The direction from a client to a server.
pub(super) struct Requests<'s> {
    pub client: &'s TcpStream,
    pub server: &'s TcpStream,
    /// What has been read and not passed on in full.
    pub pending: &'s mut Vec<u8>,
    pub proxy_form: Option<&'s ProxyForm>,
}

impl Requests<'_> {
    pub(super) async fn pass_on(&mut self, agreement: &impl Agreement) -> Result<(), Stop> {
        let mut may_be_other = self.proxy_form.is_none();
        let mut sent = 0;
        loop {
            match opening::read(self.pending) {
                Opening::Http(head) => {
                    for name in &head.names {
                        agreement.agree(name).await.map_err(Stop::Refused)?;
                    }
                    self.pass_request(&head, std::mem::take(&mut sent)).await?;
                    may_be_other = head.is_upgrade && self.proxy_form.is_none();
                    continue;
                }
                Opening::Undecided if may_be_other => {
                    write_all(self.server, &self.pending[sent..]).await?;
                    sent = self.pending.len();
                }
                Opening::Undecided | Opening::Incomplete => {}
                Opening::Tls(hello) if may_be_other => {
                    if let Some(name) = &hello.name {
                        agreement.agree(name).await.map_err(Stop::Refused)?;
                    }
                    break;
                }
                Opening::Other if may_be_other => break,
                _ => return Err(Stop::Malformed),
            }
            if !read_more(self.client, self.pending).await? {
                end(self.server);
                return Ok(());
            }
        }
        write_all(self.server, &std::mem::take(self.pending)[sent..]).await?;
        Ok(pump_to_end(self.client, self.server).await?)
    }

    async fn pass_request(&mut self, head: &Head, sent: usize) -> Result<(), Stop> {
        let bytes: Vec<_> = self.pending.drain(..head.length).collect();
        match self.proxy_form {
            Some(form) => write_all(self.server, &form.apply(&bytes)).await?,
            None => write_all(self.server, &bytes[sent..]).await?,
        }
        if let Some(length) = head.body {
            return self.pass_bytes(length).await;
        }
        loop {
            let line = self.next_line().await?;
            let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line)
            else {
                return Err(Stop::Malformed);
            };
            write_all(self.server, &line).await?;
            self.pass_bytes(size).await?;
            // A chunk ends with an empty line, and so do the trailers after the last.
            loop {
                let line = self.next_line().await?;
                if size > 0 && line != b"\r\n" {
                    return Err(Stop::Malformed);
                }
                write_all(self.server, &line).await?;
                match (&line[..], size) {
                    (b"\r\n", 0) => return Ok(()),
                    (b"\r\n", _) => break,
                    _ => {}
                }
            }
        }
    }

    async fn pass_bytes(&mut self, length: u64) -> Result<(), Stop> {
        let at_hand = length.min(self.pending.len() as u64) as usize;
        write_all(self.server, &self.pending[..at_hand]).await?;
        self.pending.drain(..at_hand);
        match pump(self.client, self.server, length - at_hand as u64).await? {
            true => Ok(()),
            false => Err(Stop::Failed),
        }
    }

    async fn next_line(&mut self) -> Result<Vec<u8>, Stop> {
        loop {
            if let Some(at) = self.pending.iter().position(|byte| *byte == b'\n') {
                let line: Vec<_> = self.pending.drain(..=at).collect();
                return if line.ends_with(b"\r\n") {
                    Ok(line)
                } else {
                    Err(Stop::Malformed)
                };
            }
            if self.pending.len() > MAX_LINE_BYTES {
                return Err(Stop::Malformed);
            }
            if !read_more(self.client, self.pending).await? {
                return Err(Stop::Failed);
            }
        }
    }
}
