//! `interlock generate`

use anyhow::Result;
use interlock_broker::generate::Generated;
use interlock_broker::server::{Client, ClientError};
use interlock_broker::session::{self, SessionError};
use interlock_host::paths::RealPath;
use interlock_host::programs;
use interlock_ir::text::inert;
use interlock_sandbox::Purpose;
use serde_json::json;

use super::confine::ConfineArgs;
use super::shared::LedgerArgs;
use crate::exit::{self, Exit, ResultExt};
use crate::{colours, ui};

/// Run the generators that the policy names, and publish what they make
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Inside `interlock run` the broker does it, with that run's settings.\n\nExample:\n  interlock generate client"
)]
pub(crate) struct Args {
    /// Ids of generated resources [default: all]
    #[arg(value_name = "RESOURCE")]
    resources: Vec<String>,
    /// Write the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    confine: ConfineArgs,
    #[command(flatten)]
    ledger: LedgerArgs,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit> {
        let mut done = match self.generate() {
            Ok(done) => done,
            Err(error) => return Ok(exit::report_with_output(&error)),
        };
        if self.json {
            for generated in &mut done {
                let lines = generated.output.split('\n').map(colours::stripped);
                generated.output = lines.collect::<Vec<_>>().join("\n");
            }
            ui::json(&json!({"generated": done}));
        } else {
            for generated in &done {
                print(generated);
            }
        }
        Ok(Exit::YES)
    }

    fn generate(&self) -> Result<Vec<Generated>> {
        let Some(socket) = programs::broker_socket() else {
            return self.generate_here();
        };
        let here = RealPath::current_dir()?;
        let _spinner = ui::spinner("generating");
        Client::connect(&socket, None)
            .and_then(|mut client| client.generate(self.resources.clone(), &here))
            .exit_no_if(ClientError::is_refusal)
    }

    fn generate_here(&self) -> Result<Vec<Generated>> {
        let setup =
            self.confine
                .setup(&self.ledger.settings()?, Purpose::Generate, Vec::new(), &[])?;
        match setup.probe() {
            Ok(()) => {}
            Err(cause) if cause.is_refusal() => {
                session::generate_unconfined(&setup, &self.resources, cause, |command, cause| {
                    note!("running `{command}` unconfined and in place, because {cause}");
                })
                .exit_no_if(SessionError::is_refusal)?;
                return Ok(Vec::new());
            }
            // A probe that could not even start does not show that the host cannot confine.
            Err(error) => return Err(error.into()),
        }
        let signer = self.confine.signer()?;
        let _spinner = ui::spinner("generating");
        session::generate_confined(&setup, &self.resources, signer.as_ref())
            .exit_no_if(SessionError::is_refusal)
    }
}

fn print(generated: &Generated) {
    let Generated {
        command,
        output,
        written,
        removed,
        warning,
        is_resumed,
    } = generated;
    for line in output.lines().filter(|line| !line.is_empty()) {
        ui::program_output("", line);
    }
    let head = if *is_resumed {
        "finished an interrupted publish of"
    } else {
        "ran"
    };
    say!(
        ui::GOOD,
        head,
        "`{command}`: {} written, {} removed",
        written.len(),
        removed.len()
    );
    if let Some(warning) = warning {
        ui::to_stderr(ui::WARN, "warning:", warning);
    }
    // There may be many thousands, so they are written at once.
    let mut list = String::new();
    for (verb, paths) in [("wrote  ", written), ("removed", removed)] {
        for path in paths {
            list += &format!("  {verb} {}\n", inert(&path.to_string_lossy()));
        }
    }
    ui::document(list);
}
