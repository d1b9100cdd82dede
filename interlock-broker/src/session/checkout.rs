//! The sandbox in which the gate runs a generator.

use std::sync::Arc;

use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::settings::{Flags, Settings};
use interlock_ir::Policy;
use interlock_sandbox::{Network, Options, Purpose, Sandbox, best_tier};

use super::error::SessionError;
use super::{agents, secrets};
use crate::credentials::{Credentials, FindSecrets};

/// A sandbox for a scratch checkout, under this one policy, so that every machine gets the same
/// result. It leaves nothing in the user's Interlock folder.
pub fn checkout_sandbox(
    policy: &Arc<Policy>,
    actor: &str,
    root: RealPath,
    home: &Home,
    find_secrets: FindSecrets,
) -> Result<Sandbox, SessionError> {
    let settings = Settings::load(home.clone(), Flags::default())?;
    let mut secret_files = secrets::named_private_keys(&[policy], home)?;
    secret_files.extend(secrets::ledger_files(&settings.ledger, home)?);
    let options = Options {
        agents: agents::files(home, &root),
        tier: best_tier(&root),
        root,
        actor: actor.into(),
        home: home.clone(),
        purpose: Purpose::ScratchCheckout,
        network: Network::Host,
        writable: Vec::new(),
        policy_files: Vec::new(),
        passed_files: Vec::new(),
        secret_files,
        ceiling: None,
    };
    let mut sandbox = Sandbox::prepare(std::slice::from_ref(policy), &options)?;
    // No connection is carried here, so nothing is lent.
    Credentials::plan(&settings, find_secrets)?.equip(sandbox.equipment(), home)?;
    Ok(sandbox)
}
