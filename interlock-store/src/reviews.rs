//! The review queue: calls that wait for a person, and approvals that one identical retry may use.

use std::path::Path;
use std::time::Duration;

use interlock_ir::{Hash, named_enum};
use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use serde::Serialize;

use crate::{Error, IoContext, Result, sys};

/// How long a review waits for a person.
pub const REVIEW_LIFE: SignedDuration = SignedDuration::from_hours(1);
/// How long an approval waits for the retry.
pub const APPROVAL_LIFE: SignedDuration = SignedDuration::from_mins(15);
/// How long the other hooks of the call that used an approval may still come.
const SAME_CALL: SignedDuration = SignedDuration::from_secs(60);
/// How long a review is kept after it has expired.
const KEPT: SignedDuration = SignedDuration::from_hours(30 * 24);

const VERSION: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE reviews (
        id TEXT PRIMARY KEY, status TEXT NOT NULL, fingerprint TEXT NOT NULL, epoch TEXT NOT NULL,
        agent TEXT NOT NULL, tool TEXT NOT NULL, folder TEXT NOT NULL, preview TEXT NOT NULL,
        rule TEXT NOT NULL, reason TEXT NOT NULL, filed_by TEXT NOT NULL, filed_at INTEGER NOT NULL,
        changed_at INTEGER NOT NULL, expires_at INTEGER NOT NULL, decided_by TEXT NOT NULL DEFAULT '',
        note TEXT NOT NULL DEFAULT '', used_by TEXT NOT NULL DEFAULT '', routes TEXT NOT NULL DEFAULT '',
        expires_at_uptime INTEGER
    );
    CREATE INDEX reviews_by_fingerprint ON reviews (fingerprint);
    PRAGMA user_version = 1;";
/// The status at the time `?1`. One that was changed in the future, by a clock that has jumped back, has expired too.
const STATUS: &str = "CASE WHEN status IN ('pending', 'approved') AND NOT ?1 BETWEEN changed_at - 5000 AND expires_at THEN 'expired' ELSE status END";

named_enum! {
    /// Where a review stands.
    pub enum Status {
        /// It waits for a person.
        Pending = "pending",
        /// One identical retry may run.
        Approved = "approved",
        /// A person said no.
        Rejected = "rejected",
        /// A person took the approval back.
        Revoked = "revoked",
        /// Nobody settled it, or used its approval, in time.
        Expired = "expired",
        /// The retry ran.
        Executed = "executed",
    }
}

/// What a person is asked about.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Question {
    /// The hash of the policies in force.
    pub epoch: String,
    /// Who asks.
    pub agent: String,
    /// With which tool.
    pub tool: String,
    /// In which directory.
    pub folder: String,
    /// The arguments, with secrets masked.
    pub preview: String,
    /// The rule that needs the approval.
    pub rule: String,
    /// Its reason.
    pub reason: String,
}

/// One row of the queue.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    /// `r-` and eight hex digits.
    pub id: String,
    /// Where it stands now.
    pub status: Status,
    /// What it is about.
    #[serde(flatten)]
    pub question: Question,
    /// The account that the agent ran as.
    pub filed_by: String,
    /// When it was filed.
    pub filed_at: Timestamp,
    /// When it, or its approval, expires.
    pub expires_at: Timestamp,
    /// Who settled it.
    pub decided_by: String,
    /// Why they rejected it.
    pub note: String,
}

/// One attempt to use an approval.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attempt<'a> {
    /// The agent's id for the call.
    pub call: &'a str,
    /// Which hook this is. Some agents send one call through several.
    pub route: &'a str,
    /// Whether this is an inner step of that call, with arguments of its own.
    pub is_inner: bool,
}

/// What a person does with a review.
#[derive(Clone, Copy, Debug)]
pub enum Ruling<'a> {
    /// With `four_eyes`, not by the account that filed it.
    Approve {
        /// Whether the account that filed it is refused.
        four_eyes: bool,
    },
    /// With a reason for the agent.
    Reject(&'a str),
    /// Takes back an approval that has not been used.
    Revoke,
}

/// The name of this process's account.
pub fn account() -> String {
    std::env::var("USER")
        .ok()
        .filter(|name| !name.is_empty())
        .or_else(|| whoami::username().ok())
        .unwrap_or_else(|| "unknown".into())
}

impl Question {
    /// What an approval is bound to: the tool, the arguments, the directory and the epoch.
    pub fn fingerprint(&self, arguments: &impl Serialize) -> Hash {
        Hash::of_value(
            &(&self.tool, arguments, &self.folder, &self.epoch),
            &mut Vec::new(),
        )
    }
}

/// An open queue, as of one moment.
pub struct Queue {
    database: Connection,
    now: Timestamp,
}

impl Queue {
    /// Opens a queue, making it if need be.
    pub fn open(path: &Path) -> Result<Self> {
        let folder = std::path::absolute(path)
            .doing("write", path)?
            .with_file_name("");
        if !path.exists() {
            sys::private_folder()
                .create(folder)
                .and_then(|()| sys::private_file().create(true).append(true).open(path))
                .doing("write", path)?;
        }
        let mut database = Connection::open(path)?;
        database.busy_timeout(Duration::from_secs(5))?;
        let version = |database: &Connection| {
            database.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
        };
        if version(&database)? == 0 {
            let setup = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if version(&setup)? == 0 {
                setup.execute_batch(SCHEMA)?;
            }
            setup.commit()?;
        } else if version(&database)? > VERSION {
            return Err(Error::Unavailable(format!(
                "{} is from a newer Interlock; upgrade",
                path.display()
            )));
        }
        expire(&mut database)?;
        Ok(Self {
            database,
            now: Timestamp::now(),
        })
    }

    /// Opens a queue only if there is one.
    pub fn open_if_there(path: &Path) -> Result<Option<Self>> {
        path.exists().then(|| Self::open(path)).transpose()
    }

    /// The same queue at another moment.
    pub fn at(self, now: Timestamp) -> Self {
        Self { now, ..self }
    }

    fn millis(&self, from_now: SignedDuration) -> i64 {
        self.now.as_millisecond() + from_now.as_millis() as i64
    }

    fn select(&self, condition: &str, value: &str, limit: usize) -> Result<Vec<Review>> {
        let query = format!(
            "SELECT *, {STATUS} AS current FROM reviews WHERE {condition} ORDER BY current = 'pending' DESC, filed_at DESC LIMIT ?3"
        );
        let mut statement = self.database.prepare(&query)?;
        let rows = statement.query_map(
            params![
                self.now.as_millisecond(),
                value,
                i64::try_from(limit).unwrap_or(i64::MAX)
            ],
            read_review,
        )?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Reviews with this status, or all: the pending ones first, then the newest.
    pub fn list(&self, status: Option<Status>, limit: usize) -> Result<Vec<Review>> {
        self.select(
            "?2 IN ('', current)",
            status.map_or("", Status::name),
            limit,
        )
    }

    /// The review with this id.
    pub fn get(&self, id: &str) -> Result<Review> {
        self.select("id = ?2", id, 1)?
            .pop()
            .ok_or_else(|| Error::Refused(format!("there is no review `{id}`")))
    }

    /// Uses up the approval for this fingerprint, and gives its id. Of racing attempts exactly one gets it.
    pub fn redeem(
        &self,
        fingerprint: Hash,
        epoch: &str,
        attempt: Attempt<'_>,
    ) -> Result<Option<String>> {
        let query = format!(
            "UPDATE reviews SET status = 'executed', changed_at = ?1, used_by = ?3, routes = routes || ?4 WHERE id = (
                SELECT id FROM reviews WHERE fingerprint = ?2 AND {STATUS} = 'approved'
                OR status = 'executed' AND used_by = ?3 AND ?3 != '' AND epoch = ?5 AND (fingerprint = ?2 OR ?6)
                    AND changed_at BETWEEN ?7 AND ?1 + 5000 AND instr(routes, ?4) = 0
                ORDER BY status = 'executed' DESC LIMIT 1
            ) RETURNING id"
        );
        let route = format!("[{}]", attempt.route);
        let values = params![
            self.now.as_millisecond(),
            fingerprint.as_str(),
            attempt.call,
            route,
            epoch,
            attempt.is_inner,
            self.millis(-SAME_CALL)
        ];
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)?;
        let id = transaction
            .query_row(&query, values, |row| row.get(0))
            .optional()?;
        transaction.commit()?;
        Ok(id)
    }

    /// The open or lately rejected review of an identical call, or else a new one.
    pub fn file(&self, fingerprint: Hash, question: &Question) -> Result<Review> {
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)?;
        let stands = "fingerprint = ?2 AND (current IN ('pending', 'approved') OR current = 'rejected' AND expires_at > ?1)";
        if let Some(review) = self.select(stands, fingerprint.as_str(), 1)?.pop() {
            return Ok(review);
        }
        let id = format!("r-{}", interlock_host::home::random_hex::<4>()?);
        let Question {
            epoch,
            agent,
            tool,
            folder,
            preview,
            rule,
            reason,
        } = question;
        transaction.execute(
            "DELETE FROM reviews WHERE expires_at < ?1",
            [self.millis(-KEPT)],
        )?;
        transaction.execute(
            "INSERT INTO reviews (id, status, fingerprint, epoch, agent, tool, folder, preview, rule, reason, filed_by, filed_at, changed_at, expires_at)
             VALUES (?1, 'pending', ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?11, ?12)",
            params![id, fingerprint.as_str(), epoch, agent, tool, folder, preview, rule, reason, account(), self.now.as_millisecond(), self.millis(REVIEW_LIFE)],
        )?;
        transaction.commit()?;
        self.get(&id)
    }

    /// Settles a review in this person's name, and records that before it takes effect.
    pub fn settle(
        &self,
        id: &str,
        ruling: Ruling<'_>,
        person: &str,
        ledger: Option<&crate::ledger::Ledger>,
    ) -> Result<Review> {
        use crate::ledger::{Durability, Entry, Kind};
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)?;
        let review = self.get(id)?;
        let (from, to, note) = match ruling {
            Ruling::Approve { four_eyes: true } if review.filed_by == person => {
                return Err(Error::Refused(format!(
                    "{person} filed {id}, so someone else must approve it"
                )));
            }
            Ruling::Approve { .. } => (Status::Pending, Status::Approved, ""),
            Ruling::Reject(reason) => (Status::Pending, Status::Rejected, reason),
            Ruling::Revoke => (Status::Approved, Status::Revoked, ""),
        };
        if review.status != from {
            return Err(Error::Refused(format!(
                "{id} is {}, not {from}",
                review.status
            )));
        }
        let uptime = sys::uptime_millis() + APPROVAL_LIFE.as_millis() as i64;
        transaction.execute(
            "UPDATE reviews SET status = ?2, decided_by = ?3, note = ?4, changed_at = ?5, expires_at = ?6, expires_at_uptime = ?7 WHERE id = ?1",
            params![id, to.name(), person, note, self.now.as_millisecond(), self.millis(APPROVAL_LIFE), uptime],
        )?;
        let entry = Entry {
            review: id.into(),
            rule: review.question.rule.into(),
            ..Entry::event(Kind::Review, format!("{to} by {person}").into())
        };
        ledger.map_or(Ok(()), |ledger| ledger.append(&entry, Durability::Synced))?;
        transaction.commit()?;
        self.get(id)
    }
}

impl Review {
    /// What the agent is told while this stands in its way.
    pub fn advice(&self) -> String {
        let id = &self.id;
        match self.status {
            Status::Rejected if self.note.is_empty() => {
                format!("A person rejected this as review {id}. Do not try it again.")
            }
            Status::Rejected => format!(
                "A person rejected this as review {id}: {}.",
                self.note.trim_end_matches('.')
            ),
            _ => format!(
                "It is held as review {id}. Ask the user to run `interlock reviews approve {id}`, then make the identical call again."
            ),
        }
    }
}

/// Writes down what has expired, by the clock or by the uptime, so that no setting of the clock brings it back.
fn expire(database: &mut Connection) -> Result<()> {
    let is_over = format!(
        "status IN ('pending', 'approved') AND ({STATUS} = 'expired' OR ?2 > expires_at_uptime)"
    );
    let now = || [Timestamp::now().as_millisecond(), sys::uptime_millis()];
    if database
        .prepare(&format!("SELECT 1 FROM reviews WHERE {is_over}"))?
        .exists(now())?
    {
        let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute(
            &format!("UPDATE reviews SET status = 'expired' WHERE {is_over}"),
            now(),
        )?;
        transaction.commit()?;
    }
    Ok(())
}

fn read_review(row: &Row<'_>) -> rusqlite::Result<Review> {
    let time = |column| {
        row.get(column)
            .map(|millis| Timestamp::from_millisecond(millis).unwrap_or_default())
    };
    Ok(Review {
        id: row.get("id")?,
        status: Status::from_name(&row.get::<_, String>("current")?).unwrap_or(Status::Expired),
        question: Question {
            epoch: row.get("epoch")?,
            agent: row.get("agent")?,
            tool: row.get("tool")?,
            folder: row.get("folder")?,
            preview: row.get("preview")?,
            rule: row.get("rule")?,
            reason: row.get("reason")?,
        },
        filed_by: row.get("filed_by")?,
        filed_at: time("filed_at")?,
        expires_at: time("expires_at")?,
        decided_by: row.get("decided_by")?,
        note: row.get("note")?,
    })
}
