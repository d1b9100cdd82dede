//! The reviews that a run has filed, and the approvals that it holds.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use interlock_ir::Hash;
use interlock_sandbox::ProcessId;
use interlock_store::reviews::{
    APPROVAL_LIFE, Attempt, Question, Queue, QueueError, REVIEW_LIFE, Review, Status,
};

use super::caller;
use super::subject::{Need, Scope};

/// How long an approval holds after the first call that it lets through.
const HOLD: Duration = Duration::from_secs(60);
/// A script that walks a protected tree must not bury the person in reviews.
pub(super) const MAX_WAITING: usize = 64;

/// Who wants to know.
#[derive(Clone, Copy)]
pub(super) enum Claimant {
    /// The hook, before the call. It leaves an approval for the supervisor to use.
    Hook,
    /// A process whose call is waiting.
    Process(ProcessId),
    /// The broker, which holds a connection or a push.
    Broker,
}

/// Where a need stands with the person.
#[derive(Debug)]
pub(super) enum Standing {
    /// The review with this id covers it.
    Approved(String),
    /// The same, and it is used for the first time. It holds once it is given to [`Approvals::hold`].
    Redeemed(Box<Filed>),
    /// This review is pending, or was rejected.
    Waiting(Box<Review>),
    /// Too many reviews wait for another to be filed.
    Crowded,
}

/// A review of this run's.
#[derive(Clone, Debug)]
pub(super) struct Filed {
    pub id: String,
    rule: String,
    scope: Scope,
    epoch: String,
    fingerprint: Hash,
    at: Instant,
}

impl Filed {
    fn covers(&self, need: &Need, question: &Question) -> bool {
        self.rule == question.rule && self.epoch == question.epoch && self.scope.covers(need)
    }
}

struct Held {
    review: Filed,
    since: Instant,
    first_user: Claimant,
}

impl Held {
    /// A command is approved for one start. A launcher starts it again under the same name.
    fn serves(&self, claimant: Claimant) -> bool {
        match (&self.review.scope, claimant, self.first_user) {
            (Scope::Command(_), Claimant::Process(process), Claimant::Process(first)) => {
                caller::descends_from(process, first)
            }
            _ => true,
        }
    }
}

pub(super) struct Approvals {
    queue: PathBuf,
    filed: Vec<Filed>,
    held: Vec<Held>,
}

impl Approvals {
    pub(super) fn new(queue: &Path) -> Self {
        Self {
            queue: queue.into(),
            filed: Vec::new(),
            held: Vec::new(),
        }
    }

    /// Finds the approval that covers a need, or else files the question unless it is filed already.
    pub(super) fn seek(
        &mut self,
        need: &Need,
        question: &Question,
        claimant: Claimant,
        now: Instant,
    ) -> Result<Standing, QueueError> {
        self.held
            .retain(|held| held.review.scope.lasts() || now < held.since + HOLD);
        let mut held = self.held.iter();
        if let Some(held) =
            held.find(|held| held.review.covers(need, question) && held.serves(claimant))
        {
            return Ok(Standing::Approved(held.review.id.clone()));
        }

        let longest_life = (REVIEW_LIFE + APPROVAL_LIFE).unsigned_abs();
        self.filed.retain(|filed| now < filed.at + longest_life);
        let queue = Queue::open(&self.queue)?;
        for filed in self
            .filed
            .iter()
            .filter(|filed| filed.covers(need, question))
        {
            if let Some(standing) = claim(&queue, filed, claimant)? {
                return Ok(standing);
            }
        }

        let scope = need.scope();
        let fingerprint = question.fingerprint(&(&question.rule, scope.identity()));
        let is_new = !self
            .filed
            .iter()
            .any(|filed| filed.fingerprint == fingerprint);
        if is_new && self.is_crowded(&queue)? {
            return Ok(Standing::Crowded);
        }
        let review = queue.file(fingerprint, question)?;
        let filed = Filed {
            id: review.id.clone(),
            rule: question.rule.clone(),
            scope,
            epoch: question.epoch.clone(),
            fingerprint,
            at: now,
        };
        // An earlier run may have filed it.
        let claimed = claim(&queue, &filed, claimant)?;
        self.filed
            .retain(|earlier| earlier.fingerprint != fingerprint);
        self.filed.push(filed);
        Ok(claimed.unwrap_or(Standing::Waiting(review.into())))
    }

    /// Lets an approval whose use has been recorded serve the calls that follow.
    pub(super) fn hold(&mut self, review: Filed, first_user: Claimant, since: Instant) {
        self.filed.retain(|filed| filed.id != review.id);
        self.held.push(Held {
            review,
            since,
            first_user,
        });
    }

    fn is_crowded(&self, queue: &Queue) -> Result<bool, QueueError> {
        if self.filed.len() < MAX_WAITING {
            return Ok(false);
        }
        let pending = queue.list(Some(Status::Pending), usize::MAX)?;
        let is_own = |review: &&Review| self.filed.iter().any(|filed| filed.id == review.id);
        Ok(pending.iter().filter(is_own).count() >= MAX_WAITING)
    }
}

fn claim(queue: &Queue, filed: &Filed, claimant: Claimant) -> Result<Option<Standing>, QueueError> {
    if let Claimant::Hook = claimant {
        let approved = queue.list(Some(Status::Approved), usize::MAX)?;
        let is_approved = approved.iter().any(|review| review.id == filed.id);
        return Ok(is_approved.then(|| Standing::Approved(filed.id.clone())));
    }
    let redeemed = queue.redeem(filed.fingerprint, &filed.epoch, Attempt::default())?;
    Ok(redeemed.map(|id| {
        Standing::Redeemed(Box::new(Filed {
            id,
            ..filed.clone()
        }))
    }))
}

#[cfg(all(test, unix))]
mod tests {
    use interlock_host::paths::AbsPath;
    use interlock_store::reviews::{Approver, Ruling};

    use super::*;

    const PROCESS: ProcessId = ProcessId(1);

    fn file(name: &str) -> Need {
        Need::Scope(Scope::File(
            AbsPath::new(&Path::new("/p").join(name)).unwrap(),
        ))
    }

    fn seek(approvals: &mut Approvals, name: &str, claimant: Claimant, now: Instant) -> Standing {
        approvals
            .seek(&file(name), &Question::default(), claimant, now)
            .unwrap()
    }

    fn waiting(standing: Standing) -> String {
        match standing {
            Standing::Waiting(review) => review.id,
            other => panic!("{other:?}"),
        }
    }

    fn approve(queue: &Path, id: &str) {
        let ruling = Ruling::Approve(Approver::Anyone);
        Queue::open(queue)
            .unwrap()
            .settle(id, ruling, None, None)
            .unwrap();
    }

    #[test]
    fn an_approval_holds_for_a_minute_from_the_first_write() {
        let dir = tempfile::tempdir().unwrap();
        let queue = dir.path().join("queue");
        let approvals = &mut Approvals::new(&queue);
        let (start, process) = (Instant::now(), Claimant::Process(PROCESS));
        let id = waiting(seek(approvals, "a", Claimant::Hook, start));
        assert_eq!(waiting(seek(approvals, "a", process, start)), id);
        approve(&queue, &id);
        assert!(matches!(
            seek(approvals, "a", Claimant::Hook, start),
            Standing::Approved(_)
        ));

        let first = start + 5 * HOLD;
        let Standing::Redeemed(review) = seek(approvals, "a", process, first) else {
            panic!("the hook has used the approval up");
        };
        approvals.hold(*review, process, first);
        assert!(matches!(
            seek(approvals, "a", process, first + HOLD / 2),
            Standing::Approved(_)
        ));
        assert_ne!(waiting(seek(approvals, "b", process, first)), id);
        assert_ne!(waiting(seek(approvals, "a", process, first + HOLD)), id);
    }

    #[test]
    fn only_so_many_reviews_wait() {
        let dir = tempfile::tempdir().unwrap();
        let queue = dir.path().join("queue");
        let approvals = &mut Approvals::new(&queue);
        let mut ask = |name: &str| seek(approvals, name, Claimant::Hook, Instant::now());
        let ids: Vec<_> = (0..MAX_WAITING)
            .map(|n| waiting(ask(&n.to_string())))
            .collect();
        assert!(matches!(ask("more"), Standing::Crowded));
        assert_eq!(waiting(ask("0")), ids[0]);
        approve(&queue, &ids[0]);
        waiting(ask("more"));
    }
}
