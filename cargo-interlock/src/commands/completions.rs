use anyhow::Result;
use clap::CommandFactory;

use crate::exit::Exit;
use crate::ui;

/// Print a completion script for a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock completions zsh > ~/.zfunc/_interlock")]
pub struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(
            self.shell,
            &mut super::Cli::command(),
            "interlock",
            &mut script,
        );
        ui::document(script);
        Ok(Exit::YES)
    }
}
