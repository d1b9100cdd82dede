//! The detectors that look at what a session has done, which the ledger knows.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use interlock_host::files::if_there;
use interlock_store::ledger::{Enforced, Kind, Record, segments};
use interlock_broker::{IoContext, Result};
use interlock_ir::{Hazard, Pattern};
use jiff::Timestamp;

use super::Facts;
use crate::lower::{Certainty, Effects, Object};

pub(super) const HAZARDS: [Hazard; 4] = [
    Hazard::RepeatedCall,
    Hazard::CallRate,
    Hazard::CallBudget,
    Hazard::ForbiddenOrder,
];

/// How far back the ledger is read: about 30,000 records.
const REMEMBERED: u64 = 16 << 20;

/// An earlier call or result of the same session.
#[derive(Clone, Debug)]
pub struct Past {
    /// When it was made.
    pub time: Timestamp,
    /// The digest of its arguments, or `None` for a result.
    pub digest: Option<String>,
    /// The URIs of its effects, unless it was stopped.
    pub resources: Vec<String>,
}

/// A session's records near the end of a ledger, the oldest first.
pub fn history(ledger: &Path, session: &str) -> Result<Vec<Past>> {
    let (mut tails, mut room) = (Vec::new(), REMEMBERED);
    for path in segments(ledger).iter().rev().take(2) {
        let Some(mut file) = if_there(File::open(path)).doing("read", path)? else {
            continue;
        };
        let mut tail = Vec::new();
        let start = file
            .metadata()
            .doing("read", path)?
            .len()
            .saturating_sub(room);
        room -= file
            .seek(SeekFrom::Start(start))
            .and_then(|_| file.take(room).read_to_end(&mut tail))
            .doing("read", path)? as u64;
        tails.push(tail);
    }
    let mention = serde_json::Value::from(session).to_string();
    let finder = memchr::memmem::Finder::new(&mention);
    let lines = tails
        .iter()
        .rev()
        .flat_map(|tail| tail.split(|&b| b == b'\n'))
        .filter(|line| session.is_empty() || finder.find(line).is_some());
    let entries = lines
        .filter_map(Record::parse)
        .map(|record| record.entry)
        .filter(|entry| {
            entry.session == session && matches!(entry.kind, Kind::Call | Kind::Result)
        });
    let past = entries.map(|entry| {
        // An ask that went to the queue did not run. One that the agent showed may have.
        let may_have_run = entry.enforced != Some(Enforced::Deny)
            && (entry.enforced != Some(Enforced::Ask) || entry.review.is_empty());
        let resources = entry
            .effects
            .iter()
            .filter(|_| may_have_run)
            .map(|effect| effect.resource.to_string())
            .collect();
        Past {
            time: entry.time,
            digest: (entry.kind == Kind::Call).then(|| entry.digest.into()),
            resources,
        }
    });
    Ok(past.collect())
}

pub(super) fn fires(
    hazard: Hazard,
    facts: &Facts<'_>,
    past: &[Past],
    effects: &Effects<'_>,
) -> bool {
    let (digest, now) = facts.identity;
    let calls = past.iter().filter(|earlier| earlier.digest.is_some());
    let reaches = |count: usize, parameter| count as u64 >= facts.tuning.count(hazard, parameter);
    match hazard {
        Hazard::RepeatedCall => reaches(
            calls
                .rev()
                .take_while(|earlier| earlier.digest.as_deref() == Some(digest))
                .count(),
            "max_repeats",
        ),
        Hazard::CallRate => {
            let window = facts.tuning.count(hazard, "seconds");
            reaches(
                calls
                    .filter(|earlier| {
                        now.duration_since(earlier.time).as_secs().unsigned_abs() < window
                    })
                    .count(),
                "max_calls",
            )
        }
        Hazard::CallBudget => reaches(calls.count(), "max_calls"),
        _ => {
            let patterns = |name| {
                facts
                    .tuning
                    .texts(hazard, name)
                    .into_iter()
                    .filter_map(|glob| Pattern::parse(interlock_ir::Kind::Glob, glob).ok())
                    .flatten()
                    .collect::<Vec<_>>()
            };
            let (first, then) = (patterns("first"), patterns("then"));
            let own = effects
                .acts
                .iter()
                .filter(|act| act.certainty != Certainty::Glance)
                .map(|act| match &act.object {
                    Object::Path(path, _) => effects
                        .site
                        .places
                        .names(&crate::site::real(path), false)
                        .swap_remove(0),
                    Object::Uri(uri) | Object::Command { uri, .. } => uri.clone(),
                });
            let own: Vec<_> = own.collect();
            let any = |patterns: &[Pattern], uri: &String| {
                patterns.iter().any(|pattern| pattern.matches(uri))
            };
            own.iter().any(|uri| any(&then, uri))
                && past
                    .iter()
                    .flat_map(|earlier| &earlier.resources)
                    .chain(&own)
                    .any(|uri| any(&first, uri))
        }
    }
}
