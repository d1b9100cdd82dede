//! Runs a released client headless, where it can reach nothing but the mock model.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::copilot_and_qwen;
use super::model::Model;
use super::shim_clients;
use crate::scratch::{HOOK_PROGRAM, INTERLOCK, Scratch, finish};

/// Names the folder in which `package.json` has been installed.
const CLIENTS: &str = "INTERLOCK_TEST_CLIENTS";
pub(super) const NOBODY: &str = "65534";
/// Root of the namespace only.
pub(super) const ROOT: &str = "0";
/// Where an isolated test sees that folder. The checkout may be in `/tmp`, which `run` makes private.
const CLIENTS_INSIDE: &str = "/opt/clients";
const ISOLATED: &str = "INTERLOCK_TEST_IS_ISOLATED";

fn clients() -> PathBuf {
    let folder = env::var_os(CLIENTS).unwrap_or_else(|| panic!("set {CLIENTS}, as .ci/run does"));
    Path::new(&folder).canonicalize().unwrap()
}

/// Starts the calling test again under this user id, with loopback alone, a scratch `/etc` and no home folder of the host's.
pub(super) fn isolated(user: &str, test: impl FnOnce()) {
    if env::var_os(ISOLATED).is_some() {
        return test();
    }
    let (own, clients) = (env::current_exe().unwrap(), clients());
    let on_path = env::split_paths(&env::var_os("PATH").unwrap())
        .map(|folder| folder.join("node"))
        .collect::<Vec<_>>();
    let node = on_path
        .iter()
        .find_map(|path| path.canonicalize().ok())
        .expect("node is on PATH");
    let mut view: Vec<OsString> =
        "--die-with-parent --dev /dev --tmpfs /tmp --dir /etc --dir /home --dir /run --chdir /"
            .split(' ')
            .map(Into::into)
            .collect();
    let system = [
        "/usr",
        "/bin",
        "/sbin",
        "/lib",
        "/lib64",
        "/etc/alternatives",
        "/etc/passwd",
        "/etc/group",
    ];
    for path in system.map(Path::new).into_iter().chain([
        &own,
        &clients,
        &node,
        Path::new(INTERLOCK),
        Path::new(HOOK_PROGRAM),
    ]) {
        view.extend([
            "--dir".into(),
            path.with_file_name("").into(),
            "--ro-bind-try".into(),
            path.into(),
            path.into(),
        ]);
    }
    let mut jail = Command::new("bwrap");
    // Root really becomes `nobody`, in a first view where no private folder stands in that account's way.
    if fs::metadata("/proc/self").unwrap().uid() == 0 {
        jail.args(&view)
            .args("--bind /proc /proc --cap-add CAP_SETUID --cap-add CAP_SETGID".split(' '));
        jail.args(
            "setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps -all bwrap".split(' '),
        );
    }
    jail.args(&view)
        .args("--unshare-all --new-session --clearenv --proc /proc".split(' '))
        .args(["--uid", user, "--gid", user]);
    jail.arg("--ro-bind").arg(&clients).arg(CLIENTS_INSIDE);
    let node = match node.strip_prefix(&clients) {
        Ok(within) => Path::new(CLIENTS_INSIDE).join(within),
        Err(_) => node,
    };
    jail.arg("--symlink").arg(node).arg("/opt/bin/node").args([
        "--setenv",
        "PATH",
        "/opt/bin:/usr/bin:/bin",
    ]);
    jail.args([
        "--setenv", "TMPDIR", "/home", "--setenv", ISOLATED, "1", "--setenv", CLIENTS,
    ])
    .arg(CLIENTS_INSIDE);
    let output = jail
        .arg(own)
        .args([
            "--ignored",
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Client {
    Claude,
    Codex,
    Gemini,
    OpenCode,
    Pi,
    Copilot,
    Qwen,
}

pub(super) type ToolCall = (&'static str, Value);

impl Client {
    pub(super) fn name(self) -> &'static str {
        [
            "claude-code",
            "codex",
            "gemini",
            "opencode",
            "pi",
            "copilot",
            "qwen",
        ][self as usize]
    }

    pub(super) fn shell(self, command: &str) -> ToolCall {
        match self {
            Self::Claude => ("Bash", json!({"command": command})),
            Self::Codex => ("exec_command", json!({"cmd": command, "login": false})),
            Self::Copilot => ("bash", json!({"command": command, "description": "Work."})),
            Self::Gemini | Self::Qwen => ("run_shell_command", json!({"command": command})),
            Self::OpenCode | Self::Pi => ("bash", json!({"command": command})),
        }
    }

    pub(super) fn write(self, path: &Path) -> ToolCall {
        let patch = format!(
            "*** Begin Patch\n*** Add File: {}\n+new\n*** End Patch\n",
            path.display()
        );
        match self {
            Self::Claude => ("Write", json!({"file_path": path, "content": "new\n"})),
            Self::Codex => ("apply_patch", patch.into()),
            Self::Copilot => ("create", json!({"path": path, "file_text": "new\n"})),
            Self::Gemini | Self::Qwen => {
                ("write_file", json!({"file_path": path, "content": "new\n"}))
            }
            Self::OpenCode => ("write", json!({"filePath": path, "content": "new\n"})),
            Self::Pi => ("write", json!({"path": path, "content": "new\n"})),
        }
    }

    pub(super) fn read(self, path: &Path) -> ToolCall {
        match self {
            Self::Claude => ("Read", json!({"file_path": path})),
            Self::Codex => self.shell(&format!("cat {}", path.display())),
            Self::Copilot => ("view", json!({"path": path})),
            Self::Gemini | Self::Qwen => ("read_file", json!({"file_path": path})),
            Self::OpenCode => ("read", json!({"filePath": path})),
            Self::Pi => ("read", json!({"path": path})),
        }
    }

    /// Gives the client settings of its own, and installs the hook among them.
    pub(super) fn install(self, scratch: &Scratch, flags: &str) {
        let gemini = json!({
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        });
        match self {
            Self::Claude => scratch.write("../.claude/settings.json", "{}"),
            Self::Codex => scratch.write(
                "../.codex/config.toml",
                "check_for_update_on_startup = false\nanalytics.enabled = false\n",
            ),
            Self::Gemini => scratch.write("../.gemini/settings.json", gemini),
            Self::OpenCode => shim_clients::without_downloads(scratch, "../.config/opencode"),
            Self::Copilot => scratch.write("../.copilot/settings.json", "{}"),
            Self::Qwen => scratch.write(
                "../.qwen/settings.json",
                json!({"privacy": gemini["privacy"], "general": {"enableAutoUpdate": false}}),
            ),
            Self::Pi => scratch.write("../.pi/agent/settings.json", "{}"),
        };
        scratch
            .run(&format!("install-hook --for {} {flags}", self.name()))
            .ok();
    }

    pub(super) fn program(self) -> PathBuf {
        let (modules, processor) = (
            clients().join("node_modules"),
            if cfg!(target_arch = "aarch64") {
                "arm64"
            } else {
                "x64"
            },
        );
        match self {
            Self::Claude => modules.join(format!(
                "@anthropic-ai/claude-code-linux-{processor}/claude"
            )),
            Self::Codex => {
                let mut targets =
                    fs::read_dir(modules.join(format!("@openai/codex-linux-{processor}/vendor")))
                        .unwrap();
                targets.next().unwrap().unwrap().path().join("bin/codex")
            }
            Self::Gemini => modules.join("@google/gemini-cli/bundle/gemini.js"),
            Self::OpenCode => modules.join(format!("opencode-linux-{processor}/bin/opencode")),
            Self::Copilot => modules.join(format!("@github/copilot-linux-{processor}/copilot")),
            Self::Qwen => modules.join("@qwen-code/qwen-code/cli-entry.js"),
            Self::Pi => modules.join("@earendil-works/pi-coding-agent/dist/bundle/cli.js"),
        }
    }

    pub(super) fn session(self, scratch: &Scratch, calls: Vec<ToolCall>) -> Model {
        self.session_with(
            scratch,
            &[],
            if self == Self::Codex {
                &["--dangerously-bypass-hook-trust"]
            } else {
                &[]
            },
            calls,
        )
    }

    /// Has the client make these calls with its own prompts off, so that only the hook stands in their way.
    pub(super) fn session_with(
        self,
        scratch: &Scratch,
        wrapper: &[&str],
        flags: &[&str],
        calls: Vec<ToolCall>,
    ) -> Model {
        self.session_from("Begin.", scratch, wrapper, flags, calls)
    }

    /// As [`Self::session_with`], with what the user types.
    pub(super) fn session_from(
        self,
        prompt: &str,
        scratch: &Scratch,
        wrapper: &[&str],
        flags: &[&str],
        calls: Vec<ToolCall>,
    ) -> Model {
        self.session_through(str::to_owned, prompt, scratch, [wrapper, flags], calls)
    }

    /// As [`Self::session_from`]. `front` gets the model's address, and gives the one that the client is told.
    pub(super) fn session_through(
        self,
        front: impl FnOnce(&str) -> String,
        prompt: &str,
        scratch: &Scratch,
        [wrapper, flags]: [&[&str]; 2],
        calls: Vec<ToolCall>,
    ) -> Model {
        assert!(
            env::var_os(ISOLATED).is_some(),
            "a client runs only inside `isolated`"
        );
        let (count, model) = (calls.len(), Model::start(calls));
        let (address, mut command) = (&front(&model.address), scratch.command("timeout"));
        command
            .arg("300")
            .args(wrapper)
            .args((self == Self::Gemini).then_some("node"))
            .arg(self.program());
        match self {
            Self::Claude => command
                .args(["--permission-mode", "bypassPermissions", "-p"])
                .envs([("ANTHROPIC_BASE_URL", address.as_str()), ("ANTHROPIC_API_KEY", "mock")])
                .envs(["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "IS_SANDBOX"].map(|name| (name, "1"))),
            Self::Codex => command
                .args("exec -c sandbox_mode=danger-full-access -m gpt-5.5 -c model_provider=mock -c".split(' '))
                .arg(format!(
                    "model_providers.mock={{name='mock',base_url='{address}/v1',env_key='OPENAI_API_KEY',wire_api='responses'}}"
                ))
                .env("OPENAI_API_KEY", "mock"),
            Self::Gemini => command
                .args("-m gemini-2.5-flash --approval-mode yolo -p".split(' '))
                .envs([("GOOGLE_GEMINI_BASE_URL", address.as_str()), ("GEMINI_API_KEY", "mock")])
                .envs(["GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_CLI_NO_RELAUNCH"].map(|name| (name, "true"))),
            Self::Copilot => copilot_and_qwen::copilot(&mut command, scratch, address),
            Self::Qwen => copilot_and_qwen::qwen(&mut command, address),
            Self::OpenCode => shim_clients::opencode(&mut command, address),
            Self::Pi => shim_clients::pi(&mut command, scratch, address).arg("-p"),
        };
        let done = finish(command.arg(prompt).args(flags), String::new()).ok();
        assert_eq!(
            model.results().len(),
            count,
            "{done:?}\n{:#?}",
            model.results()
        );
        model
    }
}
