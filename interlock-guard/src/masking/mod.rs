//! Masking as the policies in force want it: whether to mask, and which values are known here.

mod encoding;
mod fallback;
mod formats;
mod kept;
mod learn;
mod listings;
mod search;
#[cfg(test)]
mod tests;
mod values;
mod write_back;

use interlock_engine::{Outcome, Request, decide};
use interlock_host::files::FileError;
use interlock_host::in_force::{InForce, InForceError, ProjectPolicies, in_force};
use interlock_host::places::Location;
use interlock_host::settings::Settings;
use interlock_host::trust::Tightenings;
use interlock_ir::{AGENT, Hazard, Operation};

pub use self::fallback::fallback_scanner;
pub use self::learn::Environment;
pub(crate) use self::learn::learn;
pub(crate) use self::write_back::masked_writes;
use crate::detect::secrets::Scanner;
use crate::gate::{HiddenPaths, Subject};
use crate::site::Site;

/// Why it cannot be said what to mask. Whoever gets one must show nothing, or use [`fallback_scanner`].
#[derive(Debug, thiserror::Error)]
pub enum MaskingError {
    /// It cannot be said which policies apply.
    #[error(transparent)]
    InForce(#[from] InForceError),
    /// A secret file, or a folder that may hold one, could not be read.
    #[error(transparent)]
    File(#[from] FileError),
}

/// The scanner for output that is made at a location, with the values of this process's environment
/// and of the secret files there. It is `None` if the policies in force let secrets through.
pub fn scanner_for(
    settings: &Settings,
    location: &Location,
) -> Result<Option<Scanner>, MaskingError> {
    let projects = ProjectPolicies::Trusted(Tightenings::LookOnly);
    let in_force = in_force(settings, location, &projects)?;
    if !keeps_secrets_out_of_results(&in_force) {
        return Ok(None);
    }
    let subject = Subject {
        site: &Site::new(&settings.home, location.clone()),
        in_force: &in_force,
        actor: AGENT,
        hidden: None,
    };
    let known = learn(subject, &Environment::of_process())?;
    Ok(Some(Scanner::new(known)))
}

/// The scanner for what leaves a sandbox. It knows no value that is out of the sandbox's sight, since
/// its verdicts would otherwise confirm a guess.
pub fn scanner_inside(
    site: &Site,
    in_force: &InForce,
    actor: &str,
    hidden: &dyn HiddenPaths,
    variables: Vec<(String, String)>,
) -> Result<Scanner, MaskingError> {
    let subject = Subject {
        site,
        in_force,
        actor,
        hidden: Some(hidden),
    };
    Ok(Scanner::new(learn(subject, &Environment(variables))?))
}

/// The parts of a variable's value that are secret.
pub fn secrets_in_variable(name: &str, value: &str) -> Vec<String> {
    let by_name = Environment(vec![(name.into(), value.into())]).secrets();
    let by_form = Scanner::default().find(value.as_bytes());
    let by_form = by_form
        .into_iter()
        .filter_map(|secret| value.get(secret.range).map(String::from));
    by_name
        .into_iter()
        .map(|(secret, _)| secret)
        .chain(by_form)
        .collect()
}

fn keeps_secrets_out_of_results(in_force: &InForce) -> bool {
    let request = Request::new(AGENT, Operation::Risk, Hazard::SecretInResult.uri());
    in_force
        .layers_for(AGENT)
        .any(|layer| decide(&layer.policy, &request).outcome != Outcome::Allow)
}
