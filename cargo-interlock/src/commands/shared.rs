//! Flags and questions that several commands have.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use interlock_host::home::Home;
use interlock_store::ledger::Ledger;
use interlock_broker::signing::Signer;

use crate::exit::Exit;
use crate::ui;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Ledger")]
pub struct LedgerArgs {
    /// The ledger [default: ~/.interlock/receipts.jsonl]
    #[arg(long, value_name = "FILE")]
    pub receipts: Option<PathBuf>,
    /// Its key, which is made with the first record [default: ~/.interlock/receipts.key]
    #[arg(long, value_name = "FILE")]
    pub key_file: Option<PathBuf>,
    /// Record nothing
    #[arg(long, conflicts_with_all = ["receipts", "key_file"])]
    pub no_receipts: bool,
}

impl LedgerArgs {
    pub fn open(&self) -> interlock_broker::Result<Option<Ledger>> {
        if self.no_receipts {
            return Ok(None);
        }
        let path = self
            .receipts
            .clone()
            .map_or_else(|| Home::find().map(|home| home.receipts()), Ok)?;
        let key = self
            .key_file
            .clone()
            .map_or_else(|| Home::find().map(|home| home.key()), Ok)?;
        Ledger::open(&path, &key).map(Some)
    }
}

/// The user's ledger, once the hook has been installed. A ledger without its key is an error.
pub fn ledger_if_set_up(home: &Home) -> interlock_broker::Result<Option<Ledger>> {
    (home.key().exists() || home.receipts().exists())
        .then(|| Ledger::open(&home.receipts(), &home.key()))
        .transpose()
}

/// Reads one of an enum's names.
pub fn one_of<T: Clone + Send + Sync + 'static>(
    names: impl IntoIterator<Item = &'static str>,
    read: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(move |name| read(&name).ok_or("unknown name"))
}

/// Asks on a terminal. Elsewhere only `--yes` agrees.
pub fn confirm(question: &str, yes: bool) -> Result<()> {
    if !yes && !ui::is_interactive() {
        return Err(
            Exit::NO.because("nothing was changed: there is no terminal to ask on, so give --yes")
        );
    }
    if yes
        || dialoguer::Confirm::new()
            .with_prompt(question)
            .default(false)
            .interact()?
    {
        Ok(())
    } else {
        Err(Exit::NO.because("nothing was changed"))
    }
}

pub fn open_signer(path: &Path) -> Result<Signer> {
    let ask = || {
        dialoguer::Password::new()
            .with_prompt(format!("Passphrase for {}", path.display()))
            .interact()
            .ok()
    };
    Ok(Signer::open(path, || {
        ui::is_interactive().then(ask).flatten()
    })?)
}

/// Reads `90s`, `30m`, `24h` or `7d`.
pub fn duration(text: &str) -> Result<jiff::SignedDuration, String> {
    let span = text
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    span.ok()
        .filter(jiff::SignedDuration::is_positive)
        .ok_or_else(|| "write a length of time, such as 30m, 24h or 7d".into())
}
