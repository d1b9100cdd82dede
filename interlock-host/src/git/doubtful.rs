//! Tells the lines of git's configuration that cannot name a program from all others.

use std::fmt;

/// Sections in which no key names a program.
const HARMLESS_SECTIONS: &str = "advice author branch color commit committer feature fetch gui index log maintenance pull push rebase rerere \
    status tag user";
/// The other keys that name none, by section.
const HARMLESS_KEYS: &[(&str, &str)] = &[
    (
        "core",
        "abbrev autocrlf bare eol filemode ignorecase logallrefupdates longpaths precomposeunicode quotepath repositoryformatversion \
        safecrlf sparsecheckout sparsecheckoutcone symlinks untrackedcache",
    ),
    ("diff", "algorithm renames"),
    (
        "extensions",
        "objectformat partialclone refstorage relativeworktrees worktreeconfig",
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

/// What `git lfs install` sets. These name a program, but none that the repository supplies.
const LFS_FILTER: [&str; 6] = [
    "clean = git-lfs clean -- %f",
    "smudge = git-lfs smudge -- %f",
    "smudge = git-lfs smudge --skip -- %f",
    "process = git-lfs filter-process",
    "process = git-lfs filter-process --skip",
    "required = true",
];

/// A line that is not plainly harmless. It is shown with its header and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DoubtfulLine<'t> {
    /// The header above it, or nothing if that is in doubt too.
    pub header: &'t [u8],
    /// The line.
    pub text: &'t [u8],
}

impl<'t> DoubtfulLine<'t> {
    /// Its header and key, without the value, which may be a credential.
    pub fn key(&self) -> String {
        let [header, key] = [self.header, key_of(self.text)].map(String::from_utf8_lossy);
        format!("{header} {key}")
    }

    /// Its value, if it sets this key to text with no quote, escape or comment.
    pub fn plain_value(&self, section: &str, key: &str) -> Option<&'t str> {
        let (name, value) = str::from_utf8(self.text).ok()?.split_once('=')?;
        let is_plain = self.header == format!("[{section}]").as_bytes()
            && name.trim() == key
            && !value.contains(['"', '\\', '#', ';']);
        is_plain.then(|| value.trim_ascii())
    }
}

impl fmt::Display for DoubtfulLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [header, text] = [self.header, self.text].map(String::from_utf8_lossy);
        write!(f, "{header} {text}")
    }
}

/// Every line that is not plainly harmless, with the header above it. This is no parser of git's format:
/// libgit2's would follow includes, and whatever git might read differently counts as doubtful here.
pub fn doubtful_lines(text: &[u8]) -> Vec<DoubtfulLine<'_>> {
    let mut header: &[u8] = b"";
    let mut is_continued = false;
    let mut doubtful = Vec::new();
    for line in text.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii) {
        let is_whole = !is_continued && !line.ends_with(b"\\");
        is_continued = line.ends_with(b"\\");
        let is_harmless = match line.first() {
            None | Some(b'#' | b';') => true,
            Some(b'[') => section_of(line).is_some(),
            Some(_) if header == b"[filter \"lfs\"]" => {
                LFS_FILTER.iter().any(|known| known.as_bytes() == line)
            }
            Some(_) => section_of(header).is_some_and(|section| is_harmless_setting(section, line)),
        };
        if !(is_whole && is_harmless) {
            doubtful.push(DoubtfulLine { header, text: line });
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
    let first_space = inner.iter().position(|byte| *byte == b' ');
    let (section, rest) = inner.split_at(first_space.unwrap_or(inner.len()));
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
            "[filter \"lfs\"]\nclean = git-lfs clean -- %f; x",
            "[remote.origin]\nuploadpack = x",
            "[core]\neol = lf\\\n[user]\nfsmonitor = x",
            "[core]\neol = lf\\\r\n[user]\nfsmonitor = x",
            "\u{feff}[core]\nfsmonitor = x",
        ] {
            assert!(
                doubtful_lines(text.as_bytes())
                    .iter()
                    .any(|line| line.text.ends_with(b"x")),
                "{text}"
            );
        }
    }
}
