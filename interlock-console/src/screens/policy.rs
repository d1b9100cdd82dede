//! Policy: the rules in force, the editor, and the projects with their trust.

use interlock_engine::explain;
use interlock_host::in_force::{InForce, Layer, LayerOwner};
use interlock_host::paths::RealPath;
use interlock_host::policy_file::Loaded;
use interlock_host::project;
use interlock_host::trust::{Tightenings, TrustState, TrustStore};
use interlock_ir::Policy;
use interlock_ir::text::inert;
use maud::{Markup, html};

use super::document::Document;
use super::editor;
use crate::error::Result;
use crate::filter::Filter;
use crate::visit::{AS_THE_HOOK, Visit};
use crate::widgets::{self, Tab, Tone, code, heading, link, pill, prose};

const FILES: [(&str, &str); 2] = [("Yours", ""), ("This project's", "project")];
const TABS: [(&str, &str); 3] = [
    ("Rules", ""),
    ("Edit and test", "edit"),
    ("Projects", "projects"),
];
/// How much of a policy's hash is shown, with its `sha256:`.
const HASH_CHARS: usize = 23;

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let document = Document::open(visit)?;
    let file = visit.text("file");
    let tab = visit.text("tab");
    let files = FILES.map(|(title, name)| Tab {
        title,
        address: link("policy", &[("file", name), ("tab", tab)]),
        is_current: name == file,
    });
    let tabs = TABS.map(|(title, name)| Tab {
        title,
        address: link("policy", &[("file", file), ("tab", name)]),
        is_current: name == tab,
    });
    let content = match tab {
        "projects" => projects(visit)?,
        "edit" if document.project.is_some() && !document.exists() => no_project_policy(&document),
        "edit" => editor::form(visit, &document),
        _ => rules(visit, &document),
    };
    let about = "The first rule that matches decides. Every policy in force must allow.";
    Ok(html! {
        (heading("Policy", about, widgets::tabs(files)))
        div.row { (widgets::tabs(tabs)) span.dim { (code(&document.path.to_string_lossy())) } }
        (content)
    })
}

fn no_project_policy(document: &Document) -> Markup {
    if document
        .project
        .as_ref()
        .is_some_and(|dir| project::has_policy_source(dir))
    {
        let advice = "Its source has never been compiled.";
        return widgets::empty_card(
            "This project has no compiled policy",
            advice,
            "interlock compile && interlock trust add",
        );
    }
    widgets::empty_card(
        "This project has no policy file",
        "Start one in its root, then trust it.",
        "interlock init && interlock trust add",
    )
}

/// The rules that the hook goes by. For a project that is not trusted, those of its file.
fn rules(visit: &Visit, document: &Document) -> Markup {
    let in_force = match visit.in_force(&AS_THE_HOOK) {
        Ok(in_force) => in_force,
        Err(error) => {
            let why = visit.describe(&error.into());
            return widgets::problem(&format!("The hook denies every call: {why}"));
        }
    };
    let is_project = document.project.is_some();
    let mut layers: Vec<_> = in_force.layers().iter().collect();
    layers.retain(|layer| layer.owner.project().is_some() == is_project);
    let is_pending = |layer: &Layer| {
        let mut pending = in_force
            .unsettled
            .iter()
            .filter_map(|status| status.pending.as_ref());
        pending.any(|policy| policy.hash() == layer.unpaused.hash())
    };
    let saved = document.saved();
    let has_layer = layers
        .iter()
        .any(|layer| layer.owner.project() == document.project.as_ref());
    html! {
        @if is_project { (unsettled(&in_force)) }
        @for layer in layers {
            @let standing = match layer.owner {
                LayerOwner::Organisation => pill(Tone::Good, "in force, set by your organisation"),
                _ if is_pending(layer) => pill(Tone::Warn, "waits for trust: only its restrictions apply"),
                _ => pill(Tone::Good, "in force"),
            };
            // Only the file knows where each rule came from, so it must be the policy in force.
            @let source = saved.as_ref().ok().filter(|saved| saved.policy.hash() == layer.unpaused.hash());
            (table(&layer.unpaused, &layer.policy, source, standing))
        }
        @if !has_layer {
            @match saved {
                _ if !document.exists() => (no_project_policy(document)),
                Ok(saved) => (table(&saved.policy, &saved.policy, Some(&saved), pill(Tone::Bad, "not in force"))),
                Err(error) => (widgets::problem(&visit.describe(&error.into()))),
            }
        }
    }
}

/// A warning for each project whose file is not what the hook goes by.
pub(super) fn unsettled(in_force: &InForce) -> Markup {
    let warnings = in_force
        .unsettled
        .iter()
        .filter_map(|status| status.warning());
    html! { @for warning in warnings { (widgets::problem(&warning)) } }
}

/// All the rules of `policy`. Those that `active` lacks are paused.
fn table(policy: &Policy, active: &Policy, source: Option<&Loaded>, standing: Markup) -> Markup {
    let rows = explain::table(policy, None).into_iter().zip(policy.rules());
    let is_paused = |id: &str| {
        active.rules().len() < policy.rules().len()
            && active.rules().iter().all(|rule| rule.id != id)
    };
    let origin =
        |nth: usize| source.map(|source| source.inherited_from[nth].as_deref().unwrap_or("own"));
    html! {
        section.card.flush {
            header {
                h2 { (code(policy.id())) " " (standing) }
                span.dim { (code(&policy.hash().as_str()[..HASH_CHARS])) }
            }
            div.scroll { table {
                thead { tr {
                    th { "#" } th { "Rule" } th { "Outcome" } th { "What it says" } th { "From" }
                } }
                tbody {
                    @for (nth, (row, rule)) in rows.enumerate() {
                        tr {
                            td.dim { (row.position) }
                            td { a href=(Filter::default().with_rule(row.id).address()) { (code(row.id)) } }
                            td { div.row {
                                (widgets::rule_outcome(rule))
                                @if rule.locked { (pill(Tone::Plain, "locked")) }
                                @if rule.monitor { (pill(Tone::Plain, "monitor")) }
                                @if rule.hook_only { (pill(Tone::Plain, "hook only")) }
                                @if is_paused(&rule.id) { (pill(Tone::Warn, "paused")) }
                            } }
                            td.what {
                                @if row.reason.is_empty() {
                                    (prose(&row.text))
                                } @else {
                                    details { summary { (prose(row.reason)) } p.dim { (prose(&row.text)) } }
                                }
                            }
                            td.dim.nowrap { @if let Some(origin) = origin(nth) { (inert(origin)) } }
                        }
                    }
                    @for id in source.iter().flat_map(|source| &source.disabled) {
                        tr {
                            td {}
                            td { s { (code(id)) } }
                            td { (pill(Tone::Plain, "disabled")) }
                            td.dim { "Inherited, and left out by " code { "disable" } "." }
                            td {}
                        }
                    }
                }
            } }
        }
    }
}

/// The projects around the console's directory, and then every other trusted one.
fn projects(visit: &Visit) -> Result<Markup> {
    let config = &visit.app.config;
    let store = TrustStore::open(&config.home)?;
    let mut dirs = store.projects_above(&config.dir, &RealPath::resolve(&config.home.user))?;
    for dir in store.dirs().map(RealPath::resolve) {
        if !dirs.contains(&dir) {
            dirs.push(dir);
        }
    }
    if dirs.is_empty() {
        return Ok(widgets::empty_card(
            "No project has a trusted policy",
            "In a project that has one, run:",
            "interlock trust add",
        ));
    }
    Ok(html! {
        @for dir in &dirs {
            @let (status, policy) = store.status(dir, Tightenings::LookOnly)?;
            section.card {
                header {
                    h2 { (code(&dir.to_string_lossy())) }
                    @if status.state == TrustState::Trusted {
                        (pill(Tone::Good, "trusted"))
                    } @else {
                        (pill(Tone::Warn, &status.state.name().to_lowercase()))
                    }
                }
                @if let Some(policy) = &policy {
                    p.dim { (code(policy.id())) " is in force, with " (policy.rules().len()) " rules." }
                }
                @if let Some(warning) = status.warning() {
                    p { (prose(&warning)) }
                }
            }
        }
    })
}
