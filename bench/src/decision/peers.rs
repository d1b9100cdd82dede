//! The race against the peers, and what their encodings share.
//!
//! In the generated policies every deny that overlaps an allow comes before it, so "a deny
//! overrides" gives the first match's answer, and no peer pays for the order of rules.

use anyhow::{Result, ensure};
use interlock_engine::Request;

use super::{ROUNDS, cedar, per_decision, rego};
use crate::support::policies::Rule;
use crate::support::report::{Report, Target};
use crate::support::timing::race;

pub fn compare(
    report: &mut Report,
    what: &str,
    rules: &[Rule],
    requests: &[Request<'_>],
    ours: impl Fn(usize) -> Result<bool>,
) -> Result<()> {
    let sliced = cedar::sliced(rules, requests)?;
    let tagged = cedar::tagged(rules, requests)?;
    let mut indexed = rego::indexed(rules, requests)?;
    for (at, request) in requests.iter().enumerate() {
        let answers = [ours(at)?, sliced(at)?, tagged(at)?, indexed(at)?];
        ensure!(
            answers == [answers[0]; 4],
            "the engines answer {answers:?} to {request:?}"
        );
    }
    let [ours, sliced, tagged, indexed] = race(
        ROUNDS,
        [
            &mut || per_decision(&ours),
            &mut || per_decision(&sliced),
            &mut || per_decision(&tagged),
            &mut || per_decision(&mut indexed),
        ],
    )?;
    let cedar = if sliced < tagged {
        ("cedar, sliced", sliced)
    } else {
        ("cedar, tags", tagged)
    };
    for peer in [cedar, ("regorus", indexed)] {
        report.time(what, ours, peer, Target::Faster(10.0));
    }
    Ok(())
}

/// The name of the rules for one actor and operation.
pub fn slice(actor: &str, operation: &str) -> String {
    format!("{actor} {operation}")
}

/// The resource of every rule that could match this URI: a tree for each folder above it, and a
/// glob too if the policy has any. The peers get these ready-made, and only look them up.
pub fn keys(rules: &[Rule], uri: &str) -> Vec<String> {
    let has_globs = rules.iter().any(|rule| rule.extension.is_some());
    let extension = uri
        .rsplit_once('.')
        .map(|(_, extension)| extension)
        .filter(|_| has_globs);
    let folders = uri.match_indices('/').skip(2).map(|(at, _)| &uri[..=at]);
    let keys = folders.flat_map(|folder| {
        [
            Some(format!("{folder}**")),
            extension.map(|e| format!("{folder}**/*.{e}")),
        ]
    });
    keys.flatten().collect()
}
