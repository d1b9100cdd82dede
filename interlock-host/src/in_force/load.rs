//! Works out what is in force, from the settings, the pauses, the trust store and the policy files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_ir::{Policy, packs};

use super::layer::{InForce, Layer, LayerOwner};
use crate::files::{self, StateError};
use crate::organisation::{self, OrganisationError, OrganisationSettings};
use crate::paths::RealPath;
use crate::pauses::{self, Pause};
use crate::places::Location;
use crate::policy_cache;
use crate::policy_file::{self, LoadError};
use crate::project::{self, NoPolicy};
use crate::settings::{Settings, UserPolicy};
use crate::trust::{ProjectStatus, Tightenings, TrustError, TrustState, TrustStore};

/// The user's policy file as `setup` writes it.
pub const DEFAULT_USER_POLICY: &str = r#"{
  "protocol": "interlock.spec.v2",
  "policy_id": "user",
  "extends": ["builtin:coding-agent"],
  "disable": [],
  "actors": ["agent"],
  "resources": [],
  "rules": []
}
"#;

/// Which projects' policies apply.
#[derive(Clone, Debug)]
pub enum ProjectPolicies {
    /// The trusted ones. An agent may be started in any folder, so this is what the hook goes by.
    Trusted(Tightenings),
    /// The trusted ones, and the nearest project's file whether or not it is trusted.
    ///
    /// A person who starts `run` or `serve` in a project has chosen its policy, but only
    /// `trust add` lifts what they trusted before. Such a file that
    /// does not load, or a source that was never compiled, is an error.
    Nearest,
    /// As [`Self::Nearest`], for the project in this folder, whose file has to be there.
    Project(RealPath),
    /// As [`Self::Nearest`], with this file in place of the nearest project's.
    File(PathBuf),
    /// These and no others, each with its project's folder: a run's, or a draft to try.
    Loaded(Vec<(RealPath, Arc<Policy>)>),
    /// None.
    Omitted,
}

/// Why it cannot be said what is in force. Whoever gets one must stop, and never fall back.
#[derive(Debug, thiserror::Error)]
pub enum InForceError {
    /// A policy does not load.
    #[error(transparent)]
    Policy(#[from] LoadError),
    /// The organisation's files do not load.
    #[error(transparent)]
    Organisation(#[from] OrganisationError),
    /// The chosen project's policy has not been compiled.
    #[error(transparent)]
    NoPolicy(#[from] NoPolicy),
    /// The settings, the pauses or the trust store cannot be used.
    #[error(transparent)]
    State(#[from] StateError),
    /// It cannot be said which projects are trusted.
    #[error(transparent)]
    Trust(TrustError),
}

impl From<TrustError> for InForceError {
    fn from(error: TrustError) -> Self {
        match error {
            TrustError::Store(error) => Self::State(error),
            TrustError::Organisation(error) => Self::Organisation(error),
            other => Self::Trust(other),
        }
    }
}

/// What is in force at a location.
pub fn in_force(
    settings: &Settings,
    location: &Location,
    projects: &ProjectPolicies,
) -> Result<InForce, InForceError> {
    let (policy, files) = user_policy(settings)?;
    let pauses = pauses::active(&settings.home)?;
    let user = Layer::new(LayerOwner::User, policy, files, &pauses);
    let mut found = InForce {
        pauses,
        organisation_settings: OrganisationSettings::read(&settings.home)?.into(),
        ..InForce::of(user)
    };
    match projects {
        ProjectPolicies::Omitted => {}
        ProjectPolicies::Loaded(policies) => {
            for (dir, policy) in policies {
                found.layers.push(project_layer(
                    dir,
                    Arc::clone(policy),
                    Vec::new(),
                    &found.pauses,
                ));
            }
        }
        ProjectPolicies::Trusted(tightenings) => {
            add_trusted(&mut found, settings, location, *tightenings)?;
        }
        ProjectPolicies::Nearest => {
            if let Some(dir) = add_trusted(&mut found, settings, location, Tightenings::LookOnly)? {
                let path = project::policy_path(&dir);
                if project::has_policy_file(&dir) {
                    add_untrusted(&mut found, &dir, &path)?;
                } else if project::has_policy_source(&dir) {
                    return Err(NoPolicy::Uncompiled(path).into());
                }
            }
        }
        ProjectPolicies::Project(dir) => {
            add_trusted(&mut found, settings, location, Tightenings::LookOnly)?;
            add_untrusted(&mut found, dir, &project::policy_path(dir))?;
        }
        ProjectPolicies::File(path) => {
            let nearest = add_trusted(&mut found, settings, location, Tightenings::LookOnly)?;
            let root = project::root(&location.cwd);
            // A trusted project further out than this work tree is another project, and stays.
            let dir = nearest.filter(|dir| dir.starts_with(&root)).unwrap_or(root);
            choose(&mut found, &dir, path)?;
        }
    }
    if let Some((policy, files)) = organisation::policy(&settings.home)? {
        found
            .layers
            .push(Layer::new(LayerOwner::Organisation, policy, files, &[]));
    }
    Ok(found)
}

fn project_layer(
    dir: &RealPath,
    policy: Arc<Policy>,
    files: Vec<PathBuf>,
    pauses: &[Pause],
) -> Layer {
    Layer::new(LayerOwner::Project(dir.clone()), policy, files, pauses)
}

/// The default pack as the only layer, read from no file. It says which files usually hold secrets
/// when what is in force cannot be read, and must never decide a call.
pub fn default_pack_alone() -> Result<InForce, LoadError> {
    let name = format!("{}{}", packs::PREFIX, packs::CODING_AGENT.name);
    let (policy, files) = load_file(Path::new(&name))?;
    Ok(InForce::of(Layer::new(
        LayerOwner::User,
        policy,
        files,
        &[],
    )))
}

/// The user's policy, with the files that it was read from.
fn user_policy(settings: &Settings) -> Result<(Arc<Policy>, Vec<PathBuf>), LoadError> {
    let path = match &settings.policy {
        UserPolicy::Loaded(policy) => return Ok((Arc::clone(policy), Vec::new())),
        // A pinned file may be one that the user cannot change, so the user's cache must not stand in for it.
        UserPolicy::Pinned(path) => return load_file(path),
        UserPolicy::Own => settings.home.policy(),
    };
    let Some(text) = files::read_text_if_there(&path)? else {
        let (pack, _) = policy_cache::load(&path, packs::CODING_AGENT.ir, &path)?;
        return Ok((pack.into(), Vec::new()));
    };
    let (policy, mut files) = policy_cache::load(&path, &text, &path)?;
    files.insert(0, path);
    Ok((policy.into(), files))
}

fn load_file(path: &Path) -> Result<(Arc<Policy>, Vec<PathBuf>), LoadError> {
    let loaded = policy_file::load(path)?;
    let mut files = loaded.parents;
    // It may also be a pack, a pipe or standard input.
    if path.is_file() {
        files.insert(0, path.into());
    }
    Ok((loaded.policy.into(), files))
}

/// Adds the trusted policies of the projects around a location, and gives the nearest project that
/// has a policy, trusted or not.
fn add_trusted(
    found: &mut InForce,
    settings: &Settings,
    location: &Location,
    tightenings: Tightenings,
) -> Result<Option<RealPath>, InForceError> {
    let trust = TrustStore::at(&settings.home.trust_store(), &found.organisation_settings)?;
    let real_home = location.places.homes.last().unwrap_or(&settings.home.user);
    let mut dirs = trust.projects_above(&location.cwd, real_home)?;
    let nearest = dirs.first().cloned();
    for root in &location.places.repos {
        if location.cwd.starts_with(root) {
            continue;
        }
        for dir in trust.projects_above(root, real_home)? {
            if !dirs.contains(&dir) {
                dirs.push(dir);
            }
        }
    }
    for dir in dirs {
        let (mut status, policy) = trust.status(&dir, tightenings)?;
        // Both must allow, so a change's restrictions apply at once and its permissions wait.
        for policy in policy
            .map(Arc::new)
            .into_iter()
            .chain(status.pending.clone())
        {
            found
                .layers
                .push(project_layer(&dir, policy, Vec::new(), &found.pauses));
        }
        found.newly_signed.extend(status.update.take());
        if status.state != TrustState::Trusted {
            found.unsettled.push(status);
        }
    }
    found.trust = Some(Arc::new(trust));
    Ok(nearest)
}

/// Applies the nearest project's file. If it permits more than what a person trusted, that stays in force too.
fn add_untrusted(found: &mut InForce, dir: &RealPath, path: &Path) -> Result<(), LoadError> {
    let has_loosened =
        |status: &ProjectStatus| status.dir == *dir && status.state.waits_for_trust();
    if !found.unsettled.iter().any(has_loosened) {
        return choose(found, dir, path);
    }
    let (policy, files) = load_file(path)?;
    found.layers.retain(|layer| {
        layer.owner.project() != Some(dir) || layer.unpaused.hash() != policy.hash()
    });
    found
        .layers
        .insert(1, project_layer(dir, policy, files, &found.pauses));
    Ok(())
}

/// Makes a file the nearest project's layer, in place of what is trusted for that project.
fn choose(found: &mut InForce, dir: &RealPath, path: &Path) -> Result<(), LoadError> {
    let (policy, files) = load_file(path)?;
    found
        .layers
        .retain(|layer| layer.owner.project() != Some(dir));
    found.unsettled.retain(|status| status.dir != *dir);
    found
        .layers
        .insert(1, project_layer(dir, policy, files, &found.pauses));
    Ok(())
}
