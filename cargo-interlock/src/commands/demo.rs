use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use interlock_host::files::IoContext;
use interlock_host::paths::RealPath;

use crate::demo::Demo;
use crate::exit::Exit;
use crate::ui;

/// See the console on made-up calls, with nothing installed
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It touches none of your settings, and runs none of the commands that it shows.\n\nExample:\n  interlock demo"
)]
pub(crate) struct Args {
    /// An empty or new folder to fill [default: a temporary one]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The console's port; 0 picks a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Only fill the folder
    #[arg(long)]
    no_console: bool,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let dir = self.empty_dir()?;
        let home = RealPath::resolve_from_cwd(&dir)?;
        let demo = ui::while_busy("sending calls through the hook", || Demo::fill(&home))?;
        note!(
            "the demo's home folder is {}; delete it when you are done",
            dir.display()
        );
        if self.no_console {
            return Ok(Exit::YES);
        }
        demo.open_console(self.port)
    }

    fn empty_dir(&self) -> Result<PathBuf> {
        let Some(dir) = &self.dir else {
            let made = tempfile::Builder::new().prefix("interlock-demo-").tempdir();
            return Ok(made.doing("make", "a temporary folder")?.keep());
        };
        fs::create_dir_all(dir).doing("make", dir)?;
        if fs::read_dir(dir).doing("list", dir)?.next().is_some() {
            return Err(Exit::NO.because(format!("{} is not empty", dir.display())));
        }
        Ok(dir.clone())
    }
}
