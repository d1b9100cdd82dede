//! Asks Codex which hooks it trusts. Its trust is tied to a hash of the entry, which only Codex can work out.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use serde_json::{Value, json};

use super::PATIENCE;

/// The hooks that this Codex lists for a folder, or `None` if it does not say.
pub fn hooks(codex: &mut Command, folder: &Path) -> Option<Vec<Value>> {
    let requests = [
        json!({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "interlock", "version": interlock_ir::VERSION}}}),
        json!({"method": "initialized"}),
        json!({"id": 2, "method": "hooks/list", "params": {"cwds": [folder.to_string_lossy()]}}),
    ];
    let mut child = codex
        .arg("app-server")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let (mut input, output, (sender, receiver)) =
        (child.stdin.take()?, child.stdout.take()?, mpsc::channel());
    std::thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        sender.send(
            lines
                .filter_map(|line| serde_json::from_str::<Value>(&line).ok())
                .find(|answer| answer["id"] == 2),
        )
    });
    let was_asked = requests
        .iter()
        .try_for_each(|request| writeln!(input, "{request}"));
    let answer = was_asked
        .ok()
        .and_then(|()| receiver.recv_timeout(PATIENCE).ok())
        .flatten();
    // npm's `codex` is a launcher, whose child ends only when its input does.
    drop(input);
    _ = child.kill().and_then(|()| child.wait());
    answer?.pointer("/result/data/0/hooks")?.as_array().cloned()
}
