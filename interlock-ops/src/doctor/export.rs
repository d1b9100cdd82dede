//! Whether the ledger reaches the collector that the settings name.

use interlock_host::settings::Settings;
use interlock_store::ledger;

use super::check::{Check, Health};
use crate::export::{ExportError, configured_collector, last_sent};

const NAME: &str = "export";
const SEND: &str = "keep `interlock report --export otlp --send --follow` running";

/// No finding if there is no collector.
pub(super) fn check(settings: &Settings) -> Option<Check> {
    match standing(settings) {
        Ok(found) => found,
        // The checks of the policies and of Interlock's own files report these.
        Err(ExportError::Organisation(_) | ExportError::State(_)) => None,
        Err(error) => Some(Check::degraded(NAME, error.to_string(), SEND)),
    }
}

fn standing(settings: &Settings) -> Result<Option<Check>, ExportError> {
    let (Some(collector), Some(files)) = (
        configured_collector(&settings.home, None)?,
        settings.ledger.files(),
    ) else {
        return Ok(None);
    };
    if !ledger::is_begun(&files.records)? {
        return Ok(None);
    }
    Ok(Some(
        match last_sent(&settings.home, &files.records, &collector.endpoint)? {
            Some(seq) => Check::well(
                NAME,
                format!("the collector has the ledger up to record {seq}"),
            ),
            None => Check::new(
                Health::Enforced,
                NAME,
                "the collector has had nothing yet",
                SEND,
            ),
        },
    ))
}
