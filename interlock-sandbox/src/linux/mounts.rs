//! A plan's mounts, as bubblewrap's arguments.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Access, Bind, Mount, Plan};
use interlock_host::sys;

enum Step<'p> {
    Planned(&'p Mount),
    Bound(&'p Bind),
}

pub fn add_mounts(
    command: &mut Command,
    plan: &Plan,
    binds: &[Bind],
    workspace: &Path,
) -> io::Result<()> {
    plan.private
        .iter()
        .for_each(|folder| _ = command.arg("--tmpfs").arg(folder));
    let mut steps: Vec<_> = plan
        .mounts
        .iter()
        .map(|(path, mount)| (path, Step::Planned(mount)))
        .collect();
    steps.extend(
        binds
            .iter()
            .map(|bind| (&bind.destination, Step::Bound(bind))),
    );
    // Parents go before children, and a bind goes over the plan's mount at the same path.
    steps.sort_by_key(|(path, _)| *path);

    let hides_file = plan
        .mounts
        .values()
        .any(|mount| mount.access == Access::Hidden && !mount.is_folder);
    let unreadable = if hides_file {
        unreadable_file(workspace)?
    } else {
        PathBuf::new()
    };
    let mut emptied = Vec::new();
    for (path, step) in steps {
        match step {
            Step::Bound(Bind {
                source,
                access: Access::Writable,
                ..
            }) => command.arg("--bind").arg(source),
            Step::Bound(Bind { source, .. }) => command.arg("--ro-bind").arg(source),
            Step::Planned(mount) => match (mount.access, mount.is_folder) {
                (Access::Writable, true) => command.arg("--bind").arg(path),
                // An entry of a sealed folder may have gone since the plan was made.
                (Access::Writable, false) => command.arg("--bind-try").arg(path),
                (Access::ReadOnly, _) => command.arg("--ro-bind").arg(path),
                (Access::Hidden, false) => command.arg("--ro-bind").arg(&unreadable),
                (Access::Hidden, true) => {
                    emptied.push(path);
                    let has_exceptions = plan.beneath(path).next().is_some();
                    command.args([
                        "--perms",
                        if has_exceptions { "0555" } else { "0000" },
                        "--tmpfs",
                    ])
                }
            },
        }
        .arg(path);
    }
    emptied
        .iter()
        .for_each(|folder| _ = command.arg("--remount-ro").arg(folder));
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
