//! Runs the detectors that the layers watch, and masks what they find.

use std::borrow::Cow;
use std::net::IpAddr;
use std::ops::Range;

use interlock_ir::{Hazard, Operation, Policy};
use serde_json::Value;

use super::mask::{any_text, edit_texts, replace};
use super::secrets::Scanner;
use super::session::{HistoryError, Session};
use super::tuning::Tuning;
use super::{behaviour, fields, oversized, personal, sql, steering};
use crate::effects::{Effect, Effects, is_loopback};

const IN_RESULTS: [Hazard; 6] = [
    Hazard::SecretInResult,
    Hazard::PersonalData,
    Hazard::Canary,
    Hazard::HiddenUnicode,
    Hazard::InstructionOverride,
    Hazard::ImageExfiltration,
];
const IN_OUTBOUND_ARGUMENTS: [Hazard; 5] = [
    Hazard::SecretOutbound,
    Hazard::PersonalData,
    Hazard::Canary,
    Hazard::HiddenUnicode,
    Hazard::ImageExfiltration,
];
const IN_LOCAL_ARGUMENTS: [Hazard; 2] = [Hazard::Canary, Hazard::HiddenUnicode];
/// What is masked for a rule that requires `redacted` on an effect that is no hazard.
const SENSITIVE: [Hazard; 2] = [Hazard::SecretOutbound, Hazard::PersonalData];

/// How much of a text is replaced.
#[derive(Clone, Copy)]
pub(crate) enum Masking<'n> {
    /// Each finding, by a mask.
    Findings,
    /// Each text that has a finding, by this notice.
    WholeTexts(&'n str),
}

/// The detectors, as the layers have set them up for one actor.
pub(crate) struct Detectors<'a> {
    tuning: Tuning<'a>,
    scanner: &'a Scanner,
}

/// Looks for one hazard in texts.
struct TextDetector<'a> {
    hazard: Hazard,
    canaries: Vec<&'a str>,
    scanner: &'a Scanner,
}

impl<'a> Detectors<'a> {
    pub(crate) fn new(policies: Vec<&'a Policy>, actor: &'a str, scanner: &'a Scanner) -> Self {
        Self {
            tuning: Tuning::new(policies, actor),
            scanner,
        }
    }

    /// Whether any layer would stop or record this hazard.
    pub(crate) fn watches(&self, hazard: Hazard) -> bool {
        self.tuning.is_watched(hazard)
    }

    /// Adds the hazards of a call that has been lowered to these effects.
    pub(crate) fn inspect_call(
        &self,
        input: &Value,
        session: &Session<'_>,
        effects: &mut Effects<'_>,
    ) -> Result<(), HistoryError> {
        let mut found = if effects.is_outbound {
            self.in_texts(input, &IN_OUTBOUND_ARGUMENTS)
        } else {
            self.in_texts(input, &IN_LOCAL_ARGUMENTS)
        };
        for position in 0..effects.sql.len() {
            if let Some(hazard) = sql::judge(&effects.sql[position]) {
                effects.requote(effects.quote_of_statement(position));
                effects.advise(hazard, sql::ADVICE);
                effects.requote(None);
            }
        }
        if effects.all().iter().any(reaches_private_host) {
            found.push(Hazard::PrivateDestination);
        }
        found.extend(behaviour::find(&self.tuning, session, effects)?);
        for hazard in found {
            effects.hazard(hazard);
        }
        Ok(())
    }

    /// Adds the hazards of a tool's result.
    pub(crate) fn inspect_result(&self, result: &Value, effects: &mut Effects<'_>) {
        for hazard in self.in_texts(result, &IN_RESULTS) {
            effects.hazard(hazard);
        }
        if oversized::size(result) > self.max_result_bytes() {
            effects.hazard(Hazard::OversizedResult);
        }
    }

    /// Masks what a hazard's detector finds, or all that is sensitive if no hazard is given.
    pub(crate) fn mask(&self, hazard: Option<Hazard>, value: &mut Value, masking: Masking<'_>) {
        match (hazard, masking) {
            (Some(Hazard::OversizedResult), Masking::Findings) => {
                oversized::cut(value, self.max_result_bytes());
            }
            (Some(Hazard::OversizedResult), Masking::WholeTexts(_)) => {
                oversized::withhold(value, self.max_result_bytes());
            }
            (Some(hazard), _) => self.text_detector(hazard).mask(value, masking),
            (None, _) => {
                for hazard in SENSITIVE {
                    self.text_detector(hazard).mask(value, masking);
                }
            }
        }
    }

    fn max_result_bytes(&self) -> usize {
        let limit = self.tuning.least(Hazard::OversizedResult, "max_bytes");
        usize::try_from(limit).unwrap_or(usize::MAX)
    }

    fn in_texts(&self, value: &Value, hazards: &[Hazard]) -> Vec<Hazard> {
        let mut found = Vec::new();
        for &hazard in hazards {
            if !self.tuning.is_watched(hazard) {
                continue;
            }
            if self.text_detector(hazard).finds_any(value) {
                found.push(hazard);
            }
        }
        found
    }

    fn text_detector(&self, hazard: Hazard) -> TextDetector<'a> {
        let canaries = match hazard {
            Hazard::Canary => self.tuning.joined(hazard, "strings"),
            _ => Vec::new(),
        };
        TextDetector {
            hazard,
            canaries,
            scanner: self.scanner,
        }
    }
}

impl TextDetector<'_> {
    fn finds_any(&self, value: &Value) -> bool {
        any_text(value, &|text| !self.find(text).is_empty())
            || self.hazard == Hazard::SecretInResult && fields::has_secret(value, self.scanner)
    }

    fn find(&self, text: &str) -> Vec<(Range<usize>, Cow<'static, str>)> {
        let found = match self.hazard {
            Hazard::SecretInResult | Hazard::SecretOutbound => return self.find_secrets(text),
            Hazard::PersonalData => personal::find(text),
            Hazard::HiddenUnicode => steering::hidden_characters(text),
            Hazard::InstructionOverride => steering::override_phrases(text),
            Hazard::ImageExfiltration => steering::leaky_images(text),
            Hazard::Canary => {
                let places = self
                    .canaries
                    .iter()
                    .flat_map(|canary| text.match_indices(canary));
                places
                    .map(|(at, canary)| (at..at + canary.len(), "canary"))
                    .collect()
            }
            _ => Vec::new(),
        };
        let found = found.into_iter();
        found.map(|(range, kind)| (range, kind.into())).collect()
    }

    fn find_secrets(&self, text: &str) -> Vec<(Range<usize>, Cow<'static, str>)> {
        let mut found = Vec::new();
        for secret in self.scanner.find(text.as_bytes()) {
            // The scanner goes by bytes, and a value from a file in Latin-1 may end inside a character.
            let start = text.floor_char_boundary(secret.range.start);
            found.push((
                start..text.ceil_char_boundary(secret.range.end),
                secret.kind,
            ));
        }
        found
    }

    fn mask(&self, value: &mut Value, masking: Masking<'_>) {
        edit_texts(value, &|text| {
            let found = self.find(text);
            match masking {
                _ if found.is_empty() => None,
                Masking::Findings => Some(replace(text, found)),
                Masking::WholeTexts(notice) => Some(notice.into()),
            }
        });
        if self.hazard == Hazard::SecretInResult {
            fields::mask_secrets(value, self.scanner);
        }
    }
}

/// No name is looked up. The URL parser has already read forms such as `0x7f.1` as addresses.
fn reaches_private_host(effect: &Effect) -> bool {
    let Effect::Resource {
        operation: Operation::Connect,
        uri,
        ..
    } = effect
    else {
        return false;
    };
    let (host, _) = interlock_ir::uri::split_port(uri.body());
    let local_endings = [".local", ".internal", ".lan", ".home.arpa"];
    host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || is_loopback(host)
        || local_endings.iter().any(|ending| host.ends_with(ending))
}
