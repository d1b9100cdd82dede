use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use interlock_host::home::Home;
use interlock_store::reviews::{self, Queue, Review, Ruling, Status};
use jiff::Timestamp;

use super::shared::{ledger_if_set_up, one_of};
use crate::exit::Exit;
use crate::ui;

/// Settle the calls that wait for a person
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Approve, reject and revoke yourself: the guard refuses them from inside an agent.

Example:
  interlock reviews list
  interlock reviews approve r-1a2b3c4d"
)]
pub struct Args {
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
    /// Who settles it [default: your account]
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
    pub fn run(self) -> Result<Exit> {
        let home = Home::find()?;
        let path = self.db.clone().unwrap_or_else(|| home.reviews());
        let settle = |Settling { id, person }: &Settling, ruling| {
            let person = person.clone().unwrap_or_else(reviews::account);
            anyhow::Ok(existing(&path, id)?.settle(
                id,
                ruling,
                &person,
                ledger_if_set_up(&home)?.as_ref(),
            )?)
        };
        let review = match &self.action {
            Action::List { status, limit, all } => {
                return self.list(&path, *status, if *all { usize::MAX } else { *limit });
            }
            Action::Mcp => {
                return Ok(interlock_ops::mcp::serve_reviews(path).map(|()| Exit::YES)?);
            }
            Action::Show { id } => existing(&path, id)?.get(id)?,
            Action::Approve {
                settling,
                four_eyes,
            } => settle(
                settling,
                Ruling::Approve {
                    four_eyes: *four_eyes,
                },
            )?,
            Action::Reject { settling, reason } => settle(settling, Ruling::Reject(reason))?,
            Action::Revoke(settling) => settle(settling, Ruling::Revoke)?,
            Action::Wait { id, timeout } => wait(&path, id, *timeout)?,
        };
        if self.json {
            ui::json(&review)
        } else {
            show(&review)
        }
        Ok(Exit::yes_if(
            !matches!(self.action, Action::Wait { .. })
                || matches!(review.status, Status::Approved | Status::Executed),
        ))
    }

    fn list(&self, path: &Path, status: Option<Status>, limit: usize) -> Result<Exit> {
        let all = Queue::open_if_there(path)?
            .map(|queue| queue.list(status, limit))
            .transpose()?
            .unwrap_or_default();
        if self.json {
            ui::json(&all);
        } else if all.is_empty() {
            say!(
                "There is no such review. The hook files one when it must ask and the agent cannot."
            );
        }
        for Review {
            id,
            status,
            question,
            ..
        } in all.iter().filter(|_| !self.json)
        {
            let first_line: String = question.preview.chars().take(80).collect();
            say!(
                style(*status),
                &format!("{id} {status:<8}"),
                "{}: {first_line}",
                question.rule
            );
        }
        Ok(Exit::YES)
    }
}

fn existing(path: &Path, id: &str) -> Result<Queue> {
    Queue::open_if_there(path)?
        .ok_or_else(|| Exit::NO.because(format!("there is no review `{id}`")))
}

fn wait(path: &Path, id: &str, seconds: f64) -> Result<Review> {
    let (started, _spinner) = (Instant::now(), ui::spinner("waiting for a person"));
    loop {
        let review = existing(path, id)?.get(id)?;
        if review.status != Status::Pending || started.elapsed().as_secs_f64() >= seconds {
            return Ok(review);
        }
        std::thread::sleep(Duration::from_millis(200));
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
    let (question, now) = (&review.question, Timestamp::now());
    let is_open = matches!(review.status, Status::Pending | Status::Approved);
    let left = if is_open {
        format!(
            "({} left)",
            ui::rough(review.expires_at.duration_since(now))
        )
    } else {
        String::new()
    };
    say!(
        style(review.status),
        &format!("{} {}", review.id, review.status),
        "{left}"
    );
    say!(
        ui::DIM,
        "  filed ",
        "{} ago by {} as {}, in {}",
        ui::rough(now.duration_since(review.filed_at)),
        question.agent,
        review.filed_by,
        question.folder
    );
    say!(ui::DIM, "  why   ", "{}", question.reason);
    if !review.decided_by.is_empty() {
        say!(ui::DIM, "  by    ", "{}", review.decided_by);
    }
    if !review.note.is_empty() {
        say!(ui::DIM, "  note  ", "{}", review.note);
    }
    say!(ui::DIM, "  call  ", "{}", question.tool);
    question
        .preview
        .lines()
        .for_each(|line| say!("       | {line}"));
}
