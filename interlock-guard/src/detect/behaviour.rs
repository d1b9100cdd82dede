//! The detectors that look at what a session has done.

use interlock_host::paths::{PathKind, RealPath};
use interlock_ir::{Hazard, Kind, Pattern, Uri};

use super::session::{Depth, HistoryError, Past, PastEvent, Session};
use super::tuning::{SESSION_HAZARDS, Tuning};
use crate::effects::{Certainty, Effect, Effects};

/// The watched hazards that a call with these effects raises, given its session's past.
pub(super) fn find(
    tuning: &Tuning<'_>,
    session: &Session<'_>,
    effects: &Effects<'_>,
) -> Result<Vec<Hazard>, HistoryError> {
    let mut watched = SESSION_HAZARDS.to_vec();
    watched.retain(|hazard| tuning.is_watched(*hazard));
    if watched.is_empty() {
        return Ok(watched);
    }
    let needs_whole =
        watched.contains(&Hazard::CallBudget) || watched.contains(&Hazard::ForbiddenOrder);
    let past = session.past(if needs_whole {
        Depth::Whole
    } else {
        Depth::Recent
    })?;
    watched.retain(|hazard| match hazard {
        Hazard::RepeatedCall => is_repeated(tuning, session, &past),
        Hazard::CallRate => is_too_fast(tuning, session, &past),
        Hazard::CallBudget => is_over_budget(tuning, &past),
        _ => is_in_forbidden_order(tuning, &past, effects),
    });
    Ok(watched)
}

fn calls<'p>(past: &'p Past<'_>) -> impl DoubleEndedIterator<Item = &'p PastEvent> {
    past.events.iter().filter(|event| event.digest.is_some())
}

fn is_repeated(tuning: &Tuning<'_>, session: &Session<'_>, past: &Past<'_>) -> bool {
    let is_same = |call: &&PastEvent| call.digest.as_deref() == session.digest;
    let repeats = calls(past).rev().take_while(is_same).count();
    repeats as u64 >= tuning.least(Hazard::RepeatedCall, "max_repeats")
}

fn is_too_fast(tuning: &Tuning<'_>, session: &Session<'_>, past: &Past<'_>) -> bool {
    let window = tuning.greatest(Hazard::CallRate, "seconds");
    let age = |call: &PastEvent| {
        session
            .time
            .duration_since(call.time)
            .as_secs()
            .unsigned_abs()
    };
    let in_window = calls(past).filter(|call| age(call) < window).count();
    in_window as u64 >= tuning.least(Hazard::CallRate, "max_calls")
}

/// A session whose start is out of reach may have made any number of calls.
fn is_over_budget(tuning: &Tuning<'_>, past: &Past<'_>) -> bool {
    past.is_cut || calls(past).count() as u64 >= tuning.least(Hazard::CallBudget, "max_calls")
}

/// A session whose start is out of reach may have had any effect.
fn is_in_forbidden_order(tuning: &Tuning<'_>, past: &Past<'_>, effects: &Effects<'_>) -> bool {
    let first = patterns(tuning, "first");
    let then = patterns(tuning, "then");
    let matches =
        |patterns: &[Pattern], uri: &str| patterns.iter().any(|pattern| pattern.matches(uri));
    let own: Vec<_> = effects
        .all()
        .iter()
        .filter_map(|effect| uri_of(effect, effects))
        .collect();
    if !own.iter().any(|uri| matches(&then, uri)) {
        return false;
    }
    let mut earlier = past.events.iter().flat_map(|event| &event.resources);
    past.is_cut
        || earlier.any(|uri| matches(&first, uri))
        || own.iter().any(|uri| matches(&first, uri))
}

fn patterns(tuning: &Tuning<'_>, name: &str) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    for glob in tuning.joined(Hazard::ForbiddenOrder, name) {
        // The validator refuses a policy in which one of these is no glob.
        if let Ok(parsed) = Pattern::parse(Kind::Glob, glob) {
            patterns.extend(parsed);
        }
    }
    patterns
}

/// An effect's URI, unless the effect only looks at a name.
fn uri_of(effect: &Effect, effects: &Effects<'_>) -> Option<Uri> {
    match effect {
        Effect::Path {
            certainty: Certainty::Glance,
            ..
        } => None,
        Effect::Path { path, .. } => {
            let places = &effects.site.places;
            Some(places.nearest_uri(&RealPath::resolve(path), PathKind::File))
        }
        Effect::Resource { uri, .. } | Effect::Command { uri, .. } => Some(uri.clone()),
        Effect::Hazard(hazard) => Some(Uri::new(hazard.uri())),
        Effect::Exposure(_) => Some(Uri::new(Hazard::SecretInResult.uri())),
        Effect::Unknown(_) => Some(Uri::new(Hazard::UnresolvedTarget.uri())),
    }
}
