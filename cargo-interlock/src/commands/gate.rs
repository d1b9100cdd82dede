use std::path::PathBuf;

use anyhow::Result;
use interlock_broker::gate::{self, GateRequest, JobScope};
use interlock_host::git::Repo;
use interlock_host::paths::{RealPath, normalize};
use interlock_host::project;

use crate::exit::Exit;
use crate::{gate_report, ui};

/// Judge a change by the policy of its base, for CI
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock gate --base origin/main --regenerate")]
pub(crate) struct Args {
    /// The commit that the change is to merge into, whose policy decides
    #[arg(long, value_name = "REV")]
    base: String,
    /// The commit to judge
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// Who is taken to have made the change
    #[arg(long, default_value = interlock_ir::AGENT)]
    actor: String,
    /// Run the base's generators, confined, on the head; nothing else runs code from the change
    #[arg(long)]
    regenerate: bool,
    /// Vouch that this person approved the head; an empty name vouches for nobody
    #[arg(long, value_name = "NAME")]
    approved_by: Option<String>,
    /// Split the work between two jobs: one judges only generated files, and one skips them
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
    Only,
    Skip,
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
        let approver = self.approved_by.as_deref().map(str::trim);
        let request = GateRequest {
            find_secrets: interlock_guard::masking::secrets_in_variable,
            base: &self.base,
            head: &self.head,
            actor: &self.actor,
            policy: &policy,
            regenerate: self.regenerate,
            approved_by: approver.filter(|name| !name.is_empty()),
            scope: match self.generated {
                None => JobScope::All,
                Some(Generated::Only) => JobScope::Generated,
                Some(Generated::Skip) => JobScope::NotGenerated,
            },
        };
        let spinner = ui::spinner(if self.regenerate {
            "regenerating"
        } else {
            "judging the change"
        });
        let repo = Repo::require(&RealPath::current_dir()?)?;
        let verdict = gate::judge(&repo, &request)?;
        drop(spinner);
        // A misspelt path would let everything through.
        let is_unheard_of = self.policy.is_some()
            && verdict.policy_hash.is_none()
            && verdict.policy_change.is_none();
        if is_unheard_of && repo.revision(&self.head)?.bytes(&policy)?.is_none() {
            return Err(Exit::UNREADABLE.because(format!(
                "`{}` has no {}; give its path from the repository's root",
                self.base,
                policy.display()
            )));
        }
        let format = if self.json { Format::Json } else { self.format };
        match format {
            Format::Json => ui::json(&verdict),
            Format::Text => gate_report::print(&verdict),
            Format::Markdown => ui::document(gate_report::markdown(&verdict)),
            Format::Github => ui::document(gate_report::annotations(&verdict)),
        }
        Ok(Exit::yes_if(verdict.passed))
    }
}
