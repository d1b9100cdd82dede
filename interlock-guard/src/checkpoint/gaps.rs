//! Words for what a checkpoint does not hold, and for what a call puts at risk.

use std::path::Path;

use interlock_store::checkpoints::{Unsaved, UnsavedReason};

use crate::effects::Effects;
use crate::site::Site;

/// The most paths that one sentence names.
const MAX_NAMED: usize = 10;

/// A path from the working directory if it is beneath that, and otherwise in full.
pub(super) fn shown(site: &Site, path: &Path) -> String {
    match path.strip_prefix(&site.cwd) {
        Ok(inner) if !inner.as_os_str().is_empty() => inner.display().to_string(),
        _ => path.display().to_string(),
    }
}

/// The first few names, and how many more there are.
pub(super) fn listed(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().saturating_sub(MAX_NAMED);
    let mut text = names.take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    if more > 0 {
        text += &format!(" and {more} more");
    }
    text
}

pub(super) fn with_reasons(site: &Site, unsaved: &[&Unsaved]) -> String {
    listed(
        unsaved
            .iter()
            .map(|one| format!("{} ({})", shown(site, &one.path), one.reason)),
    )
}

/// What to tell the user of the gaps in a checkpoint. A file is named once. A scan that did not end
/// is reported each time, since it leaves an unknown amount unsaved.
pub(super) fn notices(site: &Site, unsaved: &[Unsaved]) -> Vec<String> {
    let (late, others): (Vec<_>, Vec<_>) = unsaved
        .iter()
        .partition(|one| one.reason == UnsavedReason::OutOfTime);
    let news: Vec<_> = others.into_iter().filter(|one| one.is_news).collect();
    let mut notices = Vec::new();
    if !news.is_empty() {
        notices.push(format!(
            "Interlock cannot save {}, so a change there cannot be undone.",
            with_reasons(site, &news)
        ));
    }
    if !late.is_empty() {
        let names = listed(late.iter().map(|one| shown(site, &one.path)));
        notices.push(format!("Interlock ran out of time before it had saved {names}, so a change there cannot be undone yet. It goes on at the next call."));
    }
    notices
}

/// A sentence that lists the uncommitted work that a call discards, if it discards any file's.
pub(super) fn files_at_risk(effects: &Effects<'_>) -> Option<String> {
    let mut names = Vec::new();
    for loss in effects.losses() {
        names.extend(
            loss.files
                .iter()
                .map(|file| shown(effects.site, &file.under(&loss.root))),
        );
    }
    names.sort();
    names.dedup();
    if names.is_empty() {
        return None;
    }
    Some(format!("At risk: {}.", listed(names.into_iter())))
}
