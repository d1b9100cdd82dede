//! Tells the user, once in a session, of what keeps the guard from doing all that it could.

use std::fs;

use interlock_host::home::Home;
use interlock_host::in_force::InForce;
use interlock_host::sys;
use interlock_ir::Hash;

use crate::checkpoint::SaveReport;
use crate::site::Site;

/// How many announcements are remembered. Each has a file, in the slot that its hash picks.
const SLOTS: u8 = 64;

/// The warnings that this session has not been given yet.
pub(super) fn announcements(
    site: &Site,
    in_force: &InForce,
    saved: &SaveReport,
    session: Option<&str>,
) -> Vec<String> {
    // Each goes with the version of what it is about, so that a further change is announced too.
    let mut warnings = Vec::new();
    for status in &in_force.unsettled {
        warnings.extend(status.warning().map(|warning| (warning, status.source)));
    }
    if saved.lacks_project {
        let warning = format!(
            "{} is no project, so only the files that a call names are saved first. Start the agent in a project's folder to have all of it saved.",
            site.cwd.display()
        );
        warnings.push((warning, None));
    }
    let mut news = Vec::new();
    for (warning, version) in warnings {
        let hash = Hash::of_value(&(session, &warning, version), &mut Vec::new());
        if session.is_none() || is_first_time(&site.home, hash) {
            news.push(format!("Interlock: {warning}"));
        }
    }
    news
}

/// Whether an announcement has yet to be made, which it is then taken to have been.
fn is_first_time(home: &Home, hash: Hash) -> bool {
    let slot = hash.digits().bytes().fold(0, u8::wrapping_add) % SLOTS;
    let dir = home.dir.join("announced");
    let file = dir.join(slot.to_string());
    if fs::read(&file).is_ok_and(|known| known == hash.as_bytes()) {
        return false;
    }
    // If it cannot be remembered, the warning is only given again.
    _ = sys::private_dir()
        .create(dir)
        .and_then(|()| fs::write(file, hash.as_bytes()));
    true
}
