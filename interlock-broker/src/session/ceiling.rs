//! Keeps a run's flags and the user's settings beneath the organisation's layer.

use std::path::PathBuf;

use interlock_engine::{Outcome, Request, decide_in};
use interlock_host::in_force::InForce;
use interlock_host::paths::PathKind;
use interlock_host::places::Places;
use interlock_host::settings::Settings;
use interlock_ir::{Operation, View};
use interlock_sandbox::{Options, Tier, coverage};

use super::tier::WhyMounts;
use crate::supervision::HostRules;

/// What would have lifted one of the organisation's rules.
#[derive(Debug, thiserror::Error)]
pub enum AboveCeiling {
    /// It has no rules for the actor.
    #[error("the organisation's policy has no actor `{0}`, so nothing can run as that")]
    Actor(String),
    /// It hides a file that is to be passed through.
    #[error("{} cannot be passed through, because of the organisation's rule `{rule}`", path.display())]
    PassedFile {
        /// The file.
        path: PathBuf,
        /// The rule's id.
        rule: String,
    },
    /// It restricts hosts, and a socket leads past that.
    #[error("{} cannot be passed through, because the organisation restricts connections", .0.display())]
    PassedSocket(PathBuf),
    /// It says who gets a variable.
    #[error("`{0}` cannot be passed through, because the organisation says which hosts get it")]
    PassedVariable(String),
    /// Mounts would hold one of its rules less well than the supervisor, which works here.
    #[error("mounts would not hold all of the organisation's rule `{0}`; leave out `--tier`")]
    Tier(String),
}

/// The user's settings, with the organisation's loans in place of the user's.
pub(super) fn with_loans(
    settings: &Settings,
    in_force: &InForce,
) -> Result<Settings, AboveCeiling> {
    let loans = &in_force.organisation_settings.lend;
    if let Some(name) = settings
        .pass_env
        .iter()
        .find(|name| loans.contains_key(*name))
    {
        return Err(AboveCeiling::PassedVariable(name.clone()));
    }
    let mut settings = settings.clone();
    settings.lend.extend(loans.clone());
    Ok(settings)
}

pub(super) fn check(
    in_force: &InForce,
    options: &Options,
    places: &Places,
    why_mounts: Option<&WhyMounts>,
) -> Result<(), AboveCeiling> {
    let Some(alone) = in_force.organisation_alone() else {
        return Ok(());
    };
    let (policy, actor) = (&*alone.layers()[0].unpaused, &options.actor);
    if !policy.actors().contains(actor) {
        return Err(AboveCeiling::Actor(actor.clone()));
    }
    for path in &options.passed_files {
        if path.exists() && !path.is_file() && HostRules::new(&alone, actor).restrict() {
            return Err(AboveCeiling::PassedSocket(path.to_path_buf()));
        }
        for (uri, _) in places.uris(path, PathKind::File) {
            let request = Request::new(actor, Operation::Read, &uri);
            let decision = decide_in(View::SandboxAndGate, policy, &request);
            if let (Outcome::Deny, Some(rule)) = (decision.outcome, decision.rule) {
                let (path, rule) = (path.to_path_buf(), rule.id.clone());
                return Err(AboveCeiling::PassedFile { path, rule });
            }
        }
    }
    if matches!(why_mounts, Some(WhyMounts::Asked))
        && interlock_sandbox::best_tier(&options.root) == Tier::Supervisor
    {
        let [best, asked] =
            [Tier::Supervisor, Tier::Mounts].map(|tier| coverage(&[policy], actor, tier));
        if let Some((rule, _)) = best
            .iter()
            .zip(&asked)
            .find(|(best, asked)| best.enforcement != asked.enforcement)
        {
            return Err(AboveCeiling::Tier(rule.rule.into()));
        }
    }
    Ok(())
}
