//! The obstacle that the policies and the built-in protections put in the way of a change.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use interlock_engine::explain::{self, StoppedCall};
use interlock_engine::publishers::publishing_rules;
use interlock_host::paths::AbsPath;
use interlock_ir::{Effect, Operation, Policy, Requirement, Rule, Uri, packs};
use interlock_sandbox::{Action, Change, FileKind, ProcessId, SandboxError, Stop};
use rustc_hash::FxHashSet;

use super::obstacle::{Ask, BUILT_IN, Obstacle};
use super::shared::{Rules, Supervision};
use super::subject::{Need, Scope};
use super::temporary::{looks_temporary, saved_through};

/// Beyond this many, a file that the run has made is treated like one that was there before.
const MAX_MADE: usize = 65_536;

/// A change that a process asks for, or that the hook expects.
pub(super) struct Name<'a> {
    pub path: &'a AbsPath,
    pub action: Action<'a>,
    pub kind: FileKind,
    pub exists: bool,
    pub process: Option<ProcessId>,
}

impl<'a> From<&Change<'a>> for Name<'a> {
    fn from(change: &Change<'a>) -> Self {
        Self {
            path: change.path,
            action: change.action,
            kind: change.kind,
            exists: change.exists,
            process: Some(change.process),
        }
    }
}

impl Name<'_> {
    pub(super) fn operation(&self) -> Operation {
        match self.action {
            Action::Remove => Operation::Delete,
            Action::MoveAway => Operation::RenameFrom,
            Action::MoveIn { .. } => Operation::RenameTo,
            _ => Operation::Write,
        }
    }

    /// Whether the file could be changed under another name afterwards.
    pub(super) fn makes_a_link(&self) -> bool {
        match self.action {
            Action::Symlink { .. } | Action::LinkFrom | Action::LinkTo => true,
            Action::MoveIn { .. } => self.kind == FileKind::Symlink,
            _ => false,
        }
    }

    /// As in "write src/a.rs".
    pub(super) fn effect(&self, supervision: &Supervision) -> String {
        let slash = if self.kind == FileKind::Dir { "/" } else { "" };
        format!(
            "{} {}{slash}",
            self.operation().verb(),
            supervision.shown(self.path)
        )
    }

    pub(super) fn obstacle(
        &self,
        supervision: &Supervision,
        rule: Option<&str>,
        text: String,
    ) -> Obstacle {
        Obstacle {
            rule: rule.map(String::from),
            operation: self.operation(),
            resource: supervision.uri(self.path, self.kind),
            text,
            ask: None,
        }
    }
}

/// What the rules about files say to a change.
pub(super) enum Finding {
    Nothing,
    /// The name lies outside every writable place.
    Outside,
    Obstacle(Box<Obstacle>),
}

#[derive(Default)]
pub(super) struct FileRules {
    /// The policies less the default pack's ask about `.env` files.
    without_env_files: OnceLock<Vec<Arc<Policy>>>,
    /// The files under an ask that the run has made itself.
    made: Mutex<FxHashSet<AbsPath>>,
}

impl FileRules {
    pub(super) fn find(
        &self,
        supervision: &Supervision,
        rules: &Rules,
        name: &Name<'_>,
    ) -> Finding {
        let obstacle = match self.stop(supervision, name) {
            Ok(None) => return Finding::Nothing,
            Ok(Some(Stop::Outside)) => return Finding::Outside,
            Ok(Some(Stop::BuiltIn(protected))) => {
                let text = format!(
                    "The sandbox stops {}: {} decides what guards the agent, or holds the guard's own keys and records; describe the change to the user.",
                    name.effect(supervision),
                    supervision.shown(&protected)
                );
                name.obstacle(supervision, Some(BUILT_IN), text)
            }
            Ok(Some(Stop::Policy {
                policy,
                operation,
                uri,
                rule,
                is_ask,
            })) => {
                let layer = rules
                    .in_force
                    .layers()
                    .iter()
                    .find(|layer| Arc::ptr_eq(&layer.unpaused, &policy));
                let layer = layer.map_or("project", |layer| layer.owner.name());
                let found = rule_of(&policy, rule.as_deref());
                let mut text = describe(layer, found, operation, &name.effect(supervision));
                text += &way_to_publish(&policy, &uri, &text);
                let mut ask = None;
                if is_ask && name.makes_a_link() {
                    text += " No approval covers a link, through which the file could be changed later; write the file itself.";
                } else if is_ask {
                    ask = Some(Ask::of(self.need(name)));
                }
                Obstacle {
                    ask,
                    ..name.obstacle(supervision, rule.as_deref(), text)
                }
            }
            Err(error) => {
                let text = format!(
                    "The sandbox could not judge {}: {error}. Tell the user.",
                    name.effect(supervision)
                );
                name.obstacle(supervision, Some(BUILT_IN), text)
            }
        };
        Finding::Obstacle(obstacle.into())
    }

    /// As in the hook, the ask about `.env` files is for the values that one already holds.
    fn stop(
        &self,
        supervision: &Supervision,
        name: &Name<'_>,
    ) -> Result<Option<Stop>, SandboxError> {
        let names = &supervision.names;
        let stop = names.stop(name.path, name.kind, name.action)?;
        let Some(Stop::Policy {
            policy,
            rule,
            is_ask: true,
            ..
        }) = &stop
        else {
            return Ok(stop);
        };
        let holds_no_values = name.kind == FileKind::Dir || self.is_runs_own(name);
        if !holds_no_values
            || !rule_of(policy, rule.as_deref()).is_some_and(packs::is_ask_about_env_files)
        {
            return Ok(stop);
        }
        let others = self.without_env_files.get_or_init(|| {
            let without =
                |policy: &Arc<Policy>| Arc::new(policy.without(packs::is_ask_about_env_files));
            names.policies().iter().map(without).collect()
        });
        let stop = names.stop_by(others, name.path, name.kind, name.action);
        if stop.is_none() {
            self.note_allowed(name);
        }
        Ok(stop)
    }

    fn made(&self) -> MutexGuard<'_, FxHashSet<AbsPath>> {
        self.made.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_runs_own(&self, name: &Name<'_>) -> bool {
        !name.exists || self.made().contains(name.path)
    }

    /// Takes in that a change to a name under an ask goes ahead.
    pub(super) fn note_allowed(&self, name: &Name<'_>) {
        let mut made = self.made();
        if name.process.is_none() || name.kind == FileKind::Dir {
            return;
        }
        if name.action == Action::Remove {
            made.remove(name.path);
        } else if !name.exists && made.len() < MAX_MADE {
            made.insert(name.path.clone());
        }
    }

    /// The approval that a change under an ask needs.
    pub(super) fn need(&self, name: &Name<'_>) -> Need {
        let path = name.path.clone();
        let file_name = path.file_name().and_then(|name| name.to_str());
        match name.kind {
            FileKind::Dir if name.action == Action::Make => Need::NewDir(path),
            FileKind::Dir => Need::Scope(Scope::Tree(path)),
            _ if file_name.is_some_and(looks_temporary) && self.is_runs_own(name) => {
                Need::Temporary {
                    saved: saved_through(&path, name.process),
                    dir: path.locate(".."),
                }
            }
            _ => Need::Scope(Scope::File(path)),
        }
    }
}

fn rule_of<'p>(policy: &'p Policy, id: Option<&str>) -> Option<&'p Rule> {
    let id = id?;
    policy.rules().iter().find(|rule| rule.id == id)
}

/// `stopped` is what the rule is against, which may be other than what the call would do.
fn describe(layer: &str, rule: Option<&Rule>, stopped: Operation, effects: &str) -> String {
    let mut call = StoppedCall {
        layer,
        rule: rule.map(|rule| rule.id.as_str()),
        effects,
        reason: rule.map_or(explain::DEFAULT_DENY, |rule| &rule.reason),
        missing: rule.map_or(&[], |rule| &rule.requires),
    };
    if stopped == Operation::Publish {
        call.reason = "only the broker writes this path";
        call.missing = &[];
    } else if rule.is_some_and(|rule| rule.effect == Effect::Allow && rule.requires.is_empty()) {
        call.reason = "the rule makes an exception of this path, and no other allows it";
    }
    let mut text = call.to_string();
    if stopped == Operation::Read {
        text += " The rule hides this path, so it cannot be changed either.";
    } else if call.missing.contains(&Requirement::Snapshot) {
        text += " It needs a snapshot, which the sandbox cannot vouch for; give the user the change to make.";
    }
    text
}

/// A sentence with a space before it, if the broker would write this path and `text` does not say so.
fn way_to_publish(policy: &Policy, uri: &Uri, text: &str) -> String {
    match publishing_rules(policy, uri).first() {
        _ if text.contains("interlock generate") || text.contains("interlock propose") => {
            String::new()
        }
        Some(rule) if rule.generator().is_some() => {
            " Change its sources, and run `interlock generate`.".into()
        }
        Some(_) => {
            format!(" Write the content to another file, and run `interlock propose FILE {uri}`.")
        }
        None => String::new(),
    }
}
