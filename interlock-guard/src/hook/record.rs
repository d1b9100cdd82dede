//! What the ledger is told about a call.

use std::borrow::Cow;

use interlock_broker::Result;
use interlock_store::ledger::{Durability, Effect, Enforced, Entry, Kind};
use interlock_ir::Hash;
use interlock_ir::text::counted;

use super::Hook;
use super::settle::Settled;
use interlock_agents::Call;
use crate::assess::{Assessment, Seen};
use crate::detect;

/// The most effects in one record.
const MOST_RECORDED: usize = 12;

impl Hook<'_> {
    pub(super) fn record(
        &self,
        call: &Call,
        assessment: &Assessment,
        settled: &Settled,
        epoch: Hash,
        digest: &str,
    ) -> Result<()> {
        let is_quiet_result =
            call.result.is_some() && assessment.stop.is_none() && assessment.monitored.is_empty();
        let Some(ledger) = self.ledger.filter(|_| !is_quiet_result) else {
            return Ok(());
        };
        let clean =
            |text: &str| Cow::Owned(detect::mask_secrets(&text[..text.floor_char_boundary(512)]));
        let deciding = assessment
            .stop
            .iter()
            .map(|stop| &stop.effect)
            .chain(assessment.monitored.iter().map(|(_, effect)| effect));
        let mut effects: Vec<Effect<'_>> = Vec::new();
        for Seen {
            operation,
            resource,
        } in deciding.chain(&assessment.effects).take(4 * MOST_RECORDED)
        {
            let effect = Effect {
                operation: *operation,
                resource: clean(resource),
            };
            if effects.len() < MOST_RECORDED && !effects.contains(&effect) {
                effects.push(effect);
            }
        }
        let rule = assessment
            .stop
            .as_ref()
            .and_then(|stop| stop.rule.as_deref())
            .unwrap_or_default();
        let only_watched = Some(if rule.is_empty() { "(no rule)" } else { rule })
            .filter(|_| self.settings.monitor && assessment.verdict != Enforced::Pass);
        let mut monitored: Vec<Cow<'_, str>> = only_watched
            .into_iter()
            .chain(assessment.monitored.iter().map(|(rule, _)| rule.as_str()))
            .map(Into::into)
            .collect();
        monitored.dedup();
        let about_call = |kind, note| Entry {
            agent: self.settings.caller(call.channel.agent).into(),
            session: clean(&call.session),
            call: clean(&call.id),
            ..Entry::event(kind, note)
        };
        let entry = Entry {
            tool: clean(&call.tool_uri()),
            epoch: epoch.as_str().into(),
            digest: digest.into(),
            effects,
            rule: rule.into(),
            said: Some(assessment.said),
            enforced: Some(settled.enforced),
            monitored,
            review: settled.review.as_str().into(),
            micros: self.started.elapsed().as_micros() as u64,
            ..about_call(
                if call.result.is_some() {
                    Kind::Result
                } else {
                    Kind::Call
                },
                "".into(),
            )
        };
        let real = assessment.saved.iter().filter(|saved| !saved.id.is_empty());
        let snapshots = real.map(|saved| {
            about_call(
                Kind::Snapshot,
                format!("{} holds {}", saved.id, counted(saved.files.len(), "file")).into(),
            )
        });
        ledger.append_all(
            &snapshots.chain([entry]).collect::<Vec<_>>(),
            Durability::Written,
        )
    }
}
