//! A made-up week with an agent. Every record comes from this program's own commands; only the times are moved.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use interlock_host::files;
use interlock_host::home::Home;
use interlock_store::ledger::{self, Durability, Ledger, Record};
use interlock_store::reviews::Queue;
use interlock_ir::{Hash, canonical};
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::exit::Exit;

const SESSION: &str = "demo-session";
const POLICY: &str = include_str!("../templates/demo/policy.json");
/// One call a line: the agent, the tool, its input, and perhaps its result.
const CALLS: &str = include_str!("../templates/demo/calls.jsonl");
const FILES: [&str; 6] = [
    "README.md",
    "src/cart.ts",
    "src/checkout.ts",
    "web/client/api.ts",
    "db/migrations/001_init.sql",
    "package.json",
];
/// How many calls come before the scripted ones, so that the charts have something to show.
const EARLIER_CALLS: usize = 220;

#[derive(serde::Deserialize)]
struct Step {
    #[serde(default)]
    codex: bool,
    tool: String,
    input: Value,
    result: Option<String>,
}

pub struct Demo {
    home: Home,
    project: PathBuf,
    steps: Vec<Step>,
}

/// A number that looks random, and is the same in every demo.
fn scatter(seed: usize) -> usize {
    usize::from_str_radix(&Hash::of(&seed.to_le_bytes()).digits()[..6], 16).unwrap_or_default()
}

impl Demo {
    pub fn fill(folder: PathBuf) -> Result<Self> {
        // In the file this is no token, so that no scanner takes it for a leak.
        let calls = CALLS.replace(
            "{token}",
            &format!("ghp_{}", &Hash::of(b"demo").digits()[..36]),
        );
        let demo = Self {
            project: folder.join("storefront"),
            home: Home::of(folder),
            steps: files::parse_lines("the demo".as_ref(), &calls)?,
        };
        demo.make_project()?;
        demo.run(&["install-hook", "--for", "claude-code"], "")?;
        demo.run(&["trust", "add", "--yes"], "")?;
        (0..EARLIER_CALLS).try_for_each(|count| demo.send(demo.some_step(count), count))?;
        demo.steps
            .iter()
            .zip(EARLIER_CALLS..)
            .try_for_each(|(step, count)| demo.send(step, count))?;
        demo.publish()?;
        let reviews = Queue::open(&demo.home.reviews())?.list(None, 50)?;
        if let [.., rejected, approved] = reviews.as_slice() {
            demo.run(&["reviews", "approve", &approved.id], "")?;
            demo.run(
                &[
                    "reviews",
                    "reject",
                    &rejected.id,
                    "--reason",
                    "use the staging database",
                ],
                "",
            )?;
        }
        demo.spread_over_a_week()?;
        Ok(demo)
    }

    /// Any step that files no review, the same one for the same count.
    fn some_step(&self, count: usize) -> &Step {
        let steps: Vec<_> = self.steps.iter().filter(|step| !step.codex).collect();
        // The lesser of two throws favours the everyday calls, which come first.
        steps[(scatter(count) % steps.len()).min(scatter(!count) % steps.len())]
    }

    /// Signs the ledger again with earlier times: seconds apart for the newest records, hours for the oldest.
    fn spread_over_a_week(&self) -> Result<()> {
        let path = self.home.receipts();
        let text = fs::read_to_string(&path)?;
        let mut entries: Vec<_> = text
            .lines()
            .filter_map(|line| Some(Record::parse(line.as_bytes())?.entry))
            .collect();
        let mut seconds = 0;
        for (age, entry) in entries.iter_mut().rev().enumerate() {
            entry.time -= SignedDuration::from_secs(seconds as i64);
            let longest_gap = match age {
                0..10 => 1,
                10..180 => 21,
                180..240 => 2_400,
                _ => 20_000,
            };
            seconds += scatter(age) % longest_gap;
        }
        [ledger::head_path(&path), path.clone()]
            .iter()
            .try_for_each(fs::remove_file)?;
        Ok(Ledger::open(&path, &self.home.key())?.append_all(&entries, Durability::Written)?)
    }

    fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(arguments)
            .current_dir(&self.project)
            .env_clear()
            .env("USER", "demo")
            .envs(["HOME", "USERPROFILE"].map(|name| (name, &self.home.user)));
        command.envs(
            ["PATH", "SystemRoot"]
                .into_iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        Ok(command)
    }

    fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        let mut child = self
            .command(arguments)?
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        child
            .stdin
            .take()
            .context("the input is piped")?
            .write_all(input.as_bytes())?;
        let done = child.wait_with_output()?;
        ensure!(
            done.status.success(),
            "`{}` failed: {}",
            arguments.join(" "),
            String::from_utf8_lossy(&done.stderr)
        );
        Ok(String::from_utf8(done.stdout)?)
    }

    fn make_project(&self) -> Result<()> {
        FILES
            .iter()
            .try_for_each(|name| files::write(&self.project.join(name), "// as committed\n"))?;
        files::write(&self.project.join(".interlock/policy.json"), POLICY)?;
        files::write(
            &self.project.join(".mcp.json"),
            include_str!("../templates/demo/mcp.json"),
        )?;
        let repo = git2::Repository::init_opts(
            &self.project,
            git2::RepositoryInitOptions::new()
                .initial_head("main")?
                .external_template(false),
        )?;
        let mut index = repo.index()?;
        index
            .add_all(["*"], git2::IndexAddOption::DEFAULT, None)
            .and_then(|()| index.write())?;
        let author = git2::Signature::now("Demo", "demo@localhost")?;
        repo.commit(
            Some("HEAD"),
            &author,
            &author,
            "Start",
            &repo.find_tree(index.write_tree()?)?,
            &[],
        )?;
        fs::write(
            self.project.join("src/cart.ts"),
            "// an edit that is in no commit\n",
        )?;
        Ok(fs::write(self.project.join(".env"), "PORT=3000\n")?)
    }

    /// Sends a call and its result through the hook, and notes both as Claude Code would.
    fn send(&self, step: &Step, count: usize) -> Result<()> {
        let (id, mut input) = (format!("toolu_demo{count:04}"), step.input.clone());
        if let Some(path) = input.get("file_path").and_then(Value::as_str) {
            input["file_path"] = json!(self.project.join(path));
        }
        let mut payload = json!({"hook_event_name": "PreToolUse", "session_id": SESSION, "tool_use_id": id, "cwd": self.project, "tool_name": step.tool, "tool_input": input});
        let hook = [
            "hook",
            "--agent",
            if step.codex { "codex" } else { "claude-code" },
        ];
        let was_refused = self
            .run(&hook, &payload.to_string())?
            .contains("permissionDecision");
        if let Some(result) = step.result.as_ref().filter(|_| !was_refused) {
            (payload["hook_event_name"], payload["tool_response"]) = (
                json!("PostToolUse"),
                json!({"stdout": result, "stderr": ""}),
            );
            self.run(&hook, &payload.to_string())?;
        }
        let row = |kind: &str, block: Value| json!({"type": kind, "sessionId": SESSION, "cwd": self.project, "timestamp": jiff::Timestamp::now(), "message": {"content": [block]}});
        let mut answer = row(
            "user",
            json!({"type": "tool_result", "tool_use_id": id, "content": step.result.as_deref().unwrap_or_default()}),
        );
        answer["permissionDecision"] =
            json!({"decision": if was_refused { "reject" } else { "accept" }, "source": "hook"});
        let rows = [
            row(
                "assistant",
                json!({"type": "tool_use", "id": id, "name": step.tool, "input": input}),
            ),
            answer,
        ];
        let folder = self.home.user.join(".claude/projects/storefront");
        fs::create_dir_all(&folder)?;
        let mut transcript = File::options()
            .create(true)
            .append(true)
            .open(folder.join(SESSION).with_extension("jsonl"))?;
        Ok(transcript.write_all(
            rows.iter()
                .filter(|_| !step.codex)
                .map(canonical::to_line)
                .collect::<String>()
                .as_bytes(),
        )?)
    }

    fn publish(&self) -> Result<()> {
        files::write(&self.project.join("build/site.tar"), "a tested build\n")?;
        self.run(
            &[
                "attest",
                "build/site.tar",
                "--schema",
                "tests",
                "--run-id",
                "demo",
            ],
            "",
        )?;
        let request = json!({"run_id": "demo", "request_id": "release-1", "actor": "publisher", "resource_uri": "repo://release/site.tar", "kind": "file",
            "staged_path": "build/site.tar", "target_path": "release/site.tar", "upstream": [{"path": "build/site.tar.envelope.json"}]});
        self.run(
            &["publish", ".interlock/policy.json", "-"],
            &request.to_string(),
        )
        .map(drop)
    }

    /// The agent goes on working for as long as the console is open, so that there is something live to see.
    pub fn open_console(self, port: u16) -> Result<Exit> {
        let mut console = self
            .command(&["console", "--port", &port.to_string()])?
            .spawn()?;
        for (count, step) in self
            .steps
            .iter()
            .filter(|step| !step.codex)
            .cycle()
            .enumerate()
        {
            std::thread::sleep(Duration::from_secs(2 + count as u64 * 7 % 5));
            if let Some(status) = console.try_wait()? {
                return Ok(Exit::yes_if(status.success()));
            }
            self.send(step, EARLIER_CALLS + self.steps.len() + count)
                .inspect_err(|_| _ = console.kill())?;
        }
        Ok(Exit::YES)
    }
}
