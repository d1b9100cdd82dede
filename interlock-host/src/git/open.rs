//! Opens the repositories that git opens, and refuses those that it refuses.

use git2::{Config, ErrorCode, Repository};

use super::error::{GitContext, GitError};
use super::layout::Layout;
use super::ownership;
use super::placeholder::PlaceholderDir;
use crate::paths::RealPath;

/// The extensions that libgit2 knows.
const SUPPORTED: [&str; 6] = [
    "noop",
    "objectformat",
    "preciousobjects",
    "refstorage",
    "relativeworktrees",
    "worktreeconfig",
];
/// Those that it refuses, although objects, refs and the index read the same with them.
const HARMLESS: [&str; 4] = [
    "compatobjectformat",
    "noop-v1",
    "partialclone",
    "submodulepathconfig",
];
const OPEN: &str = "open the git repository";
const READ_CONFIG: &str = "read git's config";

pub(super) struct Opened {
    pub git: Repository,
    pub placeholder: Option<PlaceholderDir>,
}

/// The repository of the work tree at `root`, or `None` if its `.git` is a folder that never was one.
pub(super) fn open(root: &RealPath) -> Result<Option<Opened>, GitError> {
    let layout = Layout::of(root)?;
    if let Some(layout) = &layout {
        if is_vacant(layout) {
            return Ok(None);
        }
        if ownership::is_foreign(root, layout)? {
            ownership::require_safe(root)?;
        }
    }
    let refusal = match Repository::open(root) {
        Ok(git) => {
            return Ok(Some(Opened {
                git,
                placeholder: None,
            }));
        }
        Err(error) => error,
    };
    let Some(layout) = layout else {
        return Err(refusal).trying_to(OPEN);
    };
    let config = Config::open(&layout.common.join("config")).trying_to(READ_CONFIG)?;
    let extensions = extensions(&config)?;
    let is_known = |name: &str| SUPPORTED.contains(&name) || HARMLESS.contains(&name);
    if let Some((name, _)) = extensions.iter().find(|(name, _)| !is_known(name)) {
        return Err(GitError::UnknownExtension {
            root: root.to_path_buf(),
            name: name.clone(),
        });
    }
    let has_harmless = extensions
        .iter()
        .any(|(name, _)| HARMLESS.contains(&name.as_str()));
    let is_damaged = refusal.code() == ErrorCode::NotFound;
    if is_damaged || !has_harmless && refusal.code() != ErrorCode::Owner {
        return Err(refusal).trying_to(OPEN);
    }
    // On Windows, only libgit2 can tell that the owner is someone else.
    if refusal.code() == ErrorCode::Owner {
        ownership::require_safe(root)?;
    }
    let format: Vec<_> = extensions
        .into_iter()
        .filter(|(name, _)| SUPPORTED.contains(&name.as_str()))
        .collect();
    let (placeholder, git) = PlaceholderDir::open(root, &layout, &format)?;
    // A config that does not parse stops git at once, and libgit2 only on first use.
    git.config().trying_to(READ_CONFIG)?;
    Ok(Some(Opened {
        git,
        placeholder: Some(placeholder),
    }))
}

/// Git passes over such a `.git`. One that has lost only a part of itself may still hold work.
fn is_vacant(layout: &Layout) -> bool {
    let is_absent = |path: std::path::PathBuf| matches!(path.try_exists(), Ok(false));
    is_absent(layout.common.join("objects")) && is_absent(layout.own.join("index"))
}

/// The names and values of the extensions in force. Only version 1 of the format has any.
fn extensions(config: &Config) -> Result<Vec<(String, String)>, GitError> {
    let version = config.get_i32("core.repositoryformatversion");
    let mut found = Vec::new();
    if version.if_found(READ_CONFIG)? != Some(1) {
        return Ok(found);
    }
    let mut entries = config
        .entries(Some(r"^extensions\."))
        .trying_to(READ_CONFIG)?;
    while let Some(entry) = entries.next() {
        let entry = entry.trying_to(READ_CONFIG)?;
        let key = String::from_utf8_lossy(entry.name_bytes());
        let value = if entry.has_value() {
            String::from_utf8_lossy(entry.value_bytes()).into()
        } else {
            "true".into()
        };
        found.push((key["extensions.".len()..].into(), value));
    }
    Ok(found)
}
