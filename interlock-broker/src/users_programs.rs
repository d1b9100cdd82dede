//! Runs the user's own `git`, `ssh` and `gh` outside the sandbox, with the user's credentials.

use std::env;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use interlock_host::paths::RealPath;
use interlock_host::sys;

const MAX_OUTPUT_BYTES: u64 = 64 << 20;
/// They would point git at the repository that the broker was started in.
const REPOSITORY_VARIABLES: &str = "GIT_DIR GIT_COMMON_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY \
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_NAMESPACE GIT_GRAFT_FILE GIT_SHALLOW_FILE";

/// The programs on `PATH`, less those that a confined command can change.
#[derive(Clone)]
pub(crate) struct UsersPrograms {
    writable: Vec<RealPath>,
}

impl UsersPrograms {
    pub(crate) fn avoiding(writable: Vec<RealPath>) -> Self {
        Self { writable }
    }

    fn is_writable(&self, path: &Path) -> bool {
        let real = RealPath::resolve(path);
        self.writable.iter().any(|place| real.starts_with(place))
    }

    /// Whether a confined command could change the repository that git finds by this path.
    pub(crate) fn may_write_repository(&self, path: &Path) -> bool {
        let path = RealPath::resolve(path);
        // Git tries both.
        self.is_writable(&path.join(".git")) || self.is_writable(&path.with_added_extension("git"))
    }

    fn search_path(&self) -> io::Result<OsString> {
        let given = env::var_os("PATH").unwrap_or_default();
        let dirs =
            env::split_paths(&given).filter(|dir| dir.is_absolute() && !self.is_writable(dir));
        env::join_paths(dirs).map_err(io::Error::other)
    }

    /// The terminal is the confined command's, so the program never prompts there.
    pub(crate) fn command(&self, name: &str) -> io::Result<Command> {
        let search_path = self.search_path()?;
        let mut found =
            which::which_in_global(name, Some(search_path.clone())).map_err(io::Error::other)?;
        let program = found.find(|program| !self.is_writable(program));
        let program = program.ok_or_else(|| io::Error::other(format!("{name} is not on PATH")))?;
        let mut command = sys::in_own_group(Command::new(program));
        for variable in REPOSITORY_VARIABLES.split_whitespace() {
            command.env_remove(variable);
        }
        command
            .current_dir("/")
            .env("PATH", search_path)
            .stdin(Stdio::null());
        command.envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("SSH_ASKPASS_REQUIRE", "force"),
        ]);
        if env::var_os("SSH_ASKPASS").is_none() {
            command.env("SSH_ASKPASS", "false");
        }
        Ok(command)
    }
}

/// What a command prints, whether or not it succeeds. It is killed when the time is up.
pub(crate) fn output_in_time(mut command: Command, limit: Duration) -> io::Result<Vec<u8>> {
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let mut pipe = child
        .stdout
        .take()
        .expect("it was piped")
        .take(MAX_OUTPUT_BYTES);
    let (sender, receiver) = mpsc::channel();
    let reader = std::thread::Builder::new().spawn(move || {
        let mut output = Vec::new();
        // Nobody listens once the time is up.
        _ = sender.send(pipe.read_to_end(&mut output).map(|_| output));
    });
    let output = reader.and_then(|_| {
        let too_slow =
            || io::Error::other(format!("it did not answer in {} seconds", limit.as_secs()));
        receiver
            .recv_timeout(limit)
            .unwrap_or_else(|_| Err(too_slow()))
    });
    sys::kill_group(child.id());
    child.wait()?;
    output
}
