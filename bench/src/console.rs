//! The console's screens on a ledger of a million records, beside the same on one of ten thousand, and on a
//! project of ten times the usual size.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use interlock_store::ledger::{Durability, Enforced, Entry, Event};
use serde_json::{Value, json};

use crate::commands;
use crate::support::ledger;
use crate::support::process::{Scratch, interlock};
use crate::support::report::{Report, Target};
use crate::support::timing::{race, seconds};

const WEEK: Duration = Duration::from_secs(7 * 24 * 3_600);
/// The screens that show a project, and no records.
const PROJECT_SCREENS: [(&str, &str); 6] = [
    ("Checkpoints", "checkpoints"),
    ("Reviews", "reviews"),
    ("Policy", "policy?file=project"),
    ("Playground", "playground"),
    ("Detectors", "detectors"),
    ("Scopes and sandbox", "scopes"),
];
const SCREENS: [(&str, &str); 9] = [
    ("Activity, 30 minutes", "activity"),
    ("Activity, 24 hours", "activity?window=24h"),
    ("Activity, 7 days", "activity?window=7d"),
    ("Audit log", "audit"),
    ("Audit log, by rule", "audit?rule=rule-7"),
    ("Audit log, an old record", "audit?before=5000&record=4990"),
    ("Audit log, a search that finds nothing", "audit?q=nowhere"),
    (
        "Audit log, a time that has no record",
        "audit?from=1&until=2",
    ),
    ("Ops", "ops"),
];

pub fn run(report: &mut Report) -> Result<()> {
    ledger_screens(report)?;
    let projects = [commands::project(10)?, commands::project(1)?];
    let [large, usual] = [
        Console::start(&projects[0], &[])?,
        Console::start(&projects[1], &[])?,
    ];
    large
        .wait_for_index()
        .and_then(|()| usual.wait_for_index())?;
    for (title, screen) in PROJECT_SCREENS {
        let [large, usual] = race(
            11,
            [&mut || seconds(|| large.view(screen)), &mut || {
                seconds(|| usual.view(screen))
            }],
        )?;
        report.time(
            &format!("console, {title}, ten times the size"),
            large,
            ("usual", usual),
            Target::Within(10.0),
        );
    }
    Ok(())
}

fn ledger_screens(report: &mut Report) -> Result<()> {
    const FLAGS: &[&str] = &["--receipts", "receipts.jsonl", "--key-file", "key"];
    let (long, short) = (filled(1_000_000)?, filled(10_000)?);
    let short = Console::start(&short, FLAGS)?;
    short.wait_for_index()?;

    let start = Instant::now();
    let long = Console::start(&long, FLAGS)?;
    let first = long.view("audit")?;
    report.time_alone(
        "console, start to the first page of a million",
        start.elapsed().as_secs_f64(),
    );
    ensure!(
        first.contains("record-1000000") && first.contains("Checking"),
        "the first page waited for the index"
    );
    long.wait_for_index()?;
    report.time_alone(
        "console, index and verify a million",
        start.elapsed().as_secs_f64(),
    );

    for (title, screen) in SCREENS {
        let [long, short] = race(
            21,
            [&mut || seconds(|| long.view(screen)), &mut || {
                seconds(|| short.view(screen))
            }],
        )?;
        report.time(
            &format!("console, {title}"),
            long,
            ("at ten thousand", short),
            Target::Within(2.0),
        );
    }
    if let Some(bytes) = long.peak_memory() {
        report.memory("console, peak memory", bytes, 200);
    }
    Ok(())
}

/// A home whose ledger has this many calls, evenly over the last week. One in ten is stopped, by one of 30 rules.
fn filled(count: u32) -> Result<Scratch> {
    let scratch = Scratch::new()?;
    let ledger = ledger::open(scratch.path("receipts.jsonl"), scratch.path("key"))?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut entry = |number: u32| {
        let is_stopped = random.u8(..10) == 0;
        let uri = format!(
            "repo://src/module{}/file{}.rs",
            random.u8(..),
            random.u8(..)
        );
        let mut call = ledger::write_of(uri);
        call.caller.session = Some(format!("{:036}", number / 500).into());
        call.caller.call = Some(format!("toolu_{number:024}").into());
        call.tool = Some("tool://Edit".into());
        call.epoch = Some(format!("sha256:{:064}", 0).into());
        call.digest = Some(format!("{number:064}").into());
        if is_stopped {
            call.rule = Some(format!("rule-{}", random.u8(..30)).into());
            call.enforced = Enforced::Deny;
        }
        call.micros = 200 + random.u64(..100) * random.u64(..100);
        let mut entry = Entry::now(Event::Call(call));
        entry.time -= WEEK / count * (count - number);
        entry
    };
    for first in (0..count).step_by(1_000) {
        ledger.append_all(
            &(first..first + 1_000).map(&mut entry).collect::<Vec<_>>(),
            Durability::Written,
        )?;
    }
    Ok(scratch)
}

struct Console {
    process: Child,
    host: String,
    /// That of an unlocked tab, which is shown the most.
    token: String,
}

impl Console {
    fn start(scratch: &Scratch, flags: &[&str]) -> Result<Self> {
        let mut command = scratch.command(interlock()?);
        command.args(["console", "--port", "0"]).args(flags);
        let mut console = Self {
            process: command
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()?,
            host: String::new(),
            token: String::new(),
        };
        let errors = console.process.stderr.as_mut().context("it is piped")?;
        let mut said = String::new();
        BufReader::new(errors).read_line(&mut said)?;
        let link = said.trim_end().split_once("http://");
        let link = link.and_then(|(_, link)| link.split_once("/#/unlock/"));
        let (host, code) = link.context("the console did not start")?;
        console.host = host.into();
        let answer = console.send("POST /api/unlock", &json!({"code": code}).to_string())?;
        let answer: Value = serde_json::from_str(&answer)?;
        console.token = answer["token"]
            .as_str()
            .context("it did not unlock")?
            .into();
        Ok(console)
    }

    fn view(&self, screen: &str) -> Result<String> {
        self.send(&format!("GET /api/view/{screen}"), "")
    }

    fn send(&self, line: &str, body: &str) -> Result<String> {
        let Self { host, token, .. } = self;
        let request = format!(
            "{line} HTTP/1.0\r\nHost: {host}\r\nX-Interlock-Token: {token}\r\n\
            Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let (mut stream, mut answer) = (TcpStream::connect(host)?, String::new());
        stream.write_all(request.as_bytes())?;
        stream.read_to_string(&mut answer)?;
        ensure!(
            answer.starts_with("HTTP/1.0 200"),
            "the answer was {answer}"
        );
        let (_, body) = answer.split_once("\r\n\r\n").context("it has no body")?;
        Ok(body.into())
    }

    fn wait_for_index(&self) -> Result<()> {
        while self.view("audit")?.contains("Checking") {
            std::thread::sleep(Duration::from_millis(50));
        }
        ensure!(
            self.view("audit")?.contains("Verified"),
            "the ledger does not verify"
        );
        Ok(())
    }

    /// Only Linux tells this of a process that is still running.
    fn peak_memory(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).ok()?;
        Some(
            status
                .split_once("VmHWM:")?
                .1
                .split_whitespace()
                .next()?
                .parse::<u64>()
                .ok()?
                << 10,
        )
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
