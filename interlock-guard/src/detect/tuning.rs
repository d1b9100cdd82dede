//! The detectors' parameters, from every layer at once.
//!
//! A detector runs once for all layers, so it takes the strictest value that any of them wants. A
//! layer that watches a hazard and sets nothing wants the default. So no layer can loosen another's.

use interlock_engine::{Outcome, Request, decide, monitors};
use interlock_ir::hazard::{Preset, Setting};
use interlock_ir::{Hazard, Operation, Policy};

/// The hazards that are found from what a session has done before.
pub(super) const SESSION_HAZARDS: [Hazard; 4] = [
    Hazard::RepeatedCall,
    Hazard::CallRate,
    Hazard::CallBudget,
    Hazard::ForbiddenOrder,
];

/// What the layers want of the detectors, for one actor.
pub(super) struct Tuning<'a> {
    policies: Vec<&'a Policy>,
    actor: &'a str,
}

impl<'a> Tuning<'a> {
    pub(super) fn new(policies: Vec<&'a Policy>, actor: &'a str) -> Self {
        Self { policies, actor }
    }

    /// Whether any layer would stop or record this hazard, so that looking for it is worth the time.
    pub(super) fn is_watched(&self, hazard: Hazard) -> bool {
        self.policies
            .iter()
            .any(|policy| self.watches(policy, hazard))
    }

    fn watches(&self, policy: &Policy, hazard: Hazard) -> bool {
        let request = Request::new(self.actor, Operation::Risk, hazard.uri());
        let decision = decide(policy, &request);
        match decision.rule {
            Some(_) => decision.outcome != Outcome::Allow || !monitors(&decision).is_empty(),
            // A policy that only lists what it allows has not asked for rates and budgets.
            None => !SESSION_HAZARDS.contains(&hazard) || !monitors(&decision).is_empty(),
        }
    }

    /// The values that the layers set, and the default if any layer wants that or none sets a value.
    fn wanted(&self, hazard: Hazard, name: &str) -> (Vec<&'a Setting>, Option<Preset>) {
        let mut given = Vec::new();
        let mut wants_default = false;
        for policy in &self.policies {
            let of_hazard = policy.detectors().get(hazard.name());
            match of_hazard.and_then(|settings| settings.get(name)) {
                Some(setting) => given.push(setting),
                None => wants_default = wants_default || self.watches(policy, hazard),
            }
        }
        let default = (wants_default || given.is_empty()).then(|| default_of(hazard, name));
        (given, default)
    }

    fn counts(&self, hazard: Hazard, name: &str) -> Vec<u64> {
        let (given, default) = self.wanted(hazard, name);
        let mut counts = Vec::new();
        for setting in given {
            if let Setting::Count(count) = setting {
                counts.push(*count);
            }
        }
        if let Some(Preset::Count(count)) = default {
            counts.push(count);
        }
        counts
    }

    /// A number that is stricter the smaller it is.
    pub(super) fn least(&self, hazard: Hazard, name: &str) -> u64 {
        self.counts(hazard, name).into_iter().min().unwrap_or(0)
    }

    /// A number that is stricter the larger it is.
    pub(super) fn greatest(&self, hazard: Hazard, name: &str) -> u64 {
        self.counts(hazard, name)
            .into_iter()
            .max()
            .unwrap_or(u64::MAX)
    }

    /// A list, which is stricter the longer it is.
    pub(super) fn joined(&self, hazard: Hazard, name: &str) -> Vec<&'a str> {
        let (given, default) = self.wanted(hazard, name);
        let mut joined = Vec::new();
        for setting in given {
            if let Setting::Texts(texts) = setting {
                joined.extend(texts.iter().map(String::as_str));
            }
        }
        if let Some(Preset::Texts(texts)) = default {
            joined.extend(texts);
        }
        joined
    }
}

fn default_of(hazard: Hazard, name: &str) -> Preset {
    let mut parameters = hazard.parameters().iter();
    let parameter = parameters.find(|parameter| parameter.name == name);
    parameter
        .expect("a detector asks for its own parameters")
        .default
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A policy with these settings, which denies the hazard if one is given.
    fn layer(watched: Option<Hazard>, detectors: Value) -> Policy {
        let mut spec =
            json!({"protocol": "interlock.spec.v2", "policy_id": "p", "actors": ["agent"]});
        spec["extends"] = json!(["builtin:allow-rest"]);
        spec["detectors"] = detectors;
        if let Some(hazard) = watched {
            spec["resources"] = json!([{"id": "it", "kind": "hazard", "uri": hazard.uri()}]);
            let mut rule =
                json!({"id": "it", "effect": "deny", "actor": "agent", "resource": "it"});
            rule["operations"] = json!(["risk"]);
            spec["rules"] = json!([rule]);
        }
        let spec = serde_json::from_value(spec).unwrap();
        let compiled = interlock_ir::compile(&spec, &mut interlock_ir::builtin_parent);
        compiled.unwrap().policy
    }

    #[test]
    fn no_layer_loosens_a_number_that_another_watches() {
        let hazard = Hazard::CallRate;
        let setting =
            |max_calls, seconds| json!({"call-rate": {"max_calls": max_calls, "seconds": seconds}});
        for (user, project, expected) in [
            (json!({}), setting(900, 1), (300, 60)),
            (json!({}), setting(5, 90), (5, 90)),
            (setting(900, 1), json!({}), (900, 1)),
            (setting(900, 10), setting(800, 5), (800, 10)),
        ] {
            let layers = [layer(Some(hazard), user), layer(None, project)];
            let tuning = Tuning::new(layers.iter().collect(), "agent");
            let found = (
                tuning.least(hazard, "max_calls"),
                tuning.greatest(hazard, "seconds"),
            );
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn no_layer_replaces_a_list_that_another_watches() {
        let hazard = Hazard::ForbiddenOrder;
        let setting = json!({"forbidden-order": {"then": ["net://a.example"]}});
        let user = layer(Some(hazard), json!({}));
        let project = layer(Some(hazard), setting);
        let then = |layers| Tuning::new(layers, "agent").joined(hazard, "then");
        assert_eq!(then(vec![&user, &project]), ["net://a.example", "net://*"]);
        assert_eq!(then(vec![&project]), ["net://a.example"]);
    }
}
