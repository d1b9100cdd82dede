use std::path::PathBuf;

use anyhow::Result;
use interlock_host::IoContext;

use crate::demo::Demo;
use crate::exit::Exit;
use crate::ui;

/// Fill a scratch folder through the real hook, broker and queue, and open the console on it
#[derive(Debug, clap::Args)]
#[command(
    after_help = "It touches none of your settings, and runs none of the commands that it shows.\n\nExample:\n  interlock demo"
)]
pub struct Args {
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
    pub fn run(self) -> Result<Exit> {
        let folder = match self.dir {
            Some(folder)
                if folder
                    .read_dir()
                    .is_ok_and(|mut entries| entries.next().is_some()) =>
            {
                return Err(Exit::NO.because(format!("{} is not empty", folder.display())));
            }
            Some(folder) => std::fs::create_dir_all(&folder)
                .doing("make", &folder)
                .map(|()| folder)?,
            None => tempfile::Builder::new()
                .prefix("interlock-demo-")
                .tempdir()
                .doing("make", "a temporary folder")?
                .keep(),
        };
        let demo = ui::while_busy("sending calls through the hook", || {
            Demo::fill(super::folder(Some(&folder))?)
        })?;
        note!(
            "the demo's home folder is {}; delete it when you are done",
            folder.display()
        );
        if self.no_console {
            Ok(Exit::YES)
        } else {
            demo.open_console(self.port)
        }
    }
}
