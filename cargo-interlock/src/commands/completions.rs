use anyhow::Result;

use crate::exit::Exit;
use crate::ui;

/// Print a completion script for a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock completions zsh > ~/.zfunc/_interlock")]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

impl Args {
    pub(crate) fn run(self, mut command: clap::Command) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, "interlock", &mut script);
        ui::document(script);
        Ok(Exit::YES)
    }
}
