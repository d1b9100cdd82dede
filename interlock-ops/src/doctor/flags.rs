//! Compares a hook's flags with the settings, which every other command goes by.

use std::path::{Path, PathBuf};

use interlock_agents::{Agent, SettingsScope};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::settings::{Flags, Settings, SettingsFile, UserPolicy};

use super::check::Check;
use crate::install::{HookLine, SavedValue, Switch, ValueFlag, quoted};

/// One installed line, with the settings that it should agree with.
pub(super) struct Comparison<'a> {
    pub home: &'a Home,
    /// It is `None` while the settings cannot be read.
    pub saved: Option<&'a SettingsFile>,
    pub agent: Agent,
    pub scope: SettingsScope,
    pub line: &'a HookLine,
}

impl Comparison<'_> {
    /// A finding, if the hook in this file goes by other files than the commands do.
    pub(super) fn check(&self, file: &Path) -> Option<Check> {
        let saved = self.saved?;
        let differing = SavedValue::ALL
            .into_iter()
            .filter(|value| self.differs(saved, *value));
        let differing: Vec<_> = differing.collect();
        let mut words = self.words_for(&differing);
        let mut is_saveable = true;
        if let Some(queue) = self.line.value(ValueFlag::ReviewDb)
            && self.resolve(queue) != self.resolve(self.settings(saved, Flags::default()).reviews)
        {
            words.extend([ValueFlag::ReviewDb.name(), queue]);
            is_saveable = false;
        }
        if self.line.has(Switch::NoReceipts) {
            words.push(Switch::NoReceipts.name());
            is_saveable = false;
        }
        if words.is_empty() {
            return None;
        }
        let settings = self.home.settings();
        let detail = format!(
            "the hook in {} has `{}`, unlike {}, which the other commands go by",
            file.display(),
            quoted(&words),
            settings.display()
        );
        // The machine's line is an administrator's choice, so it is the settings that should follow.
        let fix = if self.scope == SettingsScope::Managed && is_saveable {
            format!("in {}, {}", settings.display(), self.keys_for(&differing))
        } else {
            self.reinstall()
        };
        Some(Check::degraded(self.agent.name(), detail, fix))
    }

    /// The command that installs the hook anew, so that it agrees with the settings.
    pub(super) fn reinstall(&self) -> String {
        let mut kept = SavedValue::ALL.to_vec();
        match (self.scope, self.saved) {
            // A project's paths are a stranger's.
            (SettingsScope::Project, _) => kept.clear(),
            // Installing saves what is kept, which must not displace a saved value.
            (SettingsScope::User, Some(saved)) => {
                kept.retain(|value| !value.is_set(saved) || !self.differs(saved, *value));
            }
            (SettingsScope::User, None) | (SettingsScope::Managed, _) => {}
        }
        let (agent, scope) = (self.agent.name(), self.scope.name());
        let mut words = vec![
            "interlock",
            "install-hook",
            "--for",
            agent,
            "--scope",
            scope,
        ];
        words.extend(self.words_for(&kept));
        quoted(&words)
    }

    /// The line's flags for these values.
    fn words_for(&self, values: &[SavedValue]) -> Vec<&str> {
        let mut words = Vec::new();
        for (flag, _) in values.iter().flat_map(|value| value.flags()) {
            if let Some(path) = self.line.value(*flag) {
                words.extend([flag.name(), path]);
            }
        }
        words
    }

    /// The edits that give the settings file the line's values.
    fn keys_for(&self, values: &[SavedValue]) -> String {
        let mut edits = Vec::new();
        for (flag, key) in values.iter().flat_map(|value| value.flags()) {
            edits.push(match self.line.value(*flag) {
                Some(path) => format!("set `{key}` to {path}"),
                None => format!("leave `{key}` out"),
            });
        }
        edits.join(" and ")
    }

    fn differs(&self, saved: &SettingsFile, value: SavedValue) -> bool {
        let path = |flag| self.line.value(flag).map(PathBuf::from);
        let flags = Flags {
            policy: path(ValueFlag::Policy),
            receipts: path(ValueFlag::Receipts),
            key_file: path(ValueFlag::KeyFile),
            ..Flags::default()
        };
        let of_line = self.settings(saved, flags);
        let of_commands = self.settings(saved, Flags::default());
        self.files(&of_line, value) != self.files(&of_commands, value)
    }

    fn settings(&self, saved: &SettingsFile, flags: Flags) -> Settings {
        Settings::new(self.home.clone(), flags, saved.clone())
    }

    /// The files that a value comes to under these settings.
    fn files(&self, settings: &Settings, value: SavedValue) -> Vec<PathBuf> {
        match (value, &settings.policy) {
            (SavedValue::Policy, UserPolicy::Pinned(path)) => vec![self.resolve(path)],
            (SavedValue::Policy, _) => vec![self.resolve(self.home.policy())],
            (SavedValue::Ledger, _) => {
                let files = settings.ledger.files().into_iter();
                let paths = files.flat_map(|files| [&files.records, &files.key]);
                paths.map(|path| self.resolve(path)).collect()
            }
        }
    }

    /// One spelling for each file. The agent's shell expands a `~`.
    fn resolve(&self, written: impl AsRef<Path>) -> PathBuf {
        let written = written.as_ref();
        match written.strip_prefix("~") {
            Ok(rest) => RealPath::resolve(&self.home.user.join(rest)).into(),
            Err(_) if written.is_absolute() => RealPath::resolve(written).into(),
            Err(_) => written.into(),
        }
    }
}
