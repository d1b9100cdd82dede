use anyhow::Result;
use interlock_host::git::Repo;
use interlock_host::project;
use interlock_guard::snapshot::{self, Restoration, Saved};
use interlock_ir::text::counted;
use jiff::Timestamp;

use crate::exit::Exit;
use crate::ui;

/// List the work that the guard saved before a discard, and bring it back
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  interlock restore                 # list
  interlock restore --last --show
  interlock restore --last --yes")]
pub struct Args {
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
    pub fn run(self) -> Result<Exit> {
        let repo = Repo::discover(&project::current_dir()?)?;
        let all = snapshot::list(&repo)?;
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
        let changes = snapshot::compare(&repo, chosen)?;
        if changes.is_empty() {
            say!("The work tree already has all that {} holds.", chosen.id);
            return Ok(Exit::YES);
        }
        changes.iter().filter(|_| !self.yes).for_each(show);
        if self.show {
            return Ok(Exit::YES);
        }
        super::shared::confirm(
            &format!("Bring {} back?", counted(changes.len(), "file")),
            self.yes,
        )?;
        let overwritten = snapshot::restore(&repo, chosen, &changes)?;
        changes
            .iter()
            .for_each(|change| say!(ui::GOOD, "restored", "{}", change.path.display()));
        overwritten.inspect(|saved| {
            say!(
                "What was there is saved; `interlock restore {}` undoes this.",
                saved.id
            )
        });
        Ok(Exit::YES)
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
        saved
            .files
            .iter()
            .take(5)
            .for_each(|file| say!("    {}", file.display()));
        saved
            .files
            .len()
            .checked_sub(6)
            .inspect(|more| say!("    and {} more", more + 1));
    }
}

fn show(
    Restoration {
        path,
        saved,
        current,
        ..
    }: &Restoration,
) {
    match [current.as_deref().unwrap_or_default(), saved].map(str::from_utf8) {
        [Ok(now), Ok(then)] => ui::text_diff(
            now,
            then,
            [
                &format!("{} (now)", path.display()),
                &format!("{} (saved)", path.display()),
            ],
        ),
        _ => say!("{}: the binary content differs", path.display()),
    }
}
