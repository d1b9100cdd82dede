//! `report --export otlp`, read back with OpenTelemetry's own definitions of the messages.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use interlock_host::settings::LedgerFiles;
use interlock_store::ledger::{Durability, Entry, Event, Ledger};
use opentelemetry_proto::tonic::collector::logs::v1::{
    ExportLogsPartialSuccess, ExportLogsServiceRequest, ExportLogsServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::KeyValue;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Any;
use opentelemetry_proto::tonic::logs::v1::LogRecord;
use serde_json::json;

use crate::scratch::Scratch;
use crate::support::hooking::{ASKED, POLICY, SECRET, bash, guarded, keeping, verdict};
use crate::support::ledger::records;
use crate::support::reviews::held;

fn attribute(attributes: &[KeyValue], key: &str) -> String {
    let found = attributes.iter().find(|attribute| attribute.key == key);
    match found.and_then(|attribute| attribute.value.clone()?.value) {
        Some(Any::StringValue(text)) => text,
        Some(Any::IntValue(number)) => number.to_string(),
        other => format!("{other:?}"),
    }
}

fn logs_in(request: &ExportLogsServiceRequest) -> &[LogRecord] {
    &request.resource_logs[0].scope_logs[0].log_records
}

#[test]
fn records_are_printed_with_where_they_are_from_and_no_content() {
    let scratch = guarded();
    scratch
        .sh("git remote add origin https://me:hunter2@forge.example/o/r.git")
        .ok();
    scratch
        .write(POLICY, keeping(&["gen"]))
        .run("trust add --yes")
        .ok();
    verdict(
        &scratch,
        &format!("mytool --token {SECRET}; touch 'gen/\"a'"),
    );
    let review = held(&scratch, &bash(ASKED));
    scratch
        .run(&format!("reviews approve {review} --as boss"))
        .ok();
    scratch.run("pause gen").ok();

    let done = scratch
        .run("report --export otlp")
        .ok()
        .hides(SECRET)
        .hides("hunter2")
        .hides("boss");
    let request: ExportLogsServiceRequest = serde_json::from_str(&done.out).unwrap();
    let (logs, stored) = (logs_in(&request), records(&scratch));
    let resource = &request.resource_logs[0]
        .resource
        .as_ref()
        .unwrap()
        .attributes;
    let account = scratch.sh("id -un").out.trim().to_owned();
    assert_eq!(attribute(resource, "user.name"), account);
    assert_eq!(
        attribute(resource, "host.name"),
        scratch.sh("uname -n").out.trim()
    );
    assert_eq!(
        attribute(resource, "interlock.chain.head.mac"),
        stored.last().unwrap()["mac"]
    );
    let kinds: Vec<_> = logs
        .iter()
        .map(|log| &log.event_name["interlock.".len()..])
        .collect();
    assert_eq!(kinds, ["trust", "call", "call", "review", "pause"]);
    for log in logs {
        assert_eq!(
            attribute(&log.attributes, "vcs.repository.url.full"),
            "https://forge.example/o/r"
        );
        assert!(log.time_unix_nano > 0);
    }
    let denial = &logs[1].attributes;
    assert_eq!(
        attribute(denial, "interlock.policy.hash"),
        stored[1]["epoch"]
    );
    assert_eq!(attribute(denial, "interlock.enforced"), "deny");
    assert!(attribute(denial, "interlock.resources").contains(r#"repo://gen/\"a"#));
    for at in [0, 3, 4] {
        assert_eq!(attribute(&logs[at].attributes, "interlock.person"), account);
    }

    scratch.sh("sed -i 2d ../.interlock/receipts.jsonl").ok();
    scratch
        .run("report --export otlp")
        .exits(2)
        .says("interlock.broken");
}

#[derive(Default)]
struct Received {
    /// The number of each record of each request, whatever the answer was.
    requests: Vec<Vec<u64>>,
    token: Option<String>,
    /// The next answers. After them, all is well.
    answers: VecDeque<(u16, String)>,
}

struct Collector {
    url: String,
    received: Arc<Mutex<Received>>,
}

impl Collector {
    fn start() -> Self {
        let received = Arc::new(Mutex::new(Received::default()));
        let shared = Arc::clone(&received);
        let take =
            async move |headers: HeaderMap,
                        axum::Json(request): axum::Json<ExportLogsServiceRequest>| {
                let mut received = shared.lock().unwrap();
                let numbers = logs_in(&request)
                    .iter()
                    .map(|log| attribute(&log.attributes, "interlock.seq"));
                received
                    .requests
                    .push(numbers.filter_map(|number| number.parse().ok()).collect());
                received.token = headers
                    .get("x-token")
                    .map(|token| token.to_str().unwrap().into());
                let (status, body) = received.answers.pop_front().unwrap_or((200, "{}".into()));
                let wait = if status == 429 { "3600" } else { "0" };
                (
                    StatusCode::from_u16(status).unwrap(),
                    [("retry-after", wait)],
                    body,
                )
            };
        let routes = axum::Router::new().route("/v1/logs", axum::routing::post(take));
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let serve =
            async { axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await };
        std::thread::spawn(move || runtime.block_on(serve));
        Self { url, received }
    }

    fn will_answer(&self, answers: &[(u16, &str)]) {
        let answers = answers
            .iter()
            .map(|(status, body)| (*status, String::from(*body)));
        self.received.lock().unwrap().answers = answers.collect();
    }

    /// The first and the last record of each request since the last look.
    fn take(&self) -> Vec<(u64, u64)> {
        let requests = std::mem::take(&mut self.received.lock().unwrap().requests);
        requests
            .iter()
            .map(|numbers| (numbers[0], numbers[numbers.len() - 1]))
            .collect()
    }
}

fn append(scratch: &Scratch, count: usize) {
    let files = LedgerFiles {
        records: scratch.path("../.interlock/receipts.jsonl"),
        key: scratch.path("../.interlock/receipts.key"),
    };
    let ledger = Ledger::open(&files).unwrap();
    let entry = Entry::now(Event::Resume { rule: "a".into() });
    ledger
        .append_all(&vec![entry; count], Durability::Written)
        .unwrap();
}

#[test]
fn each_record_arrives_at_least_once_by_the_specifications_rules() {
    let (scratch, collector) = (guarded(), Collector::start());
    let send = || {
        scratch.run(&format!(
            "report --export otlp --endpoint {}",
            collector.url
        ))
    };
    append(&scratch, 600);
    collector.will_answer(&[
        (503, ""),
        (200, "<html>Log in</html>"),
        (200, "{}"),
        (400, r#"{"message":"no"}"#),
    ]);
    send().exits(1).complains("HTTP 400 no");
    assert_eq!(collector.take(), [(1, 512), (1, 512), (1, 512), (513, 600)]);

    for status in [401, 500, 429] {
        collector.will_answer(&[(status, "")]);
        send().exits(1).complains("the next time");
        assert_eq!(collector.take(), [(513, 600)], "{status}");
    }
    let partial_success = Some(ExportLogsPartialSuccess {
        rejected_log_records: 2,
        error_message: "too old".into(),
    });
    let answer = serde_json::to_string(&ExportLogsServiceResponse { partial_success }).unwrap();
    collector.will_answer(&[(200, &answer)]);
    send().exits(1).says("rejected 2").complains("too old");
    send().ok().says("0 records");
    assert_eq!(collector.take(), [(513, 600)]);

    for (loss, count) in [
        ("rm ../.interlock/receipts.jsonl*", 700),
        ("truncate -s 3 ../.interlock/cursors/*", 0),
    ] {
        scratch.sh(loss).ok();
        append(&scratch, count);
        send().ok();
        assert_eq!(collector.take(), [(1, 512), (513, 700)], "{loss}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_follower_outlasts_an_outage_and_resumes_after_a_kill() {
    use crate::support::confined::eventually;

    let (scratch, collector) = (guarded(), Collector::start());
    let otlp = json!({"endpoint": collector.url, "headers": {"X-Token": "t"}});
    scratch.write(
        "../.interlock/settings.json",
        json!({"version": 1, "otlp": otlp}),
    );
    append(&scratch, 2);
    collector.will_answer(&[(502, ""), (504, "")]);
    let mut command = scratch.command("interlock");
    let mut follower = command
        .args(["report", "--export", "otlp", "--send", "--follow"])
        .spawn()
        .unwrap();
    eventually("the first are sent", || {
        collector.received.lock().unwrap().requests.len() == 3
    });
    scratch
        .run("report --export otlp --send")
        .exits(1)
        .complains("another");
    collector.will_answer(&[(429, "")]);
    append(&scratch, 1);
    eventually("the next is tried", || {
        collector.received.lock().unwrap().requests.len() == 4
    });
    follower.kill().unwrap();
    follower.wait().unwrap();
    scratch.run("report --export otlp --send").ok();
    assert_eq!(collector.take(), [(1, 2), (1, 2), (1, 2), (3, 3), (3, 3)]);
    assert_eq!(
        collector.received.lock().unwrap().token.as_deref(),
        Some("t")
    );
    scratch.run("doctor").says("up to record 3");
}

#[cfg(target_os = "linux")]
#[test]
fn the_organisations_endpoint_is_fixed() {
    use super::organisation::{SETTINGS, governed};

    let (scratch, fixed, own) = (guarded(), Collector::start(), Collector::start());
    scratch.write(
        SETTINGS,
        json!({"version": 1, "otlp": {"endpoint": fixed.url}}),
    );
    scratch.write(
        "../.interlock/settings.json",
        json!({"version": 1, "otlp": {"endpoint": own.url}}),
    );
    append(&scratch, 1);
    governed(
        &scratch,
        &format!("interlock report --export otlp --endpoint {}", own.url),
    )
    .exits(1)
    .complains("fixed");
    governed(&scratch, "interlock report --export otlp --send").ok();
    assert_eq!((fixed.take(), own.take()), (vec![(1, 1)], vec![]));
}
