use anyhow::Result;
use interlock_guard::detect;
use interlock_host::git::Repo;
use interlock_host::paths::{RealPath, RepoPath};
use interlock_ir::text::counted;
use interlock_store::snapshots::{self, Restoration, Saved, SnapshotError, SnapshotFilter};
use jiff::Timestamp;

use super::shared::confirm;
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// The most files that the list names for each snapshot.
const MAX_LISTED_FILES: usize = 5;

/// List the work that the guard saved before a discard, and bring it back
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  interlock restore                 # list
  interlock restore --last --show
  interlock restore --last --yes")]
pub(crate) struct Args {
    /// The start of a snapshot's id
    id: Option<String>,
    /// The newest snapshot
    #[arg(long, conflicts_with = "id")]
    last: bool,
    /// Show what would change, and change nothing
    #[arg(long, conflicts_with = "yes")]
    show: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    /// Write the list as JSON
    #[arg(long, conflicts_with_all = ["id", "last"])]
    json: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let repo = Repo::require(&RealPath::current_dir()?)?;
        let all = snapshots::list(&repo)?;
        if self.id.is_none() && !self.last {
            if self.json {
                ui::json(&all)
            } else {
                list(&all)
            }
            return Ok(Exit::YES);
        }
        let matching: Vec<_> = all
            .iter()
            .filter(|saved| self.id.as_ref().is_none_or(|id| saved.id.starts_with(id)))
            .collect();
        let chosen = match matching[..] {
            [] => {
                return Err(
                    Exit::NO.because("there is no such snapshot; `interlock restore` lists them")
                );
            }
            [_, _, ..] if !self.last => {
                return Err(
                    Exit::NO.because("several snapshots start like that; give more of the id")
                );
            }
            [newest, ..] => newest,
        };
        let changes = snapshots::compare(&repo, chosen).exit_no_if(SnapshotError::is_refusal)?;
        if changes.is_empty() {
            say!("The work tree already has all that {} holds.", chosen.id);
            return Ok(Exit::YES);
        }
        if !self.yes {
            for change in &changes {
                show(change);
            }
        }
        if self.show {
            return Ok(Exit::YES);
        }
        confirm(
            &format!("Bring {} back?", counted(changes.len(), "file")),
            self.yes,
        )?;
        let overwritten = snapshots::restore(&repo, chosen, &changes, &AllButSecrets)
            .exit_no_if(SnapshotError::is_refusal)?;
        for change in &changes {
            say!(ui::GOOD, "restored", "{}", change.path.display());
        }
        if let Some(saved) = overwritten {
            say!(
                "What was there is saved; `interlock restore {}` undoes this.",
                saved.id
            );
        }
        Ok(Exit::YES)
    }
}

/// A person asked for the restore, so no rule about the agent limits what is saved first.
struct AllButSecrets;

impl SnapshotFilter for AllButSecrets {
    fn may_keep(&self, _: &RepoPath) -> bool {
        true
    }

    fn has_secret(&self, content: &[u8]) -> bool {
        detect::has_secret(&String::from_utf8_lossy(content))
    }
}

fn list(all: &[Saved]) {
    if all.is_empty() {
        say!(
            "There is no snapshot. The hook saves one before a command discards uncommitted work."
        );
    }
    for saved in all {
        let age = ui::rough(Timestamp::now().duration_since(saved.time));
        say!(
            ui::BOLD,
            &saved.id,
            "{age} ago, before `{}`",
            saved.cause.lines().next().unwrap_or_default()
        );
        for file in saved.files.iter().take(MAX_LISTED_FILES) {
            say!("    {}", file.display());
        }
        if saved.files.len() > MAX_LISTED_FILES {
            say!("    and {} more", saved.files.len() - MAX_LISTED_FILES);
        }
    }
}

fn show(change: &Restoration) {
    let path = change.path.display();
    let current = change.current.as_deref().unwrap_or_default();
    match [current, &change.saved].map(str::from_utf8) {
        [Ok(now), Ok(then)] => {
            ui::text_diff(
                now,
                then,
                [&format!("{path} (now)"), &format!("{path} (saved)")],
            );
        }
        _ => say!("{path}: the binary content differs"),
    }
}
