//! Ops: `doctor`'s checks, the hooks, the MCP servers, and the statistics of `interlock serve`.

use std::time::Duration;

use interlock_agents::Agent;
use interlock_broker::server::{Client, Stats};
use interlock_host::project;
use interlock_ops::doctor::{Check, Health};
use interlock_ops::mcp::{Host, inventory};
use interlock_ops::{admin, install};
use maud::{Markup, html};

use crate::config::Config;
use crate::error::Result;
use crate::visit::Visit;
use crate::widgets::{self, Tone, code, heading, pill, prose};

const MAX_CHECKS_AGE: Duration = Duration::from_secs(60);
const SERVER_TIMEOUT: Duration = Duration::from_secs(1);
const COMMANDS: [(&str, &str); 4] = [
    ("Install the hook and trust this project", "interlock setup"),
    (
        "Run an agent with the kernel holding the policy",
        "interlock run -- claude",
    ),
    ("Bring back work that was discarded", "interlock restore"),
    (
        "Draft a policy from what has been allowed",
        "interlock learn --out baseline.json",
    ),
];

pub(crate) fn screen(visit: &Visit) -> Result<Markup> {
    let app = &visit.app;
    let config = &app.config;
    let chain = app.ledger()?.chain();
    let findings = app.checks.latest(visit, &chain, MAX_CHECKS_AGE)?;
    let about =
        "Whether protection is on. Hooks and trust are changed by commands that you run yourself.";
    Ok(html! {
        (heading("Ops", about, html! {}))
        div.grid.halves {
            div.stack {
                section #doctor .card {
                    header {
                        h2 { "Doctor" }
                        form.row data-post="/api/ops/check" {
                            @if let Some(findings) = &findings {
                                span.dim { "Checked at " (widgets::time(findings.time)) }
                            }
                            button #check-again { "Check again" }
                        }
                    }
                    @match &findings {
                        Some(findings) => ul.findings { @for check in &findings.checks { li { (finding(check)) } } },
                        None => p.dim { "Sending probes through the installed hook…" },
                    }
                }
                section #server .card { h2 { "Server" } (server(visit)) }
            }
            div.stack {
                section #hooks .card { h2 { "Hooks" } (hooks(config)) }
                section.card { h2 { "MCP servers" } (mcp_servers(config)) }
                section.card {
                    h2 { "Commands" }
                    @for (purpose, command) in COMMANDS {
                        div { span.dim { (purpose) } (widgets::command(command)) }
                    }
                }
            }
        }
    })
}

pub(crate) fn check_again(visit: &Visit) -> Result<Markup> {
    visit.app.checks.forget();
    Ok(html! {})
}

fn finding(check: &Check) -> Markup {
    html! {
        @match check.health {
            Health::Enforced => (pill(Tone::Good, "ok")),
            Health::Degraded => (pill(Tone::Warn, "warning")),
            Health::Unprotected => (pill(Tone::Bad, "failed")),
        }
        " " b { (check.name) }
        div.dim { (prose(&check.detail)) }
        @match &check.fix {
            Some(fix) if fix.starts_with("interlock ") => (widgets::command(fix)),
            Some(fix) => div { (prose(fix)) },
            None => {}
        }
    }
}

fn hooks(config: &Config) -> Markup {
    let root = project::root(&config.dir);
    html! {
        dl.facts {
            @for (agent, client) in Agent::clients() {
                @let scopes = install::installed_scopes(client, &config.home, &root);
                dt { (agent) }
                dd {
                    @if scopes.is_empty() {
                        (widgets::command(&format!("interlock install-hook --for {agent}")))
                    }
                    @for scope in scopes { (pill(Tone::Good, &format!("installed: {scope}"))) " " }
                }
            }
        }
    }
}

fn mcp_servers(config: &Config) -> Markup {
    let found = inventory::scan(&Host::this(&config.home), &config.dir);
    html! {
        @if found.servers.is_empty() { p.dim { "None is configured for this user or this project." } }
        ul.findings {
            @for server in &found.servers {
                li {
                    b { (code(&server.name)) } " "
                    @for risk in &server.risks {
                        span title=(risk.detail) { (pill(Tone::Warn, risk.kind.name())) } " "
                    }
                    div.dim { (code(&server.runs)) " · " (server.client) ", " (server.scope) }
                }
            }
            @for file in &found.unreadable {
                li { (pill(Tone::Bad, "unreadable")) " " (code(&file.file.to_string_lossy())) }
            }
        }
    }
}

/// `None` if no server answers. That is usual, so the reason is not shown.
fn server_stats(config: &Config) -> Option<Stats> {
    if let Some(address) = config.sidecar_admin
        && let Ok(stats) = admin::read_stats(address, SERVER_TIMEOUT)
    {
        return Some(stats);
    }
    let socket = config
        .sidecar
        .clone()
        .unwrap_or_else(|| config.home.socket());
    Client::connect(&socket, Some(SERVER_TIMEOUT))
        .ok()?
        .stats()
        .ok()
}

fn server(visit: &Visit) -> Markup {
    let Some(stats) = server_stats(&visit.app.config) else {
        return html! {
            p.dim { "None is answering, and the hook needs none." }
            (widgets::command("interlock serve"))
        };
    };
    let counts = &stats.decisions;
    let decisions = format!(
        "allow {}, require {}, deny {}, fault {}",
        counts.allow, counts.require, counts.deny, counts.fault
    );
    let facts = [
        ("version", stats.version.to_string()),
        ("uptime seconds", stats.uptime_seconds.to_string()),
        ("clients", stats.clients.to_string()),
        ("decisions", decisions),
        ("decision micros", stats.decision_micros.to_string()),
        ("errors", stats.errors.to_string()),
        ("policy id", stats.policy_id.to_string()),
        ("policy hash", stats.policy_hash.to_string()),
        ("policy reloads", stats.policy_reloads.to_string()),
    ];
    html! {
        dl.facts {
            @for (name, value) in facts { dt { (name) } dd { (code(&value)) } }
            @if let Some(error) = &stats.policy_error {
                dt { "policy error" }
                // The error may quote the policy, and so one of its canary strings.
                dd { @if visit.is_unlocked() { (code(error)) } @else { (widgets::locked("see it")) } }
            }
        }
    }
}
