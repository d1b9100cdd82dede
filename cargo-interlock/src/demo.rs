//! A made-up week with an agent. Every record comes from this program's own commands; only the
//! times are moved.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use interlock_agents::Agent;
use interlock_host::files;
use interlock_host::git::Repo;
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::settings::{Flags, LedgerFiles, Settings};
use interlock_ir::{Hash, canonical};
use interlock_store::ledger::{self, Durability, Enforced, Ledger, Record, Tail};
use interlock_store::reviews::Queue;
use interlock_templates::demo::{CALLS, MCP, POLICY, SANDBOXED};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::exit::Exit;

const SESSION: &str = "demo-session";
const COMMITTED_FILES: [&str; 7] = [
    ".github/workflows/ci.yml",
    "README.md",
    "src/cart.ts",
    "src/checkout.ts",
    "web/client/api.ts",
    "db/migrations/001_init.sql",
    "package.json",
];
/// How many calls come before the scripted ones, so that the charts have something to show.
const EARLIER_CALLS: usize = 220;
/// The number of the call that loses work, which no other reaches.
const LOSING_CALL: usize = 1_000_000;
/// Enough of the ledger's end to hold the record of the call that was just made.
const RECENT_BYTES: u64 = 16 << 10;

/// One line of the script.
#[derive(serde::Deserialize)]
struct Step {
    /// Whether Codex makes the call. It cannot ask, so what needs a person goes to the queue.
    #[serde(default)]
    codex: bool,
    tool: String,
    input: Value,
    result: Option<String>,
}

pub(crate) struct Demo {
    settings: Settings,
    project: RealPath,
    steps: Vec<Step>,
}

/// A number that looks random, and is the same in every demo.
fn scatter(seed: usize) -> usize {
    let hash = Hash::of(&seed.to_le_bytes());
    usize::from_str_radix(&hash.digits()[..6], 16).expect("a hash is written in hex")
}

impl Demo {
    /// Makes an empty folder into a home folder with a project and a week of history.
    pub(crate) fn fill(home: &RealPath) -> Result<Self> {
        // The token is put in here, so that no scanner takes the script for a leak.
        let token = format!("ghp_{}", &Hash::of(b"demo").digits()[..36]);
        let script = CALLS.replace("{token}", &token);
        let demo = Self {
            settings: Settings::load(Home::at(home)?, Flags::default())?,
            project: home.child("storefront"),
            steps: files::parse_lines(Path::new("the demo"), &script)?,
        };
        demo.make_project()?;
        demo.run(&["install-hook", "--for", "claude-code"], "")?;
        demo.run(&["trust", "add", "--yes"], "")?;
        for number in 0..EARLIER_CALLS {
            demo.send(demo.some_step(number), number)?;
        }
        for (step, number) in demo.steps.iter().zip(EARLIER_CALLS..) {
            demo.send(step, number)?;
        }
        demo.publish()?;
        demo.lose_work()?;
        demo.settle_two_reviews()?;
        demo.work_in_the_sandbox()?;
        demo.spread_over_a_week()?;
        Ok(demo)
    }

    /// Shows the console. The agent goes on working meanwhile, so that there is something live to see.
    pub(crate) fn open_console(self, port: u16) -> Result<Exit> {
        let mut console = self
            .command(&["console", "--port", &port.to_string()])?
            .spawn()?;
        let first_number = EARLIER_CALLS + self.steps.len();
        for (nth, step) in self.steps_without_reviews().cycle().enumerate() {
            std::thread::sleep(Duration::from_secs(2 + nth as u64 * 7 % 5));
            if let Some(status) = console.try_wait()? {
                return Ok(Exit::yes_if(status.success()));
            }
            if let Err(error) = self.send(step, first_number + nth) {
                // It may have ended already, and the first error is the one to report.
                let _ = console.kill();
                return Err(error);
            }
        }
        Ok(Exit::YES)
    }

    fn ledger(&self) -> Result<&LedgerFiles> {
        self.settings
            .ledger
            .files()
            .context("the demo keeps a ledger")
    }

    fn steps_without_reviews(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().filter(|step| !step.codex)
    }

    /// Any step that files no review, the same one for the same number.
    fn some_step(&self, number: usize) -> &Step {
        let steps: Vec<_> = self.steps_without_reviews().collect();
        // The lesser of two throws favours the everyday calls, which come first.
        let first = scatter(number) % steps.len();
        let second = scatter(!number) % steps.len();
        steps[first.min(second)]
    }

    fn make_project(&self) -> Result<()> {
        let write = |name: &str, text: &str| files::write(&self.project.join(name), text);
        for name in COMMITTED_FILES {
            write(name, "// as committed\n")?;
        }
        write(".interlock/policy.json", POLICY)?;
        write(".mcp.json", MCP)?;
        Repo::create_with_commit(&self.project, "Demo", "Start")?;
        write("src/cart.ts", "// an edit that is in no commit\n")?;
        write(".env", "PORT=3000\n")?;
        Ok(())
    }

    /// Sends a call and its result through the hook.
    fn send(&self, step: &Step, number: usize) -> Result<()> {
        self.send_around(step, number, || Ok(()))
    }

    /// The same, with what the call does in between.
    fn send_around(
        &self,
        step: &Step,
        number: usize,
        act: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let id = format!("toolu_demo{number:04}");
        let mut input = step.input.clone();
        if let Some(path) = input.get("file_path").and_then(Value::as_str) {
            input["file_path"] = json!(self.project.join(path));
        }
        let mut payload = json!({
            "hook_event_name": "PreToolUse",
            "session_id": SESSION,
            "tool_use_id": id,
            "cwd": self.project.to_path_buf(),
            "tool_name": step.tool,
            "tool_input": input,
        });
        let agent = if step.codex {
            Agent::Codex
        } else {
            Agent::ClaudeCode
        };
        self.hook(agent, &payload)?;
        let verdict = self.last_verdict()?;
        act()?;
        if let Some(result) = &step.result
            && verdict < Enforced::Ask
        {
            payload["hook_event_name"] = json!("PostToolUse");
            payload["tool_response"] = json!({"stdout": result, "stderr": ""});
            self.hook(agent, &payload)?;
        }
        if agent == Agent::ClaudeCode {
            self.transcribe(step, &id, &input, verdict)?;
        }
        Ok(())
    }

    fn last_verdict(&self) -> Result<Enforced> {
        let tail = Tail::read(&self.ledger()?.records, RECENT_BYTES)?;
        let mut newest_first = tail.records().rev();
        let verdict = newest_first.find_map(|record| Some(record.entry.decided()?.enforced));
        verdict.context("the hook recorded no decision")
    }

    /// Notes a call and its result as Claude Code would.
    fn transcribe(&self, step: &Step, id: &str, input: &Value, verdict: Enforced) -> Result<()> {
        let row = |kind: &str, block: Value| {
            json!({
                "type": kind,
                "sessionId": SESSION,
                "cwd": self.project.to_path_buf(),
                "timestamp": Timestamp::now(),
                "message": {"content": [block]},
            })
        };
        let call = json!({"type": "tool_use", "id": id, "name": step.tool, "input": input});
        let content = step.result.as_deref().unwrap_or_default();
        let result = json!({"type": "tool_result", "tool_use_id": id, "content": content});
        let decision = if verdict < Enforced::Ask {
            "accept"
        } else {
            "reject"
        };
        let mut answer = row("user", result);
        answer["permissionDecision"] = json!({"decision": decision, "source": "hook"});
        let lines = canonical::to_line(&row("assistant", call)) + &canonical::to_line(&answer);

        let dir = self.settings.home.user.join(".claude/projects/storefront");
        fs::create_dir_all(&dir)?;
        let path = dir.join(SESSION).with_extension("jsonl");
        let mut transcript = File::options().create(true).append(true).open(path)?;
        Ok(transcript.write_all(lines.as_bytes())?)
    }

    /// A script of the project's overwrites one uncommitted file and removes another, so that there is something to restore.
    fn lose_work(&self) -> Result<()> {
        let [notes, prices] =
            ["docs/discounts.md", "src/prices.ts"].map(|name| self.project.join(name));
        files::write(
            &notes,
            "# Discounts\n\nThey stack in order, and round once at the end.\n",
        )?;
        files::write(
            &prices,
            "export const vat = 0.2;\nexport const freeShippingFrom = 50;\n",
        )?;
        let step = Step {
            codex: false,
            tool: "Bash".into(),
            input: json!({"command": "pnpm run clean"}),
            result: Some(String::new()),
        };
        self.send_around(&step, LOSING_CALL, || {
            fs::remove_file(&notes)?;
            Ok(files::write(&prices, "export const vat = 0.2;\n")?)
        })
    }

    /// Runs a script that meets each kind of rule in the sandbox, where this host has one.
    fn work_in_the_sandbox(&self) -> Result<()> {
        let mut shell = self.program("sh");
        shell.args(["-c", SANDBOXED]).arg(std::env::current_exe()?);
        let why = match shell.output() {
            Ok(done) if done.status.success() => return Ok(()),
            Ok(done) => String::from_utf8_lossy(&done.stderr).trim_end().into(),
            Err(error) => format!("`sh` did not start: {error}"),
        };
        note!("the demo has nothing from the sandbox: {why}");
        Ok(())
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
        let request = json!({
            "run_id": "demo",
            "request_id": "release-1",
            "actor": "publisher",
            "resource_uri": "repo://release/site.tar",
            "kind": "file",
            "staged_path": "build/site.tar",
            "target_path": "release/site.tar",
            "upstream": [{"path": "build/site.tar.envelope.json"}],
        });
        self.run(
            &["publish", ".interlock/policy.json", "-"],
            &request.to_string(),
        )
    }

    fn settle_two_reviews(&self) -> Result<()> {
        let reviews = Queue::open(&self.settings.reviews)?.list(None, 50)?;
        if let [.., rejected, approved] = reviews.as_slice() {
            let reason = "use the staging database";
            self.run(&["reviews", "approve", &approved.id], "")?;
            self.run(&["reviews", "reject", &rejected.id, "--reason", reason], "")?;
        }
        Ok(())
    }

    /// Signs the ledger again with earlier times: seconds apart for the newest records, and hours
    /// for the oldest.
    fn spread_over_a_week(&self) -> Result<()> {
        let files = self.ledger()?;
        let text = fs::read_to_string(&files.records)?;
        let records = text
            .lines()
            .filter_map(|line| Record::parse(line.as_bytes()));
        let mut entries: Vec<_> = records.map(|record| record.entry).collect();
        let mut seconds = 0;
        for (age, entry) in entries.iter_mut().rev().enumerate() {
            entry.time -= SignedDuration::from_secs(seconds as i64);
            let max_gap = match age {
                0..10 => 1,
                10..180 => 21,
                180..240 => 2_400,
                _ => 20_000,
            };
            seconds += scatter(age) % max_gap;
        }
        fs::remove_file(ledger::head_path(&files.records))?;
        fs::remove_file(&files.records)?;
        Ok(Ledger::open(files)?.append_all(&entries, Durability::Written)?)
    }

    /// This program, in the demo's project and home folder.
    fn command(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = self.program(std::env::current_exe()?);
        command.args(arguments);
        Ok(command)
    }

    /// A program in the demo's project and home folder, with none of the user's variables.
    fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(name);
        command.current_dir(&self.project);
        command.env_clear().env("USER", "demo");
        for name in ["HOME", "USERPROFILE"] {
            command.env(name, self.settings.home.user.as_os_str());
        }
        for name in ["PATH", "SystemRoot"] {
            if let Some(value) = std::env::var_os(name) {
                command.env(name, value);
            }
        }
        command
    }

    /// Some agents are told of a stop by exit code 2, with the answer on stdout as well.
    fn hook(&self, agent: Agent, payload: &Value) -> Result<()> {
        let arguments = ["hook", "--agent", agent.name()];
        let done = self.output(&arguments, &payload.to_string())?;
        if done.status.code() == Some(2) && !done.stdout.is_empty() {
            return Ok(());
        }
        succeeded(&arguments, &done)
    }

    fn run(&self, arguments: &[&str], input: &str) -> Result<()> {
        succeeded(arguments, &self.output(arguments, input)?)
    }

    fn output(&self, arguments: &[&str], input: &str) -> Result<Output> {
        let mut command = self.command(arguments)?;
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let mut stdin = child.stdin.take().context("the input is piped")?;
        stdin.write_all(input.as_bytes())?;
        drop(stdin);
        Ok(child.wait_with_output()?)
    }
}

fn succeeded(arguments: &[&str], done: &Output) -> Result<()> {
    ensure!(
        done.status.success(),
        "`{}` failed: {}",
        arguments.join(" "),
        String::from_utf8_lossy(&done.stderr)
    );
    Ok(())
}
