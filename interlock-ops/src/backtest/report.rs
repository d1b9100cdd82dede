//! Judges real calls again, and compares each verdict with what was done at the time.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use interlock_agents::Call;
use interlock_agents::transcripts::RealCall;
use interlock_guard::detect::mask_secrets;
use interlock_guard::{Verdict, preview};
use interlock_store::ledger::{Event, LedgerError, Reader, is_begun};
use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::simulator::Simulator;

const MAX_PREVIEW_CHARS: usize = 300;

/// A call that would not simply pass, or that fared otherwise at the time.
#[derive(Clone, Debug, Serialize)]
pub struct NotableCall {
    /// The call's id.
    pub id: String,
    /// When it was made.
    pub time: Timestamp,
    /// Its tool.
    pub tool: String,
    /// Its arguments, with secrets masked.
    pub preview: String,
    /// Whether a subagent made it.
    pub subagent: bool,
    /// What would be done now.
    pub verdict: Verdict,
    /// What was done at the time.
    pub then: Verdict,
    /// The rule that would decide. It is empty if none would.
    pub rule: String,
    /// Why. It is empty for a pass.
    pub reason: String,
}

/// What a backtest found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    /// How many calls were judged.
    pub calls: usize,
    /// How many would get each verdict.
    pub verdicts: BTreeMap<Verdict, usize>,
    /// How many fared otherwise at the time.
    pub differing: usize,
    /// The calls worth a look, the oldest first.
    pub findings: Vec<NotableCall>,
}

/// A verdict, with its rule and reason unless it is a pass.
pub struct Judged {
    /// What would be done.
    pub verdict: Verdict,
    /// The rule that would decide.
    pub rule: Option<String>,
    reason: Option<String>,
}

/// What a ledger says was done about each of these calls, by id. One that was never begun says nothing.
pub fn recorded(
    ledger: &Path,
    calls: &[Arc<RealCall>],
) -> Result<FxHashMap<String, Verdict>, LedgerError> {
    let mut verdicts = FxHashMap::default();
    if !is_begun(ledger)? {
        return Ok(verdicts);
    }
    let ids: FxHashSet<&str> = calls.iter().map(|real| real.id()).collect();
    Reader::new(ledger, None).advance(|record| {
        if let Event::Call(decided) | Event::Result(decided) = &record.entry.event
            && let Some(id) = decided.caller.call.as_deref()
            && ids.contains(id)
        {
            let strictest = verdicts.entry(id.to_owned()).or_insert(Verdict::Pass);
            *strictest = Verdict::from(decided.enforced).max(*strictest);
        }
    })?;
    Ok(verdicts)
}

/// Judges each call and its result. The files and repositories are as they are now, not as they were.
pub fn run(
    simulator: &mut Simulator,
    calls: &[Arc<RealCall>],
    recorded: impl Fn(&RealCall) -> Option<Verdict>,
) -> Report {
    let mut report = Report {
        calls: calls.len(),
        ..Report::default()
    };
    for real in calls {
        let Judged {
            verdict,
            rule,
            reason,
        } = judge_with_result(simulator, real);
        let (then, differs) = match recorded(real) {
            Some(then) => (then, verdict != then),
            // A transcript does not tell a refused ask from a deny.
            None if real.was_refused => (Verdict::Deny, verdict < Verdict::Ask),
            None => (Verdict::Pass, verdict != Verdict::Pass),
        };
        *report.verdicts.entry(verdict).or_default() += 1;
        report.differing += usize::from(differs);
        if verdict != Verdict::Pass || differs {
            report.findings.push(NotableCall {
                id: real.id().into(),
                time: real.time,
                tool: real.call.tool.clone(),
                preview: preview(&real.call, MAX_PREVIEW_CHARS),
                subagent: real.is_subagent,
                verdict,
                then,
                rule: rule.unwrap_or_default(),
                reason: mask_secrets(&reason.unwrap_or_default()),
            });
        }
    }
    report
}

/// The stricter of the verdicts on a call and on its result. A denied call would have had no result.
pub fn judge_with_result(simulator: &mut Simulator, real: &RealCall) -> Judged {
    let before = judge(simulator, &real.call, real.time);
    if before.verdict != Verdict::Deny
        && let Some(with_result) = real.after()
    {
        let after = judge(simulator, &with_result, real.time);
        if after.verdict > before.verdict {
            return after;
        }
    }
    before
}

fn judge(simulator: &mut Simulator, call: &Call, time: Timestamp) -> Judged {
    let assessment = match simulator.assess(call, time) {
        Ok(assessment) => assessment,
        // The hook denies a call that it cannot judge.
        Err(error) => {
            return Judged {
                verdict: Verdict::Deny,
                rule: None,
                reason: Some(error.to_string()),
            };
        }
    };
    let verdict = assessment.verdict;
    match assessment.violation {
        Some(violation) if verdict != Verdict::Pass => Judged {
            verdict,
            reason: Some(violation.describe()),
            rule: violation.rule,
        },
        _ => Judged {
            verdict,
            rule: None,
            reason: None,
        },
    }
}
