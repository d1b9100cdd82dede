//! The gate's verdict, for a terminal, a pull request or GitHub's annotations.

use interlock_broker::gate::{Finding, Verdict, Way};
use interlock_engine::diff::{Change, Diff};
use interlock_engine::explain;
use interlock_ir::text::{counted, inert};

use crate::diff_report;
use crate::ui::{self, markdown_code, markdown_sentence};

/// The most findings that text and markdown spell out. JSON has them all.
const MOST_SHOWN: usize = 200;

fn totals(verdict: &Verdict) -> String {
    let stopped = verdict
        .findings
        .iter()
        .filter(|finding| finding.passed_by.is_none())
        .count();
    let mut text = format!(
        "{} changed, {} protected, {stopped} stopped",
        counted(verdict.changed, "path"),
        verdict.findings.len()
    );
    text.extend(
        verdict
            .is_stopped_by_policy_change()
            .then_some(", and the change of policy needs approval"),
    );
    text.extend(
        verdict
            .approved_by
            .iter()
            .map(|name| format!(", approved by {name}")),
    );
    text.extend(
        verdict
            .policy_hash
            .is_none()
            .then_some(", and the base has no policy in force"),
    );
    text
}

fn why(finding: &Finding) -> String {
    match &finding.rule {
        // Its reason is advice, which has been followed.
        Some(rule) if finding.passed_by.is_some_and(|way| way != Way::Approved) => {
            format!("rule `{rule}`")
        }
        Some(rule) => format!("rule `{rule}`: {}", finding.reason),
        None => finding.reason.clone(),
    }
}

fn way(finding: &Finding) -> String {
    match finding.passed_by {
        None => format!("to pass: {}", finding.remedy),
        Some(Way::OtherJob) => "left to the other job".into(),
        Some(way) => format!("passes: {way}"),
    }
}

fn left_out(verdict: &Verdict) -> Option<String> {
    let more = verdict.findings.len().saturating_sub(MOST_SHOWN);
    (more > 0).then(|| format!("and {more} more, which --json lists"))
}

/// How the change of policy gets through, unless it needs nothing.
fn policy_remedy(verdict: &Verdict) -> &'static str {
    match &verdict.policy_change {
        _ if verdict.is_stopped_by_policy_change() => {
            "To pass, have someone with write access approve this commit."
        }
        Some(change) if change.needs_approval() => "That has been approved.",
        _ => "",
    }
}

fn label(passes: bool) -> &'static str {
    if passes { "PASS" } else { "FAIL" }
}

fn style(passes: bool) -> anstyle::Style {
    if passes { ui::GOOD } else { ui::BAD }
}

fn level(passes: bool) -> &'static str {
    if passes { "notice" } else { "error" }
}

pub fn print(verdict: &Verdict) {
    for finding in verdict.findings.iter().take(MOST_SHOWN) {
        let passes = finding.passed_by.is_some();
        say!(
            style(passes),
            label(passes),
            "{} ({}): {}",
            finding.path,
            finding.change,
            why(finding)
        );
        say!("     {}", way(finding));
        finding
            .diff
            .iter()
            .flat_map(|diff| diff.lines())
            .for_each(|line| say!("     | {line}"));
    }
    left_out(verdict).inspect(|more| say!("{more}"));
    if let Some(change) = &verdict.policy_change {
        let (passes, text) = (!verdict.is_stopped_by_policy_change(), change.summary());
        say!(
            style(passes),
            label(passes),
            "{}",
            format!("{text} {}", policy_remedy(verdict)).trim_end()
        );
        change.diff().inspect(diff_report::print_aside);
    }
    say!(
        style(verdict.passed),
        &format!("RESULT: {}", label(verdict.passed)),
        " ({})",
        totals(verdict)
    );
}

pub fn markdown(verdict: &Verdict) -> String {
    let mut text = format!(
        "## Interlock gate: {}\n\n{}\n\n",
        label(verdict.passed),
        markdown_sentence(&totals(verdict))
    );
    let shown = &verdict.findings[..verdict.findings.len().min(MOST_SHOWN)];
    if !shown.is_empty() {
        text += "| Result | Path | Change | Why | Way through |\n|---|---|---|---|---|\n";
    }
    for finding in shown {
        let result = label(finding.passed_by.is_some());
        text += &format!(
            "| {result} | {} | {} | {} | {} |\n",
            markdown_code(&finding.path),
            finding.change,
            markdown_sentence(&why(finding)),
            markdown_sentence(&way(finding))
        );
    }
    text.extend(left_out(verdict).map(|more| format!("\n…{more}.\n")));
    for (finding, diff) in shown
        .iter()
        .filter_map(|finding| Some((finding, finding.diff.as_ref()?)))
    {
        // An indented block cannot be closed by anything in it.
        text += &format!("\n{}\n\n", markdown_code(&finding.path));
        text.extend(diff.lines().map(|line| format!("    {}\n", inert(line))));
    }
    if let Some(change) = &verdict.policy_change {
        let remedy = policy_remedy(verdict);
        text += &format!("\n{} {remedy}\n\n", markdown_sentence(&change.summary()));
        text.extend(change.diff().map(|diff| {
            diff.map_or_else(
                |undecided| undecided.to_string(),
                |diff| diff_report::markdown(&diff),
            )
        }));
    }
    text
}

pub fn annotations(verdict: &Verdict) -> String {
    let data = |text: &str| {
        text.lines()
            .map(|line| inert(line).replace('%', "%25"))
            .collect::<Vec<_>>()
            .join("%0A")
    };
    let property = |text: &str| data(&inert(text)).replace(':', "%3A").replace(',', "%2C");
    let mut text = String::new();
    for finding in &verdict.findings {
        let level = level(finding.passed_by.is_some());
        let message = format!(
            "{}: {}\n{}\n{}",
            finding.change,
            why(finding),
            way(finding),
            finding.diff.as_deref().unwrap_or_default()
        );
        text += &format!(
            "::{level} file={},title=Interlock::{}\n",
            property(&finding.path),
            data(&message)
        );
    }
    if let Some(change) = &verdict.policy_change {
        let (level, remedy) = (
            level(!verdict.is_stopped_by_policy_change()),
            policy_remedy(verdict),
        );
        let diff = change.diff().and_then(Result::ok);
        let examples: String = diff
            .iter()
            .flat_map(in_lines)
            .map(|line| format!("\n{}", inert(&line)))
            .collect();
        text += &format!(
            "::{level} title=Interlock::{}\n",
            data(&format!("{} {remedy}{examples}", change.summary()))
        );
    }
    text + &format!(
        "::notice title=Interlock gate::{}\n",
        data(&totals(verdict))
    )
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
        .take(MOST_SHOWN)
        .map(line)
        .chain(others)
        .collect()
}
