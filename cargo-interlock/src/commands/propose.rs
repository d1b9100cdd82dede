use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_broker::proposal::Proposal;
use interlock_broker::publish::envelope::Presented;
use interlock_broker::publish::{PublishError, open_regular};
use interlock_broker::server::{Client, ClientError};
use interlock_host::files::IoContext;
use interlock_host::programs::broker_socket;
use interlock_ir::Uri;

use super::why::path_uri;
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// Hand a candidate to the broker, from inside `interlock run`
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock propose build/app.tar repo://release/app.tar")]
pub(crate) struct Args {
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
    pub(crate) fn run(self) -> Result<Exit> {
        let Some(socket) = broker_socket() else {
            return Err(Exit::NO.because(
                "there is no broker: `propose` works inside `interlock run`; outside it, use `publish`",
            ));
        };
        let uri = self.destination()?;
        let file = open_regular(&self.file).exit_no_if(PublishError::is_refusal)?;
        let size = file.metadata().doing("read", &self.file)?.len();
        let mut envelopes = Vec::new();
        for path in &self.envelope {
            envelopes.push(Presented::read(path).exit_no_if(PublishError::is_refusal)?);
        }
        let proposal = Proposal {
            uri: uri.clone(),
            size,
            envelopes,
        };
        // Checking a candidate can take far longer than sending it, so there is no total to show.
        let send = || Client::connect(&socket, None)?.propose(proposal, file);
        let result = ui::while_busy("proposing", send).exit_no_if(ClientError::is_refusal)?;
        if self.json {
            ui::json(&result);
        }
        let Some(hash) = result.published_hash else {
            let why = result
                .refusal
                .as_deref()
                .unwrap_or("the broker gave no reason");
            return Err(Exit::NO.because(format!("nothing was published: {why}")));
        };
        if !self.json {
            say!(ui::GOOD, "published", "{uri} {hash}");
        }
        Ok(Exit::YES)
    }

    fn destination(&self) -> Result<Uri> {
        let written = Uri::new(&self.uri);
        if !written.root().is_empty() {
            return Ok(written);
        }
        path_uri(Path::new(&self.uri))
    }
}
