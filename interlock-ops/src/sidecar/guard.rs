//! Sets the guard up for one call to a server.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use interlock_agents::{Call, Payload};
use interlock_broker::server::Server;
use interlock_guard::hook::{Answer, Confinement, Hook, HookOptions, failure};
use interlock_host::files::{FileError, StateError};
use interlock_host::home::Home;
use interlock_host::in_force::{InForce, LayerOwner};
use interlock_host::paths::{AbsPath, RealPath};
use interlock_host::policy_file::{self, LoadError, PolicySource};
use interlock_host::settings::{Flags, Settings, UserPolicy};
use interlock_ir::Policy;

use super::message::{HookMessage, LinePolicy};
use super::sandbox::SandboxView;

/// Where the settings for a call come from.
pub(crate) enum SettingsSource {
    /// They stay as they were when the server started, and its last good policy is the user's.
    ServersPolicy(Settings),
    /// They are read for each call, as a hook of its own would read them.
    Afresh(Home, Flags),
}

/// Judges tool calls for a server.
pub struct Sidecar {
    settings: SettingsSource,
}

/// Why a call does not reach the guard.
#[derive(Debug, thiserror::Error)]
pub(super) enum SetupError {
    #[error(transparent)]
    Settings(#[from] StateError),
    #[error(transparent)]
    Policy(#[from] LoadError),
    #[error(
        "the hook's line pins {}, which the hook cannot read and the server's settings do not pin; run `interlock setup`",
        .0.display()
    )]
    OtherPolicy(PathBuf),
}

impl Sidecar {
    pub(crate) fn new(settings: SettingsSource) -> Self {
        Self { settings }
    }

    /// The sidecar of a run that was started with these settings.
    pub fn for_run(settings: Settings) -> Self {
        Self::new(SettingsSource::ServersPolicy(settings))
    }

    pub(super) fn home(&self) -> &Home {
        match &self.settings {
            SettingsSource::ServersPolicy(settings) => &settings.home,
            SettingsSource::Afresh(home, _) => home,
        }
    }

    /// Answers a hook. Nothing that goes wrong ends in a pass, unless the hook only monitors.
    pub(super) fn answer_hook(&self, server: &Server, message: HookMessage<'_>) -> Answer {
        let HookMessage {
            options,
            policy,
            payload,
        } = message;
        let payload = Payload::new(payload);
        self.with_hook(server, &options, policy, |hook| hook.answer(&payload))
            .unwrap_or_else(|error| failure(&options, &payload, &error.to_string()))
    }

    /// Answers a call that comes from no hook.
    pub(super) fn answer_call(&self, server: &Server, call: &Call) -> Result<Answer, SetupError> {
        let options = HookOptions::new(call.channel.agent);
        self.with_hook(server, &options, None, |hook| hook.answer_call(call))
    }

    /// Gives a hook to `answer`, and counts the outcome.
    fn with_hook(
        &self,
        server: &Server,
        options: &HookOptions,
        line_policy: Option<LinePolicy>,
        answer: impl FnOnce(Hook<'_>) -> Answer,
    ) -> Result<Answer, SetupError> {
        let started = Instant::now();
        let prepared = self.prepare(server, line_policy);
        let result = prepared.map(|(settings, line_policy)| {
            let mut hook = Hook::new(options, &settings, server.ledger()).started_at(started);
            if let Some(policy) = line_policy {
                hook = hook.with_line_policy(policy);
            }
            let Some(run) = server.run() else {
                return answer(hook);
            };
            let in_force = server.in_force();
            let users = in_force
                .layers()
                .iter()
                .filter(|layer| layer.owner == LayerOwner::User);
            answer(hook.inside_run(Confinement {
                root: run.sandbox.root(),
                actor: &run.actor,
                user_policies: users.map(|layer| Arc::clone(&layer.unpaused)).collect(),
                projects: project_policies(&in_force),
                hidden: &SandboxView(run),
                sandbox: &SandboxView(run),
            }))
        });
        let outcome = result
            .as_ref()
            .map_or(interlock_engine::Outcome::Fault, |answer| answer.outcome);
        server.count(outcome, started.elapsed().as_micros() as u64);
        result
    }

    /// The settings for one call, and the policy that its line adds to them.
    fn prepare(
        &self,
        server: &Server,
        line_policy: Option<LinePolicy>,
    ) -> Result<(Settings, Option<Arc<Policy>>), SetupError> {
        let mut settings = match &self.settings {
            SettingsSource::ServersPolicy(settings) => settings.clone(),
            SettingsSource::Afresh(home, flags) => Settings::load(home.clone(), flags.clone())?,
        };
        let added = match line_policy {
            None => None,
            Some(LinePolicy::Ir(ir)) => {
                let loaded = policy_file::parse(&NoFiles, Path::new("the hook's policy"), &ir)?;
                Some(loaded.policy.into())
            }
            Some(LinePolicy::Path(path)) if pins(&settings, &path) => None,
            Some(LinePolicy::Path(path)) => return Err(SetupError::OtherPolicy(path)),
        };
        if let SettingsSource::ServersPolicy(_) = self.settings {
            settings.policy = UserPolicy::Loaded(Arc::clone(&server.in_force().user().unpaused));
        }
        Ok((settings, added))
    }
}

/// Whether the settings pin the file that a client names. Only their own path is looked up, since
/// even following the client's would tell it about files that it cannot see.
fn pins(settings: &Settings, named: &Path) -> bool {
    let UserPolicy::Pinned(pinned) = &settings.policy else {
        return false;
    };
    AbsPath::from_cwd(pinned).is_ok_and(|absolute| *absolute == *named)
        || RealPath::resolve_from_cwd(pinned).is_ok_and(|real| **real == *named)
}

fn project_policies(in_force: &InForce) -> Vec<(RealPath, Arc<Policy>)> {
    let mut policies = Vec::new();
    for layer in in_force.layers() {
        if let Some(dir) = layer.owner.project() {
            policies.push((dir.clone(), Arc::clone(&layer.unpaused)));
        }
    }
    policies
}

/// What a client's policy may extend: no file at all.
struct NoFiles;

impl PolicySource for NoFiles {
    fn read(&self, _: &Path) -> Result<Option<String>, FileError> {
        Ok(None)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        path.into()
    }
}
