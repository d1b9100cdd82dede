use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use interlock_broker::server::{self, BindError};
use interlock_host::files::IoContext;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::settings::Flags;
use interlock_ops::admin;
use interlock_ops::serve::Service;
use interlock_ops::sidecar::DEFAULT_CONTROLLER_ID;

use super::shared::LedgerArgs;
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// Answer requests as JSON Lines, on a private socket or on standard input
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  interlock serve --policy policy.json --admin 127.0.0.1:19000
  interlock serve --stdio < requests.jsonl")]
pub(crate) struct Args {
    /// The one policy to decide by, which is loaded again when it changes [default: the user's and the project's].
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
        default_value = DEFAULT_CONTROLLER_ID,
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
    pub(crate) fn run(self) -> Result<Exit> {
        let home = Home::find()?;
        let flags = Flags {
            policy: self.policy,
            ..self.ledger.flags()
        };
        let service = Service::start(home.clone(), flags)?;
        let server = service.server();
        if let Some(address) = self.admin {
            let address = admin::start(address, Arc::clone(server))?;
            ui::to_stderr(ui::GOOD, "admin", &format!("on http://{address}"));
        }
        admin::watch_policy(Arc::clone(server), |error| match error {
            Some(why) => ui::to_stderr(ui::WARN, "keeping the last good policy:", why),
            None => ui::to_stderr(ui::GOOD, "the policy loads again", ""),
        });
        if self.pitot {
            service
                .pitot(&self.controller_id, RealPath::current_dir()?)
                .converse(io::stdin().lock(), io::stdout().lock())
                .doing("answer", "standard input")?;
        } else if self.stdio {
            server
                .converse(io::stdin().lock(), io::stdout().lock())
                .doing("answer", "standard input")?;
        } else {
            let path = self.socket.unwrap_or_else(|| home.socket());
            let listener = server::bind(&path).exit_no_if(BindError::is_refusal)?;
            ui::to_stderr(ui::GOOD, "listening", &format!("on {}", path.display()));
            server.listen(&listener, || false);
        }
        Ok(Exit::YES)
    }
}
