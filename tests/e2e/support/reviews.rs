//! Filing reviews through the hook, and looking at them.

use serde_json::Value;

use crate::scratch::Scratch;
use crate::support::hooking::hook;

/// The id of the review that a message names.
#[track_caller]
pub(crate) fn id_in(text: &str) -> String {
    let Some((_, rest)) = text.split_once("review r-") else {
        panic!("no review is named in: {text}");
    };
    format!("r-{}", &rest[..8])
}

/// The review that holds a call of Codex's.
#[track_caller]
pub(crate) fn held(scratch: &Scratch, payload: &Value) -> String {
    id_in(&hook(scratch, "codex", payload).to_string())
}

pub(crate) fn status(scratch: &Scratch, review: &str) -> Value {
    let shown = scratch.run(&format!("reviews show {review} --json")).ok();
    shown.json()["status"].take()
}
