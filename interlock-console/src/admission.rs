//! The checks that every request passes first, and the headers that every response gets.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::app::App;

const LOOPBACK_NAMES: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
const SECURITY_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) async fn admit(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let mut response = match objection(&request, app.address.port()) {
        Some(objection) => objection.into_response(),
        None => next.run(request).await,
    };
    for (name, value) in SECURITY_HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Another site's page can make a browser send requests here. Such a request names that site as its
/// host or its origin, or else is a plain form, which cannot be JSON.
fn objection(request: &Request, port: u16) -> Option<(StatusCode, &'static str)> {
    let headers = request.headers();
    let names_us = |value: &HeaderValue, scheme: &str| {
        let mut ours = LOOPBACK_NAMES
            .iter()
            .map(|name| format!("{scheme}{name}:{port}"));
        ours.any(|ours| *value == ours)
    };
    if !headers
        .get(header::HOST)
        .is_some_and(|host| names_us(host, ""))
    {
        let why = "The Host header does not name this console.";
        return Some((StatusCode::MISDIRECTED_REQUEST, why));
    }
    if headers
        .get(header::ORIGIN)
        .is_some_and(|origin| !names_us(origin, "http://"))
    {
        return Some((
            StatusCode::FORBIDDEN,
            "The console answers no other origin.",
        ));
    }
    if request.method() == Method::POST && !headers.get(header::CONTENT_TYPE).is_some_and(is_json) {
        let why = "A POST must be application/json.";
        return Some((StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
    }
    None
}

fn is_json(content_type: &HeaderValue) -> bool {
    let mut parts = content_type.as_bytes().split(|byte| *byte == b';');
    parts
        .next()
        .is_some_and(|kind| kind.trim_ascii().eq_ignore_ascii_case(b"application/json"))
}
