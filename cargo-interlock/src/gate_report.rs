//! The gate's verdict, for a terminal, a pull request or GitHub's annotations.

use interlock_broker::gate::{Finding, PassReason, PolicyFinding, Verdict};
use interlock_engine::diff::{Change, Diff};
use interlock_engine::explain;
use interlock_ir::text::{counted, inert};

use crate::diff_report;
use crate::ui::{self, markdown_code, markdown_sentence};

/// The most findings that text and markdown spell out. JSON has them all.
const MAX_SHOWN: usize = 200;

fn totals(verdict: &Verdict) -> String {
    let stopped = verdict
        .findings
        .iter()
        .filter(|finding| !finding.passes())
        .count();
    let monitored = verdict
        .findings
        .iter()
        .filter(|found| is_monitored(found))
        .count();
    let mut text = format!(
        "{} changed, {} protected, {stopped} stopped",
        counted(verdict.changed, "path"),
        verdict.findings.len() - monitored
    );
    if monitored > 0 {
        text += &format!(", {monitored} monitored");
    }
    if verdict
        .policy_change
        .as_ref()
        .is_some_and(|found| !found.passes)
    {
        text += ", and the change of policy needs approval";
    }
    if !verdict.approved_by.is_empty() {
        text += &format!(", approved by {}", verdict.approved_by.join(" and "));
        if !verdict.passed {
            text += ", which is not enough";
        }
    }
    if verdict.policy_hash.is_none() {
        text += ", and the base has no policy in force";
    }
    text
}

fn is_monitored(finding: &Finding) -> bool {
    finding.passed_by == Some(PassReason::Monitored)
}

fn why(finding: &Finding) -> String {
    match &finding.rule {
        // A rule's reason says how to pass, which is of no use once the path has.
        Some(rule)
            if finding
                .passed_by
                .is_some_and(|reason| reason != PassReason::Approved)
                && !is_monitored(finding) =>
        {
            format!("rule `{rule}`")
        }
        Some(rule) if finding.reason.is_empty() => format!("rule `{rule}`"),
        Some(rule) => format!("rule `{rule}`: {}", finding.reason),
        None => finding.reason.clone(),
    }
}

fn way_through(finding: &Finding) -> String {
    match finding.passed_by {
        None => format!("to pass: {}; or {}", finding.remedy, finding.approvers),
        Some(PassReason::Monitored) => format!(
            "the rule only monitors; otherwise, to pass: {}; or {}",
            finding.remedy, finding.approvers
        ),
        Some(PassReason::StaleBefore) => "passes: it was as stale before this change".into(),
        Some(PassReason::OtherJob) => "left to the other job".into(),
        Some(reason) => format!("passes: {reason}"),
    }
}

fn left_out(verdict: &Verdict) -> Option<String> {
    let more = verdict.findings.len().saturating_sub(MAX_SHOWN);
    (more > 0).then(|| format!("and {more} more, which --json lists"))
}

/// A sentence on how the change of policy gets through, after a space. It is empty if that needs nothing.
fn policy_remedy(finding: &PolicyFinding) -> String {
    if !finding.passes {
        format!(" To pass, {}.", finding.approvers)
    } else if finding.change.needs_approval() {
        " That has been approved.".into()
    } else {
        String::new()
    }
}

/// How a pass or a fail is shown.
struct Mark {
    label: &'static str,
    style: anstyle::Style,
    /// The level of GitHub's annotation.
    level: &'static str,
}

const PASS: Mark = Mark {
    label: "PASS",
    style: ui::GOOD,
    level: "notice",
};
const FAIL: Mark = Mark {
    label: "FAIL",
    style: ui::BAD,
    level: "error",
};
const WOULD_FAIL: Mark = Mark {
    label: "WOULD FAIL",
    style: ui::WARN,
    level: "warning",
};

/// A verdict, to be shown.
pub(crate) struct Report<'v> {
    pub verdict: &'v Verdict,
    /// Whether the gate fails nothing.
    pub is_monitoring: bool,
}

impl Report<'_> {
    fn mark(&self, passes: bool) -> Mark {
        match (passes, self.is_monitoring) {
            (true, _) => PASS,
            (false, true) => WOULD_FAIL,
            (false, false) => FAIL,
        }
    }

    fn mark_of(&self, finding: &Finding) -> Mark {
        if is_monitored(finding) {
            WOULD_FAIL
        } else {
            self.mark(finding.passes())
        }
    }

    pub(crate) fn print(&self) {
        let verdict = self.verdict;
        for finding in verdict.findings.iter().take(MAX_SHOWN) {
            let mark = self.mark_of(finding);
            say!(
                mark.style,
                mark.label,
                "{} ({}): {}",
                finding.path,
                finding.change,
                why(finding)
            );
            say!("     {}", way_through(finding));
            for line in finding.diff.iter().flat_map(|diff| diff.lines()) {
                say!("     | {line}");
            }
        }
        if let Some(more) = left_out(verdict) {
            say!("{more}");
        }
        if let Some(found @ PolicyFinding { change, .. }) = &verdict.policy_change {
            let mark = self.mark(found.passes);
            say!(
                mark.style,
                mark.label,
                "{}{}",
                change.summary(),
                policy_remedy(found)
            );
            if let Some(diff) = change.diff() {
                diff_report::print_aside(&diff);
            }
        }
        let mark = self.mark(verdict.passed);
        say!(
            mark.style,
            &format!("RESULT: {}", mark.label),
            " ({})",
            totals(verdict)
        );
    }

    pub(crate) fn markdown(&self) -> String {
        let verdict = self.verdict;
        let mut text = format!(
            "## Interlock gate: {}\n\n{}\n\n",
            self.mark(verdict.passed).label,
            markdown_sentence(&totals(verdict))
        );
        let shown = &verdict.findings[..verdict.findings.len().min(MAX_SHOWN)];
        if !shown.is_empty() {
            text += "| Result | Path | Change | Why | Way through |\n|---|---|---|---|---|\n";
        }
        for finding in shown {
            let result = self.mark_of(finding).label;
            text += &format!(
                "| {result} | {} | {} | {} | {} |\n",
                markdown_code(&finding.path),
                finding.change,
                markdown_sentence(&why(finding)),
                markdown_sentence(&way_through(finding))
            );
        }
        if let Some(more) = left_out(verdict) {
            text += &format!("\n…{more}.\n");
        }
        for finding in shown {
            let Some(diff) = &finding.diff else { continue };
            // An indented block cannot be closed by anything in it.
            text += &format!("\n{}\n\n", markdown_code(&finding.path));
            text.extend(diff.lines().map(|line| format!("    {}\n", inert(line))));
        }
        if let Some(found @ PolicyFinding { change, .. }) = &verdict.policy_change {
            let remedy = policy_remedy(found);
            text += &format!("\n{}{remedy}\n\n", markdown_sentence(&change.summary()));
            match change.diff() {
                Some(Ok(diff)) => text += &diff_report::markdown(&diff),
                Some(Err(undecided)) => text += &undecided.to_string(),
                None => {}
            }
        }
        text
    }

    pub(crate) fn annotations(&self) -> String {
        let verdict = self.verdict;
        let data = |text: &str| {
            text.lines()
                .map(|line| inert(line).replace('%', "%25"))
                .collect::<Vec<_>>()
                .join("%0A")
        };
        let property = |text: &str| data(&inert(text)).replace(':', "%3A").replace(',', "%2C");
        let mut text = String::new();
        for finding in &verdict.findings {
            let level = self.mark_of(finding).level;
            let message = format!(
                "{}: {}\n{}\n{}",
                finding.change,
                why(finding),
                way_through(finding),
                finding.diff.as_deref().unwrap_or_default()
            );
            text += &format!(
                "::{level} file={},title=Interlock::{}\n",
                property(&finding.path),
                data(&message)
            );
        }
        if let Some(found @ PolicyFinding { change, .. }) = &verdict.policy_change {
            let level = self.mark(found.passes).level;
            let mut message = change.summary() + &policy_remedy(found);
            if let Some(Ok(diff)) = change.diff() {
                for line in in_lines(&diff) {
                    message += &format!("\n{}", inert(&line));
                }
            }
            text += &format!("::{level} title=Interlock::{}\n", data(&message));
        }
        text + &format!(
            "::notice title=Interlock gate::{}\n",
            data(&totals(verdict))
        )
    }
}

fn in_lines(diff: &Diff<'_>) -> Vec<String> {
    let line = |change: &Change<'_>| {
        let [before, after] = explain::changed_answers(change);
        let extent = explain::changed_extent(change)
            .map(|extent| format!(", within {extent}"))
            .unwrap_or_default();
        format!(
            "{}: {}{extent}; was {before}; now {after}",
            change.change,
            explain::changed_request(change)
        )
    };
    let others = explain::other_changes(diff).map(|(title, names)| format!("{title}: {names}"));
    diff.changes
        .iter()
        .take(MAX_SHOWN)
        .map(line)
        .chain(others)
        .collect()
}
