//! The parts of the policies that Interlock writes itself.

use interlock_engine::draft::Draft;
use interlock_ir::spec::{Names, ResourceSpec, RuleSpec};
use interlock_ir::{AGENT, packs};

/// A policy that so far allows the agent everything.
pub(crate) fn open_policy(name: String) -> Draft {
    let mut draft = Draft::named(name);
    draft.spec.extends = vec![format!("{}{}", packs::PREFIX, packs::ALLOW_REST.name)];
    draft.spec.actors = vec![AGENT.into()];
    draft
}

pub(crate) fn resource(id: &str, kind: &str, uri: String) -> ResourceSpec {
    ResourceSpec {
        id: id.into(),
        kind: kind.into(),
        uri,
        ..ResourceSpec::default()
    }
}

/// A rule about the agent.
pub(crate) fn rule(id: &str, effect: &str, verbs: &[&str], resources: Vec<String>) -> RuleSpec {
    RuleSpec {
        id: id.into(),
        effect: effect.into(),
        actor: AGENT.into(),
        operations: verbs.iter().map(|verb| (*verb).to_owned()).collect(),
        resource: Names(resources),
        ..RuleSpec::default()
    }
}
