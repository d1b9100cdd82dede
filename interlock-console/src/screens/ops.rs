use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use interlock_host::files::Stamp;
use interlock_store::ledger::Integrity;
use interlock_broker::server::{Client, Message};
use interlock_broker::{Result, project};
use interlock_agents::Agent;
use interlock_ops::doctor::{self, Check, Health, Targets};
use interlock_ops::install;
use interlock_ops::mcp::{Host, inventory};
use maud::{Markup, html};
use serde_json::Value;

use super::Visit;
use crate::chain::{self, Badge};
use crate::widgets::{self, code, heading, pill, prose};
use crate::{Config, held};

/// The probes leave records, so they are not sent on every look.
const FRESH_FOR: Duration = Duration::from_secs(600);
const FRESH_ON_OPS_FOR: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(1);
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

/// When each file that protection rests on was changed, and whether the ledger is broken.
type Grounds = (Vec<Option<Stamp>>, bool);

#[derive(Default)]
pub struct Checks {
    found: Vec<Check>,
    asked: Option<(Instant, Grounds)>,
    is_running: bool,
}

fn grounds(config: &Config, integrity: Option<&Integrity>) -> Grounds {
    let root = project::root(&config.folder);
    let settings = Agent::INSTALLABLE
        .into_iter()
        .flat_map(|agent| install::all_settings_files(agent, &config.home, root));
    let files = settings.map(|(_, path)| path).chain([
        config.policy.clone(),
        project::policy_path(root),
        config.home.trust_store(),
    ]);
    (
        files.map(|path| Stamp::of(&path)).collect(),
        matches!(integrity, Some(Integrity::Broken { .. })),
    )
}

/// What `doctor` last found. When that is old, or its grounds have changed, it is asked again in the background.
pub fn checks(visit: &Visit, is_wanted_fresh: bool) -> Vec<Check> {
    let integrity = match chain::badge(&visit.app) {
        Badge::Checking => return held(&visit.app.checks).found.clone(),
        Badge::NoLedger => None,
        Badge::Changed(last) => Some(Integrity::Intact { first: 1, last }),
        Badge::Known(integrity) => Some(integrity),
    };
    let now = grounds(&visit.app.config, integrity.as_ref());
    let fresh_for = if is_wanted_fresh {
        FRESH_ON_OPS_FOR
    } else {
        FRESH_FOR
    };
    let mut known = held(&visit.app.checks);
    if !known.is_running
        && known
            .asked
            .as_ref()
            .is_none_or(|(when, then)| when.elapsed() > fresh_for || *then != now)
    {
        (known.asked, known.is_running) = (Some((Instant::now(), now)), true);
        let app = Arc::clone(&visit.app);
        std::thread::spawn(move || {
            let config = &app.config;
            let unusual = |path: &PathBuf, usual| Some(path.clone()).filter(|path| *path != usual);
            let targets = Targets {
                policy: unusual(&config.policy, config.home.policy()),
                sidecar: config.sidecar.clone(),
                receipts: unusual(&config.receipts, config.home.receipts()),
                key: config
                    .key_file
                    .as_ref()
                    .and_then(|key| unusual(key, config.home.key())),
                integrity,
            };
            let found = doctor::examine(&config.home, &config.folder, &targets);
            let mut known = held(&app.checks);
            (known.found, known.is_running) = (found, false);
        });
    }
    known.found.clone()
}

pub fn screen(visit: &Visit) -> Result<Markup> {
    let (config, checks) = (&visit.app.config, checks(visit, true));
    Ok(html! {
        (heading("Ops", "Whether protection is on. Hooks and trust are changed by commands that you run yourself.", html! {}))
        div.grid.halves {
            div.stack {
                section #doctor .card data-live {
                    h2 { "Doctor" }
                    @if checks.is_empty() { p.dim { "Sending probes through the installed hook…" } }
                    ul.findings { @for check in &checks { li {
                        @match check.health { Health::Enforced => (pill("good", "ok")), Health::Degraded => (pill("warn", "warning")), Health::Unprotected => (pill("bad", "failed")) }
                        " " b { (check.name) } div.dim { (prose(&check.detail)) }
                        @match &check.fix { Some(fix) if fix.starts_with("interlock ") => (widgets::command(fix)), Some(fix) => div { (prose(fix)) }, None => {} }
                    } } }
                }
                section #server .card data-live { h2 { "Server" } (server(config)) }
            }
            div.stack {
                section #hooks .card data-live { h2 { "Hooks" } (hooks(config)) }
                section.card { h2 { "MCP servers" } (mcp_servers(config)) }
                section.card { h2 { "Commands" } @for (purpose, command) in COMMANDS { div { span.dim { (purpose) } (widgets::command(command)) } } }
            }
        }
    })
}

fn hooks(config: &Config) -> Markup {
    let scopes_of = |agent| -> BTreeSet<_> {
        let files = install::all_settings_files(agent, &config.home, project::root(&config.folder));
        files
            .into_iter()
            .filter_map(|(scope, path)| install::command_in(agent, &path).map(|_| scope))
            .collect()
    };
    html! { dl.facts { @for agent in Agent::INSTALLABLE {
        @let scopes = scopes_of(agent);
        dt { (agent) }
        dd { @if scopes.is_empty() { (widgets::command(&format!("interlock install-hook --for {agent}"))) } @for scope in scopes { (pill("good", &format!("installed: {scope}"))) " " } }
    } } }
}

fn mcp_servers(config: &Config) -> Markup {
    let found = inventory::scan(&Host::this(&config.home), &config.folder);
    html! {
        @if found.servers.is_empty() { p.dim { "None is configured for this user or this project." } }
        ul.findings {
            @for server in &found.servers { li {
                b { (code(&server.name)) } " " @for risk in &server.risks { span title=(risk.detail) { (pill("warn", risk.kind.name())) } " " }
                div.dim { (code(&server.runs)) " · " (server.client) ", " (server.scope) }
            } }
            @for file in &found.unreadable { li { (pill("bad", "unreadable")) " " (code(&file.file.to_string_lossy())) } }
        }
    }
}

fn admin_stats(address: SocketAddr) -> Option<Value> {
    let (mut stream, mut response) = (
        TcpStream::connect_timeout(&address, PATIENCE).ok()?,
        String::new(),
    );
    stream
        .set_read_timeout(Some(PATIENCE))
        .and_then(|()| write!(stream, "GET /stats HTTP/1.0\r\nHost: {address}\r\n\r\n"))
        .ok()?;
    stream.take(1 << 20).read_to_string(&mut response).ok()?;
    serde_json::from_str(response.split_once("\r\n\r\n")?.1).ok()
}

fn server(config: &Config) -> Markup {
    let socket = config
        .sidecar
        .clone()
        .unwrap_or_else(|| config.home.socket());
    let over_socket = || {
        Client::connect(&socket, Some(PATIENCE))
            .and_then(|mut client| client.ask(&Message::Stats))
            .ok()
    };
    let Some(Value::Object(stats)) = config
        .sidecar_admin
        .and_then(admin_stats)
        .or_else(over_socket)
    else {
        return html! { p.dim { "None is answering, and the hook needs none." } (widgets::command("interlock serve")) };
    };
    html! { dl.facts { @for (name, value) in stats.iter().filter(|(_, value)| !value.is_null()) {
        dt { (name.replace('_', " ")) } dd { (code(&in_words(value))) }
    } } }
}

fn in_words(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Object(parts) => parts
            .iter()
            .map(|(name, part)| format!("{name} {}", in_words(part)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}
