//! The detectors that look at text, SQL and the session's past. Each is a pure function of a call
//! and of facts gathered before. The hazards of shell commands come from lowering them.

pub mod catalogue;
mod lazy_pattern;
mod memory;
mod personal;
mod secrets;
mod sql;
mod steering;

use std::ops::Range;

use interlock_broker::{Result, files};
use interlock_ir::hazard::{Preset, Setting, Settings};
use interlock_ir::{Hazard, Operation};
use serde_json::Value;

use self::lazy_pattern::LazyPattern;
pub use self::memory::{Past, history};
pub use self::secrets::{has_secret, mask_secrets, masked_value};
use interlock_agents::Call;
use crate::lower::{Effects, Object};

/// What each mask starts with.
pub const MASK: &str = "[masked:";

/// Where in a text something was found, with the word that takes its place.
type Found = (Range<usize>, &'static str);

/// The settings of every layer. The strictest number holds, and lists are joined.
pub(crate) struct Tuning<'a>(pub Vec<&'a Settings>);

impl Tuning<'_> {
    fn given(&self, hazard: Hazard, name: &str) -> Vec<&Setting> {
        self.0
            .iter()
            .filter_map(|settings| settings.get(hazard.name())?.get(name))
            .collect()
    }

    fn default(hazard: Hazard, name: &str) -> Preset {
        hazard
            .parameters()
            .iter()
            .find(|parameter| parameter.name == name)
            .expect("a detector asks for its own parameters")
            .default
    }

    fn count(&self, hazard: Hazard, name: &str) -> u64 {
        let counts = self.given(hazard, name).into_iter().filter_map(|setting| {
            if let Setting::Count(count) = setting {
                Some(*count)
            } else {
                None
            }
        });
        // A longer window holds more calls.
        let strictest = if name == "seconds" {
            counts.max()
        } else {
            counts.min()
        };
        strictest.unwrap_or(if let Preset::Count(count) = Self::default(hazard, name) {
            count
        } else {
            0
        })
    }

    fn texts(&self, hazard: Hazard, name: &str) -> Vec<&str> {
        match (self.given(hazard, name), Self::default(hazard, name)) {
            (given, Preset::Texts(texts)) if given.is_empty() => texts.to_vec(),
            (given, _) => given
                .into_iter()
                .flat_map(|setting| {
                    if let Setting::Texts(texts) = setting {
                        texts.as_slice()
                    } else {
                        &[]
                    }
                })
                .map(String::as_str)
                .collect(),
        }
    }
}

/// What the detectors may look at.
pub(crate) struct Facts<'a> {
    pub call: &'a Call,
    pub tuning: Tuning<'a>,
    pub history: &'a dyn Fn() -> Result<Vec<Past>>,
    pub identity: (&'a str, jiff::Timestamp),
}

/// Every string in a value, however deep.
pub fn strings(value: &Value) -> impl Iterator<Item = &str> {
    let mut pending = vec![value];
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Value::String(text) => return Some(text.as_str()),
                Value::Array(items) => pending.extend(items.iter().rev()),
                Value::Object(fields) => pending.extend(fields.values().rev()),
                _ => {}
            }
        }
    })
}

fn edit_strings(value: &mut Value, edit: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => items.iter_mut().for_each(|item| edit_strings(item, edit)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| edit_strings(field, edit)),
        _ => {}
    }
}

pub(crate) fn needs_history(hazard: Hazard) -> bool {
    memory::HAZARDS.contains(&hazard)
}

fn find(hazard: Hazard, tuning: &Tuning<'_>, text: &str) -> Vec<Found> {
    match hazard {
        Hazard::SecretInResult | Hazard::SecretOutbound => secrets::find(text),
        Hazard::PersonalData => personal::find(text),
        Hazard::HiddenUnicode => steering::hidden_characters(text),
        Hazard::InstructionOverride => steering::override_phrases(text),
        Hazard::ImageExfiltration => steering::leaky_images(text),
        Hazard::Canary => {
            let places = tuning
                .texts(hazard, "strings")
                .into_iter()
                .flat_map(|canary| text.match_indices(canary));
            places
                .map(|(at, canary)| (at..at + canary.len(), "canary"))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Adds the hazards that are found, among those that `is_watched` asks for.
pub(crate) fn run(
    facts: &Facts<'_>,
    effects: &mut Effects<'_>,
    is_watched: impl Fn(Hazard) -> bool,
) -> Result<()> {
    use Hazard::{
        Canary, HiddenUnicode, ImageExfiltration, InstructionOverride, PersonalData,
        SecretInResult, SecretOutbound,
    };
    let (value, in_text): (_, &[Hazard]) = match &facts.call.result {
        Some(result) => (
            result,
            &[
                SecretInResult,
                PersonalData,
                Canary,
                HiddenUnicode,
                InstructionOverride,
                ImageExfiltration,
            ],
        ),
        None if effects.is_outbound => (
            &facts.call.input,
            &[
                SecretOutbound,
                PersonalData,
                Canary,
                HiddenUnicode,
                ImageExfiltration,
            ],
        ),
        None => (&facts.call.input, &[Canary, HiddenUnicode]),
    };
    let is_in = |hazard: &&Hazard| {
        is_watched(**hazard)
            && strings(value).any(|text| !find(**hazard, &facts.tuning, text).is_empty())
    };
    let mut found: Vec<_> = in_text.iter().filter(is_in).copied().collect();
    if facts.call.result.is_some() {
        let size: usize = strings(value).map(str::len).sum();
        found.extend(
            (size as u64 > facts.tuning.count(Hazard::OversizedResult, "max_bytes"))
                .then_some(Hazard::OversizedResult),
        );
    } else {
        found.extend(effects.sql.iter().filter_map(|text| sql::judge(text)));
        let mut hosts = effects
            .acts
            .iter()
            .filter(|act| act.operation == Operation::Connect);
        let is_private = hosts
            .any(|act| matches!(&act.object, Object::Uri(uri) if is_private_host(interlock_ir::uri::split(uri).1)));
        found.extend(is_private.then_some(Hazard::PrivateDestination));
        found.extend(writes_mask_over_secret(value, effects).then_some(Hazard::MaskWritten));
        let watched: Vec<_> = memory::HAZARDS
            .into_iter()
            .filter(|hazard| is_watched(*hazard))
            .collect();
        if !watched.is_empty() {
            let past = (facts.history)()?;
            found.extend(
                watched
                    .into_iter()
                    .filter(|hazard| memory::fires(*hazard, facts, &past, effects)),
            );
        }
    }
    found.into_iter().for_each(|hazard| effects.hazard(hazard));
    Ok(())
}

/// An agent that has read a file with its secrets masked may write all of it back.
fn writes_mask_over_secret(input: &Value, effects: &Effects<'_>) -> bool {
    let holds_secret = |path: &std::path::Path| {
        // A file that the actor may not read is taken to hold one.
        path.is_file()
            && (!effects.may_read(path)
                || files::read_text(path)
                    .is_ok_and(|text| !text.contains(MASK) && has_secret(&text)))
    };
    let mut written = effects
        .acts
        .iter()
        .filter(|act| act.operation == Operation::Write);
    strings(input).any(|text| text.contains(MASK))
        && written.any(|act| matches!(&act.object, Object::Path(path, _) if holds_secret(path)))
}

/// Judged from the text alone: no name is looked up. A URL parser has already read forms such as `0x7f.1`.
fn is_private_host(host: &str) -> bool {
    host.trim_matches(['[', ']'])
        .parse::<std::net::IpAddr>()
        .is_ok()
        || crate::lower::is_loopback(host)
        || [".local", ".internal", ".lan", ".home.arpa"]
            .iter()
            .any(|end| host.ends_with(end))
}

fn replace(text: &str, mut found: Vec<Found>) -> String {
    found.sort_by_key(|(range, _)| range.start);
    let (mut masked, mut at) = (String::with_capacity(text.len()), 0);
    for (range, label) in found {
        if range.start >= at {
            masked.extend([&text[at..range.start], MASK, label, "]"]);
        }
        at = at.max(range.end);
    }
    masked + &text[at..]
}

/// Masks what a detector finds, keeping the value's shape. With `whole`, that takes the place of each such string.
pub(crate) fn redact(hazard: Hazard, tuning: &Tuning<'_>, value: &mut Value, whole: Option<&str>) {
    const CUT: &str = "[cut by Interlock]";
    /// Short strings are often the names of types, which the agent checks.
    const KEPT: usize = 32;
    let limit = if hazard == Hazard::OversizedResult {
        tuning.count(hazard, "max_bytes") as usize
    } else {
        0
    };
    let fixed: usize = strings(value).map(|text| text.len().min(KEPT)).sum();
    let mut room = if whole.is_some() {
        0
    } else {
        limit.saturating_sub(fixed)
    };
    edit_strings(value, &mut |text| {
        let found = find(hazard, tuning, text);
        if !found.is_empty() {
            *text = whole.map_or_else(|| replace(text, found), String::from);
        } else if hazard == Hazard::OversizedResult && text.len() > KEPT {
            if text.len() > room + KEPT {
                text.truncate(text.floor_char_boundary(room));
                text.push_str(CUT);
            }
            room = room.saturating_sub(text.len());
        }
    });
}
