use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use interlock_broker::gate::{self, GateRequest, JobScope};
use interlock_host::git::Repo;
use interlock_host::paths::{RealPath, normalize};
use interlock_host::project;

use crate::exit::Exit;
use crate::gate_report::Report;
use crate::{replay_report, ui};

/// Judge a change by the policy of its base, for CI
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:
  interlock gate --base origin/main --regenerate
  interlock gate --replay 100 --policy draft.json")]
pub(crate) struct Args {
    /// The commit that the change is to merge into, whose policy decides
    #[arg(long, value_name = "REV", required_unless_present = "replay")]
    base: Option<String>,
    /// Judge each of the last N commits by the policy in the work tree, and sum up by rule
    #[arg(long, value_name = "N", conflicts_with_all = ["base", "approved_by", "generated", "format"])]
    replay: Option<NonZeroUsize>,
    /// The commit to judge
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// Who is taken to have made the change; if repeated, the first that the policy declares
    #[arg(long, default_value = interlock_ir::AGENT)]
    actor: Vec<String>,
    /// Run the base's generators, confined, on the head; nothing else runs code from the change
    #[arg(long)]
    regenerate: bool,
    /// Vouch that this person, or a member of this ORG/TEAM, approved the head; repeat it for each
    #[arg(long, value_name = "NAME")]
    approved_by: Vec<String>,
    /// Report everything, and fail nothing
    #[arg(long)]
    monitor: bool,
    /// Split the work between two jobs, so that the verdict's runs nothing from the change
    #[arg(long, value_enum)]
    generated: Option<Generated>,
    /// The policy's file, from the repository's root [default: .interlock/policy.json]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// How to write the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Generated {
    /// Judge the generated files alone
    Only,
    /// The other job has reproduced them
    Skip,
    /// The other job has failed to, so they need approval, changed or not
    Failed,
}

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    /// Annotations for GitHub Actions
    Github,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = match &self.policy {
            Some(written) => normalize(written),
            None => project::policy_path("".as_ref()),
        };
        // A CI variable that is not set gives an empty name, which vouches for nobody.
        let names = self.approved_by.iter().map(|name| name.trim());
        let approved_by: Vec<_> = names
            .filter(|name| !name.is_empty())
            .map(String::from)
            .collect();
        let request = GateRequest {
            find_secrets: interlock_guard::masking::secrets_in_variable,
            actors: &self.actor,
            policy: &policy,
            regenerate: self.regenerate,
            approved_by: &approved_by,
            scope: match self.generated {
                None => JobScope::All,
                Some(Generated::Only) => JobScope::Generated,
                Some(Generated::Skip) => JobScope::NotGenerated,
                Some(Generated::Failed) => JobScope::Unreproduced,
            },
        };
        let spinner = ui::spinner(if self.regenerate {
            "regenerating"
        } else {
            "judging the change"
        });
        let repo = Repo::require(&RealPath::current_dir()?)?;
        let Some(base) = &self.base else {
            let count = self.replay.map_or(0, NonZeroUsize::get);
            let replay = gate::replay(&repo, &self.head, count, &request)?;
            drop(spinner);
            if self.json {
                ui::json(&replay);
            } else {
                replay_report::print(&replay, count, self.regenerate);
            }
            return Ok(Exit::yes_if(self.monitor || replay.failed == 0));
        };
        let verdict = gate::judge(&repo, base, &self.head, &request)?;
        drop(spinner);
        // A misspelt path would let everything through.
        let is_unheard_of = self.policy.is_some()
            && verdict.policy_hash.is_none()
            && verdict.policy_change.is_none();
        if is_unheard_of && repo.revision(&self.head)?.bytes(&policy)?.is_none() {
            return Err(Exit::UNREADABLE.because(format!(
                "`{base}` has no {}; give its path from the repository's root",
                policy.display()
            )));
        }
        let format = if self.json { Format::Json } else { self.format };
        let report = Report {
            verdict: &verdict,
            is_monitoring: self.monitor,
        };
        match format {
            Format::Json => ui::json(&verdict),
            Format::Text => report.print(),
            Format::Markdown => ui::document(report.markdown()),
            Format::Github => ui::document(report.annotations()),
        }
        Ok(Exit::yes_if(self.monitor || verdict.passed))
    }
}
