//! Has git inside send the project's remotes to the helper.

use interlock_host::files::{FileError, IoContext};
use interlock_host::git::numbered_settings;
use interlock_host::programs::{self, REMOTE_HELPER};
use interlock_sandbox::{Access, Job, Sandbox};

use super::service::Remotes;

impl Remotes {
    /// A remote's name is no more than that, so the settings hold in this repository and its work trees alone.
    pub(crate) fn offer(&self, job: &mut Job, sandbox: &mut Sandbox) -> Result<(), FileError> {
        if self.served.is_empty() {
            return Ok(());
        }
        let own_dir = sandbox.confinement().own_dir();
        let program = programs::quickest().doing("find", "this program")?;
        job.supply(
            &program,
            &own_dir.join(format!("bin/git-remote-{REMOTE_HELPER}")),
            Access::ReadOnly,
        );

        let mut text =
            format!("[protocol]\nversion = 2\n[protocol \"{REMOTE_HELPER}\"]\nallow = always\n");
        for remote in &self.served {
            text += &format!(
                "[remote \"{}\"]\nvcs = {REMOTE_HELPER}\n",
                escaped(&remote.name, "\"\\")
            );
        }
        let file = own_dir.join("remotes.gitconfig");
        let dir = escaped(&self.git_dir.to_string_lossy(), "*?[\\");
        let conditions =
            ["", "/worktrees/*"].map(|rest| (format!("includeIf.gitdir:{dir}{rest}.path"), &file));
        for (name, value) in numbered_settings(conditions) {
            job.set_variable(&name, value);
        }
        // Its hook would only fail to log in, before the broker could say that LFS is not handled.
        job.set_variable("GIT_LFS_SKIP_PUSH", "1");
        sandbox.equipment().files.push((file, text.into()));
        Ok(())
    }
}

fn escaped(text: &str, special: &str) -> String {
    text.chars()
        .flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c]))
        .collect()
}
