use interlock_sandbox::{self, Access, Hold, Options};
use interlock_broker::{Result, policy_file, project};
use interlock_engine::explain;
use interlock_ir::AGENT;
use maud::{Markup, html};

use super::Visit;
use crate::widgets::{self, code, heading, pill, prose};

pub fn screen(visit: &Visit) -> Result<Markup> {
    let config = &visit.app.config;
    let about =
        "What an actor may do in this project, and what the kernel would hold. Nothing is run.";
    let Ok(path) = project::find_policy(&config.folder) else {
        let next = html! { p { "Start the console in a project that has one, or write one here." } (widgets::command("interlock init")) };
        return Ok(
            html! { (heading("Scopes and sandbox", about, html! {})) section.card { (widgets::empty("This folder has no project policy", next)) } },
        );
    };
    let (loaded, user) = (policy_file::load(&path)?, visit.user_policy()?);
    let actors = loaded.policy.actors();
    let actor = [visit.get("actor"), AGENT]
        .into_iter()
        .find(|name| actors.iter().any(|known| known == name))
        .or(actors.first().map(String::as_str))
        .unwrap_or(AGENT);
    let has_user_layer = config.policy.exists() && user.actors().iter().any(|known| known == actor);
    let policies: Vec<_> = [&loaded.policy]
        .into_iter()
        .chain(has_user_layer.then_some(&user))
        .collect();
    let policy_files = [path].into_iter().chain(loaded.parents.clone()).collect();
    let options = Options {
        root: project::root(&config.folder).into(),
        actor: actor.into(),
        policy_files,
        ..Options::default()
    };
    let (plan, secrets) = (
        sandbox::plan_now(&policies, &options, &config.home),
        sandbox::secrets_in_git(&policies, actor, &options.root)?,
    );
    let coverage = sandbox::coverage(&policies, actor);
    let chooser = html! { form data-filter="scopes" { (widgets::select("actor", "Actor", actors.iter().map(|name| (name.as_str(), name.as_str())), actor)) } };
    Ok(html! {
        (heading("Scopes and sandbox", about, chooser))
        div #scopes .stack data-filtered {
            @match sandbox::probe() {
                Ok(()) => p.notice { (pill("good", "This host can confine")) " " code { "interlock run " @if actor != AGENT { "--actor " (actor) " " } "-- claude" } " starts an agent under this plan." },
                Err(why) => (widgets::problem(&why.to_string())),
            }
            @if !secrets.is_empty() { p.notice.bad { "Git still has a copy of " (interlock_ir::text::counted(secrets.len(), "secret file")) ". " code { "interlock run --plan" } " names them." } }
            div.grid.wide-left {
                div.stack { @for policy in &policies { section.card.flush {
                    header { h2 { (code(policy.id())) } }
                    div.scroll { table {
                        thead { tr { th { "Rule" } th { "What " (code(actor)) " may do" } th { "Held by" } } }
                        tbody { @for row in explain::table(policy, Some(actor)) { tr {
                            td.name { (code(row.id)) }
                            td.what { (widgets::outcome(row.outcome)) " " (prose(&row.text)) }
                            td.name { @for held in coverage.iter().filter(|held| held.policy == policy.id() && held.rule == row.id) { (hold(held.hold)) div.dim { (prose(&held.detail)) } } }
                        } } }
                    } }
                } } }
                section.card {
                    h2 { "Mounts" }
                    @match &plan {
                        Err(refusal) => (widgets::problem(&refusal.to_string())),
                        Ok(plan) => {
                            p.dim { "All else is read-only, and the temporary folders are private." }
                            // The names of hidden files are among what the policy keeps from the agent.
                            ul.findings { @for (path, mount) in plan.mounts.iter().filter(|(_, mount)| visit.is_unlocked || mount.access != Access::Hidden).take(300) { li.tagged {
                                @match mount.access { Access::Writable => (pill("good", "writable")), Access::ReadOnly => (pill("warn", "read-only")), Access::Hidden => (pill("bad", "hidden")) }
                                " " (code(&path.strip_prefix(&config.home.user).map_or_else(|_| path.display().to_string(), |rest| format!("~/{}", rest.display()))))
                            } } }
                            @if !visit.is_unlocked { (widgets::locked("see the hidden paths too")) }
                        }
                    }
                }
            }
        }
    })
}

fn hold(hold: Hold) -> Markup {
    match hold {
        Hold::Kernel => pill("good", "kernel"),
        Hold::Broker => pill("good", "broker"),
        Hold::ExistingFiles => pill("warn", "kernel, for existing files"),
        Hold::HookAndGate => pill("plain", "hook and gate"),
        Hold::Permits => pill("plain", "permits"),
    }
}
