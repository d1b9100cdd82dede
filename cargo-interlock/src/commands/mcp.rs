use std::path::PathBuf;

use anyhow::Result;
use interlock_host::files;
use interlock_host::home::Home;
use interlock_ops::mcp::Host;
use interlock_ops::mcp::inventory::{self, Inventory};

use crate::exit::Exit;
use crate::ui;

/// List the MCP servers that are configured here, with their risks
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It starts no server. Exits 0, or 1 if there is a risk or an unreadable file, or 2 if `where` finds nothing.

Example:
  interlock mcp scan --emit-policy mcp.json
  interlock mcp where github"
)]
pub struct Args {
    /// A folder in the project [default: the current directory]
    #[arg(long, value_name = "DIR", global = true)]
    cwd: Option<PathBuf>,
    /// Write the report as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Every server of Claude Desktop, Claude Code, Cursor, VS Code, Windsurf, Gemini CLI and Codex
    Scan {
        /// Also write a policy that denies the servers that are not listed
        #[arg(long, value_name = "FILE")]
        emit_policy: Option<PathBuf>,
    },
    /// Every file that defines one server
    Where { name: String },
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let mut found = inventory::scan(
            &Host::this(&Home::find()?),
            &super::folder(self.cwd.as_deref())?,
        );
        match &self.action {
            Action::Where { name } => found
                .servers
                .retain(|server| server.name.eq_ignore_ascii_case(name)),
            Action::Scan {
                emit_policy: Some(path),
            } if path.exists() && !files::read_text(path)?.contains("listed-mcp-servers") => {
                return Err(Exit::USAGE.because(format!(
                    "{} exists, and is no earlier list of servers",
                    path.display()
                )));
            }
            Action::Scan {
                emit_policy: Some(path),
            } => {
                files::write(path, serde_json::to_string_pretty(&found.policy())? + "\n")?;
                note!(
                    "wrote {}; a policy applies it by naming it in `extends`",
                    path.display()
                );
            }
            Action::Scan { emit_policy: None } => {}
        }
        if self.json {
            ui::json(&found)
        } else {
            print(&found)
        }
        Ok(
            if matches!(self.action, Action::Where { .. }) && found.servers.is_empty() {
                Exit::BROKEN
            } else {
                Exit::yes_if(!found.has_findings())
            },
        )
    }
}

fn print(found: &Inventory) {
    for server in &found.servers {
        say!(
            ui::BOLD,
            &server.name,
            "{} ({}, {}{})",
            server.runs,
            server.client,
            server.scope,
            if server.disabled { ", disabled" } else { "" }
        );
        say!(ui::DIM, "  in", "{}", server.file.display());
        for (label, names) in [("  variables", &server.env), ("  headers", &server.headers)]
            .iter()
            .filter(|(_, names)| !names.is_empty())
        {
            say!(ui::DIM, label, "{}", names.join(", "));
        }
        server
            .risks
            .iter()
            .for_each(|risk| say!(ui::WARN, &format!("  {}", risk.kind), "{}", risk.detail));
    }
    found.unreadable.iter().for_each(|file| {
        say!(
            ui::BAD,
            "unreadable",
            "{}: {}",
            file.file.display(),
            file.error
        )
    });
    if found.servers.is_empty() {
        say!("No server was found.");
    }
}
