//! Asks an agent's program which hooks it trusts.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use interlock_agents::HookTrust;
use serde_json::Value;

use super::check::TIMEOUT;

/// The hooks that an agent's program lists for a folder, or `None` if it does not say.
pub fn listed_hooks(trust: &HookTrust, program: &mut Command, dir: &Path) -> Option<Vec<Value>> {
    let query = (trust.query)(dir);
    let mut child = program
        .args(query.arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let mut input = child.stdin.take()?;
    let output = BufReader::new(child.stdout.take()?);
    let (sender, receiver) = mpsc::channel();
    let listed = trust.listed;
    std::thread::spawn(move || {
        let mut lines = output.lines().map_while(Result::ok);
        sender.send(lines.find_map(|line| listed(&line)))
    });
    let answer = match input.write_all(query.input.as_bytes()) {
        Ok(()) => receiver.recv_timeout(TIMEOUT).ok().flatten(),
        Err(_) => None,
    };
    // A program from npm is a launcher, whose child ends only when its input does.
    drop(input);
    // It may have ended by itself.
    _ = child.kill().and_then(|()| child.wait());
    answer
}
