use std::path::PathBuf;

use anyhow::Result;
use interlock_broker::publish::{Broker, PublishError, load_policy};
use interlock_host::files;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::settings::{LedgerFiles, Settings};
use interlock_store::ledger::Ledger;

use super::shared::{LedgerArgs, open_signer};
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// Put a staged file in place, if the policy allows it on the evidence
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock publish .interlock/policy.json publish-request.json")]
pub(crate) struct Args {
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
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = load_policy(&self.policy)?;
        let request = files::parse(&self.request, &files::read_text(&self.request)?)?;
        let root = match &self.root {
            Some(root) => root.clone(),
            None => {
                let here = RealPath::current_dir()?;
                here.work_tree().unwrap_or(here).into()
            }
        };
        let signer = self.sign.as_deref().map(open_signer).transpose()?;
        let (ledger, reviews) = self.ledger_and_queue()?;
        let broker = Broker {
            policy: &policy,
            root: &root,
            ledger: ledger.as_ref(),
            signer: signer.as_ref(),
            reviews: reviews.as_deref(),
        };
        let result = ui::while_busy("publishing", || broker.publish(&request))
            .exit_no_if(PublishError::is_refusal)?;
        ui::json(&result);
        match result.refusal {
            None => Ok(Exit::YES),
            Some(why) => Err(Exit::NO.because(format!("nothing was published: {why}"))),
        }
    }

    /// A CI job may have no home folder. It then has no review queue, and its flags must say where
    /// the records go.
    fn ledger_and_queue(&self) -> Result<(Option<Ledger>, Option<PathBuf>)> {
        let no_home = match Home::find() {
            Ok(home) => {
                let settings = Settings::load(home, self.ledger.flags())?;
                return Ok((
                    Ledger::open_if_on(&settings.ledger)?,
                    Some(settings.reviews),
                ));
            }
            Err(error) => error,
        };
        match self.ledger.clone() {
            LedgerArgs {
                no_receipts: true, ..
            } => Ok((None, None)),
            LedgerArgs {
                receipts: Some(records),
                key_file: Some(key),
                ..
            } => Ok((Some(Ledger::open(&LedgerFiles { records, key })?), None)),
            _ => Err(no_home.into()),
        }
    }
}
