//! The `git` that a confined command finds first. It runs the real one, in a window if that may
//! change a work tree.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use interlock_host::files::{FileError, IoContext};
use interlock_host::programs;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use super::offer::{SHIM_NAME, real_git};
use super::protocol::Opened;
use crate::server::{Client, ClientError};

/// Git's commands that check nothing out. Any other name may be an alias for one that does.
const WITHOUT_WINDOW: &[&str] = &[
    "add",
    "archive",
    "blame",
    "branch",
    "bundle",
    "cat-file",
    "check-attr",
    "check-ignore",
    "cherry",
    "clean",
    "clone",
    "commit",
    "commit-tree",
    "config",
    "count-objects",
    "credential",
    "describe",
    "diff",
    "diff-files",
    "diff-index",
    "diff-tree",
    "fetch",
    "for-each-ref",
    "format-patch",
    "fsck",
    "gc",
    "grep",
    "hash-object",
    "help",
    "init",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "maintenance",
    "merge-base",
    "merge-tree",
    "mktree",
    "mv",
    "name-rev",
    "notes",
    "push",
    "range-diff",
    "reflog",
    "remote",
    "repack",
    "rev-list",
    "rev-parse",
    "rm",
    "shortlog",
    "show",
    "show-ref",
    "status",
    "submodule",
    "symbolic-ref",
    "tag",
    "update-index",
    "update-ref",
    "var",
    "version",
    "write-tree",
];
/// These write each file once, and do not look at it again.
const IN_ONE_PASS: &[&str] = &["reset", "restore", "worktree"];
/// Git's own options whose value may be the next argument.
const OPTIONS_WITH_VALUE: &[&str] = &[
    "-C",
    "-c",
    "--attr-source",
    "--config-env",
    "--git-dir",
    "--namespace",
    "--work-tree",
];

const EXEC_PATH: &str = "GIT_EXEC_PATH";

const WAY_ON: &str = "both sides changed generated files. Resolve their sources, run `interlock generate`, and `git add` \
    the result. Then go on with `git rebase --continue` or the like, or commit";

/// Why the shim could not do its part.
#[derive(Debug, thiserror::Error)]
pub enum ShimError {
    /// There is no other `git`.
    #[error("git is not installed, or not on PATH")]
    NoGit,
    /// Git cannot be run.
    #[error(transparent)]
    File(#[from] FileError),
    /// The broker did not answer.
    #[error(transparent)]
    Broker(#[from] ClientError),
}

/// How a git command ended.
pub struct Ended {
    /// The exit code.
    pub code: u8,
    /// What the caller should be told, after all that git has said.
    pub message: Option<String>,
}

/// Whether this program was started under the shim's name.
pub fn is_called(arguments: &[OsString]) -> bool {
    arguments
        .first()
        .is_some_and(|name| Path::new(name).ends_with(SHIM_NAME))
}

/// Git's arguments, up to the name of its command.
#[derive(Debug, PartialEq, Eq)]
struct Invocation<'a> {
    options: &'a [OsString],
    command: &'a OsStr,
    /// Where `-C` leads.
    dir: PathBuf,
}

impl<'a> Invocation<'a> {
    fn of(arguments: &'a [OsString]) -> Option<Self> {
        let mut dir = PathBuf::from(".");
        let mut at = 0;
        while arguments.get(at)?.as_encoded_bytes().starts_with(b"-") {
            if arguments[at] == "-C" {
                dir.push(arguments.get(at + 1)?);
            }
            at += 1 + usize::from(is_among(&arguments[at], OPTIONS_WITH_VALUE));
        }
        Some(Self {
            options: &arguments[..at],
            command: &arguments[at],
            dir,
        })
    }

    /// It is `None` for a command that needs no window.
    fn needing_window(arguments: &'a [OsString]) -> Option<Self> {
        let found = Self::of(arguments)?;
        let next = arguments.get(found.options.len() + 1);
        let only_reads = is_among(found.command, &["stash", "worktree"])
            && next.is_some_and(|word| is_among(word, &["list", "show"]));
        (!is_among(found.command, WITHOUT_WINDOW) && !only_reads).then_some(found)
    }
}

/// Git puts its own folder first on a hook's `PATH`. A commit's hooks must find the shim there, since
/// they set unstaged changes aside. Any other git needs its real folder.
fn choose_exec_path(command: &mut Command, arguments: &[OsString]) {
    let Some(own) = programs::broker_socket().map(|socket| socket.with_file_name("bin")) else {
        return;
    };
    if env::var_os(EXEC_PATH).is_some_and(|dir| own == dir) {
        command.env_remove(EXEC_PATH);
    }
    if Invocation::of(arguments).is_some_and(|found| found.command == "commit") {
        command.env(EXEC_PATH, own);
    }
}

fn is_among(word: &OsStr, list: &[&str]) -> bool {
    list.iter().any(|known| word == *known)
}

/// Runs git with these arguments. It becomes git, and does not return, if no window is needed.
pub fn run(arguments: &[OsString]) -> Result<Ended, ShimError> {
    let program = real_git().ok_or(ShimError::NoGit)?;
    let mut command = Command::new(&program);
    command.args(arguments);
    choose_exec_path(&mut command, arguments);
    let (Some(invocation), Some(socket)) = (
        Invocation::needing_window(arguments),
        programs::broker_socket(),
    ) else {
        return Err(command.exec()).doing("run", &program)?;
    };
    let mut client = Client::connect(&socket, None)?;
    let dir = invocation.dir.canonicalize().unwrap_or_default();
    let opened = client.open_git_window(dir.to_string_lossy().into())?;
    if !opened.is_open {
        return Err(command.exec()).doing("run", &program)?;
    }

    let git = Git {
        program: &program,
        options: invocation.options,
    };
    let mut settings = Vec::new();
    let mut attributes = None;
    if !is_among(invocation.command, IN_ONE_PASS) {
        settings.extend(git.stat_setting());
        attributes = git.attributes(&opened).doing("write", env::temp_dir())?;
    }
    settings.extend(
        attributes
            .as_ref()
            .map(|file| ("core.attributesFile", file.path().as_os_str())),
    );
    // Each worker would finish its last file unseen.
    settings.push(("checkout.workers", OsStr::new("1")));
    add_settings(&mut command, &settings);

    let status = wait_passing_signals(command).doing("run", &program)?;
    let closed = client.close_git_window()?;
    for tree in &closed.written {
        let mut refresh = Command::new(&program);
        // Git mends stale times by itself at its next look, so a failure does no harm.
        _ = output_of(refresh.args(["-C", tree, "update-index", "-q", "--unmerged", "--refresh"]));
    }
    if let Some(refusal) = closed.refusal {
        return Ok(Ended {
            code: 1,
            message: Some(refusal),
        });
    }
    let needs_generating =
        closed.needs_generating || !status.success() && git.has_conflict_in(&opened.generated);
    Ok(Ended {
        code: status
            .code()
            .or(status.signal().map(|signal| 128 + signal))
            .unwrap_or(1) as u8,
        message: needs_generating.then(|| WAY_ON.into()),
    })
}

/// The real git, in the repository that the caller's options name.
struct Git<'g> {
    program: &'g Path,
    options: &'g [OsString],
}

impl Git<'_> {
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program);
        command.args(self.options).args(arguments);
        command
    }

    /// Git notes the inode of the file that it wrote, and the broker lands another. With this setting
    /// git goes by time and size. It is left out if it would hide an edit.
    fn stat_setting(&self) -> Option<(&'static str, &'static OsStr)> {
        let setting = ("core.checkStat", OsStr::new("minimal"));
        let mut list = self.command(&[
            "diff",
            "--name-only",
            "--no-renames",
            "--no-relative",
            "--ignore-submodules",
        ]);
        let edited = output_of(&mut list)?;
        add_settings(&mut list, &[setting]);
        (edited.is_empty() || output_of(&mut list)? == edited).then_some(setting)
    }

    /// The user's attributes, after lines that keep git from merging generated files line by line. It
    /// then reports a conflict and leaves one side's file, which is trusted, in place.
    fn attributes(&self, opened: &Opened) -> io::Result<Option<NamedTempFile>> {
        if opened.generated.is_empty() {
            return Ok(None);
        }
        let mut file = NamedTempFile::with_prefix("interlock-attributes-")?;
        for (patterns, attribute) in [
            (&opened.generated, "-merge"),
            (&opened.not_generated, "!merge"),
        ] {
            for pattern in patterns {
                let quoted = pattern.replace('\\', r"\\").replace('"', "\\\"");
                writeln!(file, "\"/{quoted}\" {attribute}")?;
            }
        }
        if let Some(Ok(text)) = self.users_attributes().map(std::fs::read) {
            file.write_all(&text)?;
        }
        Ok(Some(file))
    }

    fn users_attributes(&self) -> Option<PathBuf> {
        if let Some(named) =
            output_of(&mut self.command(&["config", "--path", "core.attributesFile"]))
        {
            return Some(interlock_host::sys::path_from_bytes(named.trim_ascii_end()).into());
        }
        let dir = env::var_os("XDG_CONFIG_HOME")
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from);
        Some(
            dir.or_else(|| Some(env::home_dir()?.join(".config")))?
                .join("git/attributes"),
        )
    }

    fn has_conflict_in(&self, patterns: &[String]) -> bool {
        let mut list = self.command(&["ls-files", "--unmerged", "--"]);
        list.args(
            patterns
                .iter()
                .map(|pattern| format!(":(top,glob){pattern}")),
        );
        !patterns.is_empty() && output_of(&mut list).is_some_and(|found| !found.is_empty())
    }
}

fn output_of(command: &mut Command) -> Option<Vec<u8>> {
    let done = command.stdin(Stdio::null()).output().ok()?;
    done.status.success().then_some(done.stdout)
}

/// Through the environment, so that the rules about commands see the arguments as they were given.
fn add_settings(command: &mut Command, settings: &[(&str, &OsStr)]) {
    command.envs(interlock_host::git::numbered_settings(
        settings.iter().copied(),
    ));
}

/// Waits for git, which gets the signals that are meant to stop it. The window must outlast it.
fn wait_passing_signals(mut command: Command) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    let git = Pid::from_raw(child.id().cast_signed());
    let signals = SigSet::from_iter([
        Signal::SIGHUP,
        Signal::SIGINT,
        Signal::SIGQUIT,
        Signal::SIGTERM,
    ]);
    signals.thread_block()?;
    std::thread::spawn(move || {
        while let Ok(signal) = signals.wait() {
            // It fails only once git has ended.
            _ = kill(git, signal);
        }
    });
    child.wait()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_may_check_out_gets_a_window() {
        for (line, expected) in [
            ("status --short", None),
            ("--version", None),
            ("-c alias.x=switch log", None),
            ("-C switch diff", None),
            ("stash list", None),
            ("-C", None),
            ("switch main", Some(("switch", "."))),
            ("co main", Some(("co", "."))),
            (
                "--no-pager -C a -c x=y -C b stash pop",
                Some(("stash", "./a/b")),
            ),
        ] {
            let arguments: Vec<_> = line.split(' ').map(OsString::from).collect();
            let found =
                Invocation::needing_window(&arguments).map(|found| (found.command, found.dir));
            assert_eq!(
                found,
                expected.map(|(command, dir)| (OsStr::new(command), dir.into())),
                "{line}"
            );
        }
    }
}
