//! What the server tells its operator: health, statistics and Prometheus metrics over HTTP, and warnings.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::State;
use axum::routing::get;
use axum::{Json, Router};
use interlock_broker::server::Server;
use serde_json::{Value, json};

use crate::ui;

/// Tells standard error when the policy's files stop being what is in force, and when they are again.
pub fn report_stale_policy(server: Arc<Server>) {
    std::thread::spawn(move || {
        let mut told = None;
        loop {
            std::thread::sleep(Duration::from_millis(500));
            server.policy.current();
            let error = server.policy.error();
            match &error {
                _ if error == told => {}
                Some(why) => ui::to_stderr(ui::WARN, "keeping the last good policy:", why),
                None => ui::to_stderr(ui::GOOD, "the policy loads again", ""),
            }
            told = error;
        }
    });
}

pub fn loopback_address(text: &str) -> Result<SocketAddr, String> {
    let address = text
        .replace("localhost", "127.0.0.1")
        .parse::<SocketAddr>()
        .ok();
    address
        .filter(|address| address.ip().is_loopback())
        .ok_or_else(|| "give a loopback address, such as 127.0.0.1:19000".into())
}

/// Serves on a thread of its own, and gives the address that it got.
pub fn start(address: SocketAddr, server: Arc<Server>) -> Result<SocketAddr> {
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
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
    std::thread::spawn(move || {
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
        })
    });
    Ok(address)
}

async fn health(State(server): State<Arc<Server>>) -> Json<Value> {
    let stats = server.stats();
    let status = if stats["policy_error"].is_null() {
        "ok"
    } else {
        "degraded"
    };
    Json(
        json!({"status": status, "policy_hash": stats["policy_hash"], "policy_error": stats["policy_error"]}),
    )
}

fn metrics(stats: &Value) -> String {
    let header = |name: &str, kind: &str, help: &str| {
        format!("# HELP interlock_{name} {help}\n# TYPE interlock_{name} {kind}\n")
    };
    let mut text = header("decisions_total", "counter", "Decisions by outcome.");
    for (outcome, count) in stats["decisions"].as_object().into_iter().flatten() {
        text += &format!("interlock_decisions_total{{outcome=\"{outcome}\"}} {count}\n");
    }
    let seconds = json!(stats["decision_micros"].as_f64().unwrap_or_default() / 1e6);
    let is_stale = json!(u8::from(!stats["policy_error"].is_null()));
    for (name, kind, help, value) in [
        (
            "decision_seconds_total",
            "counter",
            "Time spent deciding.",
            &seconds,
        ),
        (
            "errors_total",
            "counter",
            "Messages answered with an error.",
            &stats["errors"],
        ),
        (
            "policy_reloads_total",
            "counter",
            "Times that the policy was loaded again.",
            &stats["policy_reloads"],
        ),
        (
            "policy_stale",
            "gauge",
            "1 while the policy's file is invalid and the last good one is in force.",
            &is_stale,
        ),
        ("clients", "gauge", "Connected clients.", &stats["clients"]),
    ] {
        text += &format!("{}interlock_{name} {value}\n", header(name, kind, help));
    }
    text
}
