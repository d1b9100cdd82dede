//! One request to a collector, by OTLP/HTTP's rules.

use std::sync::Arc;
use std::time::Duration;

use interlock_host::home::Home;
use interlock_host::organisation::OrganisationSettings;
use interlock_host::settings::{Collector, SettingsFile};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;
use ureq::http::HeaderMap;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use url::Url;

use super::error::ExportError;

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: u64 = 64 << 10;
/// The specification's retryable statuses.
const MAY_PASS: [u16; 4] = [429, 502, 503, 504];

/// The organisation's collector, or else the one at `endpoint`, or else the user's.
pub fn configured_collector(
    home: &Home,
    endpoint: Option<String>,
) -> Result<Option<Collector>, ExportError> {
    if let Some(fixed) = OrganisationSettings::read(home)?.otlp {
        if endpoint.is_some_and(|given| given != fixed.endpoint) {
            return Err(ExportError::Fixed(fixed.endpoint));
        }
        return Ok(Some(fixed));
    }
    Ok(match (SettingsFile::read(home)?.otlp, endpoint) {
        (Some(own), Some(endpoint)) if own.endpoint == endpoint => Some(own),
        // The saved headers may hold another collector's token.
        (_, Some(endpoint)) => Some(Collector {
            endpoint,
            headers: Default::default(),
        }),
        (own, None) => own,
    })
}

/// What came of a request.
pub(super) enum Outcome {
    /// The collector has dealt with it. It must not be sent again, even if some records were rejected.
    Accepted { rejected: u64, message: String },
    /// It may work later.
    Failed { why: String, wait: Option<Duration> },
    /// It must not be tried again.
    Refused(String),
}

pub(super) struct Connection {
    agent: ureq::Agent,
    url: Url,
    headers: HeaderMap,
}

impl Connection {
    pub(super) fn to(collector: &Collector) -> Result<Self, ExportError> {
        let parsed = Url::parse(&collector.endpoint).ok();
        let Some(mut url) = parsed.filter(|url| ["http", "https"].contains(&url.scheme())) else {
            return Err(ExportError::BadCollector(
                "its endpoint must be an http or https URL".into(),
            ));
        };
        if url.path() == "/" {
            url.set_path("/v1/logs");
        }
        let mut headers = HeaderMap::new();
        for (name, value) in &collector.headers {
            let (Ok(key), Ok(value)) = (ureq::http::HeaderName::try_from(name), value.try_into())
            else {
                return Err(ExportError::BadCollector(format!(
                    "the header `{name}` is malformed"
                )));
            };
            headers.insert(key, value);
        }
        let roots = rustls_native_certs::load_native_certs().certs;
        let roots: Vec<_> = roots
            .iter()
            .map(|root| Certificate::from_der(root).to_owned())
            .collect();
        #[allow(
            deprecated,
            reason = "the provider with post-quantum key exchange takes minutes to compile"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::Specific(roots.into()))
            .unversioned_rustls_crypto_provider(Arc::new(provider));
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A redirect would take the headers to another host.
            .max_redirects(0)
            .user_agent(format!("interlock/{}", interlock_ir::VERSION))
            .timeout_global(Some(TIMEOUT));
        Ok(Self {
            agent: config.build().new_agent(),
            url,
            headers,
        })
    }

    pub(super) fn post(&self, body: &[u8]) -> Outcome {
        let mut request = self
            .agent
            .post(self.url.as_str())
            .content_type("application/json");
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let answered = request.send(body).and_then(|response| {
            let (head, body) = response.into_parts();
            let bytes = body
                .into_with_config()
                .limit(MAX_ANSWER_BYTES)
                .read_to_vec()?;
            Ok((head, bytes))
        });
        match answered {
            Ok((head, bytes)) => outcome(head.status.as_u16(), &head.headers, &bytes),
            Err(error) => Outcome::Failed {
                why: error.to_string(),
                wait: None,
            },
        }
    }
}

fn outcome(status: u16, headers: &HeaderMap, body: &[u8]) -> Outcome {
    let answer = serde_json::from_slice::<Value>(body);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    if (200..300).contains(&status) {
        // A hotel's login page also answers 200.
        if answer.is_err() && body.trim_ascii_start().starts_with(b"<") {
            let why = "a web page answered in its place".into();
            return Outcome::Failed { why, wait: None };
        }
        let partial = &answer.unwrap_or_default()["partialSuccess"];
        let rejected = &partial["rejectedLogRecords"];
        return Outcome::Accepted {
            rejected: rejected
                .as_u64()
                .or(text(rejected).parse().ok())
                .unwrap_or(0),
            message: text(&partial["errorMessage"]),
        };
    }
    let message = text(&answer.unwrap_or_default()["message"]);
    let why = format!("HTTP {status} {message}").trim_end().into();
    if !MAY_PASS.contains(&status) {
        return Outcome::Refused(why);
    }
    let wait = headers
        .get("retry-after")
        .and_then(|value| wait_in(value.to_str().ok()?));
    Outcome::Failed { why, wait }
}

/// `Retry-After` is a number of seconds, or a date.
fn wait_in(value: &str) -> Option<Duration> {
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let until = DateTimeParser::new().parse_timestamp(value).ok()?;
    until.duration_since(Timestamp::now()).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_has_two_forms() {
        assert_eq!(wait_in("120"), Some(Duration::from_secs(120)));
        assert!(
            wait_in("Tue, 31 Dec 2999 23:59:59 GMT").is_some_and(|wait| wait.as_secs() > 1 << 30)
        );
        assert_eq!(wait_in("Fri, 31 Dec 1999 23:59:59 GMT"), None);
        assert_eq!(wait_in("soon"), None);
    }
}
