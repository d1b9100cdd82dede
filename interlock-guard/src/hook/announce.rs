//! Tells the user, once in a session, that a project's policy file is not what is in force.

use std::fs;

use interlock_host::home::Home;
use interlock_host::in_force::InForce;
use interlock_host::sys;
use interlock_host::trust::ProjectStatus;
use interlock_ir::Hash;

/// How many announcements are remembered. Each has a file, in the slot that its hash picks.
const SLOTS: u8 = 64;

/// The warnings that this session has not been given yet.
pub(super) fn announcements(home: &Home, in_force: &InForce, session: Option<&str>) -> Vec<String> {
    let mut warnings = Vec::new();
    for status in &in_force.unsettled {
        if let Some(warning) = status.warning()
            && session.is_none_or(|session| is_first_time(home, status, session))
        {
            warnings.push(format!("Interlock: {warning}"));
        }
    }
    warnings
}

/// Whether a session has yet to hear of this status, which it is then taken to have heard.
fn is_first_time(home: &Home, status: &ProjectStatus, session: &str) -> bool {
    let about = (
        session,
        status.dir.to_string_lossy(),
        status.state,
        status.source,
    );
    let hash = Hash::of_value(&about, &mut Vec::new());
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
