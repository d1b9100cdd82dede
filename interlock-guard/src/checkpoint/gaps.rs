//! Words for what a checkpoint does not hold, and for what a call puts at risk.

use interlock_ir::text::list_some;
use interlock_store::checkpoints::{Unsaved, UnsavedReason};

use crate::effects::Effects;
use crate::site::Site;

/// The first few names, and how many more there are.
pub(super) fn listed(names: impl Iterator<Item = String>) -> String {
    list_some(&names.collect::<Vec<_>>())
}

/// A sentence on the files that a call destroys and no checkpoint holds, if there are any.
pub(super) fn for_good(site: &Site, lost: &[&Unsaved]) -> Option<String> {
    if lost.is_empty() {
        return None;
    }
    Some(format!(
        "Interlock could not save {}, so this cannot be undone.",
        with_reasons(site, lost)
    ))
}

fn with_reasons(site: &Site, unsaved: &[&Unsaved]) -> String {
    listed(
        unsaved
            .iter()
            .map(|one| format!("{} ({})", site.shown(&one.path), one.reason)),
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
        let names = listed(late.iter().map(|one| site.shown(&one.path)));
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
                .map(|file| effects.site.shown(&file.under(&loss.root))),
        );
    }
    names.sort();
    names.dedup();
    if names.is_empty() {
        return None;
    }
    Some(format!("At risk: {}.", listed(names.into_iter())))
}
