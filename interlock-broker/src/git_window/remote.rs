//! Asks the remote for the tip of its default branch. The repository's settings have no say.

use std::path::PathBuf;
use std::time::Duration;

use interlock_host::git::ObjectId;
use interlock_host::paths::RealPath;

use super::error::WindowError;
use super::refs::ids_in;
use crate::remotes::local_path;
use crate::users_programs::{UsersPrograms, output_in_time};

/// Every write in the sandbox waits meanwhile.
const TIME_LIMIT: Duration = Duration::from_secs(15);

/// Only the default branch is asked for, since a confined command may have pushed any other.
///
/// A relative URL starts at `root`.
pub(super) fn default_branch_tip(
    url: &str,
    root: &RealPath,
    programs: &UsersPrograms,
) -> Result<ObjectId, WindowError> {
    let failed = |why: &str| WindowError::Remote(why.into());
    let location = match local_path(url) {
        Some(path) if programs.may_write_repository(&root.join(&path)) => {
            return Err(failed("it lies where the run can write"));
        }
        Some(path) => PathBuf::from(RealPath::resolve(&root.join(path))),
        None => url.into(),
    };
    let mut command = programs
        .command("git")
        .map_err(|error| failed(&error.to_string()))?;
    command.args(["ls-remote", "--"]).arg(location).arg("HEAD");
    command.envs([("GIT_DIR", "/dev/null"), ("GCM_INTERACTIVE", "never")]);
    let output = output_in_time(command, TIME_LIMIT).map_err(|error| failed(&error.to_string()))?;
    let mut lines = output.split(|byte| *byte == b'\n');
    let line = lines
        .find(|line| line.ends_with(b"\tHEAD"))
        .unwrap_or_default();
    ids_in(line)
        .pop()
        .ok_or_else(|| failed("`git ls-remote origin HEAD` names no commit without a prompt"))
}
