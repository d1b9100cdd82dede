use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use interlock_host::settings::{Flags, Settings};
use interlock_store::ledger::Ledger;
use interlock_store::reviews::{Approver, Queue, QueueError, Review, Ruling, Status};
use jiff::Timestamp;

use super::shared::{load_settings, one_of};
use crate::exit::{Exit, ResultExt};
use crate::ui;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How much of a call's preview a line of the list shows.
const LISTED_CHARS: usize = 80;

/// Settle the calls that wait for a person
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Approve, reject and revoke yourself: the guard refuses them from inside an agent.

Example:
  interlock reviews list
  interlock reviews approve r-1a2b3c4d"
)]
pub(crate) struct Args {
    /// The review queue [default: ~/.interlock/reviews.db]
    #[arg(long, value_name = "FILE", global = true)]
    db: Option<PathBuf>,
    /// Write the result as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Args)]
struct Settling {
    /// The review
    id: String,
    /// A name to show beside your account, which is what is recorded
    #[arg(long = "as", value_name = "NAME")]
    person: Option<String>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List reviews, the pending ones first
    List {
        /// Only those with this status
        #[arg(long, value_parser = one_of(Status::names(), Status::from_name))]
        status: Option<Status>,
        /// The most to list
        #[arg(long, default_value_t = 50)]
        limit: usize,
        /// List them all
        #[arg(long, conflicts_with = "limit")]
        all: bool,
    },
    /// Show one review
    Show { id: String },
    /// Let one identical retry run, within fifteen minutes
    Approve {
        #[command(flatten)]
        settling: Settling,
        /// Refuse the account that filed it
        #[arg(long, env = "INTERLOCK_FOUR_EYES", value_parser = clap::builder::FalseyValueParser::new())]
        four_eyes: bool,
    },
    /// Refuse it
    Reject {
        #[command(flatten)]
        settling: Settling,
        /// What to tell the agent
        #[arg(long, default_value = "")]
        reason: String,
    },
    /// Take back an approval that has not been used
    Revoke(Settling),
    /// Wait until it is settled; exits 0 only if it is approved
    Wait {
        id: String,
        /// The most seconds to wait
        #[arg(long, default_value_t = 300.0)]
        timeout: f64,
    },
    /// Serve the queue to an agent as a read-only MCP server on standard input
    Mcp,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let settings = load_settings(Flags {
            reviews: self.db.clone(),
            ..Flags::default()
        })?;
        let queue = &settings.reviews;
        let mut exit = Exit::YES;
        let review = match &self.action {
            Action::List { status, limit, all } => {
                let limit = if *all { usize::MAX } else { *limit };
                return self.list(queue, *status, limit);
            }
            Action::Mcp => {
                interlock_ops::mcp::serve_reviews(settings.reviews)?;
                return Ok(Exit::YES);
            }
            Action::Show { id } => get(queue, id)?,
            Action::Approve {
                settling,
                four_eyes,
            } => {
                let approver = if *four_eyes {
                    Approver::NotTheFiler
                } else {
                    Approver::Anyone
                };
                settling.settle(&settings, Ruling::Approve(approver))?
            }
            Action::Reject { settling, reason } => {
                settling.settle(&settings, Ruling::Reject(reason))?
            }
            Action::Revoke(settling) => settling.settle(&settings, Ruling::Revoke)?,
            Action::Wait { id, timeout } => {
                let review = wait(queue, id, *timeout)?;
                exit = Exit::yes_if(matches!(review.status, Status::Approved | Status::Executed));
                review
            }
        };
        if self.json {
            ui::json(&review);
        } else {
            show(&review);
        }
        Ok(exit)
    }

    fn list(&self, path: &Path, status: Option<Status>, limit: usize) -> Result<Exit> {
        let reviews = match Queue::open_if_there(path)? {
            Some(queue) => queue.list(status, limit)?,
            None => Vec::new(),
        };
        if self.json {
            ui::json(&reviews);
            return Ok(Exit::YES);
        }
        match status {
            _ if !reviews.is_empty() => {}
            Some(status) => say!("No review is {status}."),
            None => say!(
                "Nothing is waiting. A call is held here when a rule asks first and the agent cannot."
            ),
        }
        for Review {
            id,
            status,
            question,
            ..
        } in reviews
        {
            let line = question.preview.replace('\n', "; ");
            let mut start: String = line.chars().take(LISTED_CHARS).collect();
            if start.len() < line.len() {
                start += "… (`reviews show` has the rest)";
            }
            say!(
                style(status),
                &format!("{id} {status:<8}"),
                "{}: {start}",
                question.rule
            );
        }
        Ok(Exit::YES)
    }
}

impl Settling {
    fn settle(&self, settings: &Settings, ruling: Ruling<'_>) -> Result<Review> {
        let queue =
            Queue::open_for(&settings.reviews, &self.id).exit_no_if(QueueError::is_refusal)?;
        let ledger = Ledger::open_if_set_up(&settings.ledger)?;
        let settled = queue.settle(&self.id, ruling, self.person.as_deref(), ledger.as_ref());
        settled.exit_no_if(QueueError::is_refusal)
    }
}

fn get(path: &Path, id: &str) -> Result<Review> {
    let found = Queue::open_for(path, id).and_then(|queue| queue.get(id));
    found.exit_no_if(QueueError::is_refusal)
}

fn wait(path: &Path, id: &str, seconds: f64) -> Result<Review> {
    let started = Instant::now();
    let _spinner = ui::spinner("waiting for a person");
    loop {
        let review = get(path, id)?;
        if review.status != Status::Pending || started.elapsed().as_secs_f64() >= seconds {
            return Ok(review);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn style(status: Status) -> anstyle::Style {
    match status {
        Status::Pending => ui::WARN,
        Status::Approved => ui::GOOD,
        Status::Rejected => ui::BAD,
        Status::Revoked | Status::Expired | Status::Executed => ui::DIM,
    }
}

fn show(review: &Review) {
    let Review {
        id,
        status,
        question,
        ..
    } = review;
    let now = Timestamp::now();
    let left = if status.is_open() {
        format!(
            "({} left)",
            ui::rough(review.expires_at.duration_since(now))
        )
    } else {
        String::new()
    };
    say!(style(*status), &format!("{id} {status}"), "{left}");
    say!(
        ui::DIM,
        "  filed ",
        "{} ago by {} as {}, in {}",
        ui::rough(now.duration_since(review.filed_at)),
        question.agent,
        review.filed_by,
        question.dir
    );
    for (at, line) in question.reason.lines().enumerate() {
        say!(
            ui::DIM,
            if at == 0 { "  why   " } else { "        " },
            "{line}"
        );
    }
    if let Some(person) = &review.decided_by {
        say!(ui::DIM, "  by    ", "{person}");
    }
    if let Some(note) = &review.note {
        say!(ui::DIM, "  note  ", "{note}");
    }
    say!(ui::DIM, "  call  ", "{}", question.tool);
    for line in question.preview.lines() {
        say!("       | {line}");
    }
}
