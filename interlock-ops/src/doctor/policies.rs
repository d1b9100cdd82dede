//! Which policies are in force, and whether they are the ones that the files promise.

use interlock_engine::{Outcome, Request, decide};
use interlock_host::in_force::{InForceError, Layer, ProjectPolicies, in_force};
use interlock_host::places::Location;
use interlock_host::settings::Settings;
use interlock_host::trust::Tightenings;
use interlock_host::{policy_file, project};
use interlock_ir::{AGENT, Operation};

use super::check::Check;

const PROJECT_POLICY: &str = "project policy";

pub(super) fn check(settings: &Settings, location: &Location) -> Vec<Check> {
    let projects = ProjectPolicies::Trusted(Tightenings::LookOnly);
    let in_force = match in_force(settings, location, &projects) {
        Ok(in_force) => in_force,
        // The check of Interlock's own files reports this, with the way out.
        Err(InForceError::State(_)) => return Vec::new(),
        Err(error) => {
            let fix = match error {
                InForceError::Trust(_) => "mend that, then run this again",
                InForceError::Organisation(_) => {
                    "have an administrator mend it: it must load, belong to root, and be writable by nobody else"
                }
                _ => "mend that file; `interlock check FILE` shows each problem",
            };
            return vec![Check::failed(
                "policy",
                format!("every call is denied: {error}"),
                fix,
            )];
        }
    };
    let mut checks: Vec<_> = in_force.layers().iter().map(layer).collect();
    for (detail, fix) in in_force
        .unsettled
        .iter()
        .filter_map(|status| status.problem())
    {
        checks.push(Check::degraded(PROJECT_POLICY, detail, fix));
    }
    if let Ok(source) = project::find_source(&location.cwd)
        && let Some(detail) = policy_file::uncompiled(&source.with_file_name(project::POLICY))
    {
        let fix = "interlock compile && interlock trust add";
        checks.push(Check::degraded(PROJECT_POLICY, detail, fix));
    }
    for pause in &in_force.pauses {
        let (by, rule, until) = (&pause.by, &pause.rule, pause.until);
        let detail = format!(
            "{by} paused `{rule}` of {} until {until:.0}",
            pause.policy()
        );
        checks.push(Check::degraded(
            "pause",
            detail,
            format!("interlock pause {rule} --end"),
        ));
    }
    checks
}

fn layer(layer: &Layer) -> Check {
    let name = format!("{} policy", layer.owner.name());
    let policy = &layer.policy;
    for (operation, uri, what) in [
        (Operation::Read, "repo://README.md", "ordinary reads"),
        (Operation::Execute, "exec://ls/", "ordinary commands"),
    ] {
        if decide(policy, &Request::new(AGENT, operation, uri)).outcome != Outcome::Allow {
            return Check::degraded(
                &name,
                format!("`{}` stops {what}", policy.id()),
                "add builtin:allow-rest to its `extends`, unless that is what you mean",
            );
        }
    }
    let mut detail = format!(
        "`{}` is in force, with {} rules",
        policy.id(),
        policy.rules().len()
    );
    if let Some(file) = layer.files.first() {
        detail += &format!(", from {}", file.display());
    }
    Check::well(&name, detail)
}
