//! Follows the ledger: indexes what is new, and checks the whole chain again after each change.
//!
//! Checking only the new records would miss an edit to an old one. So the badge says "verified" only
//! while the files are as they were when the last whole check began.

use std::path::Path;
use std::time::{Duration, Instant};

use interlock_host::files;
use interlock_store::ledger::{Integrity, Reader, head_path, segments};

use crate::index::Index;
use crate::{App, held};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// Whole checks get at most one part in this many of a core.
const REST: u32 = 10;

type Stamp = Vec<Option<files::Stamp>>;

fn stamp(ledger: &Path) -> Stamp {
    segments(ledger)
        .into_iter()
        .chain([head_path(ledger)])
        .map(|path| files::Stamp::of(&path))
        .collect()
}

/// The last whole check, with the files as they were when it began.
#[derive(Default)]
pub struct Chain(Option<(Stamp, Integrity)>);

/// What may be claimed now.
pub enum Badge {
    NoLedger,
    Checking,
    /// The last check held up to this record, and the files have changed since.
    Changed(u64),
    Known(Integrity),
}

pub fn badge(app: &App) -> Badge {
    let now = stamp(&app.config.receipts);
    match &held(&app.chain).0 {
        _ if now.iter().all(Option::is_none) && app.config.receipts_head.is_none() => {
            Badge::NoLedger
        }
        None => Badge::Checking,
        Some((then, Integrity::Intact { last, .. })) if *then != now => Badge::Changed(*last),
        Some((_, integrity)) => Badge::Known(integrity.clone()),
    }
}

fn conclude(app: &App, reader: &Reader, read: interlock_broker::Result<Integrity>) -> Integrity {
    match (read, &app.config.receipts_head) {
        (Err(error), _) => Integrity::Broken {
            why: error.to_string(),
        },
        (Ok(Integrity::Intact { .. } | Integrity::Unverified), Some(head))
            if !head.eq_ignore_ascii_case(reader.last_mac()) =>
        {
            Integrity::Broken {
                why: "it does not end at the given head".into(),
            }
        }
        (Ok(integrity), _) => integrity,
    }
}

/// Never returns.
pub fn follow(app: &App) {
    let path = &app.config.receipts;
    let (mut reader, mut indexed, mut next_check) = (None, Stamp::new(), Instant::now());
    loop {
        let (now, started) = (stamp(path), Instant::now());
        let mut checked = None;
        if now.iter().all(Option::is_none) && app.config.receipts_head.is_none() {
            (reader, *held(&app.index), *held(&app.chain)) =
                (None, Index::default(), Chain::default());
            held(&app.index).is_complete = true;
        } else if now != indexed || reader.is_none() {
            let is_first = reader.is_none();
            if is_first {
                *held(&app.index) = Index::default();
            }
            let reader = reader.get_or_insert_with(|| Reader::new(path, app.key()));
            let read = reader.advance(|record, _, offset| held(&app.index).add(&record, offset));
            held(&app.index).is_complete = true;
            checked = is_first.then(|| conclude(app, reader, read));
            indexed.clone_from(&now);
        }
        if checked.is_none()
            && started >= next_check
            && held(&app.chain)
                .0
                .as_ref()
                .is_some_and(|(then, _)| *then != now)
        {
            let (mut fresh, mut count) = (Reader::new(path, app.key()), 0);
            let read = fresh.advance(|_, _, _| count += 1);
            // The index holds what is no longer there, or lacks what has been put back.
            if stamp(path) == indexed
                && (count != held(&app.index).len()
                    || reader
                        .as_ref()
                        .is_some_and(|old| old.last_mac() != fresh.last_mac()))
            {
                reader = None;
            }
            checked = Some(conclude(app, &fresh, read));
        }
        if let Some(integrity) = checked {
            *held(&app.chain) = Chain(Some((now, integrity)));
            next_check = Instant::now() + started.elapsed() * REST;
        }
        std::thread::sleep(LOOK_EVERY);
    }
}
