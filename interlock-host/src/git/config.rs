//! Git's settings, from all the places that git takes them from.
//!
//! libgit2 knows neither git's environment variables nor `includeIf "hasconfig:…"`.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use gix_config::file::{Metadata, includes, init};
use gix_config::{File, Source, path};

use super::error::GitError;
use super::layout::Layout;
use super::repo::Repo;

/// The variables that git would see: these, and otherwise this process's.
#[derive(Clone, Copy, Default)]
pub(super) struct Environment<'v>(&'v [(String, String)]);

impl Environment<'_> {
    fn get(self, name: &str) -> Option<OsString> {
        match self.0.iter().rfind(|(given, _)| given == name) {
            Some((_, value)) => Some(value.into()),
            None => env::var_os(name),
        }
    }

    /// The system's file and the user's, in git's order. They may not exist.
    pub(super) fn files(self) -> Vec<(PathBuf, Source)> {
        let mut files = Vec::new();
        let is_on = |value: OsString| git2::Config::parse_bool(value).unwrap_or(true);
        if !self.get("GIT_CONFIG_NOSYSTEM").is_some_and(is_on) {
            // That search fails only when there is no such file.
            let named = self.get("GIT_CONFIG_SYSTEM").map(PathBuf::from);
            let system = named.or_else(|| git2::Config::find_system().ok());
            files.extend(system.map(|file| (file, Source::System)));
        }
        for source in [Source::Git, Source::User] {
            let file = source.storage_location(&mut |name| self.get(name));
            files.extend(file.map(|file| (file, source)));
        }
        files
    }

    /// A key's values from `GIT_CONFIG_COUNT`, and then from what `git -c` hands to the programs that it starts.
    pub(super) fn values(self, wanted: &str) -> Vec<OsString> {
        let mut values = Vec::new();
        // Git refuses to run with a count that it cannot read.
        let count = self
            .get("GIT_CONFIG_COUNT")
            .and_then(|count| count.to_str()?.parse().ok());
        for at in 0..count.unwrap_or(0_usize) {
            let key = self.get(&format!("GIT_CONFIG_KEY_{at}"));
            let value = self.get(&format!("GIT_CONFIG_VALUE_{at}"));
            let (Some(key), Some(value)) = (key, value) else {
                break;
            };
            if key.eq_ignore_ascii_case(wanted) {
                values.push(value);
            }
        }
        let parameters = self.get("GIT_CONFIG_PARAMETERS").unwrap_or_default();
        for setting in shlex::Shlex::new(&parameters.to_string_lossy()) {
            let (key, value) = setting.split_once('=').unwrap_or((&setting, ""));
            if key.eq_ignore_ascii_case(wanted) {
                values.push(value.into());
            }
        }
        values
    }
}

pub(super) fn unreadable(cause: impl ToString) -> GitError {
    GitError::Failed {
        action: "read git's config",
        cause: cause.to_string(),
    }
}

impl Repo {
    /// The value that git would take for a key, if it were started with these variables.
    pub fn config_value(
        &self,
        variables: &[(String, String)],
        key: &str,
    ) -> Result<Option<String>, GitError> {
        let environment = Environment(variables);
        if let Some(value) = environment.values(key).pop() {
            return Ok(Some(value.to_string_lossy().into()));
        }
        let config = self.config_files(environment)?;
        Ok(match config.string(key) {
            Some(value) => Some(value.to_string()),
            // To git, a key with no `=` after it is true.
            None => config
                .boolean(key)
                .map_err(unreadable)?
                .map(|value| value.to_string()),
        })
    }

    fn config_files(&self, environment: Environment<'_>) -> Result<File, GitError> {
        let layout = Layout::of(self.root())?
            .ok_or_else(|| GitError::NotInRepository(self.root().to_path_buf()))?;
        let mut files = environment.files();
        files.push((layout.common.join("config"), Source::Local));
        files.push((layout.own.join("config.worktree"), Source::Worktree));
        files.retain(|(file, _)| file.is_file());
        let described = files
            .into_iter()
            .map(|(file, source)| Metadata::from(source).at(file));
        let read = File::from_paths_metadata(described, init::Options::default());
        let mut config = read.map_err(unreadable)?.unwrap_or_default();

        // A `hasconfig:` in the user's file asks about the repository's, so all are read first.
        let home = environment
            .get("HOME")
            .map(PathBuf::from)
            .or_else(env::home_dir);
        let branch = self
            .current_branch()?
            .map(|name| format!("refs/heads/{name}"));
        let includes = includes::Options::follow(
            path::interpolate::Context {
                home_dir: home.as_deref(),
                ..Default::default()
            },
            includes::conditional::Context {
                git_dir: Some(&layout.own),
                branch_name: branch.as_deref().and_then(|name| name.try_into().ok()),
            },
        );
        config
            .resolve_includes(init::Options {
                includes,
                ..Default::default()
            })
            .map_err(unreadable)?;
        Ok(config)
    }
}
