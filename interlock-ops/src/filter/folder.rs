//! The files through which an agent reaches the filter.
//!
//! They lie in the agent's own `hooks` folder, which the policy and the sandbox keep it from
//! changing, and which it can read where `~/.interlock` is hidden.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use interlock_agents::{Agent, FilterRoute};
use interlock_host::files::{self, FileError, FormatV1, IoContext};
use interlock_host::sys;
use serde::{Deserialize, Serialize};

use super::startup::{self, SHELLS};

const DIR: &str = "hooks/interlock";
const RECORD: &str = "filter.json";
/// A link to the hook's program, which is the filter when it is started under this name. A prefix
/// can have no flag, and a script in between would cost each command one more start.
pub(super) const PREFIX: &str = "shell-prefix";

/// What the filter was installed with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FilterRecord {
    pub version: FormatV1,
    pub agent: Agent,
    /// The hook's program.
    pub program: String,
    /// The words between the program and `--mask`.
    pub subcommand: Vec<String>,
    /// The hook's `--policy`.
    pub policy: Option<String>,
    /// The values that the settings gave the filter's variables before, and get back afterwards.
    pub replaced: BTreeMap<String, String>,
    /// Those that the user's environment gave them, which the settings now outrank.
    pub inherited: BTreeMap<String, String>,
}

/// The folder of one installed filter.
#[derive(Debug)]
pub(crate) struct FilterFolder {
    pub dir: PathBuf,
    route: &'static FilterRoute,
}

impl FilterRecord {
    pub(super) fn read(dir: &Path) -> Result<Self, FileError> {
        let path = dir.join(RECORD);
        files::parse(&path, &files::read_text(&path)?)
    }

    /// The user's own value of a variable, which the filter goes on to.
    pub(crate) fn chained(&self, variable: &str) -> Option<&str> {
        let value = self.replaced.get(variable);
        let value = value.or_else(|| self.inherited.get(variable))?;
        (!value.is_empty()).then_some(value)
    }

    fn startup_file(&self, shell: &startup::Shell) -> String {
        let mut filter = vec![self.program.as_str()];
        filter.extend(self.subcommand.iter().map(String::as_str));
        filter.push("--mask");
        if let Some(policy) = &self.policy {
            filter.extend(["--policy", policy]);
        }
        shell.script(&filter, |variable| self.chained(variable))
    }
}

impl FilterFolder {
    /// The folder that goes with a settings file.
    pub(crate) fn beside(settings: &Path, route: &'static FilterRoute) -> Result<Self, FileError> {
        let settings = std::path::absolute(settings).doing("find", settings)?;
        let dir = settings.with_file_name(DIR);
        Ok(Self { dir, route })
    }

    /// Whether a variable's value leads to a filter, be it this one or that of another home folder.
    pub(crate) fn is_named_by(value: &str) -> bool {
        let mut paths = Path::new(value).ancestors().take(2);
        paths.any(|path| path.ends_with(DIR))
    }

    /// Each variable that leads an agent here, with its value.
    pub(crate) fn entry_points(&self) -> Vec<(&'static str, PathBuf)> {
        match self.route {
            FilterRoute::Prefix(prefix) => vec![(prefix.variable, self.dir.join(PREFIX))],
            FilterRoute::StartupFiles => SHELLS
                .iter()
                .map(|shell| (shell.variable, shell.value(&self.dir)))
                .collect(),
        }
    }

    /// The other variables that the agent must set.
    pub(crate) fn fixed_variables(&self) -> &'static [(&'static str, &'static str)] {
        match self.route {
            FilterRoute::Prefix(_) => &[],
            FilterRoute::StartupFiles => startup::FIXED_VARIABLES,
        }
    }

    pub(crate) fn record(&self) -> Result<FilterRecord, FileError> {
        FilterRecord::read(&self.dir)
    }

    /// Whether the files are just those that [`Self::write`] makes of this record.
    pub(crate) fn holds(&self, record: &FilterRecord) -> bool {
        if !self.record().is_ok_and(|own| own == *record) {
            return false;
        }
        match self.route {
            FilterRoute::Prefix(_) => fs::read_link(self.dir.join(PREFIX))
                .is_ok_and(|target| target == Path::new(&record.program)),
            FilterRoute::StartupFiles => SHELLS.iter().all(|shell| {
                files::read_text(&self.dir.join(shell.file))
                    .is_ok_and(|text| text == record.startup_file(shell))
            }),
        }
    }

    pub(crate) fn write(&self, record: &FilterRecord) -> Result<(), FileError> {
        let text = serde_json::to_string_pretty(record).expect("its keys are texts");
        files::write(&self.dir.join(RECORD), text + "\n")?;
        match self.route {
            FilterRoute::Prefix(_) => {
                // The link is replaced in one step, since a running agent may be about to use it.
                let link = self.dir.join(PREFIX);
                let new = link.with_added_extension("new");
                files::if_there(fs::remove_file(&new)).doing("remove", &new)?;
                sys::symlink(&record.program, &new).doing("make", &new)?;
                fs::rename(&new, &link).doing("make", &link)?;
            }
            FilterRoute::StartupFiles => {
                for shell in SHELLS {
                    files::write(&self.dir.join(shell.file), record.startup_file(shell))?;
                }
            }
        }
        Ok(())
    }

    /// Removes the filter's files, and each folder that held nothing else.
    pub(crate) fn remove(&self) -> Result<(), FileError> {
        let startup_files = SHELLS.iter().map(|shell| shell.file);
        for name in startup_files.chain([PREFIX, RECORD]) {
            let path = self.dir.join(name);
            files::if_there(fs::remove_file(&path)).doing("remove", &path)?;
        }
        for dir in self.dir.ancestors().take(2) {
            // It fails for a folder that is not empty, which is to stay.
            _ = fs::remove_dir(dir);
        }
        Ok(())
    }
}
