//! What a session's judge shares with the server that answers the hook.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use interlock_engine::Outcome;
use interlock_host::home::Home;
use interlock_host::in_force::{InForce, LiveInForce};
use interlock_host::paths::{AbsPath, PathKind, RealPath};
use interlock_host::places::Places;
use interlock_ir::text::inert;
use interlock_ir::{Operation, Uri};
use interlock_sandbox::{Access, Action, Confinement, FileKind, NameRules, ProcessId, Tier};
use interlock_store::ledger::{
    Caller, Decided, Durability, Enforced, Entry, Event, Ledger, LedgerError, RecordedEffect,
    SANDBOX_TOOL,
};
use interlock_store::reviews::{Clearance, Question, QueueError, Status};

use super::approvals::{Approvals, Claimant, MAX_WAITING, Standing};
use super::caller;
use super::commands::{CommandForm, CommandRules};
use super::files::{FileRules, Finding, Name};
use super::git::GitFiles;
use super::hosts::HostRules;
use super::journal::Journal;
use super::obstacle::{Ask, Obstacle};
use super::subject::Scope;
use crate::server::Extension;

const NO_RUN: &str = "It needs a person's approval, which only `interlock run` can ask for.";
const BY_MOUNTS: &str = "This run's mounts keep that path read-only, whatever a person approves. Give the user the change to make.";
const OUTSIDE: &str = "This run cannot write there, whatever a person approves. Give the user the change to make, or ask for a run with `--writable`.";

/// The rules of one session as they stand, with the approvals and the refusals so far.
pub struct Supervision {
    pub(super) actor: String,
    pub(super) root: RealPath,
    pub(super) home: Home,
    pub(super) names: NameRules,
    in_force: Arc<LiveInForce>,
    ledger: Option<Ledger>,
    run: OnceLock<Run>,
    state: Mutex<State>,
    git: OnceLock<GitFiles>,
}

struct Run {
    id: String,
    extension: Arc<dyn Extension>,
}

struct State {
    rules: Arc<Rules>,
    /// Only a run has any.
    approvals: Option<Approvals>,
    journal: Journal,
    /// The rules about commands that the hook has asked about for the agent's latest command.
    prompted: Vec<String>,
    /// The first connections that were not made.
    for_user: Vec<String>,
}

/// What follows from one set of policies.
pub(super) struct Rules {
    pub in_force: Arc<InForce>,
    pub files: FileRules,
    pub commands: CommandRules,
    hosts: OnceLock<HostRules>,
}

/// Why a call may not go ahead.
pub(crate) struct Unsettled {
    /// What the agent is to be told.
    pub text: String,
    /// Whether a person has yet to answer.
    #[cfg_attr(
        not(target_os = "linux"),
        allow(dead_code, reason = "no connection waits on this system")
    )]
    pub is_pending: bool,
}

impl Rules {
    fn new(in_force: Arc<InForce>) -> Self {
        Self {
            files: FileRules::default(),
            commands: CommandRules::default(),
            hosts: OnceLock::new(),
            in_force,
        }
    }

    pub(super) fn hosts(&self, actor: &str) -> &HostRules {
        self.hosts
            .get_or_init(|| HostRules::new(&self.in_force, actor))
    }
}

impl Supervision {
    pub(crate) fn new(
        confinement: &Confinement,
        actor: &str,
        home: &Home,
        in_force: Arc<LiveInForce>,
        ledger: Option<Ledger>,
    ) -> Self {
        let state = State {
            rules: Arc::new(Rules::new(in_force.first())),
            approvals: None,
            journal: Journal::new(Instant::now()),
            prompted: Vec::new(),
            for_user: Vec::new(),
        };
        Self {
            actor: actor.into(),
            root: confinement.root().clone(),
            home: home.clone(),
            names: confinement.rules().clone(),
            in_force,
            ledger,
            run: OnceLock::new(),
            state: Mutex::new(state),
            git: OnceLock::new(),
        }
    }

    /// From now on an ask files a review in this queue.
    pub(crate) fn start_run(&self, id: &str, reviews: &Path, extension: Arc<dyn Extension>) {
        self.run.get_or_init(|| Run {
            id: id.into(),
            extension,
        });
        self.state().approvals = Some(Approvals::new(reviews));
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The rules as the policies' files have them now.
    pub(super) fn rules(&self) -> Arc<Rules> {
        let mut state = self.state();
        let in_force = self.in_force.current();
        if !Arc::ptr_eq(&in_force, &state.rules.in_force) {
            self.names
                .set_policies(in_force.sandbox_policies(&self.actor).cloned().collect());
            state.rules = Arc::new(Rules::new(in_force));
        }
        Arc::clone(&state.rules)
    }

    /// It looks at the repository when it is first needed, which is before anything inside has changed it.
    pub(super) fn git(&self) -> &GitFiles {
        self.git
            .get_or_init(|| GitFiles::new(&self.root, self.names.clone()))
    }

    /// The forms in which the hook would judge a command.
    pub(super) fn command_forms(&self, words: &[&str]) -> Vec<CommandForm> {
        match self.run.get() {
            Some(run) => run.extension.command_forms(words),
            None => Vec::new(),
        }
    }

    /// The text on one line, with no secret and nothing that a terminal would obey.
    fn fit(&self, text: &str) -> String {
        match self.run.get() {
            Some(run) => inert(&run.extension.mask(text)).into(),
            None => inert(text).into(),
        }
    }

    /// A path as a person in the project would write it.
    pub(super) fn shown(&self, path: &Path) -> String {
        match (
            path.strip_prefix(&self.root),
            path.strip_prefix(&self.home.user),
        ) {
            (Ok(inner), _) if inner.as_os_str().is_empty() => ".".into(),
            (Ok(inner), _) => inner.display().to_string(),
            (_, Ok(inner)) => format!("~/{}", inner.display()),
            _ => path.display().to_string(),
        }
    }

    pub(super) fn uri(&self, path: &AbsPath, kind: FileKind) -> Uri {
        Places::new(self.names.work_trees(), &self.home).nearest_uri(path, PathKind::from(kind))
    }

    /// Lets a call past an obstacle if a person has approved. The error is what the caller is told.
    pub(super) fn settle(
        &self,
        rules: &Rules,
        obstacle: &Obstacle,
        process: ProcessId,
    ) -> Result<(), String> {
        let origin = obstacle.ask.as_ref().and_then(|_| caller::program(process));
        let sought = self.seek(
            rules,
            obstacle,
            Claimant::Process(process),
            &origin.unwrap_or_default(),
        );
        sought
            .map(drop)
            .map_err(|unsettled| self.tell(unsettled.text))
    }

    /// The review that lets a call past an obstacle. Otherwise the refusal is recorded, and a review is filed if one could help.
    pub(super) fn seek(
        &self,
        rules: &Rules,
        obstacle: &Obstacle,
        claimant: Claimant,
        origin: &str,
    ) -> Result<String, Unsettled> {
        let state = &mut *self.state();
        let mut review = None;
        let advice = match (&obstacle.ask, &mut state.approvals) {
            (None, _) => String::new(),
            (Some(_), None) => NO_RUN.into(),
            (Some(ask), Some(approvals)) => {
                let now = Instant::now();
                let question = self.question(rules, obstacle, ask, origin);
                match approvals.seek(&ask.need, &question, claimant, now) {
                    Ok(Standing::Approved(id)) => return Ok(id),
                    Ok(Standing::Redeemed(approved)) => {
                        let id = approved.id.clone();
                        // A connection or a push gets its record when it is made.
                        let recorded = match claimant {
                            Claimant::Broker => Ok(()),
                            _ => self.record(rules, obstacle, Enforced::Pass, Some(&id)),
                        };
                        let Err(error) = recorded else {
                            approvals.hold(*approved, claimant, now);
                            return Ok(id);
                        };
                        format!("Its approval could not be recorded: {error}.")
                    }
                    Ok(Standing::Waiting(waiting)) => review.insert(waiting).advice(),
                    Ok(Standing::Crowded) => crowded(),
                    Err(error) => format!("It needs a review, which could not be filed: {error}."),
                }
            }
        };
        let id = review.as_ref().map(|review| review.id.as_str());
        if state.journal.admits(obstacle, id, Instant::now()) {
            let enforced = if id.is_some() {
                Enforced::Ask
            } else {
                Enforced::Deny
            };
            // The call is refused either way, and the ledger counts what it cannot write.
            _ = self.record(rules, obstacle, enforced, id);
        }
        let text = format!(
            "Interlock denied this. {} {}",
            self.fit(&obstacle.text),
            inert(&advice)
        );
        Err(Unsettled {
            text: text.trim_end().into(),
            is_pending: review.is_some_and(|review| review.status == Status::Pending),
        })
    }

    /// Records a refusal that no approval lifts, and gives what the caller is told.
    pub(super) fn refuse(&self, rules: &Rules, obstacle: &Obstacle) -> String {
        let obstacle = Obstacle {
            ask: None,
            ..obstacle.clone()
        };
        let refused = self.seek(rules, &obstacle, Claimant::Broker, "");
        self.tell(refused.expect_err("nothing lifts it").text)
    }

    /// Keeps a refusal for the hook to tell the agent of, and gives it back.
    pub(crate) fn tell(&self, text: String) -> String {
        self.state().journal.note_untold(&text);
        text
    }

    fn question(&self, rules: &Rules, obstacle: &Obstacle, ask: &Ask, origin: &str) -> Question {
        let mut lines = match ask.need.scope() {
            Scope::File(file) => vec![format!(
                "Any change to {}, for one minute",
                self.shown(&file)
            )],
            Scope::Tree(dir) => vec![format!(
                "Any change to {}/ and what is in it, for one minute",
                self.shown(&dir)
            )],
            Scope::TemporariesIn(dir) => vec![format!(
                "Temporary files in {}/, for one minute",
                self.shown(&dir)
            )],
            Scope::Exact(_) | Scope::Command(_) | Scope::Host(_) | Scope::Push(_) => Vec::new(),
        };
        lines.extend(ask.details.iter().cloned());
        if !origin.is_empty() {
            lines.extend(
                format!("First tried by: {origin}")
                    .lines()
                    .map(String::from),
            );
        }
        let lines: Vec<_> = lines.iter().map(|line| self.fit(line)).collect();
        Question {
            epoch: rules.in_force.hash().to_string(),
            agent: self.actor.clone(),
            tool: SANDBOX_TOOL.into(),
            dir: self.root.to_string_lossy().into(),
            preview: lines.join("\n"),
            rule: obstacle.rule.clone().unwrap_or_default(),
            reason: self.fit(&obstacle.text),
        }
    }

    fn record(
        &self,
        rules: &Rules,
        obstacle: &Obstacle,
        enforced: Enforced,
        review: Option<&str>,
    ) -> Result<(), LedgerError> {
        let said = match obstacle.ask {
            Some(_) => Outcome::Require,
            None => Outcome::Deny,
        };
        let decided = Decided {
            rule: obstacle.rule.as_deref().map(Cow::from),
            review: review.map(Cow::from),
            ..Decided::new(Caller::agent(&self.actor), said, enforced)
        };
        self.append(rules, obstacle.operation, &obstacle.resource, decided)
    }

    /// Records what is about to leave. If that fails it must stay, and the error is what the agent is told.
    pub(super) fn record_pass(
        &self,
        operation: Operation,
        resource: &Uri,
        rule: Option<&str>,
        review: Option<&str>,
    ) -> Result<(), String> {
        let said = if review.is_some() {
            Outcome::Require
        } else {
            Outcome::Allow
        };
        let decided = Decided {
            rule: rule.map(Cow::from),
            review: review.map(Cow::from),
            ..Decided::new(Caller::agent(&self.actor), said, Enforced::Pass)
        };
        let rules = Arc::clone(&self.state().rules);
        let appended = self.append(&rules, operation, resource, decided);
        appended.map_err(|error| {
            self.tell(format!(
                "Interlock denied this. It could not be recorded: {error}."
            ))
        })
    }

    fn append<'a>(
        &'a self,
        rules: &Rules,
        operation: Operation,
        resource: &Uri,
        mut decided: Decided<'a>,
    ) -> Result<(), LedgerError> {
        let Some(ledger) = &self.ledger else {
            return Ok(());
        };
        decided.caller.session = self.run.get().map(|run| run.id.as_str().into());
        decided.tool = Some(SANDBOX_TOOL.into());
        decided.epoch = Some(rules.in_force.hash().to_string().into());
        decided.effects = vec![RecordedEffect {
            operation,
            resource: self.fit(resource).into(),
        }];
        ledger.append(&Entry::now(Event::Request(decided)), Durability::Written)
    }

    /// For the hook, before it asks a person about a change: what the sandbox would do with it.
    ///
    /// It files the review that the supervisor would. `call` is what that shows of the tool call.
    pub fn clearance(
        &self,
        confinement: &Confinement,
        operation: Operation,
        path: &AbsPath,
        call: &str,
    ) -> Result<Clearance, QueueError> {
        if confinement.is_private(path) {
            return Ok(Clearance::Free);
        }
        if confinement.tier() == Tier::Mounts {
            return Ok(match confinement.access(path) {
                Access::Writable => Clearance::Free,
                _ => Clearance::Refused(BY_MOUNTS.into()),
            });
        }
        let found = path.symlink_metadata().ok();
        let name = Name {
            path,
            action: match operation {
                Operation::Delete => Action::Remove,
                Operation::RenameFrom => Action::MoveAway,
                _ => Action::Write,
            },
            kind: found
                .as_ref()
                .map_or(FileKind::File, |found| found.file_type().into()),
            exists: found.is_some(),
            process: None,
        };
        let rules = self.rules();
        let mut obstacles = match rules.files.find(self, &rules, &name) {
            Finding::Nothing => Vec::new(),
            Finding::Outside => return Ok(Clearance::Refused(OUTSIDE.into())),
            Finding::Obstacle(obstacle) => vec![*obstacle],
        };
        obstacles.extend(self.git().foresee(self, &rules, &name));

        let mut clearance = Clearance::Free;
        for obstacle in &obstacles {
            let mut state = self.state();
            let (Some(ask), Some(approvals)) = (&obstacle.ask, &mut state.approvals) else {
                let text = format!(
                    "No approval would let it through this run's sandbox. {}",
                    obstacle.text
                );
                return Ok(Clearance::Refused(self.fit(&text)));
            };
            let question = self.question(&rules, obstacle, ask, call);
            clearance =
                match approvals.seek(&ask.need, &question, Claimant::Hook, Instant::now())? {
                    Standing::Approved(review) => Clearance::Approved(review),
                    Standing::Redeemed(review) => Clearance::Approved(review.id),
                    Standing::Waiting(review) => return Ok(Clearance::Waiting(review)),
                    Standing::Crowded => return Ok(Clearance::Refused(crowded())),
                };
        }
        Ok(clearance)
    }

    /// Takes the hook's word that a person is asked about these rules for the agent's next command.
    pub fn note_command(&self, asked_rules: Vec<String>) {
        self.state().prompted = asked_rules;
    }

    pub(super) fn was_prompted(&self, rule: &str) -> bool {
        self.state().prompted.iter().any(|asked| asked == rule)
    }

    /// Keeps why a connection was not made. A program that speaks TLS cannot be told.
    #[cfg(target_os = "linux")]
    pub(crate) fn note_for_user(&self, text: &str) {
        const MAX_FOR_USER: usize = 10;
        let kept = &mut self.state().for_user;
        if kept.len() < MAX_FOR_USER && !kept.iter().any(|known| known == text) {
            kept.push(text.into());
        }
    }

    /// Why the first few connections were not made.
    pub fn take_for_user(&self) -> Vec<String> {
        std::mem::take(&mut self.state().for_user)
    }

    /// The refusals since this was last called, less those that the agent has been shown.
    pub fn take_untold(&self, was_shown: &dyn Fn(&str) -> bool) -> Vec<String> {
        self.state().journal.take_untold(was_shown)
    }
}

fn crowded() -> String {
    format!(
        "It needs a person's approval, but {MAX_WAITING} reviews of this run are waiting. Ask the user to settle those first."
    )
}
