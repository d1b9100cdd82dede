use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use interlock_host::files::IoContext;

use crate::exit::Exit;
use crate::ui;

/// Write a man page for each command
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock man ~/.local/share/man/man1")]
pub(crate) struct Args {
    /// The folder that the pages go in
    dir: PathBuf,
}

impl Args {
    pub(crate) fn run(self, command: clap::Command) -> Result<Exit> {
        fs::create_dir_all(&self.dir).doing("write", &self.dir)?;
        clap_mangen::generate_to(command, &self.dir).doing("write", &self.dir)?;
        say!(ui::GOOD, "wrote", "the man pages in {}", self.dir.display());
        Ok(Exit::YES)
    }
}
