//! Carries out a plan with bubblewrap.

mod git_settings;
mod mounts;
mod streams;
mod sweeper;
mod watch;

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::signal::{SigSet, Signal};

use self::git_settings::GitSettings;
use self::sweeper::Sweeper;
use self::watch::{Guarded, Watch};
use super::{Access, Bind, ENTER, Job, Options, Plan, SOCKET_VARIABLE, SWEEP};
use crate::{Error, IoContext, Result, programs, project};

/// The first descriptor after the standard streams.
const FIRST_INHERITED: i32 = 3;

/// Variables that lead to programs outside, which would act for the agent.
const DROPPED_VARIABLES: &[&str] = &[
    "SSH_AUTH_SOCK",
    "GPG_AGENT_INFO",
    "DBUS_SESSION_BUS_ADDRESS",
    "DOCKER_HOST",
    "TMUX",
    "STY",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    SOCKET_VARIABLE,
];

const REMEDY: &str = "on Ubuntu, load the AppArmor profile `bwrap-userns-restrict` from the package `apparmor-profiles`; \
    in a container, permit user namespaces";

fn signals() -> SigSet {
    [
        Signal::SIGINT,
        Signal::SIGQUIT,
        Signal::SIGTERM,
        Signal::SIGHUP,
    ]
    .into_iter()
    .collect()
}

/// Leaves interrupts to the confined command, and to the thread that waits for it. Call it while there is one thread.
///
/// bubblewrap inherits the mask, so Ctrl-C does not kill it from under a command that handles Ctrl-C.
pub fn hold_signals() {
    signals().thread_block().expect("the signals are valid");
}

/// Becomes the confined command or the sweeper, or says why it cannot.
pub fn enter(role: &[OsString]) -> Error {
    signals().thread_unblock().expect("the signals are valid");
    match role {
        [role, list] if role == SWEEP => sweeper::sweep(list.into()),
        [role, program, arguments @ ..] if role == ENTER => Error::Io {
            action: "run",
            path: program.into(),
            cause: Command::new(program).args(arguments).exec(),
        },
        _ => Error::Refused("there is no command".into()),
    }
}

/// A bubblewrap that lies outside all that a confined command may write.
pub fn find_program(options: &Options) -> Result<PathBuf> {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let writable = || {
        [&options.root]
            .into_iter()
            .chain(&options.writable)
            .chain(&home)
    };
    let is_safe =
        |path: &PathBuf| !writable().any(|folder| folder.is_absolute() && path.starts_with(folder));
    let found = which::which_all("bwrap")
        .into_iter()
        .flatten()
        .filter_map(|path| path.canonicalize().ok())
        .find(is_safe);
    found.ok_or_else(|| {
        Error::Refused("this host cannot confine: install the system package `bubblewrap`".into())
    })
}

fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.args([
        "--unshare-user",
        "--unshare-pid",
        "--unshare-ipc",
        "--cap-drop",
        "ALL",
        "--die-with-parent",
    ]);
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    command
}

/// Tries a real namespace, and says why this host cannot confine if it fails.
pub fn probe() -> Result<()> {
    let program = find_program(&Options::default())?;
    let done = isolated(&program)
        .args(["/bin/sh", "-c", ":"])
        .stdin(Stdio::null())
        .output()
        .doing("run", &program)?;
    let said = String::from_utf8_lossy(&done.stderr);
    if done.status.success() {
        Ok(())
    } else {
        Err(Error::Refused(format!(
            "this host cannot confine ({}); {REMEDY}",
            said.trim()
        )))
    }
}

/// Starts the commands of one sandbox, and watches each to its end.
pub struct Runner {
    bubblewrap: PathBuf,
    workspace: PathBuf,
    git_settings: GitSettings,
    sweeper: Option<Sweeper>,
    is_closed: AtomicBool,
}

impl Runner {
    pub fn new(
        bubblewrap: PathBuf,
        plan: &Plan,
        options: &Options,
        workspace: &Path,
        list_to_sweep: Option<&Path>,
    ) -> Result<Self> {
        Ok(Self {
            bubblewrap,
            workspace: workspace.into(),
            git_settings: if options.is_throwaway {
                GitSettings::default()
            } else {
                GitSettings::of(plan, workspace)
            },
            sweeper: list_to_sweep
                .map(Sweeper::start)
                .transpose()
                .doing("start", "this program")?,
            is_closed: AtomicBool::new(false),
        })
    }

    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
    }

    fn check_is_open(&self) -> Result<()> {
        if self.is_closed.load(Ordering::Acquire) {
            Err(Error::Refused("the run has ended".into()))
        } else {
            Ok(())
        }
    }

    pub fn run(&self, plan: &Plan, job: Job<'_>) -> Result<u8> {
        self.check_is_open()?;
        let forwarded = job.output.is_none().then(signals);
        let (status, status_writer) = io::pipe().doing("make", "a pipe")?;
        let (command, passed) = self.command(plan, job, status_writer.into())?;
        let guarded = Guarded::of(plan);
        let child = spawn_with_only(command, passed).doing("run", &self.bubblewrap)?;
        let mut undone = Vec::new();
        let ended = Watch::new(self, child, status, guarded).until_exit(forwarded, &mut undone);
        // Only now is nothing left that could write them again.
        self.git_settings.undo_unsafe_changes(&mut undone)?;
        let ended = ended?;
        if !undone.is_empty() {
            return Err(git_settings::refusal("", &undone));
        }
        ended.ok_or_else(|| {
            let unexplained = || {
                Error::Refused("bubblewrap could not set the sandbox up, so nothing was run".into())
            };
            probe().err().unwrap_or_else(unexplained)
        })
    }

    /// The bubblewrap that runs a job, and reports to `status`, with the descriptors that it names.
    fn command(
        &self,
        plan: &Plan,
        mut job: Job<'_>,
        status: OwnedFd,
    ) -> Result<(Command, Vec<OwnedFd>)> {
        let entry = entry_program(plan, &job)?;
        let first_words = entry
            .as_ref()
            .map(|entry| [quickest_to_start(plan, entry), ENTER.into()]);
        job.binds
            .extend(entry.into_iter().chain(program_out_of_sight(plan, &job)));

        let mut command = isolated(&self.bubblewrap);
        mounts::add_mounts(&mut command, plan, &job.binds, &self.workspace)
            .doing("write", &self.workspace)?;
        command
            .args((!plan.has_network).then_some("--unshare-net"))
            .arg("--chdir")
            .arg(job.folder);
        set_variables(&mut command, plan, job.variables);

        let mut passed = vec![("--json-status-fd", status)];
        if let Some(sweeper) = &self.sweeper {
            passed.push(("--sync-fd", sweeper.lifeline().doing("make", "a socket")?));
        }
        if let Some((out, err)) = job.output {
            command
                .arg("--new-session")
                .stdin(Stdio::null())
                .stdout(out)
                .stderr(err);
        } else {
            command.stdin(streams::safe_input(plan)?);
            if File::open("/dev/tty").is_ok() {
                passed.push((
                    "--seccomp",
                    streams::terminal_filter().doing("make", "the terminal's filter")?,
                ));
            }
        }
        for (flag, descriptor) in &passed {
            command.arg(flag).arg(descriptor.as_raw_fd().to_string());
        }
        command
            .arg("--")
            .args(first_words.into_iter().flatten())
            .args(job.command);
        Ok((
            command,
            passed
                .into_iter()
                .map(|(_, descriptor)| descriptor)
                .collect(),
        ))
    }
}

/// Hands these descriptors over, and no others: one of a folder would lead past every mount.
///
/// Choosing them in the child would take a fork, which is slow for a program of this size.
fn spawn_with_only(mut command: Command, passed: Vec<OwnedFd>) -> io::Result<Child> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    close_fds::set_fds_cloexec(FIRST_INHERITED, &[]);
    for descriptor in &passed {
        fcntl(descriptor, FcntlArg::F_SETFD(FdFlag::empty()))?;
    }
    command.spawn()
}

fn programs_folder(plan: &Plan) -> PathBuf {
    plan.own_folder().join("bin")
}

/// This program, to start the job inside and to be on its `PATH`.
fn entry_program(plan: &Plan, job: &Job<'_>) -> Result<Option<Bind>> {
    let source = std::env::current_exe().doing("find", "this program")?;
    // A job of the broker's starts later, when this program may have been upgraded or rewritten by the agent.
    let is_intact =
        job.output.is_none() || source.exists() && plan.access(&source) != Access::Writable;
    let destination = programs_folder(plan).join(programs::MAIN);
    Ok(is_intact.then_some(Bind {
        source,
        destination,
        access: Access::ReadOnly,
    }))
}

/// The hook's program can start a job too, where the sandbox shows it and lets nobody change it.
fn quickest_to_start(plan: &Plan, entry: &Bind) -> PathBuf {
    let hook = programs::beside(&entry.source, programs::HOOK).map(|hook| project::resolve(&hook));
    hook.filter(|hook| plan.access(hook) == Access::ReadOnly)
        .unwrap_or_else(|| entry.destination.clone())
}

/// The temporary folders are private, so a program in the host's has to be brought in.
fn program_out_of_sight(plan: &Plan, job: &Job<'_>) -> Option<Bind> {
    let file = project::normalize(&job.folder.join(job.command.first()?));
    let is_needed = plan.is_out_of_sight(&file)
        && file.is_file()
        && plan.is_out_of_sight(&project::resolve(&file));
    is_needed.then(|| Bind::in_place(file))
}

fn set_variables(command: &mut Command, plan: &Plan, variables: Vec<(&str, OsString)>) {
    let given = variables
        .iter()
        .find(|(name, _)| *name == "PATH")
        .map(|(_, path)| path.clone());
    // An empty entry would mean the current folder.
    let rest = given
        .or_else(|| std::env::var_os("PATH"))
        .filter(|path| !path.is_empty());
    let mut search_path = programs_folder(plan).into_os_string();
    search_path.push(":");
    search_path.push(rest.unwrap_or_else(|| "/usr/bin:/bin".into()));
    DROPPED_VARIABLES
        .iter()
        .for_each(|name| _ = command.env_remove(name));
    command
        .envs(variables)
        .env("PATH", search_path)
        .env("TMPDIR", "/tmp");
}
