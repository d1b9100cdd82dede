use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::IoContext;
use interlock_broker::proposal::Proposal;
use interlock_broker::publish::envelope::Presented;
use interlock_broker::publish::open_regular;
use interlock_broker::server::{Client, Message};
use interlock_ir::uri;

use crate::exit::Exit;
use crate::ui;

/// Hand a candidate to the broker, from inside `interlock run`
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock propose build/app.tar repo://release/app.tar")]
pub struct Args {
    /// The candidate
    file: PathBuf,
    /// Where it is to go: a repo:// URI, or a path
    uri: String,
    /// An envelope from `interlock attest`, signed by a key that the policy names
    #[arg(long, value_name = "FILE")]
    envelope: Vec<PathBuf>,
    /// Write the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let socket = Client::broker_socket().ok_or_else(|| {
            Exit::NO.because("there is no broker: `propose` works inside `interlock run`; outside it, use `publish`")
        })?;
        let uri = if uri::split(&self.uri).0.is_empty() {
            super::why::path_uri(Path::new(&self.uri))?
        } else {
            self.uri
        };
        let file = open_regular(&self.file)?;
        let size = file.metadata().doing("read", &self.file)?.len();
        let envelopes = self
            .envelope
            .iter()
            .map(|path| Presented::read(path))
            .collect::<Result<_, _>>()?;
        let message = Message::Propose(Proposal {
            uri: uri.clone(),
            size,
            envelopes,
        });
        // Checking a candidate can take far longer than sending it, so there is no total to show.
        let spinner = ui::spinner("proposing");
        let answer = Client::connect(&socket, None)?.ask_with(&message, file, size)?;
        drop(spinner);
        let result = &answer["result"];
        if self.json {
            ui::json(result);
        }
        let Some(hash) = result["published_hash"].as_str() else {
            return Err(Exit::NO.because(format!(
                "nothing was published: {}",
                answer["refusal"].as_str().unwrap_or_default()
            )));
        };
        if !self.json {
            say!(ui::GOOD, "published", "{uri} {hash}");
        }
        Ok(Exit::YES)
    }
}
