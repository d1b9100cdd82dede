use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_host::project;
use interlock_console::{Config, Console};

use crate::exit::Exit;
use crate::{admin, ui};

/// Open the local web app: activity, reviews, the audit log, and the policy
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It starts read-only. The unlock link is printed here and nowhere else.\n\nExample:\n  interlock console --port 0"
)]
pub struct Args {
    /// The address to listen on: 127.0.0.1, localhost or ::1
    #[arg(long, default_value = "127.0.0.1", value_parser = loopback)]
    host: IpAddr,
    /// The port; 0 picks a free one
    #[arg(long, default_value_t = 7878)]
    port: u16,
    /// Serve the page's script and styles from this folder, in place of the built-in ones
    #[arg(long = "static", value_name = "DIR")]
    assets: Option<PathBuf>,
    /// The ledger [default: ~/.interlock/receipts.jsonl]
    #[arg(long, value_name = "FILE")]
    receipts: Option<PathBuf>,
    /// Its key, which never leaves this process [default: ~/.interlock/receipts.key, for that ledger]
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The MAC that the ledger must end at
    #[arg(long, value_name = "MAC")]
    receipts_head: Option<String>,
    /// The user's policy [default: ~/.interlock/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The review queue, which is never made just by looking [default: ~/.interlock/reviews.db]
    #[arg(long, value_name = "FILE")]
    reviews_db: Option<PathBuf>,
    /// Refuse an approval by the account that filed the review
    #[arg(long)]
    four_eyes: bool,
    /// The socket of `interlock serve` [default: its usual one, if it is there]
    #[arg(long, value_name = "PATH")]
    sidecar: Option<PathBuf>,
    /// That server's --admin address
    #[arg(long, value_name = "HOST:PORT", value_parser = admin::loopback_address)]
    sidecar_admin: Option<SocketAddr>,
    /// Claude Code's transcripts, which are only read [default: ~/.claude/projects]
    #[arg(long, value_name = "DIR")]
    transcripts: Option<PathBuf>,
}

fn loopback(host: &str) -> Result<IpAddr, &'static str> {
    match host {
        "127.0.0.1" | "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        "::1" => Ok(Ipv6Addr::LOCALHOST.into()),
        _ => Err("the console listens on loopback only: 127.0.0.1, localhost or ::1"),
    }
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let home = Home::find()?;
        let usual = Config::new(home, project::current_dir()?);
        let receipts = self.receipts.unwrap_or_else(|| usual.receipts.clone());
        let config = Config {
            assets: self.assets,
            key_file: self
                .key_file
                .or(usual.key_file.filter(|_| receipts == usual.receipts)),
            receipts,
            receipts_head: self.receipts_head,
            policy: self.policy.unwrap_or(usual.policy),
            reviews: self.reviews_db.unwrap_or(usual.reviews),
            four_eyes: self.four_eyes,
            sidecar: self.sidecar,
            sidecar_admin: self.sidecar_admin,
            transcripts: self.transcripts.unwrap_or(usual.transcripts),
            ..usual
        };
        let console = Console::bind(SocketAddr::new(self.host, self.port), config)
            .map_err(|error| Exit::NO.because(error.to_string()))?;
        say!("interlock console listening on {}", console.url());
        ui::to_stderr(ui::BOLD, "unlock writes:", &console.unlock_link());
        console.serve()?;
        Ok(Exit::YES)
    }
}
