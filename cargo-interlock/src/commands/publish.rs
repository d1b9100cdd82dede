use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_broker::publish::Broker;
use interlock_broker::{files, policy_file, project};

use super::shared::{LedgerArgs, open_signer};

use crate::exit::Exit;
use crate::ui;

/// Put a staged file in place, if the policy allows it on the evidence
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock publish .interlock/policy.json publish-request.json")]
pub struct Args {
    /// A policy file
    policy: PathBuf,
    /// A publish request, or - for standard input
    request: PathBuf,
    /// The folder that repo:// stands for [default: the work tree, or else the current directory]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Write JSON, as it always does
    #[arg(long = "json")]
    _json: bool,
    /// Vouch for the publish with this SSH key, and sign a record of it for the gate
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    #[command(flatten)]
    ledger: LedgerArgs,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let policy = policy_file::load(&self.policy)?.policy;
        let request = files::parse(&self.request, &files::read_text(&self.request)?)?;
        let here = project::current_dir()?;
        let root = self
            .root
            .as_deref()
            .or(project::work_tree(&here))
            .unwrap_or(&here);
        let (signer, ledger) = (
            self.sign.as_deref().map(open_signer).transpose()?,
            self.ledger.open()?,
        );
        let reviews = Home::find().ok().map(|home| home.reviews());
        let spinner = ui::spinner("publishing");
        let result = Broker {
            policy: &policy,
            root,
            ledger: ledger.as_ref(),
            signer: signer.as_ref(),
            reviews: reviews.as_deref(),
        }
        .publish(&request)?;
        drop(spinner);
        ui::json(&result);
        result.refusal.map_or(Ok(Exit::YES), |why| {
            Err(Exit::NO.because(format!("nothing was published: {why}")))
        })
    }
}
