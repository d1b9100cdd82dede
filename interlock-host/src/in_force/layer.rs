//! The policies in force, once they are loaded.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_engine::diff;
use interlock_ir::canonical::Hasher;
use interlock_ir::{AGENT, Hash, Policy, Rule};

use crate::organisation::OrganisationSettings;
use crate::paths::RealPath;
use crate::pauses::Pause;
use crate::trust::{ProjectStatus, SignedUpdate, Tightenings, TrustError, TrustStore};

/// Whose policy a layer is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LayerOwner {
    /// The organisation's, which no pause and no flag lifts.
    Organisation,
    /// The user's.
    User,
    /// The project's in this folder, where the command or the call is made.
    Project(RealPath),
    /// Another trusted project's, which a call reaches into. It is asked only about its own files.
    OtherProject(RealPath),
}

impl LayerOwner {
    /// The project's folder, if it is a project's.
    pub fn project(&self) -> Option<&RealPath> {
        match self {
            Self::Organisation | Self::User => None,
            Self::Project(dir) | Self::OtherProject(dir) => Some(dir),
        }
    }

    /// What messages call it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Organisation => "organisation",
            Self::User => "user",
            Self::Project(_) | Self::OtherProject(_) => "project",
        }
    }
}

/// One policy in force.
#[derive(Clone, Debug)]
pub struct Layer {
    /// Whose it is.
    pub owner: LayerOwner,
    /// Its rules less the paused ones. Tool calls are judged by this.
    pub policy: Arc<Policy>,
    /// All of its rules. The sandbox and the broker go by this, since a pause holds in the hook alone.
    pub unpaused: Arc<Policy>,
    /// The files that it was read from, its own first. A pack, and the trust store's copy, have none.
    pub files: Vec<PathBuf>,
}

impl Layer {
    pub(super) fn new(
        owner: LayerOwner,
        unpaused: Arc<Policy>,
        files: Vec<PathBuf>,
        pauses: &[Pause],
    ) -> Self {
        let is_paused = |rule: &Rule| pauses.iter().any(|pause| pause.lifts(&owner, rule));
        let policy = if !pauses.is_empty() && unpaused.rules().iter().any(is_paused) {
            Arc::new(unpaused.without(is_paused))
        } else {
            Arc::clone(&unpaused)
        };
        Self {
            owner,
            policy,
            unpaused,
            files,
        }
    }
}

/// What is in force at one place and moment.
#[derive(Clone, Debug)]
pub struct InForce {
    /// Never empty.
    pub(super) layers: Vec<Layer>,
    /// The projects whose files are not what is in force.
    pub unsettled: Vec<ProjectStatus>,
    /// The pauses that are on.
    pub pauses: Vec<Pause>,
    /// What the organisation has set, besides its policy.
    pub organisation_settings: Arc<OrganisationSettings>,
    /// The signed policies that came into force just now, for the ledger.
    pub newly_signed: Vec<SignedUpdate>,
    pub(super) trust: Option<Arc<TrustStore>>,
}

impl InForce {
    /// One policy and nothing else, to try it out: no project's, and no pause.
    pub fn only(policy: Arc<Policy>) -> Self {
        Self::of(Layer::new(LayerOwner::User, policy, Vec::new(), &[]))
    }

    pub(super) fn of(first: Layer) -> Self {
        Self {
            layers: vec![first],
            unsettled: Vec::new(),
            pauses: Vec::new(),
            organisation_settings: Arc::default(),
            newly_signed: Vec::new(),
            trust: None,
        }
    }

    /// Every layer: the user's, the projects' from the nearest outwards, and the organisation's.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The organisation's layer, if it has one.
    pub fn organisation(&self) -> Option<&Layer> {
        let mut layers = self.layers.iter();
        layers.find(|layer| layer.owner == LayerOwner::Organisation)
    }

    /// What is left in force when the user has switched off all that they can.
    pub fn organisation_alone(&self) -> Option<Self> {
        self.organisation().cloned().map(Self::of)
    }

    /// The user's layer.
    pub fn user(&self) -> &Layer {
        &self.layers[0]
    }

    /// The projects' layers, the nearest first.
    pub fn projects(&self) -> impl Iterator<Item = &Layer> {
        self.layers
            .iter()
            .filter(|layer| layer.owner.project().is_some())
    }

    /// The layers that decide for an actor.
    ///
    /// The user's policy is about the agent, and would deny any other actor everything. So it is
    /// left out for an actor that it does not declare, provided that a project's layer remains.
    pub fn layers_for(&self, actor: &str) -> impl Iterator<Item = &Layer> {
        let keeps_all = actor == AGENT || self.projects().next().is_none();
        self.layers.iter().filter(move |layer| {
            keeps_all
                || layer.owner != LayerOwner::User
                || layer.policy.actors().iter().any(|known| known == actor)
        })
    }

    /// The policies that a path must pass in a sandbox: the projects' from the nearest outwards, then
    /// the user's and the organisation's. A pause holds in the hook alone, so these have all of their rules.
    pub fn sandbox_policies(&self, actor: &str) -> impl Iterator<Item = &Arc<Policy>> + use<'_> {
        let mut layers: Vec<_> = self.layers_for(actor).collect();
        layers.sort_by_key(|layer| layer.owner.project().is_none());
        layers.into_iter().map(|layer| &layer.unpaused)
    }

    /// These layers with each one of `newer` that is not among them, unless there is none.
    ///
    /// All layers must allow, so nothing is lifted. A version that is proved to permit no more than
    /// its owner's first goes ahead of that, and so is the one by which the broker publishes.
    pub(super) fn tightened_by(&self, newer: &Self) -> Option<Self> {
        let mut all = self.clone();
        for layer in &newer.layers {
            let is_owners = |known: &Layer| known.owner == layer.owner;
            let is_same =
                |known: &Layer| is_owners(known) && known.unpaused.hash() == layer.unpaused.hash();
            if all.layers.iter().any(is_same) {
                continue;
            }
            let place = match all.layers.iter().position(is_owners) {
                Some(first) if diff::is_within(&all.layers[first].unpaused, &layer.unpaused) => {
                    first
                }
                Some(first) => first + 1,
                None => all.layers.len(),
            };
            all.layers.insert(place, layer.clone());
        }
        (all.layers.len() > self.layers.len()).then_some(all)
    }

    /// Adds one more policy of the user's, such as one that a hook's own line pins. It can only tighten.
    pub fn add_user_policy(&mut self, policy: Arc<Policy>) {
        if self.user().unpaused.hash() != policy.hash() {
            self.layers.insert(
                1,
                Layer::new(LayerOwner::User, policy, Vec::new(), &self.pauses),
            );
        }
    }

    /// The layers of the other trusted projects that these paths lie in or above.
    pub fn other_projects(
        &self,
        paths: impl IntoIterator<Item = RealPath>,
    ) -> Result<Vec<Layer>, TrustError> {
        let mut layers = Vec::new();
        let Some(trust) = &self.trust else {
            return Ok(layers);
        };
        let is_loaded = |dir: &Path| {
            self.projects()
                .any(|layer| layer.owner.project().is_some_and(|own| ***own == *dir))
        };
        let mut others: Vec<_> = trust.dirs().filter(|dir| !is_loaded(dir)).collect();
        let mut paths = paths.into_iter();
        // The paths are worked out lazily, and most users have no other project to compare them with.
        while !others.is_empty()
            && let Some(path) = paths.next()
        {
            for dir in others.extract_if(.., |dir| path.starts_with(&dir) || dir.starts_with(&path))
            {
                let dir = RealPath::resolve(dir);
                let (status, policy) = trust.status(&dir, Tightenings::LookOnly)?;
                for policy in policy.map(Arc::new).into_iter().chain(status.pending) {
                    let owner = LayerOwner::OtherProject(dir.clone());
                    layers.push(Layer::new(owner, policy, Vec::new(), &self.pauses));
                }
            }
        }
        Ok(layers)
    }

    /// The hash of the layers, less what is paused. The ledger and the queue store it as `epoch`,
    /// and an approval holds only while it stays the same.
    pub fn hash(&self) -> Hash {
        let mut hasher = Hasher::default();
        for layer in &self.layers {
            hasher.update(layer.policy.hash().as_bytes());
        }
        hasher.finish()
    }
}
