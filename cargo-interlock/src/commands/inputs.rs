//! Finds and reads the files that a command line names, or leaves to their defaults.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::files::{self, IoContext, Lines};
use interlock_host::paths::RealPath;
use interlock_host::policy_file::{self, Loaded};
use interlock_host::project;
use interlock_ir::{Policy, suggest};

use crate::exit::Exit;
use crate::ui;

/// The given policy file, or else the project's.
pub(crate) fn policy_path(given: Option<PathBuf>) -> Result<PathBuf> {
    if let Some(path) = given {
        return Ok(path);
    }
    let path = ui::short(&project::find_policy(&RealPath::current_dir()?)?);
    note_if_uncompiled(&path);
    Ok(path)
}

/// Prints a note if a project's YAML source is ahead of its policy file.
pub(crate) fn note_if_uncompiled(policy: &Path) {
    if let Some(problem) = policy_file::uncompiled(policy) {
        note!("{problem}; run `interlock compile`");
    }
}

/// Loads the given policy file, or else the project's.
pub(crate) fn load_policy(given: Option<PathBuf>) -> Result<Loaded> {
    Ok(policy_file::load(&policy_path(given)?)?)
}

/// What to say if the policy has no such actor.
pub(crate) fn unknown_actor(policy: &Policy, actor: &str) -> Option<String> {
    if policy.actors().iter().any(|name| name == actor) {
        return None;
    }
    let help = suggest("actor", actor, policy.actors().iter().map(String::as_str));
    Some(format!("the policy has no actor `{actor}`; {help}"))
}

/// The given folder, which must exist, or else the current one.
pub(crate) fn real_dir(given: Option<&Path>) -> Result<RealPath> {
    let Some(path) = given else {
        return Ok(RealPath::current_dir()?);
    };
    path.metadata().doing("open", path)?;
    Ok(RealPath::resolve_from_cwd(path)?)
}

/// Refuses an output that is one of the `kept` files, under any name.
pub(crate) fn refuse_to_replace<'k>(
    what: &str,
    output: &Path,
    kept: impl IntoIterator<Item = &'k PathBuf>,
) -> Result<()> {
    // An output that does not exist yet replaces nothing. One that cannot be reached fails when it is written.
    let Ok(output) = output.canonicalize() else {
        return Ok(());
    };
    for file in kept {
        if file.canonicalize().is_ok_and(|file| file == output) {
            let file = ui::short(file);
            return Err(Exit::USAGE.because(format!("{what} would replace {}", file.display())));
        }
    }
    Ok(())
}

/// The lines of a file, with a progress bar if it is large.
pub(crate) fn lines_with_progress(path: &Path) -> Result<Lines<impl Read + use<>>> {
    // Standard input has no length, and gets no bar.
    let length = path.metadata().map_or(0, |found| found.len());
    let reader = ui::progress(length).wrap_read(files::open(path)?);
    Ok(Lines::new(path, reader))
}
