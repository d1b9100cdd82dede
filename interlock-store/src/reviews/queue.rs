//! Filing, listing, settling and redeeming reviews.

use std::path::{Path, PathBuf};

use interlock_host::paths::RealPath;
use interlock_host::random::random_hex;
use interlock_host::{project, sys};
use interlock_ir::Hash;
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Row, Transaction, named_params};

use super::database;
use super::error::{InQueue, QueueError, Refusal};
use super::review::{Approver, Attempt, Question, Review, Ruling};
use crate::ledger::{Durability, Entry, Event, Ledger, Settlement};
use crate::status::Status;

/// How long a review waits for a person.
pub const REVIEW_LIFE: SignedDuration = SignedDuration::from_hours(1);
/// How long an approval waits for the retry.
pub const APPROVAL_LIFE: SignedDuration = SignedDuration::from_mins(15);
/// How long after one hook has used an approval the other hooks of the same call may use it too.
const SAME_CALL_WINDOW: SignedDuration = SignedDuration::from_secs(60);
/// How long a review is kept after it has expired.
const RETENTION: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A row's status at the time `:now`. If the clock has jumped back by more than five seconds since
/// the row was changed, nothing says how old it is, so it has expired too.
const CURRENT_STATUS: &str = "
    CASE WHEN status IN ('pending', 'approved') AND NOT :now BETWEEN changed_at - 5000 AND expires_at
    THEN 'expired' ELSE status END";

/// An open queue, as of one moment.
pub struct Queue {
    path: PathBuf,
    database: Connection,
    now: Timestamp,
}

impl Queue {
    /// Opens a queue, making it if need be.
    pub fn open(path: &Path) -> Result<Self, QueueError> {
        let database = database::open(path)?;
        store_expiries(&database).in_queue(path)?;
        Ok(Self {
            path: path.into(),
            database,
            now: Timestamp::now(),
        })
    }

    /// Opens a queue only if there is one.
    pub fn open_if_there(path: &Path) -> Result<Option<Self>, QueueError> {
        if !database::exists(path)? {
            return Ok(None);
        }
        Self::open(path).map(Some)
    }

    /// Opens a queue to show or settle one review. If there is no queue, there is no such review.
    pub fn open_for(path: &Path, id: &str) -> Result<Self, QueueError> {
        let queue = Self::open_if_there(path)?;
        Ok(queue.ok_or_else(|| Refusal::NoSuchReview { id: id.into() })?)
    }

    /// The same queue at another moment.
    pub fn at(self, now: Timestamp) -> Self {
        Self { now, ..self }
    }

    fn millis_in(&self, from_now: SignedDuration) -> i64 {
        self.now.as_millisecond() + from_now.as_millis() as i64
    }

    fn begin(&self) -> Result<Transaction<'_>, QueueError> {
        database::begin(&self.database).in_queue(&self.path)
    }

    /// The rows that meet a condition on `:value`: the pending ones first, then the newest.
    fn select(
        &self,
        condition: &str,
        value: &str,
        limit: usize,
    ) -> Result<Vec<Review>, QueueError> {
        let query = format!(
            "SELECT *, {CURRENT_STATUS} AS current FROM reviews WHERE {condition}
             ORDER BY current = 'pending' DESC, filed_at DESC LIMIT :limit"
        );
        let values = named_params! {
            ":now": self.now.as_millisecond(),
            ":value": value,
            ":limit": i64::try_from(limit).unwrap_or(i64::MAX),
        };
        let mut statement = self.database.prepare(&query).in_queue(&self.path)?;
        let rows = statement.query_map(values, read_review);
        rows.and_then(Iterator::collect).in_queue(&self.path)
    }

    /// Reviews with this status, or all: the pending ones first, then the newest.
    pub fn list(&self, status: Option<Status>, limit: usize) -> Result<Vec<Review>, QueueError> {
        self.select(
            ":value IN ('', current)",
            status.map_or("", Status::name),
            limit,
        )
    }

    /// The reviews that are open, or were at this time.
    pub fn open_since(&self, time: Timestamp) -> Result<Vec<Review>, QueueError> {
        let condition = "current IN ('pending', 'approved')
            OR iif(current = 'expired', expires_at, changed_at) >= CAST(:value AS INTEGER)";
        self.select(condition, &time.as_millisecond().to_string(), usize::MAX)
    }

    /// The review with this id.
    pub fn get(&self, id: &str) -> Result<Review, QueueError> {
        let found = self.select("id = :value", id, 1)?.pop();
        Ok(found.ok_or_else(|| Refusal::NoSuchReview { id: id.into() })?)
    }

    /// Uses up the approval for this fingerprint, and gives its id. Of racing attempts exactly one
    /// gets it. Each other hook that the same call goes through may then use it once.
    pub fn redeem(
        &self,
        fingerprint: Hash,
        epoch: &str,
        attempt: Attempt<'_>,
    ) -> Result<Option<String>, QueueError> {
        let query = format!(
            "UPDATE reviews
             SET status = 'executed', changed_at = :now, used_by = :call, routes = routes || :route
             WHERE id = (
                SELECT id FROM reviews
                WHERE fingerprint = :fingerprint AND {CURRENT_STATUS} = 'approved'
                OR status = 'executed' AND used_by = :call AND :call != '' AND epoch = :epoch
                    AND (fingerprint = :fingerprint OR :is_inner)
                    AND changed_at BETWEEN :window_start AND :now + 5000
                    AND instr(routes, :route) = 0
                ORDER BY status = 'executed' DESC LIMIT 1
             ) RETURNING id"
        );
        let values = named_params! {
            ":now": self.now.as_millisecond(),
            ":fingerprint": fingerprint.as_str(),
            ":call": attempt.call.unwrap_or_default(),
            ":route": format!("[{}]", attempt.route),
            ":epoch": epoch,
            ":is_inner": attempt.is_inner,
            ":window_start": self.millis_in(-SAME_CALL_WINDOW),
        };
        let transaction = self.begin()?;
        let id = transaction.query_row(&query, values, |row| row.get(0));
        let id = id.optional().in_queue(&self.path)?;
        transaction.commit().in_queue(&self.path)?;
        Ok(id)
    }

    /// The open or lately rejected review of an identical call, or else a new one.
    pub fn file(&self, fingerprint: Hash, question: &Question) -> Result<Review, QueueError> {
        let transaction = self.begin()?;
        let still_stands = "fingerprint = :value
            AND (current IN ('pending', 'approved') OR current = 'rejected' AND expires_at > :now)";
        if let Some(review) = self.select(still_stands, fingerprint.as_str(), 1)?.pop() {
            return Ok(review);
        }
        let prune = "DELETE FROM reviews WHERE expires_at < ?1";
        let pruned = transaction.execute(prune, [self.millis_in(-RETENTION)]);
        pruned.in_queue(&self.path)?;

        let id = format!("r-{}", random_hex::<4>()?);
        let insert = "
            INSERT INTO reviews (id, status, fingerprint, epoch, agent, tool, folder, preview, rule,
                reason, filed_by, filed_at, changed_at, expires_at)
            VALUES (:id, 'pending', :fingerprint, :epoch, :agent, :tool, :dir, :preview, :rule,
                :reason, :account, :now, :now, :expires_at)";
        let values = named_params! {
            ":id": id,
            ":fingerprint": fingerprint.as_str(),
            ":epoch": question.epoch,
            ":agent": question.agent,
            ":tool": question.tool,
            ":dir": question.dir,
            ":preview": question.preview,
            ":rule": question.rule,
            ":reason": question.reason,
            ":account": sys::login_name(),
            ":now": self.now.as_millisecond(),
            ":expires_at": self.millis_in(REVIEW_LIFE),
        };
        transaction.execute(insert, values).in_queue(&self.path)?;
        transaction.commit().in_queue(&self.path)?;
        self.get(&id)
    }

    /// Settles a review as this process's account, and records that before it takes effect.
    /// The queue keeps `alias` beside the account, and nothing goes by it.
    pub fn settle(
        &self,
        id: &str,
        ruling: Ruling<'_>,
        alias: Option<&str>,
        ledger: Option<&Ledger>,
    ) -> Result<Review, QueueError> {
        let transaction = self.begin()?;
        let review = self.get(id)?;
        let account = sys::account();
        let status = status_after(&review, ruling, &account)?;
        let person = match alias {
            Some(alias) => format!("{account} (as {alias})"),
            None => account.clone(),
        };
        let update = "
            UPDATE reviews SET status = :status, decided_by = :person, note = :note,
                changed_at = :now, expires_at = :expires_at, expires_at_uptime = :expires_at_uptime
            WHERE id = :id";
        let note = match ruling {
            Ruling::Reject(reason) => reason,
            Ruling::Approve(_) | Ruling::Revoke => "",
        };
        let values = named_params! {
            ":id": id,
            ":status": status.name(),
            ":person": person,
            ":note": note,
            ":now": self.now.as_millisecond(),
            ":expires_at": self.millis_in(APPROVAL_LIFE),
            ":expires_at_uptime": sys::uptime_millis() + APPROVAL_LIFE.as_millis() as i64,
        };
        transaction.execute(update, values).in_queue(&self.path)?;
        if let Some(ledger) = ledger {
            let event = Event::Review(Settlement {
                review: id.into(),
                rule: review.question.rule.into(),
                status,
                person: account.into(),
            });
            let project = project::root(&RealPath::resolve(review.question.dir.as_ref()));
            ledger.append(&Entry::now(event).in_repo(&project), Durability::Synced)?;
        }
        transaction.commit().in_queue(&self.path)?;
        self.get(id)
    }
}

fn status_after(review: &Review, ruling: Ruling<'_>, account: &str) -> Result<Status, Refusal> {
    let id = review.id.clone();
    let is_filer = review.filed_by == account || review.filed_by == sys::login_name();
    let (required, after) = match ruling {
        Ruling::Approve(Approver::NotTheFiler) if is_filer => {
            let person = review.filed_by.clone();
            return Err(Refusal::OwnReview { id, person });
        }
        Ruling::Approve(_) => (Status::Pending, Status::Approved),
        Ruling::Reject(_) => (Status::Pending, Status::Rejected),
        Ruling::Revoke => (Status::Approved, Status::Revoked),
    };
    let status = review.status;
    if status != required {
        return Err(Refusal::WrongStatus {
            id,
            status,
            required,
        });
    }
    Ok(after)
}

/// Writes down what has expired, by the clock or by the uptime, so that no setting of the clock
/// brings it back.
fn store_expiries(database: &Connection) -> rusqlite::Result<()> {
    let is_over = format!(
        "status IN ('pending', 'approved')
         AND ({CURRENT_STATUS} = 'expired' OR :uptime > expires_at_uptime)"
    );
    // The values are bound in the order in which the names first occur.
    let clocks = || [Timestamp::now().as_millisecond(), sys::uptime_millis()];
    // Looking first spares most callers the lock for writing.
    let mut any_over = database.prepare(&format!("SELECT 1 FROM reviews WHERE {is_over}"))?;
    if any_over.exists(clocks())? {
        // The clocks are read again under the lock, or a review filed meanwhile could seem to be from the future.
        let transaction = database::begin(database)?;
        let update = format!("UPDATE reviews SET status = 'expired' WHERE {is_over}");
        transaction.execute(&update, clocks())?;
        transaction.commit()?;
    }
    Ok(())
}

fn read_review(row: &Row<'_>) -> rusqlite::Result<Review> {
    // These times are only shown. Expiry is decided in SQL, from the stored numbers.
    let time = |column| -> rusqlite::Result<_> {
        Ok(Timestamp::from_millisecond(row.get(column)?).unwrap_or_default())
    };
    let unless_empty = |column| -> rusqlite::Result<_> {
        let text: String = row.get(column)?;
        Ok((!text.is_empty()).then_some(text))
    };
    let status: String = row.get("current")?;
    Ok(Review {
        id: row.get("id")?,
        // A status that is not known grants nothing.
        status: Status::from_name(&status).unwrap_or(Status::Expired),
        question: Question {
            epoch: row.get("epoch")?,
            agent: row.get("agent")?,
            tool: row.get("tool")?,
            dir: row.get("folder")?,
            preview: row.get("preview")?,
            rule: row.get("rule")?,
            reason: row.get("reason")?,
        },
        filed_by: row.get("filed_by")?,
        filed_at: time("filed_at")?,
        expires_at: time("expires_at")?,
        decided_by: unless_empty("decided_by")?,
        note: unless_empty("note")?,
    })
}
