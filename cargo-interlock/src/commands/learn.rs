use std::path::PathBuf;

use anyhow::Result;
use interlock_host::home::Home;
use interlock_broker::{files, project};
use interlock_engine::rust_source;
use interlock_ir::text::counted;

use super::init::Authoring;
use crate::exit::Exit;
use crate::ui;

/// Draft a policy that allows what the ledger saw allowed, and asks about the rest
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It writes the draft and installs nothing.\n\nExample:\n  interlock learn --out baseline.json"
)]
pub struct Args {
    /// The ledger [default: ~/.interlock/receipts.jsonl]
    #[arg(long, value_name = "FILE")]
    receipts: Option<PathBuf>,
    /// Where the draft goes
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The policy's name
    #[arg(long, default_value = "learned-behavioural-baseline")]
    name: String,
    /// What the draft is written in
    #[arg(long, value_enum, default_value = "json")]
    authoring: Authoring,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let home = Home::find()?;
        let ledger = self.receipts.unwrap_or_else(|| home.receipts());
        let projects = project::policy_path(project::root(&project::current_dir()?));
        super::refuse_to_replace("the draft", &self.out, [&ledger, &home.policy(), &projects])?;
        let draft = ui::while_busy("reading the ledger", || {
            interlock_ops::learn::draft(&ledger, self.name)
        })?;
        crate::scaffold::template::check(&draft)?;
        let text = match self.authoring {
            Authoring::Json => serde_json::to_string_pretty(&draft.spec)? + "\n",
            Authoring::Rust => rust_source::main_rs(&draft),
        };
        files::write(&self.out, text)?;
        say!(
            ui::GOOD,
            "wrote",
            "{}, with {}",
            self.out.display(),
            counted(draft.spec.resources.len(), "resource")
        );
        say!(
            "Nothing is installed. Read it, and use it as a project's policy: your own then still applies beside it."
        );
        Ok(Exit::YES)
    }
}
