use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_broker::server::{self, LivePolicy, Server};
use interlock_broker::{IoContext, project};
use interlock_ops::sidecar::Sidecar;
use interlock_ir::packs;

use super::shared::LedgerArgs;
use crate::exit::Exit;
use crate::{admin, ui};

/// Answer requests as JSON Lines, on a private socket or on standard input
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  interlock serve --policy policy.json --admin 127.0.0.1:19000
  interlock serve --stdio < requests.jsonl")]
pub struct Args {
    /// The policy, which is loaded again when it changes [default: the project's, else the user's].
    /// For calls from hooks it stands in for the user's policy, as it does for `hook --policy`
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Where to listen [default: ~/.interlock/guard.sock]
    #[arg(long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Answer standard input on standard output instead
    #[arg(long, conflicts_with = "socket")]
    stdio: bool,
    /// Be a Pitot Controller on standard input and output instead
    #[arg(long, conflicts_with_all = ["socket", "stdio"])]
    pitot: bool,
    /// The `id` that Pitot's configuration gives this Controller
    #[arg(
        long,
        value_name = "ID",
        default_value = "interlock",
        requires = "pitot"
    )]
    controller_id: String,
    /// Serve /healthz, /stats and /metrics at this loopback address
    #[arg(long, value_name = "HOST:PORT", value_parser = admin::loopback_address)]
    admin: Option<SocketAddr>,
    #[command(flatten)]
    ledger: LedgerArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let (home, pins_policy) = (Home::find()?, self.policy.is_some());
        let default_pack = || format!("{}{}", packs::PREFIX, packs::CODING_AGENT.name).into();
        let path = super::policy_path(self.policy)
            .ok()
            .or(Some(home.policy()).filter(|path| path.exists()))
            .unwrap_or_else(default_pack);
        let sidecar = Sidecar {
            home: home.clone(),
            pins_policy,
            controller_id: self.controller_id,
            folder: project::current_dir()?,
        };
        let mut server = Server::new(LivePolicy::following(&path)?, self.ledger.open()?);
        server.extension = Some(Box::new(sidecar.clone()));
        let server = Arc::new(server);
        if let Some(address) = self.admin {
            let address = admin::start(address, Arc::clone(&server))?;
            ui::to_stderr(ui::GOOD, "admin", &format!("on http://{address}"));
        }
        admin::report_stale_policy(Arc::clone(&server));
        if self.pitot {
            sidecar
                .be_controller(&server, io::stdin().lock(), io::stdout().lock())
                .doing("answer", "standard input")?;
        } else if self.stdio {
            server
                .converse(io::stdin().lock(), io::stdout().lock())
                .doing("answer", "standard input")?;
        } else {
            let path = self.socket.unwrap_or_else(|| home.socket());
            let listener = server::bind(&path)?;
            ui::to_stderr(ui::GOOD, "listening", &format!("on {}", path.display()));
            server.listen(&listener, || false);
        }
        Ok(Exit::YES)
    }
}
