//! What the broker knows of the repository, for the sake of a push.

use std::path::PathBuf;

use interlock_host::git::{Commit, FileMode, LocalConfig, NewFile, Remote};
use interlock_host::paths::RealPath;

use super::error::WindowError;
use super::group::Group;
use super::judge::GitWindows;
use super::refs;

impl GitWindows {
    /// The git folder, the text of its config, and the remotes there that the user has set.
    pub(crate) fn users_remotes(&self) -> Result<(RealPath, Vec<u8>, Vec<Remote>), WindowError> {
        let repo = &mut self.state().repo;
        let text = refs::read_regular(&repo.git_dir.join("config"))?;
        let config = LocalConfig::parse(&text);
        let remotes = match config.remote_urls().is_empty() {
            true => Vec::new(),
            false => repo.refs()?.users_remotes(&config)?,
        };
        Ok((repo.git_dir.clone(), text, remotes))
    }

    /// The first of a commit's new files that is protected and not trusted, with what protects it.
    pub(crate) fn first_untrusted(
        &self,
        commit: &Commit,
        files: &[NewFile],
    ) -> Result<Option<(PathBuf, String)>, WindowError> {
        let state = &mut *self.state();
        let root = state.repo.trees.root().clone();
        let mut protected = Vec::new();
        for new in files
            .iter()
            .filter(|new| new.file.mode != FileMode::Submodule)
        {
            protected
                .extend(Group::of(&state.repo.rules, &root, &new.path)?.map(|group| (group, new)));
        }
        // Each source of trust is slower to ask than the one before.
        for attempt in 0..3 {
            match attempt {
                _ if protected.is_empty() => return Ok(None),
                0 => state.repo.refs()?.look()?,
                1 => {
                    for tree in state.settled_trees() {
                        state.repo.witness(commit, &tree)?;
                    }
                }
                // A remote that cannot be asked only vouches for nothing.
                _ => _ = state.repo.ask_remote(),
            }
            let trust = state.repo.trust()?;
            protected.retain(|(group, new)| !trust.holds(&group.name, &new.path, Some(new.file)));
        }
        Ok(protected
            .into_iter()
            .next()
            .map(|(group, new)| (new.path.to_path_buf(), group.name)))
    }
}
