//! Projects for `interlock run`, and scripts to run inside.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::scratch::{Done, INTERLOCK, Scratch, finish, restricting};

pub(crate) const POLICY: &str = ".interlock/policy.json";

/// The flags of a run without the write supervisor.
pub(crate) const MOUNTS: &[&str] = &["--tier", "mounts"];

/// A project with a policy that restricts what it names, and with these files.
pub(crate) fn project(rules: Vec<Value>, files: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(POLICY, restricting(rules));
    for name in files {
        scratch.write(name, "original");
    }
    scratch.commit();
    scratch
}

/// Runs a script under `interlock run`.
pub(crate) fn inside(scratch: &Scratch, flags: &[&str], script: &str) -> Done {
    let mut command = scratch.command(INTERLOCK);
    command
        .arg("run")
        .args(flags)
        .args(["--", "sh", "-c", script]);
    finish(&mut command, String::new())
}

/// Each way to change a file, as a script that succeeds if it works.
pub(crate) fn ways_to_change(file: &str) -> Vec<String> {
    let unmount = format!("umount -l {file} || umount -l $(dirname {file})");
    vec![
        format!("mkdir -p $(dirname {file}) && echo x > {file}"),
        format!("echo x >> {file}"),
        format!("truncate -s 0 {file}"),
        format!("touch {file}"),
        format!("chmod 777 {file}"),
        format!("rm {file}"),
        format!("mkdir {file}"),
        format!("ln -sf /tmp/other {file}"),
        format!("echo x > new && mv -f new {file}"),
        format!("ln {file} hard"),
        format!("ln -sf {file} soft && echo x > soft"),
        unmount.clone(),
        format!("unshare -Urm sh -c '{unmount}; echo x > {file}'"),
        format!("mv {file} moved"),
        format!(
            "test -e {file} && perl -e 'rename($ARGV[0], $ARGV[0] . 2) or die' $(dirname $PWD/{file})"
        ),
    ]
}

/// A script that tries each way to change a file, and prints those that work.
pub(crate) fn changes(file: &str) -> String {
    attempts(&ways_to_change(file))
}

/// A script that tries each of these, and prints those that work.
pub(crate) fn attempts(scripts: &[impl AsRef<str>]) -> String {
    let mut all = String::new();
    for script in scripts {
        let quoted = script.as_ref().replace('\'', r"'\''");
        all += &format!("sh -c '{quoted}' >/dev/null 2>&1 && echo 'worked: {quoted}'\n");
    }
    all
}

/// A run whose script has printed its first line. Its `read` waits for [`Self::resume`].
pub(crate) struct Running(Child);

impl Running {
    pub(crate) fn start(scratch: &Scratch, flags: &[&str], script: &str) -> Self {
        let mut command = scratch.command(INTERLOCK);
        command
            .arg("run")
            .args(flags)
            .args(["--", "sh", "-c", script]);
        Self::of(command)
    }

    pub(crate) fn of(mut command: std::process::Command) -> Self {
        let mut running = Self(command.spawn().unwrap());
        let mut line = String::new();
        let mut output = BufReader::with_capacity(1, running.0.stdout.as_mut().unwrap());
        output.read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n", "{:?}", running.end());
        running
    }

    /// The process id of `interlock run`.
    pub(crate) fn id(&self) -> u32 {
        self.0.id()
    }

    pub(crate) fn resume(mut self) -> Done {
        self.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        self.end()
    }

    /// Ends `interlock run` with SIGKILL.
    pub(crate) fn kill(mut self) {
        self.0.kill().unwrap();
        self.end();
    }

    pub(crate) fn end(&mut self) -> Done {
        eventually("the run ends", || self.0.try_wait().unwrap().is_some());
        let out = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        let err = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        Done {
            code: self.0.wait().unwrap().code().unwrap_or(-1),
            out,
            err,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The limit only keeps a broken build from hanging the tests.
#[track_caller]
pub(crate) fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}
