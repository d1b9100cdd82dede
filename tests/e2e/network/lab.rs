//! Two machines with a wire between them: the test's own, and a far one that has the servers.

use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, mpsc};
use std::{env, fs};

use nix::sched::{CloneFlags, unshare};
use serde_json::Value;

use crate::scratch::{Done, INTERLOCK, Scratch, finish, plain};
use crate::support::confined::project;
use crate::support::web::{self, Handler, Log, respond};

const IN_LAB: &str = "INTERLOCK_TEST_IS_IN_LAB";
/// The far machine's public address. Its private one is 10.77.0.2.
pub(super) const FAR: &str = "203.0.113.2";
const PUBLIC_NAMES: [&str; 6] = [
    "good.test",
    "www.good.test",
    "bad.test",
    "api.github.com",
    "api.anthropic.com",
    "git.test",
];

pub(super) struct Lab {
    pub scratch: Scratch,
    pub log: Log,
    tls: Arc<rustls::ServerConfig>,
    far: mpsc::Sender<Box<dyn FnOnce() + Send>>,
}

/// `good.test` and the names beneath it, and no other host.
pub(super) fn only_good() -> Vec<Value> {
    vec![
        plain("good", "allow connect glob net://{,*.}good.test"),
        plain("others", "deny connect glob net://**"),
    ]
}

/// Starts the calling test again, as root of a network and of mounts of its own, in a project with these rules.
pub(super) fn lab(rules: Vec<Value>, test: impl FnOnce(&Lab)) {
    if env::var_os(IN_LAB).is_some() {
        return test(&Lab::new(rules));
    }
    let mut command = Command::new("unshare");
    command
        .args("--map-root-user --net --mount --pid --fork --mount-proc --kill-child".split(' '))
        .arg(env::current_exe().unwrap());
    let search_path = format!("{}:/usr/sbin:/sbin", env::var("PATH").unwrap());
    command
        .env_clear()
        .env("PATH", search_path)
        .env(IN_LAB, "1");
    let output = command
        .args([
            "--include-ignored",
            "--exact",
            std::thread::current().name().unwrap(),
        ])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && said.contains(" 1 passed"),
        "{said}"
    );
}

pub(super) fn sh(script: &str) {
    assert!(
        Command::new("sh")
            .args(["-ec", script])
            .status()
            .unwrap()
            .success(),
        "{script}"
    );
}

impl Lab {
    fn new(rules: Vec<Value>) -> Self {
        let scratch = project(rules, &["x"]);
        let (roots, tls) = web::certify(&PUBLIC_NAMES);
        let hosts = format!(
            "127.0.0.1 localhost own.good.test\n{FAR} {}\n10.77.0.2 db.test db.good.test proxy.test\n",
            PUBLIC_NAMES.join(" ")
        );
        scratch
            .write("../../roots.pem", roots)
            .write("../../hosts", hosts)
            .write(
                "../../resolv.conf",
                format!("nameserver {FAR}\noptions timeout:1 attempts:1\n"),
            );
        for name in ["hosts", "resolv.conf"] {
            sh(&format!(
                "mount --bind {} /etc/{name}",
                scratch.path("../..").join(name).display()
            ));
        }
        let (far, jobs) = mpsc::channel::<Box<dyn FnOnce() + Send>>();
        std::thread::spawn(move || jobs.into_iter().for_each(|job| job()));
        let lab = Self {
            scratch,
            log: Log::default(),
            tls,
            far,
        };
        let own = std::process::id();
        lab.at_far(move || {
            unshare(CloneFlags::CLONE_NEWNET).unwrap();
            sh(&format!("ip link add far type veth peer name near netns {own}; ip addr add {FAR}/24 dev far; ip addr add 10.77.0.2/24 dev far"));
            sh("ip link set far up; ip link set lo up");
        });
        sh(
            "ip addr add 203.0.113.1/24 dev near; ip addr add 10.77.0.1/24 dev near; ip link set near up; ip link set lo up",
        );
        let served: Arc<Handler> = Arc::new(|request, stream| {
            if request.header("upgrade").is_empty() {
                return respond(
                    stream,
                    "200 OK",
                    &format!("X-Seen: {}\r\n", request.header("authorization")),
                    b"served\n",
                );
            }
            stream.write_all(
                b"HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n",
            )?;
            let mut bytes = [0; 4];
            stream
                .flush()
                .and_then(|()| stream.read_exact(&mut bytes))?;
            stream
                .write_all(&bytes)
                .and_then(|()| stream.flush())
                .map(|()| false)
        });
        lab.serve(80, false, Arc::clone(&served));
        lab.serve(443, true, served);
        lab
    }

    /// Does some work on the far machine. Its sockets, threads and processes stay there.
    pub(super) fn at_far<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        let (sender, result) = mpsc::channel();
        self.far
            .send(Box::new(move || _ = sender.send(work())))
            .unwrap();
        result.recv().unwrap()
    }

    pub(super) fn listen(&self, port: u16) -> TcpListener {
        self.at_far(move || TcpListener::bind(("0.0.0.0", port)).unwrap())
    }

    pub(super) fn serve(&self, port: u16, has_tls: bool, handler: Arc<Handler>) {
        let (listener, tls, log) = (
            self.listen(port),
            has_tls.then(|| Arc::clone(&self.tls)),
            self.log.clone(),
        );
        self.at_far(move || web::serve(listener, tls, &log, handler));
    }

    /// `interlock run` with a script, for a user who trusts the lab's certificates. `before` has the
    /// variables, each with a `=`, and then the flags.
    pub(super) fn command(&self, before: &str, script: &str) -> Command {
        let (variables, flags): (Vec<_>, Vec<_>) = before
            .split_whitespace()
            .partition(|word| word.contains('=') && !word.starts_with('-'));
        // The temporary folders are private, so the roots lie in the home folder.
        let roots = self.scratch.path("../roots.pem");
        fs::copy(self.scratch.path("../../roots.pem"), &roots).unwrap();
        let mut command = self.scratch.command("unshare");
        // The broker is an ordinary user's, as it is on a real machine.
        command
            .args(["--map-user=1000", "--map-group=1000", INTERLOCK, "run"])
            .args(flags)
            .args(["--", "bash", "-c", script]);
        command.envs(
            [
                "SSL_CERT_FILE",
                "GIT_SSL_CAINFO",
                "CURL_CA_BUNDLE",
                "NODE_EXTRA_CA_CERTS",
            ]
            .map(|name| (name, &roots)),
        );
        command.envs(variables.iter().filter_map(|pair| pair.split_once('=')));
        command
    }

    pub(super) fn run(&self, before: &str, script: &str) -> Done {
        finish(&mut self.command(before, script), String::new())
    }
}
