//! Keeps a run from leaving a setting in git's folder that would have git run a program outside.
//!
//! A mount cannot do it. Git saves an upstream or a remote by replacing the whole file, which a mount
//! would stop inside, and which would take the mount away when done outside.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use interlock_host::git::Layout;
use crate::{Access, Plan};
use crate::{Error, Result, files, project};

/// Sections in which no key names a program.
const HARMLESS_SECTIONS: &str = "advice author branch color commit committer feature fetch gui index log maintenance pull push rebase rerere \
    status tag user";
/// The other keys that name none, by section.
const HARMLESS_KEYS: &[(&str, &str)] = &[
    (
        "core",
        "abbrev autocrlf eol filemode ignorecase logallrefupdates longpaths quotepath repositoryformatversion \
        safecrlf sparsecheckout sparsecheckoutcone symlinks untrackedcache",
    ),
    ("diff", "algorithm renames"),
    (
        "extensions",
        "partialclone relativeworktrees worktreeconfig",
    ),
    ("gc", "auto autodetach"),
    ("lfs", "access locksverify repositoryformatversion"),
    ("merge", "conflictstyle ff"),
    (
        "remote",
        "fetch gh-resolved mirror partialclonefilter promisor prune push pushurl tagopt url",
    ),
    ("submodule", "active branch ignore recurse url"),
];

/// A tool that sets its hooks up should not end a session. One that keeps at it must, as each change stands for a moment.
const MOST_UNDONE: usize = 3;

/// The file that sends git to another folder for its settings and hooks.
const REDIRECTION: &str = "commondir";

/// The files that git takes its settings from, as they were before any command ran.
#[derive(Default)]
pub struct GitSettings {
    files: Vec<(PathBuf, Option<Content>)>,
    /// Where a file that is put back is kept as it was changed.
    rejected: PathBuf,
}

struct Content {
    bytes: Vec<u8>,
    permissions: Permissions,
    /// Where it leads, if it is a symlink.
    link: Option<PathBuf>,
}

impl GitSettings {
    pub fn of(plan: &Plan, workspace: &Path) -> Self {
        let Some(Layout { common, .. }) = Layout::of(&plan.root) else {
            return Self::default();
        };
        let linked = fs::read_dir(common.join("worktrees"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let folders = [common.clone()].into_iter().chain(linked);
        let of_work_trees = folders
            .flat_map(|folder| ["config.worktree", REDIRECTION].map(|name| folder.join(name)));
        let paths = [common.join("config")].into_iter().chain(of_work_trees);
        let writable = paths.filter(|path| plan.access(path) == Access::Writable);
        let files = writable
            .filter_map(|path| read(&path).ok().map(|content| (path, content)))
            .collect();
        Self {
            files,
            rejected: workspace.join("rejected-git-settings"),
        }
    }

    /// Puts back each file that has gained anything not known to be harmless, and adds to `undone` what it was.
    /// It fails if the command must be stopped.
    pub fn undo_unsafe_changes(&self, undone: &mut Vec<String>) -> Result<()> {
        let mut is_safe = true;
        for (path, before) in &self.files {
            let Some(now) = read(path).transpose() else {
                continue;
            };
            let (change, is_kept) = match now {
                Ok(now) => match unsafe_change(path, before.as_ref(), &now) {
                    Some(change) => (change, fs::write(&self.rejected, now.bytes).is_ok()),
                    None => continue,
                },
                Err(_) => ("was replaced".into(), false),
            };
            let outcome = match restore(path, before.as_ref()) {
                Ok(()) if is_kept => {
                    format!(
                        "It has been put back, and the changed file is {}",
                        self.rejected.display()
                    )
                }
                Ok(()) => "It has been put back".into(),
                Err(error) => {
                    is_safe = false;
                    format!("It cannot be put back ({error}), so repair it before you run git")
                }
            };
            undone.push(format!(
                "{} {change}, which could have git run a program outside. {outcome}",
                path.display()
            ));
        }
        if is_safe && undone.len() <= MOST_UNDONE {
            Ok(())
        } else {
            Err(refusal("the run was stopped: ", undone))
        }
    }
}

/// Tells what was undone.
pub fn refusal(start: &str, undone: &[String]) -> Error {
    Error::Refused(format!(
        "{start}{}\nmake such a change while no run is active",
        undone.join("\n")
    ))
}

fn read(path: &Path) -> io::Result<Option<Content>> {
    let Some(entry) = files::if_there(path.symlink_metadata())? else {
        return Ok(None);
    };
    let link = entry.is_symlink().then(|| path.read_link()).transpose()?;
    // A pipe in its place must not stall the watch.
    let file = match File::options()
        .read(true)
        .custom_flags(nix::libc::O_NONBLOCK)
        .open(path)
    {
        Err(error) if error.kind() == io::ErrorKind::NotFound && link.is_none() => return Ok(None),
        opened => opened?,
    };
    let found = file.metadata()?;
    if !found.is_file() {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok(Some(Content {
        bytes: files::bytes_from(file)?,
        permissions: found.permissions(),
        link,
    }))
}

/// Replaces the entry itself, wherever a symlink in its place may lead.
fn restore(path: &Path, before: Option<&Content>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    if project::resolve(folder) != folder {
        return Err(io::Error::other("its folder is behind a symlink"));
    }
    let Some(before) = before else {
        return files::if_there(fs::remove_file(path)).map(drop);
    };
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.as_file().set_permissions(before.permissions.clone())?;
    file.write_all(&before.bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}

/// What a file has gained that is not known to be harmless, in words.
fn unsafe_change(path: &Path, before: Option<&Content>, now: &Content) -> Option<String> {
    if before.is_some_and(|before| before.bytes == now.bytes && before.link == now.link) {
        return None;
    }
    let has_new_link = now.link.is_some() && before.is_none_or(|before| before.link != now.link);
    if has_new_link || path.ends_with(REDIRECTION) {
        return Some("was made to lead elsewhere".into());
    }
    let known = before
        .map(|before| doubtful_lines(&before.bytes))
        .unwrap_or_default();
    let (header, line) = doubtful_lines(&now.bytes)
        .into_iter()
        .find(|line| !known.contains(line))?;
    // The value may be a credential.
    Some(format!(
        "gained `{} {}`",
        String::from_utf8_lossy(header),
        String::from_utf8_lossy(key_of(line))
    ))
}

/// Every line that is not plainly harmless, with the header above it. This is no parser of git's format:
/// the library's would follow includes, and whatever git might read differently counts as doubtful here.
fn doubtful_lines(text: &[u8]) -> Vec<(&[u8], &[u8])> {
    let (mut header, mut is_continued, mut doubtful) = (&b""[..], false, Vec::new());
    for line in text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii) {
        let is_whole = !is_continued && !line.ends_with(b"\\");
        is_continued = line.ends_with(b"\\");
        let is_harmless = match line.first() {
            None | Some(b'#' | b';') => true,
            Some(b'[') => section_of(line).is_some(),
            Some(_) => section_of(header).is_some_and(|section| is_harmless_setting(section, line)),
        };
        if !(is_whole && is_harmless) {
            doubtful.push((header, line));
        }
        if line.starts_with(b"[") || !is_whole {
            // After a line that goes on, the section is in doubt until the next plain header.
            header = if is_whole { line } else { b"" };
        }
    }
    doubtful
}

/// The section of a line that is just `[section]` or `[section "name"]`.
fn section_of(header: &[u8]) -> Option<&[u8]> {
    let inner = header.strip_prefix(b"[")?.strip_suffix(b"]")?;
    let (section, rest) = inner.split_at(
        inner
            .iter()
            .position(|byte| *byte == b' ')
            .unwrap_or(inner.len()),
    );
    let name = if rest.is_empty() {
        rest
    } else {
        rest.strip_prefix(b" \"")?.strip_suffix(b"\"")?
    };
    (is_word(section) && !name.iter().any(|byte| b"\"\\".contains(byte))).then_some(section)
}

fn key_of(line: &[u8]) -> &[u8] {
    line.split(|byte| *byte == b'=')
        .next()
        .unwrap_or(line)
        .trim_ascii()
}

fn is_word(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| byte.is_ascii_alphanumeric() || *byte == b'-')
}

fn is_harmless_setting(section: &[u8], line: &[u8]) -> bool {
    let lists = |names: &str, name: &[u8]| {
        names
            .split(' ')
            .any(|listed| name.eq_ignore_ascii_case(listed.as_bytes()))
    };
    let key = key_of(line);
    // `git submodule init` copies this key, which names a command only after a `!`.
    let is_built_in_update =
        lists("submodule", section) && lists("update", key) && !line.contains(&b'!');
    is_built_in_update
        || is_word(key) && lists(HARMLESS_SECTIONS, section)
        || HARMLESS_KEYS
            .iter()
            .any(|(name, keys)| lists(name, section) && lists(keys, key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_lines_with_known_keys_are_harmless() {
        let plain = "# note\n[core]\r\n\tfileMode = true\n\n[branch \"a/b\"]\n\tremote = origin\n[User]\nname=A = B\n";
        assert_eq!(doubtful_lines(plain.as_bytes()), []);
        assert_eq!(doubtful_lines(b"[submodule \"a\"]\nupdate = rebase"), []);
        for text in [
            "[core]\nfsmonitor = x",
            "[CORE]\nHooksPath=x",
            "[user]\n[core] fsmonitor = x",
            "[user][core]\nfsmonitor = x",
            "[user \"\"][core \"\"]\nfsmonitor = x",
            "[submodule \"a\"]\nupdate = !x",
            "[remote.origin]\nuploadpack = x",
            "[core]\neol = lf\\\n[user]\nfsmonitor = x",
            "[core]\neol = lf\\\r\n[user]\nfsmonitor = x",
            "\u{feff}[core]\nfsmonitor = x",
        ] {
            assert!(
                doubtful_lines(text.as_bytes())
                    .iter()
                    .any(|(_, line)| line.ends_with(b"x")),
                "{text}"
            );
        }
    }
}
