//! The verdict on one update of a remote's ref.

use interlock_ir::{Domain, Hash, Hazard, Operation, Uri};

use super::approvals::Claimant;
use super::held::{Answer, HeldPolicies};
use super::obstacle::{Ask, BUILT_IN, Obstacle};
use super::shared::Supervision;
use super::subject::{Need, Scope};

/// What the ledger gives as the rule for a secret in a commit.
const SECRET_IN_PUSH: &str = "(secret-in-push)";

/// One update, with all that is known of it.
pub(crate) struct Update {
    /// The ref's full name, and those of the refs that it stands for.
    pub names: Vec<String>,
    pub kind: UpdateKind,
    pub is_default_branch: bool,
    /// It stands for the remote, the ref and both of its values.
    pub identity: Hash,
    /// The lines that a review shows.
    pub details: Vec<String>,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UpdateKind {
    /// It makes the ref, or only adds commits to it.
    Advance,
    /// It takes commits off the ref, or moves a tag.
    Rewrite,
    Deletion,
}

/// Something in the new commits that should not leave.
pub(crate) enum Doubt {
    /// What looks like a secret, which a person may let through.
    Secret(String),
    /// What nobody can.
    Forbidden(String),
}

/// A branch goes by its short name, and any other ref by its full one.
fn uri_of(name: &str) -> Uri {
    Uri::branch(name.strip_prefix("refs/heads/").unwrap_or(name))
}

impl Update {
    fn operations(&self) -> &'static [Operation] {
        match self.kind {
            UpdateKind::Advance => &[Operation::Push],
            UpdateKind::Rewrite | UpdateKind::Deletion => &[Operation::ForcePush, Operation::Push],
        }
    }

    fn ask(&self) -> Ask {
        Ask {
            need: Need::Scope(Scope::Push(self.identity)),
            details: self.details.clone(),
        }
    }
}

impl Supervision {
    /// Decides an update, and records a refusal. It gives the review that lets it through, if one does.
    /// The error is the rule, and what the agent is told.
    pub(crate) fn admit_update(
        &self,
        update: &Update,
    ) -> Result<Option<String>, (Option<String>, String)> {
        let rules = self.rules();
        let policies = HeldPolicies::new(&rules.in_force, &self.actor, Domain::Branch.operations());
        let (operation, resource) = (update.operations()[0], uri_of(&update.names[0]));
        let effect = |operation: Operation, uri: &Uri| {
            let name = uri.as_str().trim_start_matches(interlock_ir::uri::BRANCH);
            match update.kind {
                UpdateKind::Deletion => format!("deleting {name}"),
                _ => format!("{} {name}", operation.verb().replace('_', " ")),
            }
        };
        let mut obstacles = Vec::new();
        let mut gather = |answers: Vec<Answer<'_>>| {
            for answer in answers {
                if let Answer::Stop(obstacle) = answer {
                    obstacles.push(*obstacle);
                }
            }
        };
        for uri in update.names.iter().map(|name| uri_of(name)) {
            for &operation in update.operations() {
                gather(
                    policies.answers(operation, &uri, &effect(operation, &uri), &|| update.ask()),
                );
            }
        }
        if update.is_default_branch {
            let policies = HeldPolicies::new(&rules.in_force, &self.actor, Operation::Risk.into());
            let hazard = Uri::new(Hazard::PushDefaultBranch.uri());
            let mut answers = policies.answers(
                Operation::Risk,
                &hazard,
                &effect(operation, &resource),
                &|| update.ask(),
            );
            answers.retain(
                |answer| matches!(answer, Answer::Stop(obstacle) if obstacle.rule.is_some()),
            );
            gather(answers);
        }
        for doubt in &update.doubts {
            let (rule, why, ask) = match doubt {
                Doubt::Secret(why) => (SECRET_IN_PUSH, why, Some(update.ask())),
                Doubt::Forbidden(why) => (BUILT_IN, why, None),
            };
            obstacles.push(Obstacle {
                rule: Some(rule.into()),
                operation,
                resource: resource.clone(),
                text: format!("The sandbox stops {}: {why}.", effect(operation, &resource)),
                ask,
            });
        }
        obstacles.sort_by_key(|obstacle| obstacle.ask.is_some());
        let mut review = None;
        for obstacle in obstacles {
            match self.seek(&rules, &obstacle, Claimant::Broker, "") {
                Ok(approved) => review = Some(approved),
                Err(unsettled) => return Err((obstacle.rule, self.tell(unsettled.text))),
            }
        }
        Ok(review)
    }

    /// Records an update that is about to be made. The error is what the agent is told.
    pub(crate) fn record_update(
        &self,
        update: &Update,
        review: Option<&str>,
    ) -> Result<(), String> {
        self.record_pass(
            update.operations()[0],
            &uri_of(&update.names[0]),
            None,
            review,
        )
    }
}
