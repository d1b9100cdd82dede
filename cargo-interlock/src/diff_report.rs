//! The summary of a policy change, for a terminal or a pull request.

use interlock_engine::diff::{Change, Diff, Direction};
use interlock_engine::explain;
use interlock_ir::Policy;
use interlock_ir::regions::{Budget, Undecided};

use crate::ui::{self, markdown_code, markdown_sentence};

/// The most changes of one direction that are spelt out.
const MAX_SHOWN: usize = 40;
const ALIKE: &str = "The two policies decide every request alike.";

pub(crate) fn compare<'p>(old: &'p Policy, new: &'p Policy) -> Result<Diff<'p>, Undecided> {
    interlock_engine::diff::diff(old, new, &mut Budget::default())
}

fn title(direction: Direction) -> &'static str {
    match direction {
        Direction::NewlyAllowed => "Newly allowed",
        Direction::NewlyStopped => "Newly stopped",
        Direction::DifferentEvidence => "Needs different evidence",
    }
}

fn sections<'d, 'p>(diff: &'d Diff<'p>) -> impl Iterator<Item = &'d [Change<'p>]> {
    diff.changes.chunk_by(|a, b| a.change == b.change)
}

fn left_out(total: usize) -> Option<String> {
    (total > MAX_SHOWN).then(|| {
        format!(
            "and {} more, which `interlock diff --json` lists",
            total - MAX_SHOWN
        )
    })
}

pub(crate) fn print(diff: &Diff<'_>) {
    if diff.is_empty() {
        say!("{ALIKE}");
    }
    for changes in sections(diff) {
        let style = if changes[0].change == Direction::NewlyStopped {
            ui::BOLD
        } else {
            ui::WARN
        };
        say!(style, title(changes[0].change), "({})", changes.len());
        for change in changes.iter().take(MAX_SHOWN) {
            let [before, after] = explain::changed_answers(change);
            say!("  {}", explain::changed_request(change));
            if let Some(extent) = explain::changed_extent(change) {
                say!(ui::DIM, "      within:", "{extent}");
            }
            say!(ui::DIM, "      before:", "{before}");
            say!(ui::DIM, "      after: ", "{after}");
        }
        if let Some(more) = left_out(changes.len()) {
            say!("  {more}");
        }
    }
    for (title, names) in explain::other_changes(diff) {
        say!(ui::WARN, &format!("{title}:"), "{names}");
    }
}

/// Prints the summary where it is an aside, so that being undecided is no failure.
pub(crate) fn print_aside(compared: &Result<Diff<'_>, Undecided>) {
    match compared {
        Ok(diff) => print(diff),
        Err(undecided) => say!("What the change permits is {undecided}"),
    }
}

pub(crate) fn markdown(diff: &Diff<'_>) -> String {
    let mut text = if diff.is_empty() {
        format!("{ALIKE}\n")
    } else {
        String::new()
    };
    for changes in sections(diff) {
        text += &format!(
            "### {} ({})\n\n| For example | Within | Before | After |\n|---|---|---|---|\n",
            title(changes[0].change),
            changes.len()
        );
        for change in changes.iter().take(MAX_SHOWN) {
            let [before, after] =
                explain::changed_answers(change).map(|answer| markdown_sentence(&answer));
            let extent = explain::changed_extent(change)
                .as_deref()
                .map(markdown_code)
                .unwrap_or_default();
            text += &format!(
                "| {} | {extent} | {before} | {after} |\n",
                markdown_code(&explain::changed_request(change))
            );
        }
        text.push('\n');
        if let Some(more) = left_out(changes.len()) {
            text += &format!("…{more}.\n\n");
        }
    }
    for (title, names) in explain::other_changes(diff) {
        text += &format!("### {title}\n\n{}\n\n", markdown_sentence(&names));
    }
    text
}
