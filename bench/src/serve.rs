//! A round trip to `serve`, beside an echo, and an append to a long ledger, beside one to a short one.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use interlock_engine::Request;
use interlock_ir::Operation;
use interlock_store::ledger::{Durability, Entry, Event};

use crate::support::process::{Scratch, interlock};
use crate::support::report::{Report, Target};
use crate::support::timing::{race, seconds};
use crate::support::{ledger, policies};

pub fn run(report: &mut Report) -> Result<()> {
    round_trips(report)?;
    appends(report)
}

struct Server(Child);

impl Server {
    fn start(scratch: &Scratch, socket: &std::path::Path, flags: &[&str]) -> Result<Self> {
        let mut command = scratch.command(interlock()?);
        command
            .args(["serve", "--socket"])
            .arg(socket)
            .args(flags)
            .stderr(Stdio::piped());
        let mut server = Self(command.spawn()?);
        let said = BufReader::new(
            server
                .0
                .stderr
                .as_mut()
                .context("it has no standard error")?,
        )
        .lines()
        .next();
        let said = said.transpose()?.unwrap_or_default();
        ensure!(
            said.starts_with("listening"),
            "the server did not start: {said}"
        );
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn round_trips(report: &mut Report) -> Result<()> {
    let scratch = Scratch::new()?;
    scratch.write(".interlock/policy.json", policies::everyday())?;
    // A socket's path must be short.
    let folder = tempfile::tempdir()?;
    let sockets = ["default", "unrecorded", "echo"].map(|name| folder.path().join(name));
    let _servers = [
        Server::start(&scratch, &sockets[0], &[])?,
        Server::start(&scratch, &sockets[1], &["--no-receipts"])?,
    ];
    let listener = UnixListener::bind(&sockets[2])?;
    std::thread::spawn(move || echo(&listener));

    let request = serde_json::to_string(&Request::new(
        "agent",
        Operation::Write,
        "repo://src/main.rs",
    ))? + "\n";
    let client = |socket, expected: &'static str| {
        let (mut stream, mut answer, request) = (
            BufReader::new(UnixStream::connect(socket)?),
            String::new(),
            &request,
        );
        anyhow::Ok(move || {
            seconds(|| {
                answer.clear();
                stream.get_mut().write_all(request.as_bytes())?;
                stream.read_line(&mut answer)?;
                ensure!(answer.contains(expected), "the answer was {answer}");
                Ok(())
            })
        })
    };
    let allowed = r#""outcome":"allow""#;
    let [default, unrecorded, echo] = race(
        101,
        [
            &mut client(&sockets[0], allowed)?,
            &mut client(&sockets[1], allowed)?,
            &mut client(&sockets[2], "agent")?,
        ],
    )?;
    report.time(
        "serve, round trip",
        default,
        ("echo", echo),
        Target::Within(2.0),
    );
    report.time(
        "serve --no-receipts, round trip",
        unrecorded,
        ("echo", echo),
        Target::None,
    );
    Ok(())
}

fn echo(listener: &UnixListener) -> io::Result<()> {
    let (mut stream, mut line) = (BufReader::new(listener.accept()?.0), Vec::new());
    while stream.read_until(b'\n', &mut line)? > 0 {
        stream.get_mut().write_all(&line)?;
        line.clear();
    }
    Ok(())
}

/// Each sample opens the ledger afresh, as a hook does, so that nothing remembered hides a cost.
fn appends(report: &mut Report) -> Result<()> {
    let scratch = Scratch::new()?;
    let uri = format!("repo://{}", "of-about-the-usual-size/".repeat(6));
    let entry = Entry::now(Event::Call(ledger::write_of(uri)));
    let open = |name: &str| ledger::open(scratch.path(name), scratch.path("key"));
    let append_to = |name: &str| {
        let start = std::time::Instant::now();
        open(name)?.append(&entry, Durability::Written)?;
        Ok(start.elapsed().as_secs_f64())
    };
    let (long, batch) = (open("long")?, vec![entry.clone(); 1_000]);
    (0..1_000).try_for_each(|_| long.append_all(&batch, Durability::Synced))?;
    const ROUNDS: usize = 501;
    for round in 0..=ROUNDS {
        open(&format!("short{round}"))?.append_all(&batch[..10], Durability::Written)?;
    }
    let mut short = (0..).map(|round| format!("short{round}"));
    let [long, short] = race(
        ROUNDS,
        [&mut || append_to("long"), &mut || {
            append_to(&short.next().unwrap_or_default())
        }],
    )?;
    report.time(
        "append at a million records",
        long,
        ("at ten", short),
        Target::Within(1.1),
    );
    Ok(())
}
