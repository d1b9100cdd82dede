//! The policies in force for a call: the user's, and the project's once it is trusted. All must allow.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::home::Home;
use interlock_broker::{Result, files, policy_file, project};
use interlock_ir::canonical::Hasher;
use interlock_ir::{Hash, Policy, packs};

use crate::pause::{self, Pause};
use crate::trust::{Overlay, State, TrustStore};
use crate::{Site, cache, install};

/// What messages call a project's layer.
pub(crate) const PROJECT: &str = "project";

/// The user's policy until they change it.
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

/// The policy in a file, or else the user's, or else the default pack.
pub fn user_policy(home: &Home, pinned: Option<&Path>) -> Result<Policy> {
    // A pinned file may be one that the user cannot change, so the user's cache must not stand in for it.
    if let Some(pinned) = pinned {
        return Ok(policy_file::load(pinned)?.policy);
    }
    let path = home.policy();
    let text = match files::read_text_if_there(&path)? {
        // A link to nothing is a mistake, not a wish for the default.
        None if path.is_symlink() => Some(files::read_text(&path)?),
        text => text,
    };
    cache::policy(
        &path,
        text.as_deref().unwrap_or(packs::CODING_AGENT.ir),
        &path,
    )
}

/// The user's policy as the installed hooks load it, which may be a file that they pin.
pub fn hooked_user_policy(home: &Home) -> Result<Policy> {
    user_policy(
        home,
        install::pinned(&install::commands(home), "--policy").as_deref(),
    )
}

/// One policy in force.
#[derive(Clone, Debug)]
pub struct Layer {
    /// Its rules, less the paused ones.
    pub policy: Arc<Policy>,
    /// The project that it belongs to, or `None` for the user's.
    pub project: Option<PathBuf>,
    /// Whether it is another project's, and so is asked only about that project's files.
    pub is_foreign: bool,
}

/// The policies in force.
#[derive(Debug, Default)]
pub struct Layers {
    /// The user's first.
    pub all: Vec<Layer>,
    /// The projects whose files are not what is in force.
    pub unsettled: Vec<Overlay>,
    /// The pauses that are on.
    pub pauses: Vec<Pause>,
    trust: Option<TrustStore>,
}

impl Layers {
    /// One policy and nothing else, as for a backtest.
    pub fn only(policy: Arc<Policy>) -> Self {
        Self {
            all: vec![Layer {
                policy,
                project: None,
                is_foreign: false,
            }],
            ..Self::default()
        }
    }

    /// The user's policy, less what is paused.
    pub fn new(home: &Home, user: Arc<Policy>) -> Result<Self> {
        let mut layers = Self {
            pauses: pause::active(home)?,
            ..Self::default()
        };
        layers.add(user, None, false);
        Ok(layers)
    }

    /// Adds a policy, less what is paused in it.
    pub fn add(&mut self, mut policy: Arc<Policy>, project: Option<PathBuf>, is_foreign: bool) {
        let paused: Vec<_> = self
            .pauses
            .iter()
            .filter(|pause| pause.project == project)
            .map(|pause| &pause.rule)
            .collect();
        if !paused.is_empty() {
            policy = policy
                .without(|rule| !rule.locked && paused.contains(&&rule.id))
                .into();
        }
        self.all.push(Layer {
            policy,
            project,
            is_foreign,
        });
    }

    /// Adds the trusted policies of the projects that the site is in.
    pub fn with_overlays(mut self, site: &Site, may_save: bool) -> Result<Self> {
        let trust = TrustStore::open(&site.home.trust_store())?;
        let home = site.places.homes.last().unwrap_or(&site.home.user);
        let starts = [&site.cwd].into_iter().chain(
            site.places
                .repos
                .iter()
                .filter(|root| !site.cwd.starts_with(root)),
        );
        for folder in starts.flat_map(|start| trust.folders_above(start, home)) {
            if !self
                .all
                .iter()
                .any(|layer| layer.project.as_ref() == Some(&folder))
            {
                let mut overlay = trust.overlay(&folder, may_save)?;
                if let Some(policy) = overlay.policy.take() {
                    self.add(policy.into(), Some(folder), false);
                }
                if overlay.state != State::Trusted {
                    self.unsettled.push(overlay);
                }
            }
        }
        Ok(Self {
            trust: Some(trust),
            ..self
        })
    }

    /// The layers, with those of the other trusted projects that these real paths are in or above.
    pub(crate) fn reaching(&self, mut paths: impl Iterator<Item = PathBuf>) -> Result<Vec<Layer>> {
        let mut more = Self {
            all: self.all.clone(),
            pauses: self.pauses.clone(),
            ..Self::default()
        };
        let Some(trust) = &self.trust else {
            return Ok(more.all);
        };
        let is_loaded = |folder: &Path| {
            self.all
                .iter()
                .any(|layer| layer.project.as_deref() == Some(folder))
        };
        let mut others: Vec<_> = trust
            .folders()
            .filter(|folder| !is_loaded(folder))
            .collect();
        while !others.is_empty()
            && let Some(path) = paths.next()
        {
            for folder in others
                .extract_if(.., |folder| {
                    path.starts_with(&folder) || folder.starts_with(&path)
                })
                .collect::<Vec<_>>()
            {
                if let Some(policy) = trust.overlay(folder, false)?.policy {
                    more.add(policy.into(), Some(folder.into()), true);
                }
            }
        }
        Ok(more.all)
    }

    /// The hash of the layers in force. An approval holds in one epoch only.
    pub fn epoch(&self) -> Hash {
        let mut hasher = Hasher::default();
        self.all
            .iter()
            .for_each(|layer| hasher.update(layer.policy.hash().as_bytes()));
        hasher.finish()
    }
}

impl Layer {
    /// What messages call it.
    pub fn name(&self) -> &'static str {
        if self.project.is_some() {
            PROJECT
        } else {
            "user"
        }
    }

    /// The work tree that `repo://` stands for in a foreign layer.
    pub(crate) fn foreign_root(&self) -> Option<&Path> {
        self.project
            .as_deref()
            .filter(|_| self.is_foreign)
            .map(|folder| project::work_tree(folder).unwrap_or(folder))
    }
}
