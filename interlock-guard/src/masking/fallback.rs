//! Masking for output that must go on although it cannot be said what is in force.

use interlock_host::in_force::default_pack_alone;
use interlock_ir::AGENT;

use super::learn::{Environment, learn};
use crate::detect::secrets::{KnownValues, Scanner};
use crate::gate::Subject;
use crate::site::Site;

/// A scanner with the values of this process's environment, and with those of the default pack's
/// secret files at the site, if there is one and they can be read.
pub fn fallback_scanner(site: Option<Site>) -> Scanner {
    let environment = Environment::of_process();
    if let Some(site) = &site
        && let Ok(in_force) = &default_pack_alone()
    {
        let subject = Subject {
            site,
            in_force,
            actor: AGENT,
            hidden: None,
        };
        if let Ok(known) = learn(subject, &environment) {
            return Scanner::new(known);
        }
    }
    let secrets = environment.secrets().into_iter();
    let values = secrets.map(|(value, kind)| (value.into_bytes(), kind));
    Scanner::new(KnownValues::new(values))
}
