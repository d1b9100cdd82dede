use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use interlock_host::files;
use interlock_ops::mcp::drift::{self, Corpus, Severity, Speaks};
use interlock_ir::suggest;
use interlock_ir::text::counted;
use serde_json::json;

use crate::exit::Exit;
use crate::ui;

/// Compare the tools that a server offers now with those on record
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exits 0 without drift, 1 with it, and 3 if the corpus or the listing cannot be had.

Example:
  interlock drift --corpus tools.json --mcp 'npx -y some-server@1.2.3' --record
  interlock drift --corpus tools.json --mcp 'npx -y some-server@1.2.3'"
)]
pub struct Args {
    /// The recorded listings
    #[arg(long, value_name = "FILE")]
    corpus: PathBuf,
    /// A shell command that prints a tool's name, or a JSON object, on each line
    #[arg(long, value_name = "COMMAND", required_unless_present = "mcp")]
    live: Option<String>,
    /// A shell command that starts an MCP server on standard input and output
    #[arg(long, value_name = "COMMAND", conflicts_with = "live")]
    mcp: Option<String>,
    /// Which listing this is [default: the corpus's only one]
    #[arg(long, value_name = "NAME")]
    surface: Option<String>,
    /// Put the live listing on record
    #[arg(long)]
    record: bool,
    /// The most seconds that the command may take
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// Write the report as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let is_new = self.record && !self.corpus.exists();
        let mut corpus: Corpus = if is_new {
            Corpus::default()
        } else {
            files::parse(&self.corpus, &files::read_text(&self.corpus)?)?
        };
        let name = match (&self.surface, corpus.surfaces.as_slice()) {
            (Some(name), _) => name.clone(),
            (None, [only]) => only.name.clone(),
            (None, []) => "default".into(),
            (None, _) => {
                return Err(Exit::USAGE
                    .because("the corpus has several surfaces; choose one with --surface"));
            }
        };
        let recorded = corpus
            .surfaces
            .iter()
            .find(|surface| surface.name == name)
            .map(drift::Surface::tools)
            .transpose()?;
        if recorded.is_none() && !self.record {
            let help = suggest(
                "surface",
                &name,
                corpus.surfaces.iter().map(|surface| surface.name.as_str()),
            );
            return Err(
                Exit::UNREADABLE.because(format!("the corpus has no surface `{name}`; {help}"))
            );
        }
        let (command, speaks) = self.mcp.as_ref().map_or(
            (self.live.as_deref().unwrap_or_default(), Speaks::Lines),
            |command| (command, Speaks::Mcp),
        );
        let live = ui::while_busy("asking for the tools", || {
            drift::ask(command, speaks, Duration::from_secs(self.timeout))
        })?;
        let findings = drift::compare(&recorded.unwrap_or_default(), &live);
        if self.record {
            corpus.record(&name, &live);
            files::write(&self.corpus, serde_json::to_string_pretty(&corpus)? + "\n")?;
        }
        if self.json {
            ui::json(
                &json!({"surface": name, "drift": !findings.is_empty(), "recorded": self.record, "findings": findings}),
            );
        } else {
            for finding in &findings {
                let fields = if finding.fields.is_empty() {
                    String::new()
                } else {
                    format!(" ({})", finding.fields.join(", "))
                };
                say!(
                    if finding.severity == Severity::High {
                        ui::BAD
                    } else {
                        ui::WARN
                    },
                    &format!("{:<6}", finding.severity),
                    "{} {}{fields}",
                    finding.kind,
                    finding.tool
                );
            }
            let result = if self.record {
                "are now on record".into()
            } else {
                format!("with {}", counted(findings.len(), "difference"))
            };
            say!(
                ui::BOLD,
                &format!("{name}:"),
                "{} {result}",
                counted(live.len(), "tool")
            );
        }
        Ok(Exit::yes_if(self.record || findings.is_empty()))
    }
}
