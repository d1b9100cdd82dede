//! Shows the timeline of `restore`.

use interlock_ir::text::counted;
use interlock_ops::losses::{Fate, Loss, describe, losses, lost_files};
use interlock_store::checkpoints::{Cause, Step};
use jiff::Timestamp;
use serde::Serialize;

use crate::ui;

const MAX_STEPS: usize = 20;
const MAX_LOSSES: usize = 6;

#[derive(Serialize)]
struct StepJson<'s> {
    id: &'s str,
    time: Timestamp,
    agent: Option<&'s str>,
    cause: String,
    work_tree: String,
    files: Vec<String>,
    changes: Vec<Loss>,
}

pub(crate) fn json(steps: &[&Step]) {
    let mut all = Vec::new();
    for step in steps {
        let (agent, cause) = match &step.cause {
            Cause::Call { agent, program } => (Some(agent.as_str()), program.clone()),
            Cause::Snapshot { command, .. } => (None, command.clone()),
            other => (None, describe(other)),
        };
        all.push(StepJson {
            id: &step.id,
            time: step.time,
            agent,
            cause,
            work_tree: step.root.to_string_lossy().into(),
            files: lost_files(step)
                .map(|(path, _)| path.to_path().to_string_lossy().into())
                .collect(),
            changes: losses(step),
        });
    }
    ui::json(&all);
}

pub(crate) fn list_all(steps: &[&Step]) {
    list(steps, usize::MAX);
}

pub(crate) fn list_newest(steps: &[&Step]) {
    let (newest, older) = steps.split_at(steps.len().min(MAX_STEPS));
    list(newest, MAX_LOSSES);
    if !older.is_empty() {
        say!(
            "`interlock restore --all` also lists {}.",
            counted(older.len(), "older call")
        );
    }
}

fn list(steps: &[&Step], max_losses: usize) {
    if steps.is_empty() {
        say!(
            "No call has changed or removed anything here. The hook saves the project before each call that may."
        );
    }
    for step in steps {
        heading(step);
        let losses = losses(step);
        for Loss {
            change,
            what,
            is_saved,
        } in losses.iter().take(max_losses)
        {
            let style = match change {
                Fate::Saved => ui::DIM,
                Fate::Returned => ui::GOOD,
                Fate::Removed | Fate::Dropped => ui::BAD,
                Fate::Changed | Fate::Unstaged => ui::WARN,
            };
            say!(
                style,
                &format!("    {:<8}", change.name()),
                "{what}{}",
                if *is_saved { "" } else { " (not saved)" }
            );
        }
        if losses.len() > max_losses {
            say!("    and {} more", losses.len() - max_losses);
        }
    }
}

/// A step's id, time, cause and work tree.
pub(crate) fn heading(step: &Step) {
    let age = ui::rough(Timestamp::now().duration_since(step.time));
    say!(
        ui::BOLD,
        &step.id,
        " {age} ago  {}  in {}",
        describe(&step.cause),
        step.root.display()
    );
}
