use anyhow::Result;
use interlock_host::policy_file;

use crate::exit::Exit;
use crate::ui;

/// Check a policy file, or print a built-in pack or the schema of specs
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock policy show builtin:allow-rest")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    Check(super::check::Args),
    /// Print a built-in pack as JSON
    #[command(after_help = "Example:\n  interlock policy show builtin:allow-rest")]
    Show {
        /// builtin:NAME
        name: String,
    },
    /// Print the JSON Schema of specs
    #[command(after_help = "Example:\n  interlock policy schema > .interlock/schema.json")]
    Schema,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        match self.action {
            Action::Check(args) => return args.run(),
            Action::Show { name } => ui::json(&policy_file::pack(&name)?.compile().policy),
            Action::Schema => ui::json(&interlock_ir::schema::document()),
        }
        Ok(Exit::YES)
    }
}
