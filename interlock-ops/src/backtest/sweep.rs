//! Tries the detectors by themselves, whatever the policies in force make of their hazards.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use interlock_agents::transcripts::RealCall;
use interlock_guard::detect::catalogue;
use interlock_host::home::Home;
use interlock_ir::hazard::Settings;
use interlock_ir::{Diagnostic, Hazard, Policy, Requirement};

use super::simulator::Simulator;
use crate::drafting;

/// What a policy that only watches for hazards does about one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnFinding {
    /// A monitor rule notes it.
    Record,
    /// What was found is masked.
    Mask,
}

/// A policy that does nothing but watch for hazards. Each has a rule of its own name.
pub fn watching(
    hazards: &[Hazard],
    detectors: Settings,
    on_finding: OnFinding,
) -> Result<Policy, Vec<Diagnostic>> {
    let mut spec = drafting::open_policy("detectors".into()).spec;
    spec.detectors = detectors;
    for &hazard in hazards {
        let id = hazard.name();
        let mut rule = drafting::rule(id, "allow", &["risk"], vec![id.into()]);
        rule.reason = catalogue::entry(hazard).about.into();
        match on_finding {
            OnFinding::Record => {
                rule.effect = "deny".into();
                rule.monitor = true;
            }
            OnFinding::Mask => rule.requires.push(Requirement::Redacted.to_spec()),
        }
        spec.resources
            .push(drafting::resource(id, "hazard", hazard.uri()));
        spec.rules.push(rule);
    }
    Ok(interlock_ir::compile(&spec, &mut interlock_ir::builtin_parent)?.policy)
}

/// The calls that each detector would fire on, at its defaults.
pub fn sweep(home: &Home, calls: &[Arc<RealCall>]) -> BTreeMap<Hazard, Vec<Arc<RealCall>>> {
    let policy = watching(Hazard::ALL, Settings::new(), OnFinding::Record)
        .expect("each hazard is in the vocabulary");
    let mut simulator = Simulator::only(home, policy.into());
    let mut fired: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for real in calls {
        let mut hazards = BTreeSet::new();
        for call in std::iter::once(&real.call).chain(&real.after()) {
            // No detector ran on a call whose arguments cannot be read.
            let Ok(assessment) = simulator.assess(call, real.time) else {
                continue;
            };
            let rules = assessment.monitored.iter().map(|(rule, _)| rule);
            hazards.extend(rules.filter_map(|rule| Hazard::from_name(rule)));
        }
        for hazard in hazards {
            fired.entry(hazard).or_default().push(Arc::clone(real));
        }
    }
    fired
}
