//! Flags and questions that several commands have.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use interlock_broker::signing::Signer;
use interlock_host::home::Home;
use interlock_host::settings::{Flags, Recording, Settings};

use crate::exit::Exit;
use crate::ui;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Ledger")]
pub(crate) struct LedgerArgs {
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
    /// What these flags say. They name no policy and no review queue.
    pub(crate) fn flags(&self) -> Flags {
        Flags {
            receipts: self.receipts.clone(),
            key_file: self.key_file.clone(),
            recording: if self.no_receipts {
                Recording::Off
            } else {
                Recording::On
            },
            ..Flags::default()
        }
    }

    /// The user's settings under these flags.
    pub(crate) fn settings(&self) -> Result<Settings> {
        load_settings(self.flags())
    }
}

/// The settings of this process's user, with a command line's flags laid over them.
pub(crate) fn load_settings(flags: Flags) -> Result<Settings> {
    Ok(Settings::load(Home::find()?, flags)?)
}

/// Reads one of an enum's names.
pub(crate) fn one_of<T: Clone + Send + Sync + 'static>(
    names: impl IntoIterator<Item = &'static str>,
    read: fn(&str) -> Option<T>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names).try_map(move |name| read(&name).ok_or("unknown name"))
}

/// Asks on a terminal. Elsewhere only `--yes` agrees.
pub(crate) fn confirm(question: &str, yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !ui::is_interactive() {
        return Err(
            Exit::NO.because("nothing was changed: there is no terminal to ask on, so give --yes")
        );
    }
    let prompt = dialoguer::Confirm::new().with_prompt(question);
    if !prompt.default(false).interact()? {
        return Err(Exit::NO.because("nothing was changed"));
    }
    Ok(())
}

pub(crate) fn open_signer(path: &Path) -> Result<Signer> {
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
pub(crate) fn duration(text: &str) -> Result<jiff::SignedDuration, String> {
    let span = text
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    span.ok()
        .filter(jiff::SignedDuration::is_positive)
        .ok_or_else(|| "write a length of time, such as 30m, 24h or 7d".into())
}
