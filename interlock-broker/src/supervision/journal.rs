//! Which refusals are worth a record, and which the agent has yet to hear of.

use std::time::{Duration, Instant};

use interlock_ir::Operation;
use interlock_ir::text::counted;
use rustc_hash::{FxHashMap, FxHashSet};

use super::obstacle::Obstacle;

/// Within this time, the same refusal is recorded once.
const PERIOD: Duration = Duration::from_secs(10 * 60);
/// A loop may try another name each time.
const MAX_RECORDS_PER_RULE: usize = 100;
/// Each one costs the agent context.
const MAX_UNTOLD: usize = 5;

/// An effect, with the review that it waits for.
type Recorded = (Operation, String, Option<String>);

pub(super) struct Journal {
    period_start: Instant,
    by_rule: FxHashMap<Option<String>, FxHashSet<Recorded>>,
    untold: Vec<String>,
    left_out: usize,
}

impl Journal {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            period_start: now,
            by_rule: FxHashMap::default(),
            untold: Vec::new(),
            left_out: 0,
        }
    }

    /// Whether a refusal is to be recorded. It counts as recorded from then on.
    pub(super) fn admits(
        &mut self,
        obstacle: &Obstacle,
        review: Option<&str>,
        now: Instant,
    ) -> bool {
        if now >= self.period_start + PERIOD {
            self.period_start = now;
            self.by_rule.clear();
        }
        let leaves = [Operation::Connect, Operation::Push, Operation::ForcePush]
            .contains(&obstacle.operation);
        if leaves && review.is_none() {
            return true;
        }
        let recorded = self.by_rule.entry(obstacle.rule.clone()).or_default();
        let refusal = (
            obstacle.operation,
            obstacle.resource.to_string(),
            review.map(String::from),
        );
        // Reviews have a limit of their own, and each must have its record.
        (review.is_some() || recorded.len() < MAX_RECORDS_PER_RULE) && recorded.insert(refusal)
    }

    pub(super) fn note_untold(&mut self, text: &str) {
        if self.untold.iter().any(|known| known == text) {
            return;
        }
        if self.untold.len() < MAX_UNTOLD {
            self.untold.push(text.into());
        } else {
            self.left_out += 1;
        }
    }

    /// The refusals since this was last called, less those that the agent has been shown.
    pub(super) fn take_untold(&mut self, was_shown: &dyn Fn(&str) -> bool) -> Vec<String> {
        let mut texts = std::mem::take(&mut self.untold);
        let left_out = std::mem::take(&mut self.left_out);
        texts.retain(|text| !was_shown(text));
        if left_out > 0 && !texts.is_empty() {
            texts.push(format!(
                "The sandbox refused {} besides.",
                counted(left_out, "call")
            ));
        }
        texts
    }
}

#[cfg(test)]
mod tests {
    use interlock_ir::Uri;

    use super::*;

    fn obstacle(rule: &str, name: usize) -> Obstacle {
        Obstacle {
            rule: Some(rule.into()),
            operation: Operation::Write,
            resource: Uri::new(format!("repo://{name}")),
            text: String::new(),
            ask: None,
        }
    }

    #[test]
    fn a_loop_cannot_flood_the_ledger_or_crowd_out_another_rule() {
        let start = Instant::now();
        let mut journal = Journal::new(start);
        let names = (0..1_000).flat_map(|name| [name, name]);
        let admitted = names.filter(|name| journal.admits(&obstacle("a", *name), None, start));
        assert_eq!(admitted.count(), MAX_RECORDS_PER_RULE);
        assert!(journal.admits(&obstacle("b", 0), None, start));
        assert!(journal.admits(&obstacle("a", 0), None, start + PERIOD));
    }

    #[test]
    fn the_agent_hears_once_of_what_it_was_not_shown() {
        let mut journal = Journal::new(Instant::now());
        for text in "a a b c d e f g".split(' ') {
            journal.note_untold(text);
        }
        let told = journal.take_untold(&|text| text == "b");
        assert_eq!(
            told,
            ["a", "c", "d", "e", "The sandbox refused 2 calls besides."]
        );
        assert!(journal.take_untold(&|_| false).is_empty());
    }
}
