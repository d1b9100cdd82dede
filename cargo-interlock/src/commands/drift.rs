use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use interlock_host::files;
use interlock_ir::suggest;
use interlock_ir::text::counted;
use interlock_ops::mcp::drift::{self, Corpus, Difference, Protocol, Severity, Tools};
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
pub(crate) struct Args {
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
    pub(crate) fn run(self) -> Result<Exit> {
        let mut corpus: Corpus = if self.record && !self.corpus.exists() {
            Corpus::default()
        } else {
            files::parse(&self.corpus, &files::read_text(&self.corpus)?)?
        };
        let name = self.surface_name(&corpus)?;
        let recorded = self.recorded(&corpus, &name)?;
        let (command, protocol) = match (&self.mcp, &self.live) {
            (Some(command), _) => (command, Protocol::Mcp),
            (None, Some(command)) => (command, Protocol::Lines),
            (None, None) => unreachable!("clap requires one of the two"),
        };
        let timeout = Duration::from_secs(self.timeout);
        let live = ui::while_busy("asking for the tools", || {
            drift::ask(command, protocol, timeout)
        })?;
        let differences = drift::compare(&recorded, &live);
        if self.record {
            corpus.record(&name, &live);
            files::write(&self.corpus, serde_json::to_string_pretty(&corpus)? + "\n")?;
        }
        if self.json {
            ui::json(&json!({
                "surface": name,
                "drift": !differences.is_empty(),
                "recorded": self.record,
                "findings": differences,
            }));
        } else {
            self.print(&name, &live, &differences);
        }
        Ok(Exit::yes_if(self.record || differences.is_empty()))
    }

    fn surface_name(&self, corpus: &Corpus) -> Result<String> {
        match (&self.surface, corpus.surfaces.as_slice()) {
            (Some(name), _) => Ok(name.clone()),
            (None, [only]) => Ok(only.name.clone()),
            (None, []) => Ok("default".into()),
            (None, _) => {
                Err(Exit::USAGE
                    .because("the corpus has several surfaces; choose one with --surface"))
            }
        }
    }

    /// The tools on record. A surface that is about to be recorded for the first time has none.
    fn recorded(&self, corpus: &Corpus, name: &str) -> Result<Tools> {
        match corpus.surfaces.iter().find(|surface| surface.name == name) {
            Some(surface) => Ok(surface.tools()?),
            None if self.record => Ok(Tools::new()),
            None => {
                let names = corpus.surfaces.iter().map(|surface| surface.name.as_str());
                let help = suggest("surface", name, names);
                Err(Exit::UNREADABLE.because(format!("the corpus has no surface `{name}`; {help}")))
            }
        }
    }

    fn print(&self, name: &str, live: &Tools, differences: &[Difference]) {
        for Difference {
            tool,
            kind,
            severity,
            fields,
        } in differences
        {
            let style = match severity {
                Severity::High => ui::BAD,
                Severity::Medium => ui::WARN,
            };
            let label = format!("{severity:<6}");
            if fields.is_empty() {
                say!(style, &label, "{kind} {tool}");
            } else {
                say!(style, &label, "{kind} {tool} ({})", fields.join(", "));
            }
        }
        let result = if self.record {
            "are now on record".into()
        } else {
            format!("with {}", counted(differences.len(), "difference"))
        };
        say!(
            ui::BOLD,
            &format!("{name}:"),
            "{} {result}",
            counted(live.len(), "tool")
        );
    }
}
