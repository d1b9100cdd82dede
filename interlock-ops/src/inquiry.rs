//! What the hook would say to single requests, with every layer, pause and fact that it goes by.

use interlock_guard::{Guard, Site, Violation};
use interlock_host::in_force::{InForce, InForceError, ProjectPolicies, in_force};
use interlock_host::places::Location;
use interlock_host::settings::Settings;
use interlock_host::trust::Tightenings;
use interlock_ir::{Operation, Uri};

/// The hook's answer.
pub struct Inquiry {
    /// What would stop the requests, if anything.
    pub violation: Option<Violation>,
    /// The projects whose files are not what is in force, and the pauses that are on.
    pub remarks: Vec<String>,
}

/// Asks about these operations, as the hook would at a location. It saves and records nothing.
pub fn ask(
    settings: &Settings,
    location: Location,
    requests: &[(Operation, Uri)],
) -> Result<Inquiry, InForceError> {
    let projects = ProjectPolicies::Trusted(Tightenings::LookOnly);
    let in_force = in_force(settings, &location, &projects)?;
    let site = Site::new(&settings.home, location);
    let violation = Guard::new(&site, &in_force).check(requests)?;
    let remarks = remarks(&in_force);
    Ok(Inquiry { violation, remarks })
}

/// The projects whose files are not what is in force, and the pauses that are on.
pub(crate) fn remarks(in_force: &InForce) -> Vec<String> {
    let mut remarks = Vec::new();
    for status in &in_force.unsettled {
        remarks.extend(status.warning());
    }
    for pause in &in_force.pauses {
        remarks.push(format!("`{}` of {} is paused.", pause.rule, pause.policy()));
    }
    remarks
}
