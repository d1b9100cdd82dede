//! Scopes and sandbox: what an actor may do, and the plan that `interlock run` would hold it to.

use std::path::PathBuf;

use interlock_broker::session::{SessionRequest, Setup};
use interlock_engine::{Outcome, explain};
use interlock_host::in_force::{InForce, ProjectPolicies};
use interlock_ir::text::counted;
use interlock_ir::{AGENT, Policy};
use interlock_sandbox::{Access, Coverage, DEFAULT_DENY_RULE, Enforcement};
use maud::{Markup, html};

use super::policy;
use crate::error::Result;
use crate::filter::Filter;
use crate::visit::{AS_THE_HOOK, Visit};
use crate::widgets::{self, Tone, code, heading, pill, prose};

const TITLE: &str = "Scopes and sandbox";
const ABOUT: &str =
    "What an actor may do in this project, and what the kernel would hold. Nothing is run.";
const MAX_PATHS_SHOWN: usize = 300;

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let in_force = visit.in_force(&ProjectPolicies::Nearest)?;
    let Some(project) = in_force.projects().next() else {
        return Ok(html! {
            (heading(TITLE, ABOUT, html! {}))
            (widgets::empty_card(
                "This folder has no project policy",
                "Start the console in a project that has one, or write one here.",
                "interlock init",
            ))
        });
    };
    let actors = project.unpaused.actors();
    let actor = chosen_actor(visit, actors);
    let options = actors.iter().map(|name| (name.as_str(), name.as_str()));
    let chooser =
        html! { form data-filter="scopes" { (widgets::select("actor", "Actor", options, actor)) } };
    let settings = visit.app.settings()?;
    let content = match Setup::load(
        &settings,
        &visit.app.config.dir,
        SessionRequest::new(actor, interlock_guard::masking::secrets_in_variable),
    ) {
        Ok(setup) => overview(visit, &setup, &in_force, actor)?,
        // Another actor may still have a plan, so the screen and its chooser stay.
        Err(error) => widgets::problem(&visit.describe(&error.into())),
    };
    Ok(html! {
        (heading(TITLE, ABOUT, chooser))
        (policy::unsettled(&visit.in_force(&AS_THE_HOOK)?))
        div #scopes .stack { (content) }
    })
}

/// The actor in the address, or else the agent, or else the first that the policy declares.
fn chosen_actor<'a>(visit: &Visit, actors: &'a [String]) -> &'a str {
    let declared = |name: &str| actors.iter().find(|known| *known == name);
    let chosen = declared(visit.text("actor"))
        .or(declared(AGENT))
        .or(actors.first());
    chosen.map_or(AGENT, String::as_str)
}

fn overview(visit: &Visit, setup: &Setup, in_force: &InForce, actor: &str) -> Result<Markup> {
    let secrets = setup.secrets_in_git()?;
    let coverage = setup.coverage();
    let plan = setup.plan().and_then(|plan| Ok(plan.held_paths()?));
    Ok(html! {
        @match setup.probe() {
            Ok(()) if plan.is_ok() => p.notice {
                (pill(Tone::Good, "This host can confine")) " "
                code { "interlock run " @if actor != AGENT { "--actor " (actor) " " } "-- claude" }
                " starts an agent under this plan."
            },
            Ok(()) => {},
            Err(why) => (widgets::problem(&why.to_string())),
        }
        @if !secrets.is_empty() {
            p.notice.bad {
                "Git still has a copy of " (counted(secrets.len(), "secret file")) ". "
                code { "interlock run --plan" } " names them."
            }
        }
        div.grid.wide-left {
            div.stack { @for policy in setup.policies() { (rules(policy, in_force, actor, &coverage)) } }
            section.card {
                h2 { "Paths" }
                @match plan {
                    Ok(held) => (paths(visit, held)),
                    Err(error) => (widgets::problem(&visit.describe(&error.into()))),
                }
            }
        }
    })
}

fn rules(policy: &Policy, in_force: &InForce, actor: &str, coverage: &[Coverage<'_>]) -> Markup {
    let mut layers = in_force.layers().iter();
    let layer = layers.find(|layer| layer.unpaused.hash() == policy.hash());
    let is_paused =
        |id: &str| layer.is_some_and(|layer| layer.policy.rules().iter().all(|rule| rule.id != id));
    let holder = |id: &str| {
        let mut all = coverage.iter();
        let held = all.find(|held| held.policy == policy.id() && held.rule == id)?;
        Some(html! { (enforcement(held.enforcement)) div.dim { (prose(&held.detail)) } })
    };
    html! {
        section.card.flush {
            header { h2 { (code(policy.id())) } }
            div.scroll { table {
                thead { tr { th { "Rule" } th { "What " (code(actor)) " may do" } th { "Held by" } } }
                tbody {
                    @for rule in policy.rules().iter().filter(|rule| rule.actor == actor) {
                        tr {
                            td.name { a href=(Filter::default().with_rule(&rule.id).address()) { (code(&rule.id)) } }
                            td.what {
                                (widgets::rule_outcome(rule)) " "
                                @if is_paused(&rule.id) { (pill(Tone::Warn, "paused in the hook")) " " }
                                (prose(&explain::rule(rule)))
                            }
                            td.name { @if let Some(holder) = holder(&rule.id) { (holder) } }
                        }
                    }
                    @if let Some(holder) = holder(DEFAULT_DENY_RULE) {
                        tr {
                            td.name { (DEFAULT_DENY_RULE) }
                            td.what { (widgets::outcome(Outcome::Deny)) " All that no rule above matches." }
                            td.name { (holder) }
                        }
                    }
                }
            } }
        }
    }
}

fn paths(visit: &Visit, held: Vec<(PathBuf, Access)>) -> Markup {
    // The names of hidden files are among what the policy keeps from the agent.
    let may_show =
        |(_, access): &(PathBuf, Access)| visit.is_unlocked() || *access != Access::Hidden;
    let shown: Vec<_> = held.into_iter().filter(may_show).collect();
    html! {
        p.dim { "All else is read-only, and the temporary folders are private." }
        ul.findings {
            @for (path, access) in shown.iter().take(MAX_PATHS_SHOWN) {
                li.tagged {
                    @match access {
                        Access::Writable => (pill(Tone::Good, "writable")),
                        Access::ReadOnly => (pill(Tone::Warn, "read-only")),
                        Access::Hidden => (pill(Tone::Bad, "hidden")),
                    }
                    " " (code(&visit.short(path)))
                }
            }
        }
        (widgets::more(shown.len(), MAX_PATHS_SHOWN))
        @if !visit.is_unlocked() { (widgets::locked("see the hidden paths too")) }
    }
}

fn enforcement(enforcement: Enforcement) -> Markup {
    match enforcement {
        Enforcement::Kernel => pill(Tone::Good, "kernel"),
        Enforcement::Supervised => pill(Tone::Warn, "supervised"),
        Enforcement::Broker => pill(Tone::Good, "broker"),
        Enforcement::ExistingFiles => pill(Tone::Warn, "kernel, for existing files"),
        Enforcement::HookAndGate => pill(Tone::Plain, "hook and gate"),
        Enforcement::HookAlone => pill(Tone::Plain, "hook alone"),
        Enforcement::Permits => pill(Tone::Plain, "permits"),
    }
}
