//! What the organisation's policy leaves for a project's to publish.

use std::path::Path;
use std::sync::Arc;

use interlock_engine::publishers::publishing_rules;
use interlock_engine::{Nearness, Outcome, Request, decide_in};
use interlock_host::home::Home;
use interlock_host::paths::{PathKind, RealPath};
use interlock_host::places::Location;
use interlock_ir::{Operation, Policy, View};

use crate::options::Options;

#[derive(Clone, Debug)]
pub(crate) struct Ceiling {
    policy: Arc<Policy>,
    actor: String,
    home: Home,
}

impl Ceiling {
    pub(crate) fn of(options: &Options) -> Option<Self> {
        Some(Self {
            policy: options.ceiling.clone()?,
            actor: options.actor.clone(),
            home: options.home.clone(),
        })
    }

    /// The rule that keeps the actor from writing a file, unless this policy has it published too.
    pub(crate) fn rule_against(&self, root: &RealPath, file: &Path) -> Option<String> {
        let places = Location::new(&self.home, root.clone(), &[]).places;
        for (uri, nearness) in places.uris(&root.locate(file), PathKind::File) {
            let request = Request::new(&self.actor, Operation::Write, &uri);
            let decision = decide_in(View::SandboxAndGate, &self.policy, &request);
            let counts = decision.rule.is_some() || nearness == Nearness::Nearest;
            if counts
                && decision.outcome != Outcome::Allow
                && publishing_rules(&self.policy, &uri).is_empty()
            {
                return Some(
                    decision
                        .rule
                        .map_or("(default deny)", |rule| &rule.id)
                        .into(),
                );
            }
        }
        None
    }
}
