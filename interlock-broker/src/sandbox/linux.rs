//! Carries out a plan with bubblewrap.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicBool;

use command_fds::{CommandFdExt, FdMapping};
use nix::sys::signal::{SigSet, Signal};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::watch::{Guarded, Watch};
use super::{Access, ENTER, INSIDE, Job, Options, Plan, SOCKET_VARIABLE};
use crate::{Error, IoContext, Result, project, sys};

const STATUS_FD: i32 = 3;
const FILTER_FD: i32 = 4;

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
    [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGHUP].into_iter().collect()
}

/// bubblewrap inherits the mask, so Ctrl-C does not kill it from under a command that handles Ctrl-C.
pub fn hold_signals() {
    signals().thread_block().expect("the signals are valid");
}

/// Becomes the confined command, or says why it cannot.
pub fn enter(command: &[OsString]) -> Error {
    let Some((program, arguments)) = command.split_first() else { return Error::Refused("there is no command".into()) };
    signals().thread_unblock().expect("the signals are valid");
    Error::Io { action: "run", path: program.into(), cause: Command::new(program).args(arguments).exec() }
}

/// A bubblewrap that lies outside all that a confined command may write.
pub fn find_program(options: &Options) -> Result<PathBuf> {
    let is_safe = |path: &PathBuf| {
        let home = std::env::home_dir().filter(|home| home.parent().is_some());
        ![&options.root]
            .into_iter()
            .chain(&options.writable)
            .chain(&home)
            .any(|folder| folder.is_absolute() && path.starts_with(folder))
    };
    let found =
        which::which_all("bwrap").into_iter().flatten().filter_map(|path| path.canonicalize().ok()).find(is_safe);
    found.ok_or_else(|| Error::Refused("this host cannot confine: install the system package `bubblewrap`".into()))
}

fn isolated(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--die-with-parent"]);
    command.args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
    command
}

/// Tries a real namespace, and says why this host cannot confine if it fails.
pub fn probe() -> Result<()> {
    let program = find_program(&Options::default())?;
    let done = isolated(&program).args(["/bin/sh", "-c", ":"]).stdin(Stdio::null()).output().doing("run", &program)?;
    let said = String::from_utf8_lossy(&done.stderr);
    if done.status.success() {
        Ok(())
    } else {
        Err(Error::Refused(format!("this host cannot confine ({}); {REMEDY}", said.trim())))
    }
}

fn add_mounts(
    command: &mut Command,
    plan: &Plan,
    workspace: &Path,
    binds: &[(PathBuf, PathBuf, bool)],
) -> io::Result<()> {
    plan.private.iter().for_each(|folder| _ = command.arg("--tmpfs").arg(folder));
    let mut steps: Vec<_> =
        plan.mounts.iter().map(|(path, mount)| (path, path, mount.access, mount.is_folder)).collect();
    steps.extend(binds.iter().map(|(from, to, is_writable)| {
        (to, from, if *is_writable { Access::Writable } else { Access::ReadOnly }, false)
    }));
    steps.sort_by_key(|(path, ..)| *path);
    let mut emptied = Vec::new();
    for (path, source, access, is_folder) in steps {
        match access {
            // An entry of a sealed folder may have gone since the plan was made.
            Access::Writable if !is_folder && source == path => command.arg("--bind-try").args([source, path]),
            Access::Writable => command.arg("--bind").args([source, path]),
            Access::ReadOnly => command.arg("--ro-bind").args([source, path]),
            Access::Hidden if is_folder => {
                emptied.push(path);
                let has_exceptions = plan.beneath(path).next().is_some();
                command.args(["--perms", if has_exceptions { "0555" } else { "0000" }, "--tmpfs"]).arg(path)
            }
            Access::Hidden => command.arg("--ro-bind").args([&unreadable_file(workspace)?, path]),
        };
    }
    emptied.iter().for_each(|folder| _ = command.arg("--remount-ro").arg(folder));
    Ok(())
}

fn unreadable_file(workspace: &Path) -> io::Result<PathBuf> {
    let path = workspace.join("unreadable");
    if !path.exists() {
        sys::private_file().create(true).append(true).open(&path)?;
    }
    sys::set_mode(&path, 0)?;
    Ok(path)
}

/// A filter that stops a command from typing into the terminal that it shares with the user's shell.
fn terminal_filter() -> io::Result<OwnedFd> {
    const X32_IOCTL: i64 = 0x4000_0202;
    let build = || {
        let rule = |request| {
            SeccompRule::new(vec![SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, request)?])
        };
        #[allow(clippy::useless_conversion, clippy::unnecessary_cast, reason = "the type differs between C libraries")]
        let rules = vec![rule(nix::libc::TIOCSTI as u64)?, rule(nix::libc::TIOCLINUX as u64)?];
        let calls = [(nix::libc::SYS_ioctl, rules.clone()), (X32_IOCTL, rules)].into();
        let refuse = SeccompAction::Errno(nix::libc::EPERM as u32);
        BpfProgram::try_from(SeccompFilter::new(
            calls,
            SeccompAction::Allow,
            refuse,
            std::env::consts::ARCH.try_into()?,
        )?)
    };
    let (reader, mut writer) = io::pipe()?;
    for step in build().map_err(io::Error::other)? {
        writer.write_all(&[&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat())?;
    }
    Ok(reader.into())
}

pub fn run(plan: &Plan, workspace: &Path, mut job: Job<'_>, is_closed: &AtomicBool) -> Result<u8> {
    let this_program = std::env::current_exe().doing("find", "this program")?;
    let inside = Path::new(INSIDE).join("bin");
    let forwards_signals = job.output.is_none();
    // A job of the broker's starts later, when this program may have been upgraded or rewritten by the agent.
    let has_entry = forwards_signals || this_program.exists() && plan.access(&this_program) != Access::Writable;
    job.binds.extend(has_entry.then(|| (this_program, inside.join("interlock"), false)));
    // The temporary folders are private, so a program in the host's has to be brought in.
    let program = job.command.first().map(|program| project::normalize(&job.folder.join(program)));
    let program = program.filter(|file| file.is_file() && plan.is_out_of_sight(&project::resolve(file)));
    job.binds.extend(program.filter(|file| plan.is_out_of_sight(file)).map(|file| (file.clone(), file, false)));
    let path = job
        .variables
        .iter()
        .find(|(name, _)| *name == "PATH")
        .map(|(_, path)| path.clone())
        .or_else(|| std::env::var_os("PATH"))
        // An empty entry would mean the current folder.
        .filter(|path| !path.is_empty());
    let path = [inside.as_os_str(), ":".as_ref(), &path.unwrap_or_else(|| "/usr/bin:/bin".into())]
        .into_iter()
        .collect::<OsString>();

    let mut command = isolated(&plan.program);
    add_mounts(&mut command, plan, workspace, &job.binds).doing("write", workspace)?;
    command.args((!plan.has_network).then_some("--unshare-net")).arg("--chdir").arg(job.folder);
    DROPPED_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    command.envs(job.variables).env("PATH", path).env("TMPDIR", "/tmp");

    let (status, status_writer) = io::pipe().doing("make", "a pipe")?;
    let mut passed = vec![FdMapping { parent_fd: status_writer.into(), child_fd: STATUS_FD }];
    command.args(["--json-status-fd", &STATUS_FD.to_string()]);
    if forwards_signals {
        command.stdin(safe_input(plan)?);
    }
    if let Some((out, err)) = job.output {
        command.arg("--new-session").stdin(Stdio::null()).stdout(out).stderr(err);
    } else if File::open("/dev/tty").is_ok() {
        passed.push(FdMapping {
            parent_fd: terminal_filter().doing("make", "the terminal's filter")?,
            child_fd: FILTER_FD,
        });
        command.args(["--seccomp", &FILTER_FD.to_string()]);
    }
    command.arg("--");
    if has_entry {
        command.arg(inside.join("interlock")).arg(ENTER);
    }
    command.args(job.command);
    command.fd_mappings(passed).expect("the descriptors differ");
    // An inherited descriptor of a folder would lead past every mount.
    close_fds::set_fds_cloexec(STATUS_FD, &[]);

    let guarded = Guarded::of(plan);
    let child = command.spawn().doing("run", &plan.program)?;
    // The command holds the pipes' other ends.
    drop(command);
    let ended = Watch::new(child, status, guarded).until_exit(forwards_signals.then(signals), is_closed)?;
    ended.ok_or_else(|| {
        let unexplained = || Error::Refused("bubblewrap could not set the sandbox up, so nothing was run".into());
        probe().err().unwrap_or_else(unexplained)
    })
}

/// A descriptor can be opened again, for writing and past every mount. So a file that the command
/// may not write reaches it through a pipe, and a folder does not reach it at all.
fn safe_input(plan: &Plan) -> Result<Stdio> {
    let stream = |number: u8| PathBuf::from(format!("/proc/self/fd/{number}"));
    if (0..3).any(|number| stream(number).is_dir()) {
        return Err(Error::Refused("a standard stream is a folder, which would lead out of the sandbox".into()));
    }
    if !stream(0).is_file() || stream(0).read_link().is_ok_and(|file| plan.access(&file) == Access::Writable) {
        return Ok(Stdio::inherit());
    }
    let (reader, mut writer) = io::pipe().doing("make", "a pipe")?;
    std::thread::spawn(move || io::copy(&mut io::stdin(), &mut writer));
    Ok(reader.into())
}
