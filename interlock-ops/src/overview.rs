//! How a folder stands: what is protected there, by what, what waits for a person, and the next step.

use std::path::PathBuf;

use interlock_agents::Agent;
use interlock_engine::{Outcome, explain};
use interlock_host::in_force::{InForceError, Layer, ProjectPolicies, in_force};
use interlock_host::places::Location;
use interlock_host::settings::Settings;
use interlock_host::trust::{Tightenings, TrustState};
use interlock_host::{files, policy_file, project};
use interlock_ir::{AGENT, Rule, packs};
use interlock_store::reviews::{Queue, QueueError, Status};
use serde::Serialize;

use crate::install;

/// The files in which `init --ci` and the manual put the gate.
const CI_FILES: [&str; 2] = [".github/workflows/interlock-gate.yml", ".gitlab-ci.yml"];

/// Why it cannot be said how things stand.
#[derive(Debug, thiserror::Error)]
pub enum OverviewError {
    /// The policies do not load.
    #[error(transparent)]
    InForce(#[from] InForceError),
    /// The review queue cannot be read.
    #[error(transparent)]
    Queue(#[from] QueueError),
}

/// One policy in force.
#[derive(Debug, Serialize)]
pub struct LayerSummary {
    /// `user`, `project` or `organisation`.
    pub owner: &'static str,
    /// The policy's id.
    pub policy: String,
    /// How many of its rules that restrict the agent are the default pack's.
    pub default_rules: usize,
    /// Its other rules that restrict the agent.
    pub rules: Vec<RuleSummary>,
    /// Whether the agent is denied whatever no rule allows.
    pub denies_the_rest: bool,
}

/// One rule.
#[derive(Debug, Serialize)]
pub struct RuleSummary {
    /// Its id.
    pub id: String,
    /// The rule as a sentence.
    pub text: String,
}

/// A command to run, and what for.
#[derive(Debug, Serialize)]
pub struct NextStep {
    /// The command.
    pub command: &'static str,
    /// What it does, as the end of a sentence that the command begins.
    pub purpose: &'static str,
}

/// How a folder stands. It rests on files alone; `doctor` tests that the hook works.
#[derive(Debug, Serialize)]
pub struct Overview {
    /// The project's root.
    pub root: PathBuf,
    /// The policies that the hook goes by.
    pub layers: Vec<LayerSummary>,
    /// The agents that have the hook.
    pub hooked_agents: Vec<&'static str>,
    /// Why `run` cannot start here, if it cannot.
    pub sandbox_problem: Option<String>,
    /// The CI file that runs the gate.
    pub gate: Option<&'static str>,
    /// How many reviews wait for a person.
    pub pending_reviews: usize,
    /// The policies that wait to be compiled or trusted, and the pauses that are on.
    pub notices: Vec<String>,
    /// What to do now.
    pub next: NextStep,
}

impl Overview {
    /// Looks at a location. It changes nothing.
    pub fn of(settings: &Settings, location: &Location) -> Result<Self, OverviewError> {
        let root = project::root(&location.cwd);
        let in_force = in_force(
            settings,
            location,
            &ProjectPolicies::Trusted(Tightenings::LookOnly),
        )?;
        let pack =
            policy_file::load(format!("{}{}", packs::PREFIX, packs::CODING_AGENT.name).as_ref());
        let pack = pack.map_err(InForceError::from)?.policy;

        let mut hooked_agents = Vec::new();
        for (agent, client) in Agent::clients() {
            if !install::installed_scopes(client, &settings.home, &root).is_empty() {
                hooked_agents.push(agent.name());
            }
        }
        let has_policy = project::find_policy(&location.cwd).is_ok();
        let sandbox_problem = match interlock_sandbox::probe() {
            Err(why) => Some(why.to_string()),
            Ok(_) if !has_policy => Some("it needs a project policy".into()),
            Ok(_) => None,
        };
        let runs_gate = |name: &&str| {
            files::read_text(&root.join(name)).is_ok_and(|text| text.contains("interlock gate"))
        };
        let pending_reviews = match Queue::open_if_there(&settings.reviews)? {
            Some(queue) => queue.list(Some(Status::Pending), usize::MAX)?.len(),
            None => 0,
        };

        let source = project::find_source(&location.cwd).ok();
        let stale = source
            .and_then(|source| policy_file::uncompiled(&source.with_file_name(project::POLICY)));
        let state = in_force.unsettled.first().map(|status| status.state);
        let (command, purpose) = match state {
            _ if pending_reviews > 0 => ("interlock reviews list", "shows what waits for you"),
            _ if stale.is_some() => ("interlock compile", "compiles the project's policy"),
            Some(TrustState::Uncompiled) => ("interlock compile", "compiles the project's policy"),
            None if !has_policy => (
                "interlock init",
                "writes a policy for what it finds in this project",
            ),
            _ if hooked_agents.is_empty() => (
                "interlock setup",
                "installs the hook, and trusts the project's policy",
            ),
            Some(TrustState::Missing) => (
                "interlock trust remove",
                "drops the policy whose file is gone",
            ),
            Some(_) => (
                "interlock trust add",
                "shows the project's policy, and asks whether to trust it",
            ),
            None if sandbox_problem.is_none() => {
                ("interlock run -- AGENT", "starts your agent in the sandbox")
            }
            None => ("interlock doctor", "tests that the hook works"),
        };
        let mut notices = crate::inquiry::remarks(&in_force);
        notices.extend(stale.filter(|_| state != Some(TrustState::Uncompiled)));
        Ok(Self {
            layers: in_force
                .layers()
                .iter()
                .map(|layer| summary(layer, pack.rules()))
                .collect(),
            hooked_agents,
            sandbox_problem,
            gate: CI_FILES.into_iter().find(runs_gate),
            pending_reviews,
            notices,
            next: NextStep { command, purpose },
            root: root.into(),
        })
    }
}

fn summary(layer: &Layer, pack: &[Rule]) -> LayerSummary {
    let agents = || {
        layer
            .policy
            .rules()
            .iter()
            .filter(|rule| rule.actor == AGENT)
    };
    let restricts =
        |rule: &&Rule| !rule.monitor && Outcome::without_evidence(Some(rule)) != Outcome::Allow;
    let (default, own): (Vec<_>, Vec<_>) = agents()
        .filter(restricts)
        .partition(|rule| pack.contains(rule));
    let in_words = |rule: &Rule| RuleSummary {
        id: rule.id.clone(),
        text: explain::rule(rule),
    };
    LayerSummary {
        owner: layer.owner.name(),
        policy: layer.policy.id().into(),
        default_rules: default.len(),
        rules: own.into_iter().map(in_words).collect(),
        denies_the_rest: !agents().any(Rule::is_allow_rest),
    }
}
