//! A job's view, as bubblewrap's arguments and environment.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::process::Command;

use interlock_host::paths::PathKind;
use interlock_host::programs::SOCKET_VARIABLE;
use interlock_host::sys;
use rustix::fs::{MemfdFlags, memfd_create};

use super::view::View;
use crate::access::Access;
use crate::bubblewrap::mount_table::Mount;
use crate::equipment::Equipment;
use crate::job::Supplied;
use crate::options::Tier;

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

enum Step<'v> {
    Planned(&'v Mount),
    Supplied(&'v Supplied),
}

pub(super) fn add_mounts(
    command: &mut Command,
    view: &View<'_>,
    work_dir: &Path,
) -> io::Result<()> {
    let table = &view.table;
    for dir in &table.private {
        command.arg("--tmpfs").arg(dir.as_os_str());
    }
    let mut steps: Vec<(&Path, _)> = Vec::new();
    steps.extend(
        table
            .mounts
            .iter()
            .map(|(path, mount)| (&**path, Step::Planned(mount))),
    );
    steps.extend(
        view.supplied
            .iter()
            .map(|supplied| (&*supplied.inside, Step::Supplied(supplied))),
    );
    // Parents go before children. The sort is stable, so what is supplied goes over a mount at the same path.
    steps.sort_by_key(|(path, _)| *path);

    // The supervisor writes for the command, wherever that may be done.
    let [bind, bind_try] = match table.tier() {
        Tier::Supervisor => ["--ro-bind", "--ro-bind-try"],
        Tier::Mounts => ["--bind", "--bind-try"],
    };
    let mut unreadable = None;
    let mut hidden_dirs = Vec::new();
    for (path, step) in steps {
        match step {
            Step::Supplied(Supplied { source, access, .. }) => match access {
                // The host has nothing at such a path, and so no rule is about it.
                Access::Writable if path.starts_with(table.own_dir()) => {
                    command.arg("--bind").arg(source)
                }
                Access::Writable => command.arg(bind).arg(source),
                Access::ReadOnly => command.arg("--ro-bind").arg(source),
                Access::Hidden => continue,
            },
            Step::Planned(mount) => match (mount.access, mount.kind) {
                (Access::Writable, PathKind::Dir) => command.arg(bind).arg(path),
                // An entry of a sealed folder may have gone since the plan was made.
                (Access::Writable, PathKind::File) => command.arg(bind_try).arg(path),
                (Access::ReadOnly, _) => command.arg("--ro-bind").arg(path),
                (Access::Hidden, PathKind::File) => {
                    let file = match view.stand_ins.get(path).or(unreadable.as_ref()) {
                        Some(file) => file,
                        None => &*unreadable.insert(unreadable_file(work_dir)?),
                    };
                    command.arg("--ro-bind").arg(file)
                }
                (Access::Hidden, PathKind::Dir) => {
                    hidden_dirs.push(path);
                    let has_exceptions = table.beneath(path).next().is_some();
                    let mode = if has_exceptions { "0555" } else { "0000" };
                    command.args(["--perms", mode, "--tmpfs"])
                }
            },
        };
        command.arg(path);
    }
    // They stay writable until here, so that bubblewrap can make mount points in them.
    for dir in hidden_dirs {
        command.arg("--remount-ro").arg(dir);
    }
    Ok(())
}

/// Shows the equipment's files, and gives the descriptors that hold their bytes. What is hidden stays so.
pub(super) fn add_files(
    command: &mut Command,
    view: &View<'_>,
    equipment: &Equipment,
) -> io::Result<Vec<OwnedFd>> {
    let mut descriptors = Vec::new();
    for (path, bytes) in &equipment.files {
        if view.table.mounted(path) == Some(Access::Hidden) {
            continue;
        }
        let mut file = File::from(memfd_create("interlock", MemfdFlags::CLOEXEC)?);
        file.write_all(bytes)?;
        file.rewind()?;
        command
            .arg("--ro-bind-data")
            .arg(file.as_raw_fd().to_string())
            .arg(path.as_os_str());
        descriptors.push(file.into());
    }
    Ok(descriptors)
}

/// An empty file that nobody may read, to mount over each hidden one without a stand-in.
fn unreadable_file(work_dir: &Path) -> io::Result<PathBuf> {
    let path = work_dir.join("unreadable");
    if !path.exists() {
        sys::private_file().create(true).append(true).open(&path)?;
    }
    sys::set_mode(&path, 0)?;
    Ok(path)
}

pub(super) fn set_variables(
    command: &mut Command,
    view: &View<'_>,
    equipment: &Equipment,
    variables: Vec<(String, OsString)>,
) {
    let given = variables.iter().rfind(|(name, _)| *name == "PATH");
    let rest = match given {
        Some((_, path)) => Some(path.clone()),
        None => std::env::var_os("PATH"),
    };
    let mut search_path = view.programs_dir().into_os_string();
    search_path.push(":");
    match rest {
        Some(rest) if !rest.is_empty() => search_path.push(rest),
        // An empty entry would mean the current folder.
        _ => search_path.push("/usr/bin:/bin"),
    }
    for name in DROPPED_VARIABLES {
        command.env_remove(name);
    }
    for (name, value) in &equipment.variables {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
        .envs(variables)
        .env("PATH", search_path)
        .env("TMPDIR", "/tmp");
}
