//! The queue's SQLite file: making it, checking it, and setting it aside.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interlock_host::files::{self, FileError, IoContext, if_there};
use interlock_host::sys;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use super::error::{InQueue, QueueError};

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
const EVERY_COLUMN: &str = "
    SELECT id, status, fingerprint, epoch, agent, tool, folder, preview, rule, reason, filed_by,
        filed_at, changed_at, expires_at, decided_by, note, used_by, routes, expires_at_uptime
    FROM reviews";
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// What SQLite adds to a database's name for the files that it keeps beside it.
const JOURNAL_SUFFIXES: [&str; 3] = ["-journal", "-wal", "-shm"];

pub(super) fn exists(path: &Path) -> Result<bool, FileError> {
    path.try_exists().doing("read", path)
}

/// Opens the database, making it and its table if need be.
pub(super) fn open(path: &Path) -> Result<Connection, QueueError> {
    if !exists(path)? {
        // SQLite would make a file that others can read.
        create_private(path).doing("write", path)?;
    }
    let database = connect(path)?;
    if version(&database, path)? == 0 {
        let setup = begin(&database).in_queue(path)?;
        // Another process may have made the table while this one waited for the lock.
        if version(&setup, path)? == 0 {
            setup.execute_batch(SCHEMA).in_queue(path)?;
        }
        setup.commit().in_queue(path)?;
    }
    Ok(database)
}

/// Begins a transaction that has the right to write from its start.
pub(super) fn begin(database: &Connection) -> rusqlite::Result<Transaction<'_>> {
    Transaction::new_unchecked(database, TransactionBehavior::Immediate)
}

fn create_private(path: &Path) -> std::io::Result<()> {
    sys::private_dir().create(std::path::absolute(path)?.with_file_name(""))?;
    sys::private_file().create(true).append(true).open(path)?;
    Ok(())
}

fn connect(path: &Path) -> Result<Connection, QueueError> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(path, flags).in_queue(path)?;
    database.busy_timeout(BUSY_TIMEOUT).in_queue(path)?;
    Ok(database)
}

/// The format's version, which is 0 until the table is made.
fn version(database: &Connection, path: &Path) -> Result<u32, QueueError> {
    let stored = database.pragma_query_value(None, "user_version", |row| row.get(0));
    match stored.in_queue(path)? {
        version @ ..=VERSION => Ok(version),
        _ => Err(QueueError::Newer { path: path.into() }),
    }
}

/// Looks through the whole queue for damage. It makes no file, and a queue that is not there is sound.
pub fn check(path: &Path) -> Result<(), QueueError> {
    if !exists(path)? {
        return Ok(());
    }
    // It is opened for writing, since only then can SQLite undo the work of a writer that died.
    let database = connect(path)?;
    let version = version(&database, path)?;
    let finding = database.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0));
    let finding: String = finding.in_queue(path)?;
    if finding != "ok" {
        // The first line only names the database.
        let why = finding.lines().last().unwrap_or_default().into();
        return Err(QueueError::Damaged {
            path: path.into(),
            why,
        });
    }
    if version > 0 {
        database.prepare(EVERY_COLUMN).in_queue(path)?;
    }
    Ok(())
}

/// Renames a damaged queue, and gives its new path. The next call that asks begins an empty one.
///
/// Its journal goes with it, because SQLite would apply a journal that was left to the new queue.
pub fn set_aside(path: &Path) -> Result<PathBuf, FileError> {
    let kept = files::set_aside(path)?;
    for suffix in JOURNAL_SUFFIXES {
        let journal = with_suffix(path, suffix);
        if_there(fs::rename(&journal, with_suffix(&kept, suffix))).doing("set aside", &journal)?;
    }
    Ok(kept)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

#[cfg(test)]
mod tests {
    use interlock_host::files::REPAIR_ADVICE;

    use super::*;
    use crate::reviews::{Question, Queue};

    fn file_one(path: &Path, number: usize) -> Result<(), QueueError> {
        let question = Question {
            preview: "x".repeat(2_000),
            ..Question::default()
        };
        Queue::open(path)?.file(question.fingerprint(&number), &question)?;
        Ok(())
    }

    fn names_in(dir: &Path) -> Vec<String> {
        let found = fs::read_dir(dir)
            .unwrap()
            .map(|found| found.unwrap().file_name());
        let mut names: Vec<_> = found.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[test]
    fn damage_is_named_and_setting_the_file_aside_mends_it() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("reviews.db");
        for number in 0..6 {
            file_one(&path, number).unwrap();
        }
        check(&path).unwrap();
        let whole = fs::read(&path).unwrap();
        let mut overwritten = whole.clone();
        overwritten[4_096..8_192].fill(0xff);
        let mut other_table = whole.clone();
        let column = memchr::memmem::find(&whole, b"filed_by").unwrap();
        other_table[column] = b'x';
        let cut = [50, 100, 4_096, whole.len() / 2].map(|length| &whole[..length]);
        for (case, bytes) in cut
            .into_iter()
            .chain([&overwritten[..], &other_table, b"no database, but text"])
            .enumerate()
        {
            fs::write(&path, bytes).unwrap();
            for error in [check(&path), file_one(&path, 99)].map(Result::unwrap_err) {
                assert!(
                    matches!(error, QueueError::Damaged { .. }),
                    "{case}: {error:?}"
                );
                let message = error.to_string();
                assert!(message.contains("reviews.db") && message.ends_with(REPAIR_ADVICE));
            }
            assert_eq!(fs::read(set_aside(&path).unwrap()).unwrap(), bytes);
            file_one(&path, 99).unwrap();
        }
    }

    #[test]
    fn a_check_makes_no_file_and_a_journal_is_set_aside_too() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("q");
        check(&path).unwrap();
        assert!(names_in(dir.path()).is_empty());
        fs::write(&path, "").unwrap();
        check(&path).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"");
        fs::write(dir.path().join("q-journal"), "left by a writer").unwrap();
        set_aside(&path).unwrap();
        assert_eq!(names_in(dir.path()), ["q.damaged", "q.damaged-journal"]);
    }

    #[test]
    fn a_newer_or_full_queue_is_not_called_damaged() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("q");
        let database = open(&path).unwrap();
        database.pragma_update(None, "max_page_count", 1).unwrap();
        let grown = database
            .execute("CREATE TABLE more (a)", [])
            .in_queue(&path);
        assert!(matches!(grown, Err(QueueError::Full { .. })), "{grown:?}");
        database.pragma_update(None, "user_version", 2).unwrap();
        assert!(matches!(check(&path), Err(QueueError::Newer { .. })));
        assert!(matches!(file_one(&path, 0), Err(QueueError::Newer { .. })));
    }
}
