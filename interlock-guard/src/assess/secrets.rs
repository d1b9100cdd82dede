//! The parts of a verdict that rest on knowing the real secrets.

use std::cell::OnceCell;

use interlock_agents::{Call, strings};
use interlock_host::files::FileError;
use interlock_ir::{Hazard, Operation, Uri};

use super::guard::{AssessError, Guard};
use crate::detect::MASK;
use crate::detect::secrets::Scanner;
use crate::effects::{Effects, SecretFinder};
use crate::foresight::note_exposures;
use crate::judge::RecordedEffect;
use crate::masking::{Environment, learn, masked_writes};

impl Guard<'_> {
    /// The scanner that finds secrets in every way that this guard can.
    pub(crate) fn scanner(&self) -> Result<&Scanner, FileError> {
        let (None, Some(environment)) = (self.by_value.get(), self.environment) else {
            return Ok(self.scanner_so_far());
        };
        let known = learn(self.subject, environment)?;
        Ok(self.by_value.get_or_init(|| Scanner::new(known)))
    }

    /// The scanner with the known values, if the call has needed those.
    pub(crate) fn scanner_so_far(&self) -> &Scanner {
        self.by_value.get().unwrap_or(&self.by_looks)
    }

    /// What to tell the agent, if the call would write a mask where its secret was.
    pub(super) fn explain_written_mask(
        &self,
        call: &Call,
        effects: &Effects<'_>,
    ) -> Result<Option<String>, FileError> {
        for write in masked_writes(self.subject, &call.input, effects.all()) {
            if let Some(explanation) = write.explain_loss(self.subject, self.scanner()?) {
                return Ok(Some(explanation));
            }
        }
        Ok(None)
    }

    /// Adds the secrets that a call would plainly show, if nothing could mask them afterwards.
    pub(super) fn foresee_secrets(
        &self,
        call: &Call,
        effects: &mut Effects<'_>,
    ) -> Result<(), AssessError> {
        if call.can_mask_output()
            || !self
                .detectors(&self.by_looks)
                .watches(Hazard::SecretInResult)
        {
            return Ok(());
        }
        // Most calls have no text to scan, and need not wait for the values to be learned.
        let failure = OnceCell::new();
        let in_text = |text: &str| match self.scanner() {
            Ok(scanner) => scanner
                .find(text.as_bytes())
                .into_iter()
                .map(|secret| secret.range)
                .collect(),
            Err(error) => {
                _ = failure.set(error);
                Vec::new()
            }
        };
        let find = SecretFinder {
            in_text: &in_text,
            variables: self.environment.map_or(&[], Environment::variables),
        };
        note_exposures(effects, call, find)?;
        failure
            .into_inner()
            .map_or(Ok(()), |error| Err(error.into()))
    }
}

/// A secret that the filter has masked in a command's output needs no verdict. It is recorded all
/// the same, since a rule about the order of calls may start from it.
pub(super) fn masked_at_source(call: &Call) -> Option<RecordedEffect> {
    let result = call.result.as_ref()?;
    let has_mask = call.command().is_some() && strings(result).any(|text| text.contains(MASK));
    has_mask.then(|| RecordedEffect {
        operation: Operation::Risk,
        resource: Uri::new(Hazard::SecretInResult.uri()),
    })
}
