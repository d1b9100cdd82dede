use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;
use interlock_host::IoContext;

use crate::exit::Exit;
use crate::ui;

/// Write a man page for each command
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  interlock man ~/.local/share/man/man1")]
pub struct Args {
    /// The folder that the pages go in
    dir: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        fs::create_dir_all(&self.dir)
            .and_then(|()| clap_mangen::generate_to(super::Cli::command(), &self.dir))
            .doing("write", &self.dir)?;
        say!(ui::GOOD, "wrote", "the man pages in {}", self.dir.display());
        Ok(Exit::YES)
    }
}
