//! What the hook would say to single requests, with every layer, pause and fact that it goes by.

use std::path::Path;

use interlock_broker::Result;
use interlock_host::home::Home;
use interlock_ir::{AGENT, Domain, Operation, uri};

use crate::Site;
use crate::assess::{Stop, strictest};
use crate::judge::{Given, Judge};
use interlock_host::layers::{Layers, hooked_user_policy};
use crate::lower::{Certainty, Effects, Extent, Object};

/// The hook's answer.
pub struct Answer {
    /// What would stop the requests, if anything.
    pub stop: Option<Stop>,
    /// The pauses that are on, and the projects whose files are not what is in force.
    pub remarks: Vec<String>,
}

/// Asks about these operations on a URI, from a directory. It saves and records nothing.
pub fn ask(home: &Home, cwd: &Path, requests: &[(Operation, &str)]) -> Result<Answer> {
    let site = Site::new(home, cwd, &[]);
    let layers =
        Layers::new(home, hooked_user_policy(home)?.into())?.with_overlays(&site, false)?;
    let mut effects = Effects::new(&site);
    for &(operation, text) in requests {
        let (root, body) = uri::split(text);
        match site
            .places
            .folders_of(root)
            .first()
            .filter(|_| operation.domain() == Domain::Path)
        {
            Some(folder) => {
                effects.path(operation, folder.join(body), Extent::One, Certainty::Sure)
            }
            None => effects.add(operation, Object::Uri(text.into()), Certainty::Sure),
        }
    }
    let judge = Judge {
        site: &site,
        layers: &layers.all,
        actor: AGENT,
        given: Given::default(),
    };
    let pauses = layers
        .pauses
        .iter()
        .map(|pause| format!("`{}` of {} is paused.", pause.rule, pause.policy()));
    let remarks = layers
        .unsettled
        .iter()
        .filter_map(|overlay| overlay.warning())
        .chain(pauses)
        .collect();
    Ok(Answer {
        stop: strictest(&judge.judge(&effects.acts).stops),
        remarks,
    })
}
