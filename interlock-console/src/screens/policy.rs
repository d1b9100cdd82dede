use interlock_broker::Result;
use interlock_host::policy_file::Loaded;
use interlock_engine::explain;
use interlock_host::pause;
use interlock_host::trust::{State, TrustStore};
use maud::{Markup, html};

use super::Visit;
use super::editor::{self, Document};
use crate::widgets::{self, code, heading, link, pill};

pub fn screen(visit: &Visit) -> Result<Markup> {
    let document = Document::open(visit)?;
    let (file, tab) = (visit.get("file"), visit.get("tab"));
    let files = [("Yours", ""), ("This project's", "project")].map(|(title, name)| {
        (
            title.into(),
            link("policy", &[("file", name), ("tab", tab)]),
            name == file,
        )
    });
    let tabs = [
        ("Rules", ""),
        ("Edit and test", "edit"),
        ("Projects", "projects"),
    ]
    .map(|(title, name)| {
        (
            title.into(),
            link("policy", &[("file", file), ("tab", name)]),
            name == tab,
        )
    });
    Ok(html! {
        (heading("Policy", "The first rule that matches decides. Both yours and the project's must allow.", widgets::tabs(files)))
        div.row { (widgets::tabs(tabs)) span.dim { (code(&document.path.to_string_lossy())) } }
        @match (tab, document.saved()) {
            ("projects", _) => (projects(visit)?),
            _ if document.text.is_none() && document.is_project => section.card {
                (widgets::empty("This project has no policy", html! { p { "Start one in its root, then trust it." } (widgets::command("interlock init && interlock trust add")) }))
            },
            ("edit", _) => (editor::form(visit, &document)),
            (_, Ok(loaded)) => (rules(visit, &document, &loaded)?),
            (_, Err(error)) => (widgets::problem(&format!("It does not load, so the hook denies: {}", editor::describe(visit, &error)))),
        }
    })
}

fn rules(visit: &Visit, document: &Document, loaded: &Loaded) -> Result<Markup> {
    let (policy, mut pauses) = (&loaded.policy, pause::active(&visit.app.config.home)?);
    pauses.retain(|pause| pause.project.as_deref() == document.project());
    let rows = explain::table(policy, None)
        .into_iter()
        .zip(policy.rules())
        .zip(&loaded.inherited_from);
    Ok(html! {
        section.card.flush {
            header { h2 { (code(policy.id())) } span.dim { (code(&policy.hash().as_str()[..23])) } }
            div.scroll { table {
                thead { tr { th { "#" } th { "Rule" } th { "Outcome" } th { "What it says" } th { "From" } } }
                tbody {
                    @for ((row, rule), parent) in rows { tr {
                        td.dim { (row.position) }
                        td { a href=(link("audit", &[("rule", row.id)])) { (code(row.id)) } }
                        td { div.row {
                            (widgets::outcome(row.outcome))
                            @for (is_set, flag) in [(rule.locked, "locked"), (rule.monitor, "monitor"), (rule.hook_only, "hook only")] { @if is_set { (pill("plain", flag)) } }
                            @if pauses.iter().any(|pause| pause.rule == rule.id) { (pill("warn", "paused")) }
                        } }
                        td.what { @if row.reason.is_empty() { (widgets::prose(&row.text)) } @else { details { summary { (widgets::prose(row.reason)) } p.dim { (widgets::prose(&row.text)) } } } }
                        td.dim.nowrap { (interlock_ir::text::inert(parent.as_deref().unwrap_or("own"))) }
                    } }
                    @for id in &loaded.disabled { tr { td {} td { s { (code(id)) } } td { (pill("plain", "disabled")) } td.dim { "Inherited, and left out by " code { "disable" } "." } td {} } }
                }
            } }
        }
    })
}

fn projects(visit: &Visit) -> Result<Markup> {
    let config = &visit.app.config;
    let store = TrustStore::open(&config.home.trust_store())?;
    let mut folders = store.folders_above(&config.folder, &config.home.user);
    let others: Vec<_> = store
        .folders()
        .filter(|folder| !folders.iter().any(|known| known == folder))
        .map(Into::into)
        .collect();
    folders.extend(others);
    let overlays = folders
        .iter()
        .map(|folder| store.overlay(folder, false))
        .collect::<Result<Vec<_>>>()?;
    Ok(html! {
        @if overlays.is_empty() { section.card { (widgets::empty("No project has a trusted policy", html! { p { "In a project that has one, run:" } (widgets::command("interlock trust add")) })) } }
        @for overlay in &overlays { section.card {
            header { h2 { (code(&overlay.folder.to_string_lossy())) } @if overlay.state == State::Trusted { (pill("good", "trusted")) } @else { (pill("warn", &overlay.state.name().to_lowercase())) } }
            @if let Some(policy) = &overlay.policy { p.dim { (code(policy.id())) " is in force, with " (policy.rules().len()) " rules." } }
            @if let Some(warning) = overlay.warning() { p { (widgets::prose(&warning)) } (widgets::command("interlock trust add")) }
        } }
    })
}
