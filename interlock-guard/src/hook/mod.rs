//! A payload in, an answer out: assess the call, settle what needs a person, and record it.

mod record;
mod settle;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use interlock_host::home::Home;
use interlock_store::ledger::{Durability, Enforced, Entry, Kind, Ledger, is_failed_append};
use interlock_broker::{Error, Result, files, sys};
use interlock_engine::Outcome;
use interlock_ir::text::inert;
use interlock_ir::{Hash, Policy, named_enum};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use interlock_agents::{Action, Agent, Call, Channel, Reply};
use crate::assess::Guard;
use interlock_host::layers::Layers;
use crate::{Site, detect};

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
    /// Who is recorded as calling, where that is a relay which borrows an agent's dialect.
    #[serde(skip)]
    pub relay: Option<&'static str>,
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
        Self {
            agent,
            monitor: false,
            no_overlay: false,
            reviews: Reviews::Fallback,
            workspaces,
            line,
            relay: None,
        }
    }

    fn caller(&self, sender: Agent) -> &'static str {
        self.relay.unwrap_or(sender.name())
    }

    /// The answer when something went wrong: a deny, unless the hook only monitors.
    pub fn failure(&self, payload: &str, why: &str) -> String {
        let payload = parse(payload).unwrap_or_default();
        let channel = Channel::of(&payload, self.agent);
        let text = format!(
            "Interlock could not judge this {}: {}. Tell the user; `interlock doctor` may say more.",
            if channel.is_after() {
                "result"
            } else {
                "call, so it is denied"
            },
            inert(&detect::mask_secrets(why))
        );
        // Claude Code shows the model a result that was refused, so only a rewrite keeps a secret back.
        let masked = || {
            let call = Call::from_payload(payload, channel.clone()).ok()?;
            let result = call
                .result
                .filter(|_| channel.can_rewrite(call.server.is_some()))?;
            let has_secret = detect::strings(&result).any(detect::has_secret);
            has_secret.then(|| detect::masked_value(&result))
        };
        channel.render(match (!self.monitor).then(masked) {
            None => Reply {
                action: Action::Pass,
                notice: None,
            },
            Some(Some(result)) => Reply {
                action: Action::Rewrite(result),
                notice: Some(text),
            },
            Some(None) => Reply {
                action: Action::Deny(text),
                notice: None,
            },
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

impl Hook<'_> {
    /// What to print for a payload, with what the policy said. Nothing that goes wrong ends in an allow.
    pub fn answer(&self, payload: &str) -> (String, Outcome) {
        let (why, is_counted) = match catch_unwind(AssertUnwindSafe(|| self.try_answer(payload))) {
            Ok(Ok(answer)) => return answer,
            Ok(Err(error)) => (error.to_string(), is_failed_append(&error)),
            Err(_) => ("it met a bug of its own".into(), false),
        };
        let enforced = Some(if self.settings.monitor {
            Enforced::Pass
        } else {
            Enforced::Deny
        });
        let entry = Entry {
            agent: self.settings.caller(self.settings.agent).into(),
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

        let digest = self
            .ledger
            .map(|ledger| ledger.key().digest(&call.digested()))
            .unwrap_or_default();
        let history = || match self.ledger {
            Some(ledger) => detect::history(ledger.path(), &call.session),
            None => Err(Error::Unavailable(
                "the policy limits what a session does, which needs the ledger".into(),
            )),
        };
        let guard = Guard {
            site: &site,
            layers: &layers,
            actor: self
                .confined
                .as_ref()
                .map_or(interlock_ir::AGENT, |confined| confined.actor),
            saves_under: (!self.settings.monitor).then(|| {
                self.confined
                    .as_ref()
                    .map_or(Path::new(""), |confined| confined.root)
            }),
            history: &history,
            identity: (&digest, jiff::Timestamp::now()),
        };
        let assessment = guard.assess(&call)?;
        let mut settled = self.settle(&call, &site, &layers, &assessment)?;
        self.record(&call, &assessment, &settled, layers.epoch(), &digest)?;
        let mut notices = Vec::from_iter(settled.reply.notice.take());
        if call.channel.carries_notice(&settled.reply.action) {
            notices.extend(self.announcements(&call, &layers));
        }
        settled.reply.notice = (!notices.is_empty()).then(|| {
            notices
                .iter()
                .map(|notice| inert(notice))
                .collect::<Vec<_>>()
                .join(" ")
        });
        Ok((call.channel.render(settled.reply), assessment.said))
    }

    fn layers(&self, site: &Site) -> Result<Layers> {
        let mut layers = Layers::new(self.home, (self.user_policy)()?)?;
        match &self.confined {
            Some(confined) => {
                // The user's policy is about the agent, and would deny any other actor everything.
                layers.all.retain(|layer| {
                    confined.actor == interlock_ir::AGENT
                        || layer
                            .policy
                            .actors()
                            .iter()
                            .any(|actor| actor == confined.actor)
                });
                layers.add(
                    Arc::clone(&confined.policy),
                    Some(confined.root.into()),
                    false,
                );
                Ok(layers)
            }
            None if self.settings.no_overlay => Ok(layers),
            None => layers.with_overlays(site, true),
        }
    }

    /// A policy that is untrusted or changed is announced once in a session, so that it is read.
    fn announcements(&self, call: &Call, layers: &Layers) -> Vec<String> {
        let unheard = layers
            .unsettled
            .iter()
            .filter(|_| call.result.is_none())
            .filter(|overlay| {
                let said = Hash::of_value(
                    &(
                        &call.session,
                        overlay.folder.to_string_lossy(),
                        overlay.state,
                        overlay.source,
                    ),
                    &mut Vec::new(),
                );
                let folder = self.home.folder.join("announced");
                // The last sixty-four are remembered, each in the slot that its hash picks.
                let slot = folder.join(format!(
                    "{}",
                    u8::from_str_radix(&said.digits()[..2], 16).unwrap_or(0) % 64
                ));
                let is_new = call.session.is_empty()
                    || std::fs::read(&slot)
                        .ok()
                        .is_none_or(|known| known != said.as_bytes());
                if is_new {
                    _ = sys::private_folder()
                        .create(folder)
                        .and_then(|()| std::fs::write(slot, said.as_bytes()));
                }
                is_new
            });
        unheard
            .filter_map(|overlay| Some(format!("Interlock: {}", overlay.warning()?)))
            .collect()
    }
}

fn parse(payload: &str) -> Result<Value> {
    files::parse(Path::new("the hook's input"), payload)
}
