//! Checkpoints: what each call changed or removed, how it differs now, and putting it back.

use interlock_guard::detect::mask_secrets;
use interlock_host::paths::RepoPath;
use interlock_ir::text::counted;
use interlock_ops::difference::Difference;
use interlock_ops::losses::{self, Fate, Loss};
use interlock_ops::timeline::ProjectTimeline;
use interlock_store::checkpoints::{Checkpoints, FileAction, Limits, Omission, Step};
use maud::{Markup, html};

use crate::error::{Refusal, Result};
use crate::visit::Visit;
use crate::widgets::{self, Tone, code, heading, link, pill, prose};

const TITLE: &str = "Checkpoints";
const ABOUT: &str = "What each call changed or removed in this project, the newest first. A restore can itself be undone.";
const PAGE_STEPS: usize = 30;
const LOSSES_PER_STEP: usize = 4;
const MAX_DIFFS: usize = 40;

fn open(visit: &Visit) -> Result<(Checkpoints, ProjectTimeline)> {
    let config = &visit.app.config;
    let store = Checkpoints::open(&config.home, Limits::default())?;
    let timeline = ProjectTimeline::read(&store, &config.dir)?;
    Ok((store, timeline))
}

fn chosen<'t>(visit: &Visit, timeline: &'t ProjectTimeline) -> Result<&'t Step, Refusal> {
    let mut steps = timeline.losses();
    steps
        .find(|step| step.id == visit.text("step"))
        .ok_or(Refusal::NoSuchStep)
}

fn address(skipped: usize, step: &str) -> String {
    let skipped = if skipped == 0 {
        String::new()
    } else {
        skipped.to_string()
    };
    link("checkpoints", &[("skip", &skipped), ("step", step)])
}

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    // The store holds files that the policy keeps from the agent.
    if !visit.is_unlocked() {
        return Ok(html! {
            (heading(TITLE, ABOUT, html! {}))
            (widgets::locked("see what was saved, and to put it back"))
        });
    }
    let (store, timeline) = open(visit)?;
    let steps: Vec<_> = timeline.losses().collect();
    let skipped = visit.number("skip").unwrap_or(0usize).min(steps.len());
    let open_step = visit.field("step");
    let look_again = html! { button type="button" data-refresh { "Look again" } };
    Ok(html! {
        (heading(TITLE, ABOUT, look_again))
        @for problem in &timeline.problems {
            (widgets::problem(&format!("The timeline may have gaps: {problem}")))
        }
        div #timeline .grid.with-drawer[open_step.is_some()] {
            section #steps .card.flush {
                @if steps.is_empty() {
                    (widgets::empty("Nothing has been changed or removed", html! {
                        "The hook saves this project before each call that may change it."
                    }))
                } @else {
                    div.scroll { table.records {
                        thead { tr { th { "Time" } th { "After" } th { "What happened" } } }
                        tbody {
                            @for step in steps[skipped..].iter().take(PAGE_STEPS) {
                                (row(step, open_step, skipped))
                            }
                        }
                    } }
                }
                footer.row {
                    @if skipped > 0 { a.button href=(address(0, "")) { "Newest" } }
                    @if steps.len() > skipped + PAGE_STEPS {
                        a.button href=(address(skipped + PAGE_STEPS, "")) { "Older" }
                    }
                }
            }
            @if let Some(id) = open_step {
                aside #drawer .card.drawer tabindex="-1" data-wanted data-opener={ "step-" (id) } {
                    header { h2 { "Checkpoint " (code(id)) } a #close href=(address(skipped, "")) data-stay { "Close" } }
                    div #restored data-own {}
                    @match chosen(visit, &timeline) {
                        Ok(step) => (preview(visit, &store, step)?),
                        Err(refusal) => (widgets::problem(&refusal.to_string())),
                    }
                }
            }
        }
    })
}

fn row(step: &Step, open_step: Option<&str>, skipped: usize) -> Markup {
    let lost = losses::losses(step);
    html! {
        tr.chosen[open_step == Some(&step.id)] id={ "row-" (step.id) } {
            td.nowrap {
                a id={ "step-" (step.id) } href=(address(skipped, &step.id)) data-stay { (widgets::time(step.time)) }
            }
            td.name { (prose(&losses::describe(&step.cause))) }
            td.what {
                @for loss in lost.iter().take(LOSSES_PER_STEP) { div { (loss_line(loss)) } }
                (widgets::more(lost.len(), LOSSES_PER_STEP))
            }
        }
    }
}

fn loss_line(loss: &Loss) -> Markup {
    let tone = match loss.change {
        Fate::Saved => Tone::Plain,
        Fate::Returned => Tone::Good,
        Fate::Removed | Fate::Dropped => Tone::Bad,
        Fate::Changed | Fate::Unstaged => Tone::Warn,
    };
    html! {
        (pill(tone, loss.change.name())) " " (code(&loss.what))
        @if !loss.is_saved { " " (pill(Tone::Bad, "not saved")) }
    }
}

fn files_among(actions: &[FileAction]) -> impl Iterator<Item = &FileAction> {
    actions.iter().filter(|action| !action.is_dir())
}

fn preview(visit: &Visit, store: &Checkpoints, step: &Step) -> Result<Markup> {
    let plan = store.plan_restore(step, &[])?;
    let files: Vec<_> = files_among(&plan.files).collect();
    Ok(html! {
        p.dim { (prose(&losses::describe(&step.cause))) ", in " (code(&visit.short(&step.root))) }
        (omissions(&plan.omissions))
        @if plan.is_empty() {
            p { "There is nothing to put back." }
        } @else {
            form #restore .stack data-post="/api/checkpoints/restore" data-into="restored" {
                input type="hidden" name="step" value=(step.id);
                div.row { button #restore-all .primary { "Restore all of this" } span.dim { "Lines with + come back, and lines with - go." } }
                @for line in losses::repo_actions(&plan) { p { "Puts back " (prose(&line)) } }
                @for action in files.iter().take(MAX_DIFFS) {
                    @let path = action.path.to_string();
                    div id={ "file-" (path) } {
                        div.row.apart {
                            b { (code(&path)) }
                            @if files.len() > 1 { button.link name="path" value=(path) { "Restore only this" } }
                        }
                        (show(&Difference::of(store, &plan, action)?))
                    }
                }
                (widgets::more(files.len(), MAX_DIFFS))
            }
        }
    })
}

fn show(difference: &Difference) -> Markup {
    let remark = |clause: &str| {
        let (first, rest) = clause.split_at(1);
        html! { p.dim { (first.to_uppercase()) (prose(rest)) "." } }
    };
    let Difference::Text { now, saved } = difference else {
        return remark(&difference.to_string());
    };
    let [now, saved] = [now, saved].map(|text| mask_secrets(text));
    if now == saved {
        return remark("it differs only in a secret, which is not shown");
    }
    widgets::text_diff(&now, &saved)
}

fn omissions(all: &[Omission]) -> Markup {
    html! {
        @for omission in all.iter().take(MAX_DIFFS) {
            p.notice.bad { (code(&omission.what)) " is left out: " (prose(&omission.obstacle.to_string())) }
        }
        (widgets::more(all.len(), MAX_DIFFS))
    }
}

pub(crate) fn restore(visit: &Visit) -> Result<Markup> {
    let (store, timeline) = open(visit)?;
    let step = chosen(visit, &timeline)?;
    let mut plan = store.plan_restore(step, &[])?;
    if let Some(wanted) = visit.field("path") {
        let action = files_among(&plan.files).find(|action| action.path.to_string() == wanted);
        let path = action.and_then(|action| RepoPath::new(action.path.to_path()));
        plan = store.plan_restore(step, &[path.ok_or(Refusal::NothingToRestore)?])?;
    }
    let restored = store.restore(&plan, &visit.app.config.dir, store.deadline())?;
    let count = files_among(&restored.files).count();
    Ok(html! {
        p.notice.good {
            "Restored " (counted(count, "file"))
            @for line in losses::repo_actions(&plan) { ", " (prose(&line)) }
            ". "
            @if let Some(undo) = &restored.undo { "Restoring " a href=(address(0, undo)) { code { (undo) } } " undoes this." }
        }
        (omissions(&restored.omissions))
    })
}
