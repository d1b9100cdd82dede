//! Keeps `~/.interlock/settings.json` in step with the flags that the user installs the hook with.

use std::path::{Path, PathBuf};

use interlock_host::settings::SettingsFile;
use interlock_ir::packs;

use super::line::{HookLine, ValueFlag};

/// A value that both the settings file and a hook's line can give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SavedValue {
    Policy,
    /// The ledger with its key. A flag for either outranks both saved paths, so they are one value.
    Ledger,
}

/// A change to one key of the settings file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingChange {
    /// The hook's flag for it.
    pub flag: &'static str,
    /// What it was.
    pub before: Option<PathBuf>,
    /// What it is now.
    pub after: Option<PathBuf>,
}

impl SavedValue {
    pub(crate) const ALL: [Self; 2] = [Self::Policy, Self::Ledger];

    /// The hook's flags for it, each with its key in the settings file.
    pub(crate) fn flags(self) -> &'static [(ValueFlag, &'static str)] {
        match self {
            Self::Policy => &[(ValueFlag::Policy, "policy")],
            Self::Ledger => &[
                (ValueFlag::Receipts, "receipts"),
                (ValueFlag::KeyFile, "key_file"),
            ],
        }
    }

    /// Whether a settings file has it.
    pub(crate) fn is_set(self, file: &SettingsFile) -> bool {
        self.alone(file) != SettingsFile::default()
    }

    /// A settings file that has this value of another's, and no other value.
    fn alone(self, file: &SettingsFile) -> SettingsFile {
        let mut alone = SettingsFile::default();
        self.copy(file, &mut alone);
        alone
    }

    fn copy(self, from: &SettingsFile, to: &mut SettingsFile) {
        match self {
            Self::Policy => to.policy.clone_from(&from.policy),
            Self::Ledger => {
                to.receipts.clone_from(&from.receipts);
                to.key_file.clone_from(&from.key_file);
            }
        }
    }

    fn is_carried_by(self, line: &HookLine, file: &SettingsFile) -> bool {
        self.alone(&carried_by(line)) == self.alone(file)
    }
}

/// A line's flags, as a settings file would hold them.
pub(super) fn carried_by(line: &HookLine) -> SettingsFile {
    let path = |flag| line.value(flag).map(PathBuf::from);
    SettingsFile {
        policy: path(ValueFlag::Policy),
        receipts: path(ValueFlag::Receipts),
        key_file: path(ValueFlag::KeyFile),
        ..SettingsFile::default()
    }
}

/// Saves the values that are `given`. Clears any other that a `replaced` line carried, unless one of
/// the user's `other` lines carries it too. If those lines are not known, nothing is cleared.
pub(super) fn follow(
    file: &mut SettingsFile,
    given: &SettingsFile,
    replaced: &[HookLine],
    others: Option<&[HookLine]>,
) {
    for value in SavedValue::ALL {
        let is_on = |lines: &[HookLine]| lines.iter().any(|line| value.is_carried_by(line, file));
        let is_dropped = is_on(replaced) && others.is_some_and(|others| !is_on(others));
        if value.is_set(given) || is_dropped {
            value.copy(given, file);
        }
    }
}

/// Saves each value that the file lacks and all of these lines give alike.
pub(super) fn adopt(file: &mut SettingsFile, lines: &[HookLine]) {
    let Some(first) = lines.first().map(carried_by) else {
        return;
    };
    for value in SavedValue::ALL {
        let shared = value.alone(&first);
        let mut paths = keys(&shared).into_iter().filter_map(|(_, path)| path);
        if !value.is_set(file)
            && lines.iter().all(|line| value.is_carried_by(line, &shared))
            && paths.all(means_the_same_everywhere)
        {
            value.copy(&shared, file);
        }
    }
}

/// A line that was written by hand may have a relative path, or a variable for its shell to expand.
fn means_the_same_everywhere(path: &Path) -> bool {
    let text = path.to_string_lossy();
    let is_anchored =
        path.is_absolute() || path.starts_with("~") || text.starts_with(packs::PREFIX);
    is_anchored && !text.contains(['$', '`'])
}

fn keys(file: &SettingsFile) -> [(ValueFlag, Option<&Path>); 3] {
    [
        (ValueFlag::Policy, file.policy.as_deref()),
        (ValueFlag::Receipts, file.receipts.as_deref()),
        (ValueFlag::KeyFile, file.key_file.as_deref()),
    ]
}

pub(super) fn changes(before: &SettingsFile, after: &SettingsFile) -> Vec<SettingChange> {
    let mut changes = Vec::new();
    for ((flag, before), (_, after)) in keys(before).into_iter().zip(keys(after)) {
        if before != after {
            changes.push(SettingChange {
                flag: flag.name(),
                before: before.map(Into::into),
                after: after.map(Into::into),
            });
        }
    }
    changes
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn line(flags: &str) -> HookLine {
        HookLine::parse(&format!("interlock hook --agent codex {flags}")).unwrap()
    }

    fn file(flags: &str) -> SettingsFile {
        carried_by(&line(flags))
    }

    #[test]
    fn a_value_is_cleared_only_with_the_last_line_that_carries_it() {
        // What is saved, given, replaced and on another line, and then what is saved afterwards.
        let cases = [
            ("", "--policy /a", "", Some(""), "--policy /a"),
            ("--policy /a", "", "--policy /a", Some(""), ""),
            (
                "--policy /a",
                "",
                "--policy /a",
                Some("--policy /a"),
                "--policy /a",
            ),
            ("--policy /a", "", "--policy /a", None, "--policy /a"),
            ("--policy /a", "", "--policy /b", Some(""), "--policy /a"),
            ("--policy /a", "", "", Some(""), "--policy /a"),
            (
                "--policy /a --receipts /r",
                "",
                "--receipts /r",
                Some(""),
                "--policy /a",
            ),
            (
                "--receipts /r --key-file /k",
                "--receipts /s",
                "",
                Some(""),
                "--receipts /s",
            ),
        ];
        for case @ (saved, given, replaced, other, expected) in cases {
            let mut saved = file(saved);
            let others = other.map(|flags| vec![line(flags)]);
            follow(
                &mut saved,
                &file(given),
                &[line(replaced)],
                others.as_deref(),
            );
            assert_eq!(saved, file(expected), "{case:?}");
        }
    }

    #[test]
    fn only_what_every_line_gives_alike_is_adopted() {
        // What is saved, two lines, and then what is saved afterwards.
        let cases = [
            (
                "",
                "--policy /a --receipts /r",
                "--policy=/a",
                "--policy /a",
            ),
            ("--policy /b", "--policy /a", "--policy /a", "--policy /b"),
            ("", "--receipts /r --key-file /k", "--receipts /r", ""),
            ("", "--policy ~/a", "--policy ~/a", "--policy ~/a"),
            ("", "--policy a.json", "--policy a.json", ""),
            ("", "--policy /home/$USER/a", "--policy /home/$USER/a", ""),
        ];
        for case @ (saved, first, second, expected) in cases {
            let mut saved = file(saved);
            adopt(&mut saved, &[line(first), line(second)]);
            assert_eq!(saved, file(expected), "{case:?}");
        }
    }
}
