//! Editing a policy: the check as you type, the backtest, and the save.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_host::policy_file::{self, Disk, Loaded, Store};
use interlock_store::reviews::Status;
use interlock_broker::{Error, Result, files, project};
use interlock_engine::diff::{Direction, diff};
use interlock_engine::explain;
use interlock_ops::backtest::{self, Rehearsal};
use interlock_host::layers::{DEFAULT_USER_POLICY, Layers};
use interlock_ir::regions::Budget;
use interlock_ir::text::counted;
use interlock_ir::{Hash, Hazard, Policy};
use maud::{Markup, html};

use super::Visit;
use crate::held;
use crate::widgets::{self, code, pill, prose};

const MOST_SHOWN: usize = 60;

/// The policy file that a request is about, as it is on disk.
pub struct Document {
    pub path: PathBuf,
    pub text: Option<String>,
    pub is_project: bool,
}

/// The disk as a locked tab may see it. An error about any other file would quote that file.
struct KnownParents(Vec<PathBuf>);

impl Store for KnownParents {
    fn read(&self, path: &Path) -> Result<Option<String>> {
        if self.0.contains(&Disk.identity(path)) {
            Disk.read(path)
        } else {
            Err(Error::Refused(
                "unlock this tab to extend another file".into(),
            ))
        }
    }

    fn identity(&self, path: &Path) -> PathBuf {
        Disk.identity(path)
    }
}

impl Document {
    pub fn open(visit: &Visit) -> Result<Self> {
        let (config, is_project) = (&visit.app.config, visit.get("file") == "project");
        let in_project = || {
            project::find_policy(&config.folder)
                .unwrap_or_else(|_| project::policy_path(project::root(&config.folder)))
        };
        let path = if is_project {
            in_project()
        } else {
            config.policy.clone()
        };
        Ok(Self {
            text: files::read_text_if_there(&path)?,
            path,
            is_project,
        })
    }

    /// The folder that holds `.interlock`, unless this is the user's policy.
    pub fn project(&self) -> Option<&Path> {
        self.path.ancestors().nth(2).filter(|_| self.is_project)
    }

    fn shown(&self) -> &str {
        self.text.as_deref().unwrap_or(DEFAULT_USER_POLICY)
    }

    /// What a save must find on disk.
    fn version(&self) -> String {
        self.text.as_ref().map_or("absent".into(), |text| {
            Hash::of(text.as_bytes()).to_string()
        })
    }

    pub fn saved(&self) -> Result<Loaded> {
        policy_file::parse(&Disk, &self.path, self.shown())
    }

    /// A browser sends a text area's lines with the ends that it likes.
    fn draft_text(&self, visit: &Visit) -> String {
        visit.get("text").replace("\r\n", "\n").replace(
            '\n',
            if self.shown().contains("\r\n") {
                "\r\n"
            } else {
                "\n"
            },
        )
    }

    fn draft(&self, visit: &Visit) -> Result<Loaded> {
        let known = KnownParents(
            self.saved()
                .map(|loaded| loaded.parents)
                .unwrap_or_default(),
        );
        policy_file::parse(
            if visit.is_unlocked { &Disk } else { &known },
            &self.path,
            &self.draft_text(visit),
        )
    }
}

/// An error about a saved file. Its words may quote a canary, so only an unlocked tab gets them.
pub fn describe(visit: &Visit, error: &Error) -> String {
    if visit.is_unlocked {
        error.to_string()
    } else {
        "`interlock check` says why.".into()
    }
}

pub fn form(visit: &Visit, document: &Document) -> Markup {
    let saved = document.saved();
    if let Some(loaded) = saved.as_ref().ok().filter(|loaded| loaded.is_compiled) {
        return html! {
            p.notice { "This is compiled IR, so it is read-only here. Edit its crate or YAML source, then run " code { "interlock compile" } "." }
            @if visit.is_unlocked || loaded.policy.detectors().is_empty() { section.card { (widgets::block(&serde_json::to_string_pretty(&loaded.policy).unwrap_or_default())) } }
        };
    }
    // A canary is of no use once the agent knows it.
    if !visit.is_unlocked
        && document.shown().contains(Hazard::Canary.name())
        && saved.as_ref().ok().is_none_or(|loaded| {
            loaded
                .policy
                .detectors()
                .contains_key(Hazard::Canary.name())
        })
    {
        return widgets::locked("edit a policy that holds canary strings");
    }
    html! {
        form #editor .grid.with-drawer data-post="/api/policy/check" data-into="draft" data-auto {
            section.card {
                input type="hidden" name="file" value=(visit.get("file"));
                input type="hidden" name="version" value=(document.version());
                div.source {
                    pre #gutter aria-hidden="true" {}
                    textarea #text name="text" wrap="off" spellcheck="false" aria-label="The policy" { "\n" (document.shown()) }
                }
                div.row {
                    button #save .primary formaction="/api/policy/save" { "Save…" }
                    button #backtest formaction="/api/policy/backtest" { "Test on real calls" }
                    (widgets::select("calls", "How many calls", [("100", "Last 100"), ("500", "Last 500"), ("2000", "Last 2,000")], "500"))
                }
            }
            section #draft .card aria-live="polite" {}
        }
    }
}

fn findings(found: &policy_file::Findings) -> Markup {
    html! { ul.findings { @for finding in found.list().iter().take(MOST_SHOWN) { li {
        button.link type="button" data-line=(finding.line) { (pill(if finding.diagnostic.is_error() { "bad" } else { "warn" }, &format!("line {}", finding.line))) } " "
        (prose(&finding.diagnostic.message)) div.dim { (prose(&finding.diagnostic.help)) }
    } } } }
}

pub fn check(visit: &Visit) -> Result<Markup> {
    let document = Document::open(visit)?;
    let draft = match document.draft(visit) {
        Err(Error::Invalid(found)) => {
            return Ok(html! { h2 { (pill("bad", "Invalid")) } (findings(&found)) });
        }
        draft => draft?,
    };
    let (size, warnings) = (
        counted(draft.policy.rules().len(), "rule"),
        findings(&draft.warnings),
    );
    let summary = document
        .saved()
        .ok()
        .map(|saved| changes(&saved.policy, &draft.policy));
    let identity = if document.is_project {
        *draft.policy.hash()
    } else {
        Layers::only(draft.policy.into()).epoch()
    };
    Ok(html! {
        header { h2 { (pill("good", "Valid")) " " (size) } span.dim { @if document.is_project { "hash " } @else { "epoch outside a project " } (code(&identity.digits()[..12])) } }
        (warnings)
        @if let Some(summary) = summary { (summary) }
    })
}

fn changes(saved: &Policy, draft: &Policy) -> Markup {
    let found = match diff(saved, draft, &mut Budget::default()) {
        Ok(found) => found,
        Err(undecided) => return widgets::problem(&format!("What this changes is {undecided}.")),
    };
    html! {
        @if found.is_empty() { p.dim { "It decides every request as the saved policy does." } }
        @for group in found.changes.chunk_by(|a, b| a.change == b.change) {
            h2 { (pill(if group[0].change == Direction::NewlyStopped { "info" } else { "warn" }, &group[0].change.name().replace('-', " "))) " " (group.len()) }
            ul.findings { @for change in group.iter().take(MOST_SHOWN) {
                @let [before, after] = explain::changed_answers(change);
                li {
                    (code(&explain::changed_request(change)))
                    @if let Some(extent) = explain::changed_extent(change) { div.dim { "within " (code(&extent)) } }
                    div.dim { (prose(&before)) " → " (prose(&after)) }
                }
            } }
        }
        @for (title, names) in explain::other_changes(&found) { p { (title) ": " (prose(&names)) } }
    }
}

pub fn save(visit: &Visit) -> Result<Markup> {
    let _turn = held(&visit.app.saving);
    let document = Document::open(visit)?;
    let saved = document.saved().ok();
    if document.version() != visit.get("version") {
        return Err(Error::Refused(
            "Nothing was saved: the file has changed since you opened it. Copy your draft, and load the page again."
                .into(),
        ));
    } else if saved.as_ref().is_some_and(|saved| saved.is_compiled) {
        return Err(Error::Refused(
            "Nothing was saved: this file is compiled from its source.".into(),
        ));
    }
    let draft = document
        .draft(visit)
        .map_err(|error| Error::Refused(format!("Nothing was saved: {error}")))?;
    let text = document.draft_text(visit);
    // The confirmation is for these very bytes.
    let seal = Hash::of(text.as_bytes()).to_string();
    if visit.get("confirm") != seal {
        let is_same = saved
            .as_ref()
            .is_some_and(|saved| saved.policy.hash() == draft.policy.hash());
        let root = document.project().unwrap_or(Path::new(""));
        let approvals = super::reviews::with_status(&visit.app, Some(Status::Approved))?;
        let voided = approvals
            .iter()
            .filter(|review| !is_same && Path::new(&review.question.folder).starts_with(root))
            .count();
        return Ok(html! {
            p.notice { "Saving voids " b { (counted(voided, "approval")) } " that no retry has used yet." }
            div.row { button #confirm .primary formaction="/api/policy/save" name="confirm" value=(seal) { "Save it" } }
            @if let Some(saved) = &saved { (changes(&saved.policy, &draft.policy)) }
        });
    }
    files::write(&document.path, &text)?;
    Ok(html! {
        p.notice.good data-version=(seal) { "Saved. " @if document.is_project { "If it permits more, it applies once you run " code { "interlock trust add" } "." } @else { "It applies to the next call." } }
    })
}

pub fn backtest(visit: &Visit) -> Result<Markup> {
    let document = Document::open(visit)?;
    let draft = Arc::new(
        document
            .draft(visit)
            .map_err(|error| Error::Refused(error.to_string()))?
            .policy,
    );
    let mut calls = visit.real_calls(visit.get("calls").parse().unwrap_or(500).min(2_000));
    let home = &visit.app.config.home;
    let mut rehearsal = if let Some(root) = document.project() {
        calls.retain(|real| real.call.cwd.starts_with(root));
        Rehearsal::new(home, visit.user_policy()?.into(), false).with_project_policy(draft)
    } else {
        Rehearsal::new(home, draft, true)
    };
    if calls.is_empty() {
        return Ok(visit.no_real_calls());
    }
    let report = backtest::run(&mut rehearsal, &calls, |real| {
        held(&visit.app.index).verdict_of(&real.call.id)
    });
    Ok(html! {
        header { h2 { "On " (counted(report.calls, "real call")) } span.dim { (report.differing) " decided differently at the time" } }
        div.figures { @for (verdict, count) in &report.verdicts { div { b { (count) } span.dim { (widgets::verdict_title(*verdict)) } } } }
        ul.findings { @for finding in report.findings.iter().rev().take(MOST_SHOWN) { li {
            (widgets::verdict(finding.verdict)) " " (code(&finding.preview))
            div.dim { (code(&finding.rule)) @if finding.then != finding.verdict { " · at the time: " b { (widgets::verdict_title(finding.then).to_lowercase()) } } }
        } } }
    })
}
