//! The hook's steps, in order.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use interlock_agents::{Action, Call, Payload, Reply, SessionStart, Subject, ToolUse};
use interlock_engine::Outcome;
use interlock_host::in_force::{
    InForce, InForceError, LayerOwner, ProjectPolicies, default_pack_alone, in_force,
};
use interlock_host::paths::RealPath;
use interlock_host::places::Location;
use interlock_host::settings::Settings;
use interlock_host::trust::Tightenings;
use interlock_ir::text::inert;
use interlock_ir::{AGENT, Hazard, Operation, Policy};
use interlock_store::ledger::{Durability, Enforced, Entry, Event, Ledger, LedgerError};
use jiff::Timestamp;

use super::announce::announcements;
use super::answer::{Answer, failure, failure_of_call};
use super::briefing::briefing;
use super::error::HookError;
use super::options::{HookOptions, Mode, ProjectLayers};
use super::record::{CallRecord, append_update, recordable};
use super::sandbox::Sandbox;
use super::settle::{Settled, Settler};
use crate::assess::{Assessment, Guard};
use crate::checkpoint::{Review, Saving};
use crate::detect::{History, Session, mask_secrets};
use crate::gate::HiddenPaths;
use crate::site::Site;
use crate::verdict::Verdict;

/// An agent may refuse an edit whose text is not in the file before it asks the hook, so the model
/// is told with the read.
const ABOUT_MASKS: &str = "Interlock has put masks, which start with `[masked:`, in place of secrets in this text. The file still holds the real values, so an edit that quotes a mask will not match. Quote and change only text without a mask.";

/// What `interlock run` fixes for the calls from inside it.
#[derive(Clone)]
pub struct Confinement<'a> {
    /// The work tree.
    pub root: &'a RealPath,
    /// Whose rules apply.
    pub actor: &'a str,
    /// Each version of the user's policy that the run holds, after the one in the settings.
    pub user_policies: Vec<Arc<Policy>>,
    /// The projects' policies that the run holds, each with its project's folder.
    pub projects: Vec<(RealPath, Arc<Policy>)>,
    /// What the sandbox hides.
    pub hidden: &'a dyn HiddenPaths,
    /// What it refuses and lets through.
    pub sandbox: &'a dyn Sandbox,
}

/// The hook, with all that it reads and writes.
pub struct Hook<'a> {
    options: &'a HookOptions,
    settings: &'a Settings,
    ledger: Option<&'a Ledger>,
    line_policy: Option<Arc<Policy>>,
    confinement: Option<Confinement<'a>>,
    started: Instant,
}

impl<'a> Hook<'a> {
    /// A hook for a call that has just arrived. It records in the ledger, if one is given.
    pub fn new(
        options: &'a HookOptions,
        settings: &'a Settings,
        ledger: Option<&'a Ledger>,
    ) -> Self {
        Self {
            options,
            settings,
            ledger,
            line_policy: None,
            confinement: None,
            started: Instant::now(),
        }
    }

    /// For a call that arrived earlier. The ledger has the time that it took since then.
    #[must_use]
    pub fn started_at(mut self, started: Instant) -> Self {
        self.started = started;
        self
    }

    /// In a server: with the policy that the hook's own line pins, as well as the server's.
    #[must_use]
    pub fn with_line_policy(mut self, policy: Arc<Policy>) -> Self {
        self.line_policy = Some(policy);
        self
    }

    /// For a call from inside `interlock run`.
    #[must_use]
    pub fn inside_run(mut self, confinement: Confinement<'a>) -> Self {
        self.confinement = Some(confinement);
        self
    }

    /// Answers what an agent sent. Nothing that goes wrong ends in a pass, unless the hook only monitors.
    pub fn answer(&self, payload: &Payload) -> Answer {
        let answer = match payload.subject(self.options.agent) {
            Ok(Subject::SessionStart(start)) => {
                self.brief(start).map_err(|error| error.with_way_out())
            }
            Ok(Subject::Call(call)) => self.or_recorded_failure(|| self.try_answer(&call)),
            Err(error) => self.or_recorded_failure(|| Err(error.into())),
        };
        answer.unwrap_or_else(|why| failure(self.options, payload, &why))
    }

    /// As [`Self::answer`], for a call that has been read already.
    pub fn answer_call(&self, call: &Call) -> Answer {
        self.or_recorded_failure(|| self.try_answer(call))
            .unwrap_or_else(|why| failure_of_call(self.options, call, &why))
    }

    /// Runs an attempt. If it fails or panics, that is recorded, and its message is given.
    fn or_recorded_failure(
        &self,
        attempt: impl FnOnce() -> Result<Answer, HookError>,
    ) -> Result<Answer, String> {
        let error = match catch_unwind(AssertUnwindSafe(attempt)) {
            Ok(Ok(answer)) => return Ok(answer),
            Ok(Err(error)) => error,
            Err(_) => HookError::Bug,
        };
        // A ledger whose append has just failed has counted this call as lost already.
        if let Some(ledger) = self.ledger
            && !matches!(error, HookError::Ledger(LedgerError::Append { .. }))
        {
            let enforced = match self.options.mode_for_failures() {
                Mode::Enforce => Enforced::Deny,
                Mode::Monitor => Enforced::Pass,
            };
            let event = Event::unjudged(self.options.agent.name(), enforced);
            // The answer is the same whether or not this record is written.
            _ = ledger.append(&Entry::now(event), Durability::Written);
        }
        Err(error.with_way_out())
    }

    /// A hook that only monitors must not change what the agent does, so it says nothing.
    fn brief(&self, start: SessionStart) -> Result<Answer, HookError> {
        let mut reply = Reply::from(Action::Pass);
        if self.options.mode == Mode::Enforce {
            let cwd = RealPath::resolve(&start.cwd);
            let location = Location::new(
                &self.settings.home,
                cwd,
                &self.workspaces(&start.workspaces),
            );
            let actor = self
                .confinement
                .as_ref()
                .map_or(AGENT, |confinement| confinement.actor);
            let pack = default_pack_alone().map_err(InForceError::from)?;
            reply.context = briefing(
                &self.in_force(&location)?,
                actor,
                pack.user().policy.rules(),
            );
        }
        Ok(Answer {
            channel: start.channel,
            reply,
            outcome: Outcome::Allow,
        })
    }

    fn try_answer(&self, call: &Call) -> Result<Answer, HookError> {
        self.answer_at(call, self.location(call))
    }

    fn answer_at(&self, call: &Call, location: Location) -> Result<Answer, HookError> {
        let in_force = self.in_force(&location)?;
        let site = Site::new(&self.settings.home, location);
        // `--monitor` is the user's flag, and the organisation's rules are enforced all the same.
        if self.options.mode == Mode::Monitor
            && let Some(ceiling) = in_force.organisation_alone()
        {
            let options = HookOptions {
                mode: Mode::Enforce,
                ..self.options.clone()
            };
            let enforcing = Hook {
                options: &options,
                line_policy: None,
                confinement: self.confinement.clone(),
                ..*self
            };
            let name = call.session.as_deref().map(recordable);
            let digest = self.digest(call);
            let session = self.session(name.as_deref(), digest.as_deref());
            if self.guard(&site, &ceiling).assess(call, &session)?.verdict != Verdict::Pass {
                return enforcing.answer_under(call, &site, &ceiling);
            }
        }
        self.answer_under(call, &site, &in_force)
    }

    fn digest(&self, call: &Call) -> Option<String> {
        self.ledger
            .map(|ledger| ledger.key().digest(&call.digested()))
    }

    fn answer_under(
        &self,
        call: &Call,
        site: &Site,
        in_force: &InForce,
    ) -> Result<Answer, HookError> {
        let digest = self.digest(call);
        // The ledger knows a session by the name that it recorded, which may be cut or masked.
        let session_name = call.session.as_deref().map(recordable);
        let session = self.session(session_name.as_deref(), digest.as_deref());
        let guard = self.guard(site, in_force);
        let assessment = guard.assess(call, &session)?;
        // Finding the added folders is slow, so it waits until a call may need them.
        if assessment.verdict == Verdict::Ask
            && let Some(wider) = self.with_added_dirs(call, site)
        {
            return match in_force.layers() {
                [only] if only.owner == LayerOwner::Organisation => {
                    self.answer_under(call, &Site::new(&self.settings.home, wider), in_force)
                }
                _ => self.answer_at(call, wider),
            };
        }

        let settler = Settler {
            options: self.options,
            queue: &self.settings.reviews,
            in_force,
            cwd: &site.cwd,
            guard: &guard,
            sandbox: self.sandbox(),
            call,
            assessment: &assessment,
        };
        let settled = settler.settle()?;
        // A call that waits in the queue has its checkpoint, and ends here.
        let is_held =
            assessment.verdict == Verdict::Ask && matches!(settled.action, Action::Deny(_));
        let review = if call.channel.is_after() || is_held {
            guard.review(call, self.ledger.map(Ledger::path))
        } else {
            Review::default()
        };
        if let Some(ledger) = self.ledger {
            let record = CallRecord {
                call,
                assessment: &assessment,
                settled: &settled,
                scanner: guard.scanner_so_far(),
                breaches: &review.breaches,
                mode: self.options.mode,
                epoch: in_force.hash(),
                digest: digest.as_deref(),
                elapsed: self.started.elapsed(),
                repo: site.places.repos.first(),
            };
            record.append_to(ledger)?;
        }

        let untold = self.exchange_with_sandbox(call, &assessment, &settled);

        let mut findings: Vec<_> = review
            .breaches
            .into_iter()
            .map(|breach| breach.text)
            .collect();
        let mut notices = settled.notices;
        notices.extend(findings.iter().cloned());
        notices.extend(review.notices);
        notices.extend(assessment.save_report.notices.iter().cloned());
        if call.result.is_none() && call.channel.carries_notice(&settled.action) {
            let session = call.session.as_deref();
            notices.extend(announcements(
                site,
                in_force,
                &assessment.save_report,
                session,
            ));
        }
        if matches!(settled.action, Action::Rewrite(_)) && is_masked_read(call, &assessment) {
            findings.push(ABOUT_MASKS.into());
        }
        findings.extend(untold);
        Ok(Answer {
            channel: call.channel.clone(),
            reply: Reply {
                action: settled.action,
                notice: paragraph(&notices),
                context: paragraph(&findings),
            },
            outcome: assessment.said,
        })
    }

    fn sandbox(&self) -> Option<&dyn Sandbox> {
        self.confinement
            .as_ref()
            .map(|confinement| confinement.sandbox)
    }

    /// Tells the sandbox what a person is asked about, or hears what it has refused unseen.
    fn exchange_with_sandbox(
        &self,
        call: &Call,
        assessment: &Assessment,
        settled: &Settled,
    ) -> Vec<String> {
        let (Some(sandbox), Mode::Enforce) = (self.sandbox(), self.options.mode) else {
            return Vec::new();
        };
        if call.channel.is_after() {
            let texts = || call.result.iter().flat_map(interlock_agents::strings);
            return sandbox.take_untold(&|refusal| texts().any(|text| text.contains(refusal)));
        }
        if call.command().is_some() {
            let may_run =
                assessment.verdict == Verdict::Ask && !matches!(settled.action, Action::Deny(_));
            let violations = assessment.violations.iter();
            let asked =
                violations.filter(|found| may_run && found.effect.operation == Operation::Execute);
            sandbox.note_command(asked.filter_map(|found| found.rule.clone()).collect());
        }
        Vec::new()
    }

    fn workspaces(&self, in_payload: &[PathBuf]) -> Vec<RealPath> {
        let mut workspaces = Vec::new();
        if let Some(confinement) = &self.confinement {
            workspaces.push(confinement.root.clone());
        }
        for dir in in_payload.iter().chain(&self.options.workspaces) {
            if dir.is_absolute() {
                workspaces.push(RealPath::resolve(dir));
            }
        }
        workspaces
    }

    fn location(&self, call: &Call) -> Location {
        let home = &self.settings.home;
        let workspaces = self.workspaces(&call.workspaces);
        let cwd = RealPath::resolve(&call.cwd);
        if call.is_cwd_chosen
            && let Some(dir) = &self.options.started_in
            && **dir != **cwd
        {
            return Location::chosen(home, cwd, RealPath::resolve(dir), &workspaces);
        }
        Location::new(home, cwd, &workspaces)
    }

    /// The site's location with the folders that a person has added to the session, if any is new.
    fn with_added_dirs(&self, call: &Call, site: &Site) -> Option<Location> {
        // A sandbox lets nothing be written there.
        if self.confinement.is_some() {
            return None;
        }
        let mut places = site.places.clone();
        // If they cannot be read, the call is asked about.
        for dir in call
            .added_dirs()
            .ok()?
            .iter()
            .filter(|dir| dir.is_absolute())
        {
            let dir = RealPath::resolve(dir);
            if places.can_be_project(&dir) && !places.repos.iter().any(|root| dir.starts_with(root))
            {
                places.repos.push(dir);
            }
        }
        (places.repos.len() > site.places.repos.len()).then(|| Location {
            cwd: site.cwd.clone(),
            places,
        })
    }

    fn in_force(&self, location: &Location) -> Result<InForce, HookError> {
        let projects = match (&self.confinement, self.options.project_layers) {
            (Some(confinement), _) => ProjectPolicies::Loaded(confinement.projects.clone()),
            (None, ProjectLayers::Apply) => ProjectPolicies::Trusted(Tightenings::Remember),
            (None, ProjectLayers::Omit) => ProjectPolicies::Omitted,
        };
        let mut in_force = in_force(self.settings, location, &projects)?;
        if let Some(ledger) = self.ledger {
            for update in &in_force.newly_signed {
                append_update(update, ledger)?;
            }
        }
        let versions = self.confinement.iter().flat_map(|run| &run.user_policies);
        for policy in versions.chain(&self.line_policy) {
            in_force.add_user_policy(Arc::clone(policy));
        }
        Ok(in_force)
    }

    fn session<'s>(&'s self, name: Option<&'s str>, digest: Option<&'s str>) -> Session<'s> {
        let history = match self.ledger {
            Some(ledger) => History::Ledger {
                path: ledger.path(),
                session: name,
            },
            None => History::Unrecorded,
        };
        // A clock that is out of range is read as the ledger reads it.
        let now = Timestamp::try_from(SystemTime::now()).unwrap_or_default();
        Session::new(history, digest, now)
    }

    fn guard<'g>(&'g self, site: &'g Site, in_force: &'g InForce) -> Guard<'g> {
        let saving = match (self.options.mode, &self.confinement) {
            (Mode::Monitor, _) => Saving::Imagined,
            (Mode::Enforce, Some(confinement)) => Saving::Under(confinement.root.clone()),
            (Mode::Enforce, None) => Saving::Anywhere,
        };
        let guard = Guard::new(site, in_force)
            .saving(saving)
            .learning(&self.options.environment);
        match &self.confinement {
            Some(confinement) => guard
                .for_actor(confinement.actor)
                .hiding(confinement.hidden),
            None => guard,
        }
    }
}

fn is_masked_read(call: &Call, assessment: &Assessment) -> bool {
    let hazard = assessment
        .violation
        .as_ref()
        .and_then(|violation| violation.hazard);
    hazard == Some(Hazard::SecretInResult) && matches!(call.tool_use(), Ok(ToolUse::Read(_)))
}

/// Sentences as one text that is fit to be shown, unless there are none.
fn paragraph(sentences: &[String]) -> Option<String> {
    if sentences.is_empty() {
        return None;
    }
    Some(inert(&mask_secrets(&sentences.join(" "))).into_owned())
}
