//! A run that holds hosts, beside the sandboxes that do so with a proxy.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use base64ct::{Base64, Encoding};
use serde_json::json;

use crate::support::process::{self, Scratch};
use crate::support::report::{Report, Target};
use crate::support::timing::race;

/// The argument that makes this program the client.
const CLIENT: &str = "--network-client";
const CONNECTIONS: usize = 1_000;
const BULK_BYTES: usize = 1 << 30;
/// Each peer's name, its program, and its arguments before the command.
const PEERS: [(&str, &str, &str); 3] = [
    ("sandbox-runtime", "srt", "--settings srt.json"),
    ("Codex", "codex", "sandbox -P net --"),
    (
        "nono",
        "nono",
        "run -s --allow . --allow-domain 127.0.0.1 --",
    ),
];
const CODEX_SETTINGS: &str = r#"check_for_update_on_startup = false
default_permissions = "net"
analytics.enabled = false
features.network_proxy = true
[permissions.net]
filesystem = { ":root" = "read", ":workspace_roots" = { "." = "write" } }
network = { enabled = true, allow_local_binding = true, domains = { "127.0.0.1" = "allow" } }
"#;

pub fn run(report: &mut Report) -> Result<()> {
    // The peers are other people's programs, and need reach nothing.
    let devices = fs::read_to_string("/proc/net/dev").unwrap_or_default();
    if devices.lines().filter(|line| line.contains(':')).count() != 1 {
        eprintln!("skipped: run it on Linux, in a network namespace with loopback alone");
        return Ok(());
    }
    let port = serve()?.to_string();
    let scratch = project(&port)?;
    let command_of = |program: PathBuf, before: &str| {
        [program.to_string_lossy().into()]
            .into_iter()
            .chain(before.split(' ').map(String::from))
            .collect()
    };
    let mut commands: Vec<Vec<String>> = vec![command_of(process::interlock()?.into(), "run --")];
    for (name, program, before) in PEERS {
        let search_path = env::var_os("PATH").unwrap_or_default();
        let mut found = env::split_paths(&search_path).map(|dir| dir.join(program));
        commands.push(command_of(
            found
                .find(|path| path.is_file())
                .with_context(|| format!("{name} is not on PATH"))?,
            before,
        ));
    }
    let mut peak = 0;
    for (what, mode, rounds, target) in [
        ("a start that holds hosts", "start", 15, Target::Faster(2.0)),
        ("a new connection", "serial", 5, Target::Faster(1.0)),
        ("a download of 1 GiB", "bulk", 5, Target::Faster(1.4)),
    ] {
        let measure = |command: &[String], peak: &mut u64| -> Result<f64> {
            let job = if mode == "start" {
                vec!["/bin/true"]
            } else {
                vec!["./client", CLIENT, mode, &port]
            };
            let arguments = Vec::from_iter(
                ["NONO_NO_UPDATE_CHECK=1"]
                    .into_iter()
                    .chain(command.iter().map(String::as_str))
                    .chain(job),
            );
            let seconds = scratch.run("env", &arguments)?.seconds_noting(peak);
            Ok(if mode == "start" {
                seconds
            } else {
                fs::read_to_string(scratch.path("took"))?.parse()?
            })
        };
        let [ours, theirs @ ..] = race(
            rounds,
            [
                &mut || measure(&commands[0], &mut peak),
                &mut || measure(&commands[1], &mut 0),
                &mut || measure(&commands[2], &mut 0),
                &mut || measure(&commands[3], &mut 0),
            ],
        )?;
        for ((name, ..), seconds) in PEERS.into_iter().zip(theirs) {
            report.time(what, ours, (name, seconds), target);
        }
    }
    report.memory("a download of 1 GiB", peak, 32);
    scratch.interlock(&["run", "--", "./client", CLIENT, "together", &port])?;
    report.time_alone(
        "1,000 connections at once",
        fs::read_to_string(scratch.path("took"))?.parse()?,
    );
    Ok(())
}

fn project(port: &str) -> Result<Scratch> {
    let scratch = Scratch::new()?;
    let policy = json!({
        "protocol": "interlock.spec.v2", "policy_id": "bench.v1", "extends": ["builtin:only-known-hosts", "builtin:allow-rest"], "actors": ["agent"],
        "resources": [{"id": "server", "kind": "host", "uri": format!("net://127.0.0.1:{port}")}],
        "rules": [{"id": "server", "effect": "allow", "actor": "agent", "operations": ["connect"], "resource": "server"}],
    });
    scratch.write(".interlock/policy.json", policy)?;
    let settings = json!({
        "network": {"allowedDomains": [format!("127.0.0.1:{port}")], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []},
    });
    scratch.write("srt.json", settings)?;
    scratch.write("codex.toml", CODEX_SETTINGS)?;
    scratch.commit()?;
    scratch.run(
        "sh",
        &["-ec", "mkdir ~/.codex; cp codex.toml ~/.codex/config.toml"],
    )?;
    fs::copy(env::current_exe()?, scratch.path("client"))?;
    Ok(scratch)
}

/// Answers a zero byte with one byte, and any other with a download. It gives the port.
fn serve() -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    nix::sys::socket::listen(&listener, nix::sys::socket::Backlog::MAXCONN)?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || {
        let block = vec![0; 1 << 20];
        for mut stream in listener.incoming().flatten() {
            let mut request = [0];
            let mut answer = || -> io::Result<()> {
                stream.read_exact(&mut request)?;
                match request {
                    [0] => stream.write_all(&request),
                    _ => (0..BULK_BYTES / block.len()).try_for_each(|_| stream.write_all(&block)),
                }
            };
            // The client fails if it gets too little.
            _ = answer();
        }
    });
    Ok(port)
}

/// Acts as the client, if this program was started for that, and writes down the seconds that it took.
pub fn serve_as_client() -> Result<Option<ExitCode>> {
    let arguments = Vec::from_iter(env::args().skip(1));
    let [CLIENT, mode, port] = Vec::from_iter(arguments.iter().map(String::as_str))[..] else {
        return Ok(None);
    };
    let ask = |byte: u8| -> Result<TcpStream> {
        let mut stream = connect(port)?;
        stream.write_all(&[byte])?;
        Ok(stream)
    };
    let started = Instant::now();
    let mut count = 1;
    match mode {
        "serial" => {
            count = CONNECTIONS;
            (0..count).try_for_each(|_| anyhow::Ok(ask(0)?.read_exact(&mut [0])?))?;
        }
        "together" => {
            let streams = (0..CONNECTIONS)
                .map(|_| ask(0))
                .collect::<Result<Vec<_>>>()?;
            streams
                .iter()
                .try_for_each(|mut stream| stream.read_exact(&mut [0]))?;
        }
        _ => {
            let (mut stream, mut buffer, mut total) = (ask(1)?, vec![0; 1 << 20], 0);
            while let length @ 1.. = stream.read(&mut buffer)? {
                total += length;
            }
            // One peer now and then drops the last few bytes.
            ensure!(
                total > BULK_BYTES - buffer.len(),
                "the download was cut short"
            );
        }
    }
    fs::write(
        "took",
        (started.elapsed().as_secs_f64() / count as f64).to_string(),
    )?;
    Ok(Some(ExitCode::SUCCESS))
}

/// It uses the proxy that a sandbox names, though that lists loopback in `NO_PROXY`.
fn connect(port: &str) -> Result<TcpStream> {
    let server = format!("127.0.0.1:{port}");
    let Ok(proxy) = env::var("HTTPS_PROXY") else {
        return Ok(TcpStream::connect(server)?);
    };
    let authority = proxy.trim_start_matches("http://").trim_end_matches('/');
    let (login, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let mut stream = TcpStream::connect(address)?;
    stream.set_nodelay(true)?;
    let login = Base64::encode_string(login.as_bytes());
    stream.write_all(format!("CONNECT {server} HTTP/1.1\r\nHost: {server}\r\nProxy-Authorization: Basic {login}\r\n\r\n").as_bytes())?;
    let (mut reply, mut buffer) = (Vec::new(), [0; 512]);
    while !reply.ends_with(b"\r\n\r\n") {
        let length = stream.read(&mut buffer)?;
        ensure!(
            length > 0,
            "the proxy answered: {}",
            String::from_utf8_lossy(&reply)
        );
        reply.extend(&buffer[..length]);
    }
    ensure!(
        reply.get(9..12) == Some(b"200"),
        "the proxy answered: {}",
        String::from_utf8_lossy(&reply)
    );
    Ok(stream)
}
