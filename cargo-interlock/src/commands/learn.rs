use std::path::PathBuf;

use anyhow::Result;
use interlock_host::paths::RealPath;
use interlock_host::settings::{Flags, UserPolicy};
use interlock_host::{files, project};
use interlock_ir::text::counted;

use super::init::Authoring;
use super::inputs::refuse_to_replace;
use super::shared::load_settings;
use crate::exit::Exit;
use crate::scaffold::{rust_source, template};
use crate::ui;

/// Draft a policy that allows what the ledger saw allowed, and asks about the rest
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It writes the draft and installs nothing.\n\nExample:\n  interlock learn --out baseline.json"
)]
pub(crate) struct Args {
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
    pub(crate) fn run(self) -> Result<Exit> {
        let settings = load_settings(Flags {
            receipts: self.receipts,
            ..Flags::default()
        })?;
        let Some(ledger) = settings.ledger.files() else {
            return Err(Exit::UNREADABLE.because("there is no ledger to learn from"));
        };
        let mut kept = vec![
            ledger.records.clone(),
            ledger.key.clone(),
            settings.home.policy(),
            project::policy_path(&project::root(&RealPath::current_dir()?)),
        ];
        if let UserPolicy::Pinned(path) = &settings.policy {
            kept.push(path.clone());
        }
        refuse_to_replace("the draft", &self.out, &kept)?;
        let draft = ui::while_busy("reading the ledger", || {
            interlock_ops::learn::draft(&ledger.records, self.name)
        })?;
        template::check(&draft)?;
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
