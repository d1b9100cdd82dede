//! From a request to the policies and the options of a sandbox, or to a refusal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_agents::SandboxedAgent;
use interlock_host::files::{FileError, IoContext};
use interlock_host::home::Home;
use interlock_host::in_force::{InForce, Layer, LiveInForce, ProjectPolicies};
use interlock_host::paths::{AbsPath, RealPath};
use interlock_host::places::Location;
use interlock_host::programs::SANDBOX_DIRS;
use interlock_host::project::{self, NoPolicy};
use interlock_host::settings::{Flags, LedgerSetting, Settings};
use interlock_ir::{Policy, suggest};
use interlock_sandbox::{
    Confinement, Coverage, Network, Options, Sandbox, SandboxError, Tier, best_tier,
};
use interlock_store::ledger::Ledger;

use super::error::SessionError;
use super::network::WhyBrokered;
use super::request::SessionRequest;
use super::tier::{self, WhyMounts};
use super::{agents, ceiling, hiding, network, secrets};
use crate::credentials::{Credentials, agents_logins, sockets_to_cover};
use crate::generate::recipes;
use crate::proposal::{Verifier, check_verifiers};
use crate::supervision::{HostRules, RunJudge, Supervision};

/// A request that has passed the refusals which need no plan, with the policies that apply to it.
pub struct Setup {
    pub(super) settings: Settings,
    pub(super) cwd: RealPath,
    /// What is in force at the start.
    in_force: Arc<InForce>,
    pub(super) live: Arc<LiveInForce>,
    pub(super) options: Options,
    pub(super) verifiers: Vec<Verifier>,
    pub(super) signing_key: Option<PathBuf>,
    project_policy: Arc<Policy>,
    why_mounts: Option<WhyMounts>,
    why_brokered: Option<WhyBrokered>,
    credentials: Credentials,
    sandboxed_agent: Option<SandboxedAgent>,
    /// The ledger that this session records in, and the one that the hook does if that is another.
    ledgers: Vec<LedgerSetting>,
}

impl Setup {
    /// Loads what is in force for a command that starts in `cwd`.
    pub fn load(
        settings: &Settings,
        cwd: &RealPath,
        request: SessionRequest,
    ) -> Result<Self, SessionError> {
        let home = &settings.home;
        let projects = match request.policy {
            Some(file) => ProjectPolicies::File(file),
            None => {
                // A project further out than this work tree is in force too, but does not stand in for its own.
                project::find_policy(cwd)?;
                ProjectPolicies::Nearest
            }
        };
        let root = project::root(cwd);
        if root.parent().is_none() || RealPath::resolve(&home.user).starts_with(&root) {
            return Err(SessionError::RootHoldsHome(root.into()));
        }
        let location = Location::new(home, cwd.clone(), &[]);
        let live = LiveInForce::tightening(settings.clone(), location.clone(), projects)?;
        let in_force = live.first();
        let Some(project) = in_force.projects().next() else {
            return Err(NoPolicy::NotFound(cwd.to_path_buf()).into());
        };
        let project_policy = Arc::clone(&project.unpaused);
        check_actor(&project_policy, &request.actor)?;

        let mut ledgers = vec![
            settings.ledger.clone(),
            Settings::load(home.clone(), Flags::default())?.ledger,
        ];
        ledgers.dedup();
        let mut secret_files =
            secrets::named_private_keys(&policies_for(&in_force, &request.actor), home)?;
        for ledger in &ledgers {
            secret_files.extend(secrets::ledger_files(ledger, home)?);
        }
        if let Some(key) = &request.signing_key {
            secret_files.push(RealPath::resolve(&cwd.join(key)));
        }
        let sandboxed_agent = SandboxedAgent::started_by(&request.command, home, cwd);
        let why_mounts = tier::choose(request.tier, sandboxed_agent, &root)?;
        let passed_files = hiding::passed_files(&settings.pass_through, cwd, &root)?;
        let tier = match why_mounts {
            Some(_) => Tier::Mounts,
            None => Tier::Supervisor,
        };
        let credentials = Credentials::plan(
            &ceiling::with_loans(settings, &in_force)?,
            request.find_secrets,
        )?;
        let host_rules = HostRules::new(&in_force, &request.actor);
        let why_brokered = network::why_brokered(&host_rules, &credentials, tier)
            .filter(|_| request.network != Network::Off);
        secret_files.extend(agents_logins(&request.command, settings));
        secret_files.extend(sockets_to_cover(
            host_rules.restrict() || request.network == Network::Off,
            settings,
        ));
        let options = Options {
            tier,
            root,
            home: home.clone(),
            purpose: request.purpose,
            network: why_brokered.map_or(request.network, |_| Network::Brokered),
            writable: writable_dirs(&request.writable, cwd)?,
            policy_files: policy_files(in_force.layers(), home)?,
            secret_files,
            passed_files,
            agents: agents::files(home, cwd),
            actor: request.actor,
            ceiling: in_force
                .organisation()
                .map(|layer| Arc::clone(&layer.unpaused)),
        };
        ceiling::check(&in_force, &options, &location.places, why_mounts.as_ref())?;
        Ok(Self {
            settings: settings.clone(),
            cwd: cwd.clone(),
            in_force,
            live: live.into(),
            options,
            verifiers: request.verifiers,
            signing_key: request.signing_key,
            project_policy,
            why_mounts,
            why_brokered,
            credentials,
            sandboxed_agent,
            ledgers,
        })
    }

    /// The policy files that permit more than the versions that were trusted, which apply as well.
    pub fn loosened_policies(&self) -> impl Iterator<Item = PathBuf> {
        let statuses = self.in_force.unsettled.iter();
        statuses
            .filter(|status| status.state.waits_for_trust())
            .map(|status| project::policy_path(&status.dir))
    }

    /// The policies that a path must pass: the projects' from the nearest outwards, then the user's.
    pub fn policies(&self) -> Vec<&Policy> {
        policies_for(&self.in_force, &self.options.actor)
    }

    fn shared_policies(&self) -> Vec<Arc<Policy>> {
        self.in_force
            .sandbox_policies(&self.options.actor)
            .cloned()
            .collect()
    }

    /// Why mounts hold the rules. It is `None` if the write supervisor does.
    pub fn why_mounts(&self) -> Option<&WhyMounts> {
        self.why_mounts.as_ref()
    }

    /// Why the broker makes the command's connections. It is `None` if the command has the host's network, or none.
    pub fn why_brokered(&self) -> Option<WhyBrokered> {
        self.why_brokered
    }

    /// What becomes of each secret.
    pub fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    /// The agent that the command starts, if its own sandbox is on.
    pub fn sandboxed_agent(&self) -> Option<SandboxedAgent> {
        self.sandboxed_agent
    }

    /// The policy by which the broker publishes.
    pub fn project_policy(&self) -> &Arc<Policy> {
        &self.project_policy
    }

    /// The work tree.
    pub fn root(&self) -> &RealPath {
        &self.options.root
    }

    /// What a command could and could not do, for the files as they are now. It changes nothing.
    pub fn plan(&self) -> Result<Confinement, SessionError> {
        let confinement = Confinement::plan(&self.shared_policies(), &self.options)?;
        check_verifiers(&self.verifiers, &confinement, &self.project_policy)?;
        Ok(confinement)
    }

    /// As [`Self::plan`], ready to run commands. It opens the ledger too.
    pub(super) fn prepare(
        &self,
    ) -> Result<(Sandbox, Option<Ledger>, Arc<Supervision>), SessionError> {
        for ledger in &self.ledgers {
            // Only a file that exists can be hidden.
            if let LedgerSetting::Chosen(files) = ledger {
                Ledger::open(files)?.prepare()?;
            }
        }
        let ledger = self.open_ledger()?;
        let mut sandbox = Sandbox::prepare(&self.shared_policies(), &self.options)?;
        let supervision = self.supervise(&mut sandbox)?;
        self.equip(&mut sandbox, &supervision)?;
        sandbox.set_observer(hiding::Follower::new(self));
        check_verifiers(&self.verifiers, sandbox.confinement(), &self.project_policy)?;
        Ok((sandbox, ledger, supervision))
    }

    /// A supervised sandbox for generators and verifiers, if only the command itself needs mounts.
    pub(super) fn prepare_for_jobs(
        &self,
        runs: &Arc<Supervision>,
    ) -> Result<Option<Sandbox>, SessionError> {
        let has_jobs = !self.verifiers.is_empty() || recipes(&self.project_policy, &[]).is_ok();
        if !has_jobs
            || matches!(self.why_mounts, None | Some(WhyMounts::Asked))
            || best_tier(self.root()) == Tier::Mounts
        {
            return Ok(None);
        }
        let options = Options {
            tier: Tier::Supervisor,
            ..self.options.clone()
        };
        let mut sandbox = Sandbox::prepare(&self.shared_policies(), &options)?;
        self.supervise(&mut sandbox)?;
        self.equip(&mut sandbox, runs)?;
        Ok(Some(sandbox))
    }

    /// Takes the secrets out, and has `supervision` decide the connections.
    #[cfg_attr(
        not(target_os = "linux"),
        allow(unused_variables, reason = "no connection is carried on this system")
    )]
    fn equip(
        &self,
        sandbox: &mut Sandbox,
        supervision: &Arc<Supervision>,
    ) -> Result<(), SessionError> {
        let loans = self
            .credentials
            .clone()
            .equip(sandbox.equipment(), &self.settings.home)?;
        #[cfg(target_os = "linux")]
        crate::network::install(sandbox, supervision, loans, &self.options.passed_files)?;
        Ok(())
    }

    fn open_ledger(&self) -> Result<Option<Ledger>, SessionError> {
        let ledger = Ledger::open_if_on(&self.settings.ledger)?;
        Ok(ledger.map(|ledger| ledger.in_repo(self.root())))
    }

    fn supervise(&self, sandbox: &mut Sandbox) -> Result<Arc<Supervision>, SessionError> {
        let supervision = Arc::new(Supervision::new(
            sandbox.confinement(),
            &self.options.actor,
            &self.settings.home,
            Arc::clone(&self.live),
            self.open_ledger()?,
        ));
        sandbox.set_judge(RunJudge::new(Arc::clone(&supervision)));
        Ok(supervision)
    }

    /// Says why this host cannot confine, if it cannot.
    pub fn probe(&self) -> Result<(), SandboxError> {
        interlock_sandbox::probe_for(&self.options)
    }

    /// What stands behind each rule.
    pub fn coverage(&self) -> Vec<Coverage<'_>> {
        interlock_sandbox::coverage(&self.policies(), &self.options.actor, self.options.tier)
    }

    /// The hidden files of which git still has a copy.
    pub fn secrets_in_git(&self) -> Result<BTreeSet<String>, SessionError> {
        Ok(interlock_sandbox::secrets_in_git(
            &self.policies(),
            &self.options.actor,
            self.root(),
        )?)
    }
}

fn policies_for<'f>(in_force: &'f InForce, actor: &str) -> Vec<&'f Policy> {
    in_force.sandbox_policies(actor).map(Arc::as_ref).collect()
}

fn check_actor(policy: &Policy, actor: &str) -> Result<(), SessionError> {
    if policy.actors().iter().any(|known| known == actor) {
        return Ok(());
    }
    let help = suggest("actor", actor, policy.actors().iter().map(String::as_str));
    Err(SessionError::UnknownActor {
        actor: actor.into(),
        help,
    })
}

fn writable_dirs(written: &[PathBuf], cwd: &RealPath) -> Result<Vec<RealPath>, SessionError> {
    let mut dirs = Vec::new();
    for path in written {
        let dir = RealPath::resolve(&cwd.join(path));
        dir.metadata().doing("open", path)?;
        let covers_own_dir = SANDBOX_DIRS
            .iter()
            .any(|own| Path::new(own).starts_with(&dir));
        if covers_own_dir || dir.starts_with("/proc") {
            return Err(SessionError::SystemDirWritable(dir.into()));
        }
        dirs.push(dir);
    }
    Ok(dirs)
}

/// The files that say what is in force. Each is listed under its real path, and also as it is
/// written, so that a symlink on the way to it is protected too.
fn policy_files(layers: &[Layer], home: &Home) -> Result<Vec<AbsPath>, FileError> {
    let mut written: Vec<_> = layers
        .iter()
        .flat_map(|layer| layer.files.iter().cloned())
        .collect();
    // These lie in the hidden folder, but a symlink may lead from there to a writable one.
    let own = [home.settings(), home.trust_store(), home.pauses()];
    written.extend(own.into_iter().filter(|file| file.is_symlink()));

    let mut files = BTreeSet::new();
    for file in written {
        files.insert(RealPath::resolve_from_cwd(&file)?.into());
        let named = AbsPath::from_cwd(&file)?;
        if !named.starts_with(&home.dir) {
            files.insert(named);
        }
    }
    Ok(files.into_iter().collect())
}
