//! Whether Interlock can write where it keeps its records.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use interlock_broker::generate;
use interlock_host::files::if_there;
use interlock_host::settings::Settings;
use interlock_store::ledger::head_path;

use super::check::{Check, Health, REPAIR};
use crate::install::quoted;

const NAME: &str = "storage";
/// More than a block, and than any one record.
const TRIAL_BYTES: usize = 16 << 10;

/// The findings about space and permissions. There is none if all is well.
pub(super) fn check(settings: &Settings) -> Vec<Check> {
    let home_dir: &Path = &settings.home.dir;
    let records = settings.ledger.files().map(|files| &files.records);
    let ledger_dir = records.and_then(|records| records.parent());
    let leftovers = generate::leftovers(&settings.home);
    let has_leftovers = leftovers.as_ref().is_ok_and(|copies| !copies.is_empty());

    let mut checks = Vec::new();
    if let Err(error) = try_writing_in(home_dir) {
        // The hook denies a call that it cannot record. It can do without the rest.
        let health = if ledger_dir == Some(home_dir) {
            Health::Unprotected
        } else {
            Health::Degraded
        };
        let mut check = finding(health, home_dir, &error);
        if is_full(&error) && has_leftovers {
            check.fix = Some(REPAIR.into());
        }
        checks.push(check);
    }
    // An administrator may let the user append to a ledger in a folder that is not the user's.
    if let Some(dir) = ledger_dir
        && dir != home_dir
        && let Err(error) = try_writing_in(dir)
        && is_full(&error)
    {
        checks.push(finding(Health::Unprotected, dir, &error));
    }
    if let Some(records) = records
        && checks
            .iter()
            .all(|check| check.health != Health::Unprotected)
    {
        for path in [records.clone(), head_path(records)] {
            if let Err(error) = if_there(File::options().append(true).open(&path)) {
                checks.push(finding(Health::Unprotected, &path, &error));
            }
        }
    }
    match leftovers {
        Ok(copies) if copies.is_empty() => {}
        Ok(_) => {
            let dir = settings.home.work_dirs();
            let detail = format!("failed generators left private copies in {}", dir.display());
            checks.push(Check::new(Health::Enforced, NAME, detail, REPAIR));
        }
        Err(error) => checks.push(Check::degraded(NAME, error.to_string(), "mend that folder")),
    }
    checks
}

/// A folder that is not there yet is no fault.
fn try_writing_in(dir: &Path) -> io::Result<()> {
    let Some(mut file) = if_there(tempfile::tempfile_in(dir))? else {
        return Ok(());
    };
    file.write_all(&[b'.'; TRIAL_BYTES])?;
    file.sync_data()
}

fn is_full(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded
    )
}

fn finding(health: Health, path: &Path, error: &io::Error) -> Check {
    let (what, fix) = match error.kind() {
        _ if is_full(error) => ("is on a full disk", "free some space on that disk".into()),
        ErrorKind::ReadOnlyFilesystem => (
            "is on a read-only file system",
            "mount it for writing, or move it to a writable disk and leave a symlink".into(),
        ),
        ErrorKind::PermissionDenied => {
            let path = quoted(&[path.to_string_lossy()]);
            let fix =
                format!("run `chmod -R u+w {path}`; if it is not yours, have root `chown` it");
            ("is read-only to you", fix)
        }
        _ => ("cannot be written", "mend that, then run this again".into()),
    };
    Check::new(
        health,
        NAME,
        format!("{} {what}: {error}", path.display()),
        fix,
    )
}
