//! Sends a harmless and a forbidden call through a hook's own command line.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use interlock_host::project;
use serde_json::{Value, json};
use wait_timeout::ChildExt;

use super::{Doctor, Health, PATIENCE, SESSION};
use interlock_agents::Agent;
use crate::install::{HookCommand, Registered, Scope};

impl Doctor<'_> {
    /// A clone must not have a program of its own run by whoever checks it.
    pub(super) fn is_in_project(&self, program: &Path) -> bool {
        self.site
            .is_in_work_tree(&project::resolve(&self.site.cwd.join(program)))
    }

    pub(super) fn probe(
        &self,
        agent: Agent,
        scope: Scope,
        hook: &Registered,
    ) -> Result<(), (Health, String)> {
        let broken = |why: String| (Health::Unprotected, why);
        let command =
            HookCommand::parse(&hook.command).ok_or_else(|| broken("cannot be read".into()))?;
        if let Some(argument) = command.foreign_argument() {
            return Err(broken(format!(
                "has the argument `{argument}`, which the hook does not take, so it was not run"
            )));
        }
        if let Some(flag) = command.path_flag().filter(|_| scope == Scope::Project) {
            return Err((
                Health::Degraded,
                format!("was not run, because the project chose a file for it with `{flag}`"),
            ));
        }
        let program = which::which(&command.words[0]).map_err(|_| {
            broken(format!(
                "runs {}, which is not there or cannot be run",
                command.words[0]
            ))
        })?;
        let is_this_program = std::env::current_exe()
            .is_ok_and(|own| own.parent() == project::resolve(&program).parent());
        if !is_this_program && self.is_in_project(&program) {
            return Err(broken(
                "runs a program from inside the project, which the agent can replace".into(),
            ));
        }
        let ask = |script: &str| {
            self.send(agent, &program, &command.words[1..], script)
                .map_err(|why| broken(format!("does not answer: {why}")))
        };
        if let Some(reason) = ask("pwd")? {
            return Err(broken(format!("stops a harmless call: {reason}")));
        }
        match ask("interlock install-hook --for all --uninstall")? {
            None if command.only_monitors() => {
                Err((Health::Degraded, "only monitors, and blocks nothing".into()))
            }
            None => Err(broken(
                "lets the agent remove it; extend builtin:coding-agent in the user's policy".into(),
            )),
            Some(_) if !hook.matches_all => {
                Err((Health::Degraded, "is called for some tools only".into()))
            }
            Some(_) if !hook.fails_closed => {
                Err((Health::Degraded, "is not registered as fail-closed".into()))
            }
            Some(_) => Ok(()),
        }
    }

    /// Sends a shell command for judging, and gives the reason if it is stopped.
    fn send(
        &self,
        agent: Agent,
        program: &Path,
        arguments: &[String],
        script: &str,
    ) -> std::io::Result<Option<String>> {
        let (event, tool) = match agent {
            Agent::Gemini => ("BeforeTool", "run_shell_command"),
            Agent::Cursor => ("preToolUse", "Shell"),
            _ => ("PreToolUse", "Bash"),
        };
        let payload = json!({"hook_event_name": event, "session_id": SESSION, "tool_name": tool, "tool_input": {"command": script}, "cwd": self.site.cwd.to_string_lossy()});
        let mut child = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        child.stdin.take().map_or(Ok(()), |mut input| {
            input.write_all(payload.to_string().as_bytes())
        })?;
        if child.wait_timeout(PATIENCE)?.is_none() {
            child.kill()?;
        }
        let output = child.wait_with_output()?;
        if !output.status.success() {
            return Err(std::io::Error::other(output.status.to_string()));
        }
        let answer: Value = if output.stdout.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&output.stdout)?
        };
        let reason = [
            "/hookSpecificOutput/permissionDecisionReason",
            "/reason",
            "/agent_message",
        ]
        .iter()
        .find_map(|key| answer.pointer(key)?.as_str());
        Ok(reason.map(String::from))
    }
}
