//! Makes the checkpoint before a call.

use std::fs::Metadata;

use interlock_agents::Call;
use interlock_host::paths::RealPath;
use interlock_store::checkpoints::{
    CallInfo, Checkpoint, CheckpointError, Checkpoints, ContentId, Limits, Unsaved, UnsavedReason,
};

use super::footprint::{Footprint, destroyed_paths};
use super::gaps;
use crate::detect::mask_secrets;
use crate::effects::{Certainty, Effect, Effects};
use crate::judge::Violation;

/// The most programs that the timeline names for one call.
const MAX_PROGRAMS: usize = 4;
const MAX_PROGRAM_CHARS: usize = 60;

/// Which work is saved.
#[derive(Clone, Debug)]
pub enum Saving {
    /// None. The verdict is the one that saving would have led to.
    Imagined,
    /// That in any work tree.
    Anywhere,
    /// Only that beneath this folder. Work in any other counts as not saved.
    Under(RealPath),
}

/// What came of a checkpoint. It is empty if all went well.
#[derive(Clone, Debug, Default)]
pub(crate) struct SaveReport {
    /// Why the call may lose work for good, as a sentence.
    pub(crate) failure: Option<String>,
    /// Sentences for the user.
    pub(crate) notices: Vec<String>,
    /// Whether the call may change any file, and there is no project to scan.
    pub(crate) lacks_project: bool,
}

impl SaveReport {
    /// What a person should know who is asked about the call.
    pub(crate) fn remarks(&self, effects: &Effects<'_>) -> Vec<String> {
        let mut remarks = Vec::from_iter(gaps::files_at_risk(effects));
        match &self.failure {
            Some(failure) => remarks.push(failure.clone()),
            None if remarks.is_empty() => {}
            None => remarks
                .push("That is saved first, and `interlock restore --last` brings it back, but for ignored dependencies and build output.".into()),
        }
        remarks
    }
}

/// Saves what a call may change.
pub(crate) fn save(
    saving: &Saving,
    call: &Call,
    effects: &Effects<'_>,
    violations: &[Violation],
) -> SaveReport {
    if matches!(saving, Saving::Imagined) {
        return imagined(effects);
    }
    let site = effects.site;
    let mut footprint = Footprint::of(effects);
    let mut out_of_reach = Vec::new();
    if let Saving::Under(dir) = saving {
        for (root, _) in footprint
            .scopes
            .extract_if(.., |root, _| !root.starts_with(dir))
        {
            out_of_reach.push(Unsaved {
                path: root.to_path_buf(),
                reason: UnsavedReason::Unreadable,
                is_news: false,
            });
        }
    }
    let mut report = SaveReport {
        lacks_project: footprint.lacks_project,
        ..SaveReport::default()
    };
    let mut checkpoint = match begin(&footprint, call, effects, violations) {
        Ok(checkpoint) => checkpoint,
        Err(error) => {
            let failure = format!(
                "Interlock could not make a checkpoint: {error}. `interlock doctor` may say more."
            );
            report.notices.push(failure.clone());
            report.failure = Some(failure);
            return report;
        }
    };
    report.notices = gaps::notices(site, &checkpoint.unsaved);
    for error in &checkpoint.git_errors {
        report.notices.push(format!(
            "Interlock saved the files, but no staged version, branch or stash: {error}."
        ));
    }
    // A rule may want uncommitted work saved before it is discarded, wherever it is.
    if !effects.losses().is_empty() {
        checkpoint.unsaved.extend(out_of_reach);
    }
    if !checkpoint.unsaved.is_empty() {
        let destroyed = destroyed_paths(effects);
        let is_destroyed = |one: &&Unsaved| {
            destroyed
                .iter()
                .any(|path| path.starts_with(&one.path) || one.path.starts_with(path))
        };
        let lost: Vec<_> = checkpoint.unsaved.iter().filter(is_destroyed).collect();
        report.failure = gaps::for_good(site, &lost);
    }
    report
}

/// What saving would have led to, as far as the sizes of the files that the call names tell.
fn imagined(effects: &Effects<'_>) -> SaveReport {
    let mut lost = Vec::new();
    for path in destroyed_paths(effects) {
        let is_too_large =
            |found: Metadata| found.is_file() && found.len() > Limits::default().file_bytes;
        if path.symlink_metadata().is_ok_and(is_too_large) {
            lost.push(Unsaved {
                path: path.to_path_buf(),
                reason: UnsavedReason::TooLarge,
                is_news: false,
            });
        }
    }
    SaveReport {
        failure: gaps::for_good(effects.site, &Vec::from_iter(&lost)),
        ..SaveReport::default()
    }
}

fn begin(
    footprint: &Footprint,
    call: &Call,
    effects: &Effects<'_>,
    violations: &[Violation],
) -> Result<Checkpoint, CheckpointError> {
    if footprint.scopes.is_empty() {
        return Ok(Checkpoint::default());
    }
    let store = Checkpoints::open(&effects.site.home, Limits::default())?;
    let info = CallInfo {
        key: key_of(call),
        agent: call.channel.agent.name().into(),
        program: programs(call, effects),
        cwd: effects.site.cwd.to_path_buf(),
        asked: asked_rules(violations),
    };
    store.begin(&footprint.scopes, &info, store.deadline())
}

/// What an agent sends both before and after a call. Not every agent gives its calls an id.
pub(super) fn key_of(call: &Call) -> ContentId {
    let identity = match &call.id {
        Some(id) if !call.id_changes => serde_json::to_vec(&(&call.session, id)),
        _ => serde_json::to_vec(&(&call.session, &call.tool, &call.input)),
    };
    ContentId::of(&identity.expect("JSON has string keys"))
}

/// The programs that a command starts, with their subcommands, or else the tool. No argument is kept.
fn programs(call: &Call, effects: &Effects<'_>) -> String {
    let mut names = command_names(effects, Certainty::Sure);
    if names.is_empty() {
        // The shell's own commands, such as `echo`.
        names = command_names(effects, Certainty::Maybe);
    }
    if names.is_empty() {
        names.push(call.tool.clone());
    }
    let short = |name: &String| {
        mask_secrets(name)
            .chars()
            .take(MAX_PROGRAM_CHARS)
            .collect::<String>()
    };
    names.iter().map(short).collect::<Vec<_>>().join(", ")
}

fn command_names(effects: &Effects<'_>, wanted: Certainty) -> Vec<String> {
    let mut names = Vec::new();
    for effect in effects.all() {
        if let Effect::Command {
            label, certainty, ..
        } = effect
            && *certainty == wanted
        {
            let name = label.body().replace('/', " ").trim_end().to_owned();
            if !names.contains(&name) && names.len() < MAX_PROGRAMS {
                names.push(name);
            }
        }
    }
    names
}

/// If the call runs, a person has approved it under these rules.
fn asked_rules(violations: &[Violation]) -> Vec<String> {
    let mut rules = Vec::new();
    for violation in violations {
        if let Some(rule) = &violation.rule
            && violation.asks()
            && !rules.contains(rule)
        {
            rules.push(rule.clone());
        }
    }
    rules
}
