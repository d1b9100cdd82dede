//! `interlock generate` outside a run, where this process is the broker.

use interlock_host::files::IoContext;
use interlock_host::random::random_hex;
use interlock_host::sys;
use interlock_sandbox::{Network, SandboxError};

use super::error::SessionError;
use super::setup::Setup;
use crate::generate::{Generated, Generator, recipes};
use crate::git_window::GitWindows;
use crate::publish::Broker;
use crate::signing::Signer;

/// Runs the generators of these resources, or of all, and publishes what they make.
pub fn generate_confined(
    setup: &Setup,
    resources: &[String],
    signer: Option<&Signer>,
) -> Result<Vec<Generated>, SessionError> {
    let (mut sandbox, ledger, _) = setup.prepare()?;
    // A generator can commit too.
    GitWindows::install(&mut sandbox, &setup.settings.home)?;
    let broker = Broker {
        policy: setup.project_policy(),
        root: setup.root(),
        ledger: ledger.as_ref(),
        signer,
        reviews: None,
    };
    let run_id = random_hex::<8>()?;
    Ok(Generator::new(broker, &sandbox, setup.root(), &run_id).generate(resources)?)
}

/// On a host that cannot confine, for the reason `cause`, runs the generators in place, as a person
/// would by hand. Nothing is published or recorded. `announce` gets each command before it runs.
pub fn generate_unconfined(
    setup: &Setup,
    resources: &[String],
    cause: SandboxError,
    mut announce: impl FnMut(&str, &SandboxError),
) -> Result<(), SessionError> {
    if setup.signing_key.is_some() || setup.options.network == Network::Off {
        return Err(SessionError::NeedsConfinement { cause });
    }
    for recipe in recipes(setup.project_policy(), resources)? {
        let command = recipe.command;
        announce(command, &cause);
        let mut shell = sys::shell(command);
        shell.current_dir(setup.root()).stdout(std::io::stderr());
        let status = shell.status().doing("run", command)?;
        if !status.success() {
            return Err(SessionError::GeneratorFailed {
                command: command.into(),
                status,
            });
        }
    }
    Ok(())
}
