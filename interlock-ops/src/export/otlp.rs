//! Records as an `ExportLogsServiceRequest` in OTLP's JSON.
//!
//! Nine tenths of it is the same for every record, so only the values go through a serialiser.

use std::path::Path;

use interlock_host::git::Repo;
use interlock_host::paths::RealPath;
use interlock_host::sys;
use interlock_store::ledger::{Enforced, Entry, Event, Loss, Record};
use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// The most records in a request. It is the default of OpenTelemetry's own exporters.
const MAX_RECORDS: usize = 512;
/// A request ends at the first record past this size.
const MAX_BYTES: usize = 1 << 20;
/// The folders whose addresses are remembered.
const MAX_KNOWN_REPOS: usize = 4_096;

const INFO: &str = r#""severityNumber":9,"severityText":"INFO""#;
const WARN: &str = r#""severityNumber":13,"severityText":"WARN""#;
const ERROR: &str = r#""severityNumber":17,"severityText":"ERROR""#;

/// A record's place in the chain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
pub(super) struct Place {
    pub seq: u64,
    pub mac: String,
}

/// The records of the next request.
pub(super) struct Batch {
    json: Json,
    count: usize,
    /// The last record so far.
    head: Place,
    host: String,
    user: String,
    /// The web address of each project's folder.
    origins: FxHashMap<String, Option<String>>,
}

struct Json(Vec<u8>);

/// Writes one attribute. Its key is joined to the text around it when this is compiled.
macro_rules! attribute {
    ($json:expr, $key:literal, text $value:expr) => {
        if let Some(text) = $value {
            $json
                .raw(concat!(
                    r#",{"key":""#,
                    $key,
                    r#"","value":{"stringValue":"#
                ))
                .value(text)
                .raw("}}");
        }
    };
    ($json:expr, $key:literal, number $value:expr) => {
        $json
            .raw(concat!(r#",{"key":""#, $key, r#"","value":{"intValue":""#))
            .value(&$value)
            .raw(r#""}}"#);
    };
    ($json:expr, $key:literal, list $values:expr) => {
        $json.list(
            concat!(
                r#",{"key":""#,
                $key,
                r#"","value":{"arrayValue":{"values":["#
            ),
            $values,
        );
    };
}

impl Json {
    fn raw(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    fn value(&mut self, value: &(impl Serialize + ?Sized)) -> &mut Self {
        serde_json::to_writer(&mut self.0, value).expect("a vector takes every write");
        self
    }

    /// An attribute with these texts, unless there is none.
    fn list(&mut self, opening: &str, texts: impl Iterator<Item = impl Serialize>) {
        let mut is_empty = true;
        for text in texts {
            self.raw(if is_empty { opening } else { "," });
            self.raw(r#"{"stringValue":"#).value(&text).raw("}");
            is_empty = false;
        }
        if !is_empty {
            self.raw("]}}}");
        }
    }
}

impl Batch {
    pub(super) fn new() -> Self {
        Self {
            json: Json(Vec::new()),
            count: 0,
            head: Place::default(),
            host: sys::host_name(),
            user: sys::account(),
            origins: FxHashMap::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.count
    }

    pub(super) fn is_full(&self) -> bool {
        self.count >= MAX_RECORDS || self.json.0.len() >= MAX_BYTES
    }

    /// The last record that it has ever had.
    pub(super) fn head(&self) -> &Place {
        &self.head
    }

    pub(super) fn add(&mut self, record: &Record<'_>) {
        let entry = &record.entry;
        self.head.seq = record.seq;
        record.mac.clone_into(&mut self.head.mac);
        let remark = entry.remark();
        let decided = entry.decided();
        let body = remark
            .as_deref()
            .or(decided.map(|decided| decided.enforced.name()));
        self.begin(
            entry.time,
            severity(entry),
            entry.kind().name(),
            body.unwrap_or_default(),
        );

        let json = &mut self.json;
        json.raw(r#"{"key":"log.record.uid","value":{"stringValue":"#)
            .value(record.mac)
            .raw("}}");
        attribute!(json, "interlock.seq", number record.seq);
        if let Some(dir) = entry.repo.as_deref() {
            attribute!(json, "interlock.repository.path", text Some(dir));
            if !self.origins.contains_key(dir) {
                if self.origins.len() >= MAX_KNOWN_REPOS {
                    self.origins.clear();
                }
                self.origins.insert(dir.into(), origin_of(dir.as_ref()));
            }
            attribute!(json, "vcs.repository.url.full", text & self.origins[dir]);
        }
        attribute!(json, "interlock.rule", text entry.rule());
        attribute!(json, "interlock.review", text entry.review());
        attribute!(json, "interlock.person", text entry.person());
        if let Some(caller) = entry.caller() {
            attribute!(json, "interlock.agent", text Some(&caller.agent));
            attribute!(json, "session.id", text & caller.session);
            attribute!(json, "interlock.call", text & caller.call);
        }
        if let Some(decided) = decided {
            attribute!(json, "interlock.policy.hash", text & decided.epoch);
            attribute!(json, "interlock.tool", text & decided.tool);
            attribute!(json, "interlock.said", text Some(&decided.said));
            attribute!(json, "interlock.enforced", text Some(&decided.enforced));
            attribute!(json, "interlock.operations", list decided.effects.iter().map(|effect| effect.operation));
            attribute!(json, "interlock.resources", list decided.effects.iter().map(|effect| &effect.resource));
            attribute!(json, "interlock.monitored", list decided.monitored.iter());
        }
        if let Event::Loss(Loss::Unwritten { count }) = entry.event {
            attribute!(json, "interlock.lost", number count);
        }
        json.raw("]}");
    }

    /// Adds the news that the chain does not hold. It is no record of the ledger's.
    pub(super) fn add_break(&mut self, why: &str) {
        self.begin(Timestamp::now(), ERROR, "broken", why);
        self.json.raw("]}");
    }

    /// Writes a log record up to its first attribute.
    fn begin(&mut self, time: Timestamp, severity: &str, kind: &str, body: &str) {
        // To OTLP, zero is an unknown time.
        let nanoseconds = u64::try_from(time.as_nanosecond()).unwrap_or(0);
        self.json.raw(if self.count == 0 { "" } else { "," });
        self.json
            .raw(r#"{"timeUnixNano":""#)
            .value(&nanoseconds)
            .raw(r#"","#)
            .raw(severity);
        self.json.raw(r#","eventName":"interlock."#).raw(kind);
        self.json
            .raw(r#"","body":{"stringValue":"#)
            .value(body)
            .raw(r#"},"attributes":["#);
        self.count += 1;
    }

    /// Replaces `request` with one line that holds the records, and starts afresh.
    pub(super) fn finish(&mut self, request: &mut Vec<u8>) {
        request.clear();
        let mut json = Json(std::mem::take(request));
        json.raw(r#"{"resourceLogs":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"interlock"}}"#);
        attribute!(json, "service.version", text Some(interlock_ir::VERSION));
        attribute!(json, "host.name", text Some(&self.host));
        attribute!(json, "user.name", text Some(&self.user));
        attribute!(json, "interlock.chain.head.seq", number self.head.seq);
        attribute!(json, "interlock.chain.head.mac", text Some(&self.head.mac));
        json.raw(r#"]},"scopeLogs":[{"scope":{"name":"interlock.ledger"},"logRecords":["#);
        json.0.append(&mut self.json.0);
        json.raw("]}]}]}\n");
        *request = json.0;
        self.count = 0;
    }
}

fn severity(entry: &Entry<'_>) -> &'static str {
    match (&entry.event, entry.decided()) {
        (Event::Loss(_) | Event::Unjudged(_), _) => ERROR,
        (Event::Pause(_) | Event::Repair { .. } | Event::Hide { .. }, _) => WARN,
        (_, Some(decided)) if decided.enforced >= Enforced::Ask => WARN,
        _ => INFO,
    }
}

/// A clone that is gone or unreadable has no address, and its records still have its path.
fn origin_of(dir: &Path) -> Option<String> {
    if !dir.is_absolute() || !dir.is_dir() {
        return None;
    }
    Repo::discover(&RealPath::resolve(dir))
        .ok()??
        .origin()
        .ok()?
}
