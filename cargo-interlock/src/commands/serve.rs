use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use interlock_broker::IoContext;
use interlock_broker::home::Home;
use interlock_broker::server::{self, LivePolicy, Server};

use super::shared::LedgerArgs;
use crate::exit::Exit;
use crate::{admin, ui};

/// Answer requests as JSON Lines, on a private socket or on standard input
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  interlock serve --policy policy.json --admin 127.0.0.1:19000
  interlock serve --stdio < requests.jsonl")]
pub struct Args {
    /// The policy, which is loaded again when it changes [default: the project's]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Where to listen [default: ~/.interlock/guard.sock]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Answer standard input on standard output instead
    #[arg(long, conflicts_with = "socket")]
    stdio: bool,
    /// Serve /healthz, /stats and /metrics at this loopback address
    #[arg(long, value_name = "HOST:PORT", value_parser = admin::loopback_address)]
    admin: Option<SocketAddr>,
    #[command(flatten)]
    ledger: LedgerArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let policy = LivePolicy::following(&super::policy_path(self.policy)?)?;
        let server = Arc::new(Server::new(policy, self.ledger.open()?));
        if let Some(address) = self.admin {
            let address = admin::start(address, Arc::clone(&server))?;
            ui::to_stderr(ui::GOOD, "admin", &format!("on http://{address}"));
        }
        admin::report_stale_policy(Arc::clone(&server));
        if self.stdio {
            server.converse(io::stdin().lock(), io::stdout().lock()).doing("answer", "standard input")?;
        } else {
            let path = self.socket.map_or_else(|| Home::find().map(|home| home.socket()), Ok)?;
            let listener = server::bind(&path)?;
            ui::to_stderr(ui::GOOD, "listening", &format!("on {}", path.display()));
            server.listen(&listener, || false);
        }
        Ok(Exit::YES)
    }
}
