//! A payload in, an answer out: assess the call, settle what needs a person, and record it.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use interlock_broker::home::Home;
use interlock_broker::ledger::{Durability, Effect, Enforced, Entry, Kind, Ledger, is_failed_append};
use interlock_broker::reviews::{Attempt, Question, Queue};
use interlock_broker::{Error, Result, files, sys};
use interlock_engine::Outcome;
use interlock_ir::text::{counted, inert};
use interlock_ir::{Hash, Policy, named_enum};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agents::{Action, Agent, Call, Channel, Reply};
use crate::assess::{Assessment, Guard, Seen, Stop};
use crate::layers::Layers;
use crate::{Site, detect};

/// The most effects in one record.
const MOST_RECORDED: usize = 12;
/// The most characters of a call that a reviewer is shown.
const PREVIEW: usize = 4_000;

named_enum! {
    /// When an ask goes to the review queue.
    pub enum Reviews {
        /// When the agent cannot ask.
        Fallback = "fallback",
        /// Always.
        Always = "always",
        /// Never. An ask that the agent cannot show is then simply denied.
        Off = "off",
    }
}

/// What the hook's command line says about one call. It travels with the payload to a server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// The agent that the hook was installed for.
    pub agent: Agent,
    /// Record, and never block.
    pub monitor: bool,
    /// Leave the project's policy out.
    pub no_overlay: bool,
    /// When an ask goes to the queue.
    pub reviews: Reviews,
    /// The folders that the agent's variables name as its project.
    pub workspaces: Vec<PathBuf>,
    /// The command line itself. An agent may have the hook in several scopes, which this tells apart.
    pub line: String,
}

impl Settings {
    /// The defaults, for an agent that started this process.
    pub fn new(agent: Agent) -> Self {
        let workspaces = ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"]
            .iter()
            .filter_map(std::env::var_os)
            .map(PathBuf::from)
            .collect();
        let line = format!("{:?}", std::env::args_os().collect::<Vec<_>>());
        Self { agent, monitor: false, no_overlay: false, reviews: Reviews::Fallback, workspaces, line }
    }

    /// The answer when something went wrong: a deny, unless the hook only monitors.
    pub fn failure(&self, payload: &str, why: &str) -> String {
        let payload = parse(payload).unwrap_or_default();
        let channel = Channel::of(&payload, self.agent);
        let text = format!(
            "Interlock could not judge this {}: {}. Tell the user; `interlock doctor` may say more.",
            if channel.is_after() { "result" } else { "call, so it is denied" },
            inert(&detect::mask_secrets(why))
        );
        // Claude Code shows the model a result that was refused, so only a rewrite keeps a secret back.
        let masked = || {
            let call = Call::from_payload(payload, channel.clone()).ok()?;
            let result = call.result.filter(|_| channel.can_rewrite(call.server.is_some()))?;
            let has_secret = detect::strings(&result).any(detect::has_secret);
            has_secret.then(|| detect::masked_value(&result))
        };
        channel.render(match (!self.monitor).then(masked) {
            None => Reply { action: Action::Pass, notice: None },
            Some(Some(result)) => Reply { action: Action::Rewrite(result), notice: Some(text) },
            Some(None) => Reply { action: Action::Deny(text), notice: None },
        })
    }
}

/// What `interlock run` fixes for the calls from inside it.
pub struct Confined<'a> {
    /// The work tree.
    pub root: &'a Path,
    /// The project's policy, which running under it has trusted.
    pub policy: Arc<Policy>,
    /// Whose rules apply.
    pub actor: &'a str,
}

/// The hook, with all that it reads and writes.
pub struct Hook<'a> {
    /// What its command line says.
    pub settings: &'a Settings,
    /// The user's Interlock folder.
    pub home: &'a Home,
    /// Gives the user's policy.
    pub user_policy: &'a dyn Fn() -> Result<Arc<Policy>>,
    /// Where it records.
    pub ledger: Option<&'a Ledger>,
    /// The review queue's file.
    pub queue: &'a Path,
    /// Set under `interlock run`.
    pub confined: Option<Confined<'a>>,
    /// When the call arrived.
    pub started: Instant,
}

/// An assessment, with what was done about it.
struct Settled {
    reply: Reply,
    enforced: Enforced,
    review: String,
}

impl Hook<'_> {
    /// What to print for a payload, with what the policy said. Nothing that goes wrong ends in an allow.
    pub fn answer(&self, payload: &str) -> (String, Outcome) {
        let (why, is_counted) = match catch_unwind(AssertUnwindSafe(|| self.try_answer(payload))) {
            Ok(Ok(answer)) => return answer,
            Ok(Err(error)) => (error.to_string(), is_failed_append(&error)),
            Err(_) => ("it met a bug of its own".into(), false),
        };
        let enforced = Some(if self.settings.monitor { Enforced::Pass } else { Enforced::Deny });
        let entry = Entry {
            agent: self.settings.agent.name().into(),
            said: Some(Outcome::Fault),
            enforced,
            ..Entry::event(Kind::Call, "the call could not be judged".into())
        };
        // A ledger that has just failed has counted this call as lost already.
        if let Some(ledger) = self.ledger.filter(|_| !is_counted) {
            _ = ledger.append(&entry, Durability::Written);
        }
        (self.settings.failure(payload, &why), Outcome::Fault)
    }

    fn try_answer(&self, payload: &str) -> Result<(String, Outcome)> {
        let payload = parse(payload)?;
        let channel = Channel::of(&payload, self.settings.agent);
        let call = Call::from_payload(payload, channel)?;
        let workspaces: Vec<_> = self
            .confined
            .iter()
            .map(|confined| confined.root.into())
            .chain(call.workspaces.clone())
            .chain(self.settings.workspaces.clone())
            .collect();
        let site = Site::new(self.home, &call.cwd, &workspaces);
        let layers = self.layers(&site)?;

        let digest = self.ledger.map(|ledger| ledger.key().digest(&call.digested())).unwrap_or_default();
        let history = || match self.ledger {
            Some(ledger) => detect::history(ledger.path(), &call.session),
            None => Err(Error::Unavailable("the policy limits what a session does, which needs the ledger".into())),
        };
        let guard = Guard {
            site: &site,
            layers: &layers,
            actor: self.confined.as_ref().map_or(interlock_ir::AGENT, |confined| confined.actor),
            saves_under: (!self.settings.monitor)
                .then(|| self.confined.as_ref().map_or(Path::new(""), |confined| confined.root)),
            history: &history,
            identity: (&digest, jiff::Timestamp::now()),
        };
        let (assessment, epoch) = (guard.assess(&call)?, layers.epoch());
        let mut settled = self.settle(&call, &site, &assessment, epoch)?;
        self.record(&call, &assessment, &settled, epoch, &digest)?;
        let mut notices = Vec::from_iter(settled.reply.notice.take());
        if call.channel.carries_notice(&settled.reply.action) {
            notices.extend(self.announcements(&call, &layers));
        }
        settled.reply.notice =
            (!notices.is_empty()).then(|| notices.iter().map(|notice| inert(notice)).collect::<Vec<_>>().join(" "));
        Ok((call.channel.render(settled.reply), assessment.said))
    }

    fn layers(&self, site: &Site) -> Result<Layers> {
        let mut layers = Layers::new(self.home, (self.user_policy)()?)?;
        match &self.confined {
            Some(confined) => {
                // The user's policy is about the agent, and would deny any other actor everything.
                layers.all.retain(|layer| {
                    confined.actor == interlock_ir::AGENT
                        || layer.policy.actors().iter().any(|actor| actor == confined.actor)
                });
                layers.add(Arc::clone(&confined.policy), Some(confined.root.into()), false);
                Ok(layers)
            }
            None if self.settings.no_overlay => Ok(layers),
            None => layers.with_overlays(site, true),
        }
    }

    fn settle(&self, call: &Call, site: &Site, assessment: &Assessment, epoch: Hash) -> Result<Settled> {
        let done = |action, enforced| Settled {
            reply: Reply { action, notice: saved_notice(assessment) },
            enforced,
            review: String::new(),
        };
        let Some(stop) = assessment.stop.as_ref().filter(|_| !self.settings.monitor) else {
            return Ok(Settled {
                reply: Reply { action: Action::Pass, notice: None },
                enforced: Enforced::Pass,
                review: String::new(),
            });
        };
        let said = inert(&detect::mask_secrets(&stop.describe())).into_owned();
        let deny = |more: &str| {
            done(Action::Deny(format!("Interlock denied this. {said}{more}{}", way_past(stop))), Enforced::Deny)
        };
        let rewritten = assessment.rewritten.clone().filter(|_| call.channel.can_rewrite(call.server.is_some()));
        let go_on = || match (&rewritten, &assessment.rewritten) {
            (Some(value), _) => done(Action::Rewrite(value.clone()), Enforced::Rewrite),
            // The model has the result already. The record must not say that it was masked.
            (None, Some(_)) if call.result.is_some() => {
                let text = format!("Interlock could not mask this result, so the model has it in full. {said}");
                let reply = Reply { action: Action::Deny(text.clone()), notice: Some(text) };
                Settled { reply, enforced: Enforced::Pass, review: String::new() }
            }
            (None, Some(_)) => deny(""),
            (None, None) => done(Action::Pass, Enforced::Pass),
        };
        match assessment.verdict {
            Enforced::Pass | Enforced::Rewrite => return Ok(go_on()),
            Enforced::Deny if call.result.is_some() && assessment.rewritten.is_some() => {
                let settled = go_on();
                return Ok(Settled {
                    enforced: if rewritten.is_some() { Enforced::Deny } else { settled.enforced },
                    ..settled
                });
            }
            Enforced::Deny => return Ok(deny("")),
            Enforced::Ask => {}
        }

        // An agent's own prompt would run the call unmasked.
        let can_ask =
            call.channel.can_ask() && assessment.rewritten.is_none() && self.settings.reviews != Reviews::Always;
        let ask = || done(Action::Ask(format!("Interlock asks first. {said}")), Enforced::Ask);
        let queue = match self.settings.reviews {
            Reviews::Off => None,
            _ if can_ask => Queue::open_if_there(self.queue)?,
            _ => Some(Queue::open(self.queue)?),
        };
        let Some(queue) = queue else {
            return Ok(if can_ask {
                ask()
            } else {
                deny(" It needs a person's approval, which this agent cannot ask for.")
            });
        };
        let question = Question {
            epoch: epoch.to_string(),
            agent: call.channel.agent.name().into(),
            tool: call.tool_uri(),
            folder: site.cwd.to_string_lossy().into(),
            preview: call.preview(PREVIEW),
            rule: stop.rule.clone().unwrap_or_default(),
            reason: said.clone(),
        };
        let fingerprint = question.fingerprint(&call.identity());
        let is_inner = !call.parent.is_empty();
        let route = format!("{} {} {}", self.settings.line, call.channel.event, call.tool);
        let attempt = Attempt { call: if is_inner { &call.parent } else { &call.id }, route: &route, is_inner };
        if let Some(review) = queue.redeem(fingerprint, &question.epoch, attempt)? {
            return Ok(Settled { review, ..go_on() });
        } else if can_ask {
            return Ok(ask());
        }
        let review = queue.file(fingerprint, &question)?;
        Ok(Settled { enforced: Enforced::Ask, review: review.id.clone(), ..deny(&format!(" {}", review.advice())) })
    }

    fn record(&self, call: &Call, assessment: &Assessment, settled: &Settled, epoch: Hash, digest: &str) -> Result<()> {
        let is_quiet_result = call.result.is_some() && assessment.stop.is_none() && assessment.monitored.is_empty();
        let Some(ledger) = self.ledger.filter(|_| !is_quiet_result) else { return Ok(()) };
        let clean = |text: &str| Cow::Owned(detect::mask_secrets(&text[..text.floor_char_boundary(512)]));
        let deciding = assessment
            .stop
            .iter()
            .map(|stop| &stop.effect)
            .chain(assessment.monitored.iter().map(|(_, effect)| effect));
        let mut effects: Vec<Effect<'_>> = Vec::new();
        for Seen { operation, resource } in deciding.chain(&assessment.effects).take(4 * MOST_RECORDED) {
            let effect = Effect { operation: *operation, resource: clean(resource) };
            if effects.len() < MOST_RECORDED && !effects.contains(&effect) {
                effects.push(effect);
            }
        }
        let rule = assessment.stop.as_ref().and_then(|stop| stop.rule.as_deref()).unwrap_or_default();
        let only_watched = Some(if rule.is_empty() { "(no rule)" } else { rule })
            .filter(|_| self.settings.monitor && assessment.verdict != Enforced::Pass);
        let mut monitored: Vec<Cow<'_, str>> = only_watched
            .into_iter()
            .chain(assessment.monitored.iter().map(|(rule, _)| rule.as_str()))
            .map(Into::into)
            .collect();
        monitored.dedup();
        let about_call = |kind, note| Entry {
            agent: call.channel.agent.name().into(),
            session: clean(&call.session),
            call: clean(&call.id),
            ..Entry::event(kind, note)
        };
        let entry = Entry {
            tool: clean(&call.tool_uri()),
            epoch: epoch.as_str().into(),
            digest: digest.into(),
            effects,
            rule: rule.into(),
            said: Some(assessment.said),
            enforced: Some(settled.enforced),
            monitored,
            review: settled.review.as_str().into(),
            micros: self.started.elapsed().as_micros() as u64,
            ..about_call(if call.result.is_some() { Kind::Result } else { Kind::Call }, "".into())
        };
        let real = assessment.saved.iter().filter(|saved| !saved.id.is_empty());
        let snapshots = real.map(|saved| {
            about_call(Kind::Snapshot, format!("{} holds {}", saved.id, counted(saved.files.len(), "file")).into())
        });
        ledger.append_all(&snapshots.chain([entry]).collect::<Vec<_>>(), Durability::Written)
    }

    /// A policy that is untrusted or changed is announced once in a session, so that it is read.
    fn announcements(&self, call: &Call, layers: &Layers) -> Vec<String> {
        let unheard = layers.unsettled.iter().filter(|_| call.result.is_none()).filter(|overlay| {
            let said = Hash::of_value(
                &(&call.session, overlay.folder.to_string_lossy(), overlay.state, overlay.source),
                &mut Vec::new(),
            );
            let folder = self.home.folder.join("announced");
            // The last sixty-four are remembered, each in the slot that its hash picks.
            let slot = folder.join(format!("{}", u8::from_str_radix(&said.digits()[..2], 16).unwrap_or(0) % 64));
            let is_new =
                call.session.is_empty() || std::fs::read(&slot).ok().is_none_or(|known| known != said.as_bytes());
            if is_new {
                _ = sys::private_folder().create(folder).and_then(|()| std::fs::write(slot, said.as_bytes()));
            }
            is_new
        });
        unheard.filter_map(|overlay| Some(format!("Interlock: {}", overlay.warning()?))).collect()
    }
}

fn parse(payload: &str) -> Result<Value> {
    files::parse(Path::new("the hook's input"), payload)
}

fn way_past(stop: &Stop) -> String {
    let rule = stop.rule.as_deref().filter(|_| !stop.is_locked).and_then(|rule| shlex::try_quote(rule).ok());
    rule.map(|rule| {
        format!(" If the rule is wrong here, a person can run `interlock pause {} --for 30m`.", inert(&rule))
    })
    .unwrap_or_default()
}

fn saved_notice(assessment: &Assessment) -> Option<String> {
    let saved = assessment.saved.first()?;
    let files = if let [only] = saved.files.as_slice() {
        only.display().to_string()
    } else {
        counted(saved.files.len(), "file")
    };
    let rest = if saved.left_out > 0 {
        format!(", but not {} (ignored, secret or too large)", counted(saved.left_out, "other"))
    } else {
        String::new()
    };
    Some(format!("Interlock saved {files} first{rest}; `interlock restore {}` brings that back.", saved.id))
}
