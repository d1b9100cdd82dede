//! What a server tells its operator: health, statistics and Prometheus metrics over HTTP, and warnings.

use std::fmt::Display;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use interlock_broker::server::{Server, Stats};
use interlock_engine::Outcome;
use interlock_ir::Hash;
use serde::Serialize;

/// How often an idle server looks at its policies' files, so that a mistake is reported unasked.
const WATCH_INTERVAL: Duration = Duration::from_millis(500);
const MAX_STATS_BYTES: u64 = 1 << 20;

/// Why an admin address cannot be served or read.
#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    /// The address cannot be had.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address.
        address: SocketAddr,
        /// The system's answer.
        cause: io::Error,
    },
    /// Nothing at the address answers as a server does.
    #[error("cannot read the statistics at {address}: {cause}")]
    Read {
        /// The address.
        address: SocketAddr,
        /// What went wrong.
        cause: io::Error,
    },
}

/// Tells `report` why the policies' files have stopped being what is in force, and gives it `None`
/// when they are again.
pub fn watch_policy(server: Arc<Server>, report: impl Fn(Option<&str>) + Send + 'static) {
    thread::spawn(move || {
        let mut reported = None;
        loop {
            thread::sleep(WATCH_INTERVAL);
            let error = server.stats().policy_error;
            if error != reported {
                report(error.as_deref());
                reported = error;
            }
        }
    });
}

/// Reads an address that only this machine can reach.
pub fn loopback_address(text: &str) -> Result<SocketAddr, String> {
    match text.replace("localhost", "127.0.0.1").parse::<SocketAddr>() {
        Ok(address) if address.ip().is_loopback() => Ok(address),
        _ => Err("give a loopback address, such as 127.0.0.1:19000".into()),
    }
}

/// Serves on a thread of its own, and gives the address that it got.
pub fn start(address: SocketAddr, server: Arc<Server>) -> Result<SocketAddr, AdminError> {
    let routes = Router::new()
        .route("/healthz", get(health))
        .route("/health", get(health))
        .route(
            "/stats",
            get(async |State(server): State<Arc<Server>>| Json(server.stats())),
        )
        .route(
            "/metrics",
            get(async |State(server): State<Arc<Server>>| metrics(&server.stats())),
        )
        .with_state(server);
    spawn(address, routes).map_err(|cause| AdminError::Listen { address, cause })
}

fn spawn(address: SocketAddr, routes: Router) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(address)?;
    let bound = listener.local_addr()?;
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let serve = async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await };
    thread::Builder::new().spawn(move || runtime.block_on(serve))?;
    Ok(bound)
}

/// The statistics of the server whose admin address this is.
pub fn read_stats(address: SocketAddr, timeout: Duration) -> Result<Stats, AdminError> {
    // The address is on this machine, so neither a proxy nor a redirect may take the request elsewhere.
    let config = ureq::Agent::config_builder()
        .proxy(None)
        .max_redirects(0)
        .timeout_global(Some(timeout));
    let agent = config.build().new_agent();
    let read = || {
        let mut response = agent.get(format!("http://{address}/stats")).call()?;
        response
            .body_mut()
            .with_config()
            .limit(MAX_STATS_BYTES)
            .read_to_vec()
    };
    let body = read().map_err(|error| AdminError::Read {
        address,
        cause: error.into_io(),
    })?;
    serde_json::from_slice(&body).map_err(|error| AdminError::Read {
        address,
        cause: error.into(),
    })
}

#[derive(Serialize)]
struct Health {
    policy_error: Option<String>,
    policy_hash: Hash,
    status: HealthStatus,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum HealthStatus {
    Ok,
    /// The last good policy is in force.
    Degraded,
}

async fn health(State(server): State<Arc<Server>>) -> Json<Health> {
    let Stats {
        policy_error,
        policy_hash,
        ..
    } = server.stats();
    let status = match policy_error {
        None => HealthStatus::Ok,
        Some(_) => HealthStatus::Degraded,
    };
    Json(Health {
        policy_error,
        policy_hash,
        status,
    })
}

fn metrics(stats: &Stats) -> String {
    let mut text = header("decisions_total", "counter", "Decisions by outcome.");
    for &outcome in Outcome::ALL {
        let count = stats.decisions.of(outcome);
        text += &format!("interlock_decisions_total{{outcome=\"{outcome}\"}} {count}\n");
    }
    let mut add = |name: &str, kind: &str, help: &str, value: &dyn Display| {
        text += &header(name, kind, help);
        text += &format!("interlock_{name} {value}\n");
    };
    let seconds = Duration::from_micros(stats.decision_micros).as_secs_f64();
    let is_stale = u8::from(stats.policy_error.is_some());
    add(
        "decision_seconds_total",
        "counter",
        "Time spent deciding.",
        &seconds,
    );
    add(
        "errors_total",
        "counter",
        "Messages answered with an error.",
        &stats.errors,
    );
    add(
        "policy_reloads_total",
        "counter",
        "Times that the policy was loaded again.",
        &stats.policy_reloads,
    );
    add(
        "policy_stale",
        "gauge",
        "1 while the policy's file is invalid and the last good one is in force.",
        &is_stale,
    );
    add("clients", "gauge", "Connected clients.", &stats.clients);
    text
}

fn header(name: &str, kind: &str, help: &str) -> String {
    format!("# HELP interlock_{name} {help}\n# TYPE interlock_{name} {kind}\n")
}
