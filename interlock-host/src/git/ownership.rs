//! Another user's repository is read only if `safe.directory` names it.
//!
//! libgit2 has this check too, but it knows neither `~` nor git's environment variables.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use git2::Config;

use super::error::{GitContext, GitError};
use super::layout::Layout;
use super::names;
use crate::paths::RealPath;

const KEY: &str = "safe.directory";
const READ_CONFIG: &str = "read git's config";

/// Whether another user owns the work tree, its `.git` or its git folder.
#[cfg(unix)]
pub(super) fn is_foreign(root: &RealPath, layout: &Layout) -> Result<bool, GitError> {
    use std::os::unix::fs::MetadataExt;

    use crate::files::IoContext;

    let user = nix::unistd::geteuid();
    let is_sudo_user =
        |owner: u32| user.is_root() && env::var("SUDO_UID").is_ok_and(|id| id.parse() == Ok(owner));
    let paths: [&Path; 3] = [root, &root.join(".git"), &layout.own];
    for path in paths {
        let owner = path.symlink_metadata().doing("read", path)?.uid();
        if owner != user.as_raw() && !is_sudo_user(owner) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// On Windows the question is left to libgit2.
#[cfg(not(unix))]
pub(super) fn is_foreign(_: &RealPath, _: &Layout) -> Result<bool, GitError> {
    Ok(false)
}

/// Fails unless the system's config, the user's or the environment says that `root` is safe.
pub(super) fn require_safe(root: &RealPath) -> Result<(), GitError> {
    let mut values = Vec::new();
    for file in config_files() {
        values.extend(values_in_file(&file)?);
    }
    values.extend(values_in_environment());
    // An empty value clears those before it.
    let mut in_force = values.iter().rev().take_while(|value| !value.is_empty());
    if in_force.any(|value| covers(Path::new(value), root)) {
        Ok(())
    } else {
        Err(GitError::ForeignOwner(root.to_path_buf()))
    }
}

/// In git's order. The repository's own config is not among them, as its owner writes that.
fn config_files() -> Vec<PathBuf> {
    let mut files = Vec::new();
    let skips_system = env::var("GIT_CONFIG_NOSYSTEM")
        .is_ok_and(|value| Config::parse_bool(value).unwrap_or(true));
    // These searches fail only when there is no such file.
    if !skips_system {
        let named = env::var_os("GIT_CONFIG_SYSTEM").map(PathBuf::from);
        files.extend(named.or_else(|| Config::find_system().ok()));
    }
    match env::var_os("GIT_CONFIG_GLOBAL") {
        Some(file) => files.push(file.into()),
        None => files.extend(
            [Config::find_xdg(), Config::find_global()]
                .into_iter()
                .flatten(),
        ),
    }
    files
}

fn values_in_file(file: &Path) -> Result<Vec<OsString>, GitError> {
    let mut values = Vec::new();
    if !file.is_file() {
        return Ok(values);
    }
    let config = Config::open(file).trying_to(READ_CONFIG)?;
    let mut entries = config.multivar(KEY, None).trying_to(READ_CONFIG)?;
    while let Some(entry) = entries.next() {
        let entry = entry.trying_to(READ_CONFIG)?;
        let value = if entry.has_value() {
            entry.value_bytes()
        } else {
            b""
        };
        values.push(names::native(value)?.into());
    }
    Ok(values)
}

/// Those of `GIT_CONFIG_COUNT`, then those that `git -c` hands to the programs that it starts.
fn values_in_environment() -> Vec<OsString> {
    let mut values = Vec::new();
    // What cannot be parsed names no folder, which leaves the repository refused.
    let count = env::var("GIT_CONFIG_COUNT")
        .ok()
        .and_then(|count| count.parse().ok());
    for at in 0..count.unwrap_or(0_usize) {
        let key = env::var_os(format!("GIT_CONFIG_KEY_{at}"));
        let value = env::var_os(format!("GIT_CONFIG_VALUE_{at}"));
        let (Some(key), Some(value)) = (key, value) else {
            break;
        };
        if key.eq_ignore_ascii_case(KEY) {
            values.push(value);
        }
    }
    let parameters = env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default();
    for setting in shlex::Shlex::new(&parameters) {
        let (key, value) = setting.split_once('=').unwrap_or((&setting, ""));
        if key.eq_ignore_ascii_case(KEY) {
            values.push(value.into());
        }
    }
    values
}

fn covers(value: &Path, root: &RealPath) -> bool {
    if value.as_os_str() == "*" {
        return true;
    }
    let Some(path) = expand(value) else {
        return false;
    };
    match path.parent() {
        Some(dir) if path.ends_with("*") => {
            let dir = RealPath::resolve(dir);
            *root != dir && root.starts_with(&dir)
        }
        _ => *root == RealPath::resolve(&path),
    }
}

/// The absolute path that a value stands for. Git ignores any relative path but `.`.
fn expand(value: &Path) -> Option<PathBuf> {
    if value.as_os_str() == "." {
        return env::current_dir().ok();
    }
    if let Some(absolute) = value
        .to_str()
        .and_then(|text| text.strip_prefix("%(prefix)//"))
    {
        return Some(format!("/{absolute}").into());
    }
    if value.has_root() {
        return Some(value.into());
    }
    let mut parts = value.iter();
    let home = match parts.next()?.to_str()?.strip_prefix('~')? {
        "" => env::home_dir()?,
        #[cfg(unix)]
        user => nix::unistd::User::from_name(user).ok()??.dir,
        #[cfg(not(unix))]
        _ => return None,
    };
    Some(home.join(parts.as_path()))
}
