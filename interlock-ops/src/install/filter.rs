//! Puts the filter into an agent's settings in front of what was there, and takes it out again.

use std::collections::BTreeMap;

use interlock_agents::{Agent, Client, FilterRoute, FilterSlot, SettingsScope};
use interlock_host::files::FormatV1;

use super::edit::Edit;
use super::error::InstallError;
use super::line::{HookLine, Program, ValueFlag};
use crate::filter::{FilterFolder, FilterRecord};

/// What became of an agent's filter.
#[derive(Debug, PartialEq, Eq)]
pub enum FilterChange {
    /// Nothing.
    Unchanged,
    /// It was put in, or brought up to date.
    Installed {
        /// The variables whose earlier values it goes on to.
        chained: Vec<&'static str>,
    },
    /// It was taken out.
    Removed,
    /// The agent needs one, and these settings cannot hold it.
    LeftOut,
}

/// The table of variables in a settings file that is being edited.
pub(super) struct Variables<'e> {
    pub client: &'static Client,
    pub slot: &'static FilterSlot,
    pub settings: &'e mut Edit,
}

/// What is to be done to the filter's own files, once its variables have been edited.
pub(super) enum FilterPlan {
    Nothing,
    LeftOut,
    Write(FilterFolder, Box<FilterRecord>),
    Remove(FilterFolder),
}

impl Variables<'_> {
    fn get(&self, name: &str) -> Result<Option<String>, InstallError> {
        self.settings.get(self.client, self.slot.table, name)
    }

    /// Sets or removes a variable, and says whether that changed it.
    fn set(&mut self, name: &str, value: Option<&str>) -> Result<bool, InstallError> {
        if self.get(name)?.as_deref() == value {
            return Ok(false);
        }
        self.settings
            .set(self.client, self.slot.table, name, value)?;
        Ok(true)
    }

    /// Those that have the values which an earlier installation gave them.
    fn ours(&self, folder: &FilterFolder) -> Result<Vec<&'static str>, InstallError> {
        let mut ours = Vec::new();
        for (name, _) in folder.entry_points() {
            if self
                .get(name)?
                .is_some_and(|value| FilterFolder::is_named_by(&value))
            {
                ours.push(name);
            }
        }
        // A fixed value may as well be the user's, unless the filter is there.
        if !ours.is_empty() {
            for &(name, value) in folder.fixed_variables() {
                if self.get(name)?.as_deref() == Some(value) {
                    ours.push(name);
                }
            }
        }
        Ok(ours)
    }
}

impl FilterPlan {
    /// Sets the variables for the filter that goes with a hook.
    pub(super) fn install(
        agent: Agent,
        scope: SettingsScope,
        line: &HookLine,
        folder: FilterFolder,
        mut variables: Variables<'_>,
    ) -> Result<Self, InstallError> {
        // A record that is lost or damaged is made anew. The backup of the settings may still have its values.
        let old = folder.record().ok();
        let ours = variables.ours(&folder)?;
        let mut replaced = BTreeMap::new();
        let mut has_edits = false;
        for (name, value) in wanted_values(&folder, &variables.slot.route)? {
            let own = match &old {
                _ if !ours.contains(&name) => variables.get(name)?,
                Some(old) => old.replaced.get(name).cloned(),
                None => None,
            };
            replaced.extend(own.map(|own| (name.to_owned(), own)));
            has_edits |= variables.set(name, Some(&value))?;
        }
        let mut inherited = old.map(|old| old.inherited).unwrap_or_default();
        // The machine's settings are for every user, so the installer's own environment has no say.
        if scope == SettingsScope::User {
            inherit(&mut inherited, &folder);
        }
        let record = FilterRecord {
            version: FormatV1,
            agent,
            program: line.program_path().into(),
            subcommand: match line.program {
                Program::Hook(_) => Vec::new(),
                Program::Main(_) => vec!["hook".into()],
            },
            policy: line.value(ValueFlag::Policy).map(Into::into),
            replaced,
            inherited,
        };
        if !has_edits && folder.holds(&record) {
            return Ok(Self::Nothing);
        }
        Ok(Self::Write(folder, record.into()))
    }

    /// Gives the variables back the values that they had. One that the user has changed since stays.
    pub(super) fn remove(
        folder: FilterFolder,
        mut variables: Variables<'_>,
    ) -> Result<Self, InstallError> {
        let ours = variables.ours(&folder)?;
        if ours.is_empty() && !folder.dir.exists() {
            return Ok(Self::Nothing);
        }
        // A damaged record must not keep anyone from removing the filter.
        let replaced = folder.record().map(|old| old.replaced).unwrap_or_default();
        for name in ours {
            variables.set(name, replaced.get(name).map(String::as_str))?;
        }
        Ok(Self::Remove(folder))
    }

    pub(super) fn write_files(&self) -> Result<(), InstallError> {
        if let Self::Write(folder, record) = self {
            folder.write(record)?;
        }
        Ok(())
    }

    pub(super) fn remove_files(&self) -> Result<(), InstallError> {
        if let Self::Remove(folder) = self {
            folder.remove()?;
        }
        Ok(())
    }

    pub(super) fn change(&self) -> FilterChange {
        match self {
            Self::Nothing => FilterChange::Unchanged,
            Self::LeftOut => FilterChange::LeftOut,
            Self::Remove(_) => FilterChange::Removed,
            Self::Write(folder, record) => {
                let names = folder.entry_points().into_iter().map(|(name, _)| name);
                let chained = names.filter(|name| record.chained(name).is_some());
                FilterChange::Installed {
                    chained: chained.collect(),
                }
            }
        }
    }
}

fn wanted_values(
    folder: &FilterFolder,
    route: &FilterRoute,
) -> Result<Vec<(&'static str, String)>, InstallError> {
    let mut values = Vec::new();
    for (name, path) in folder.entry_points() {
        let Some(text) = path.to_str() else {
            return Err(InstallError::NotUtf8(path));
        };
        let is_read_as_written = match route {
            FilterRoute::Prefix(prefix) => (prefix.split)(text).0 == text,
            // Bash expands `BASH_ENV`.
            FilterRoute::StartupFiles => !text.contains(['$', '`', '\\']),
        };
        if !is_read_as_written {
            return Err(InstallError::UnfitPath(path));
        }
        values.push((name, text.to_owned()));
    }
    for &(name, value) in folder.fixed_variables() {
        values.push((name, value.into()));
    }
    Ok(values)
}

/// Notes what the user's environment gives the filter's variables, as an agent would have had it.
fn inherit(inherited: &mut BTreeMap<String, String>, folder: &FilterFolder) {
    for (name, _) in folder.entry_points() {
        match std::env::var(name) {
            // This shell was started by an agent, and has its settings in place of the user's value.
            Ok(value) if FilterFolder::is_named_by(&value) => {}
            Ok(value) => _ = inherited.insert(name.into(), value),
            Err(_) => _ = inherited.remove(name),
        }
    }
}
