use anyhow::Result;
use interlock_broker::generate::{self, Generated, Generator, Recipe};
use interlock_broker::publish::Broker;
use interlock_sandbox::{self, Sandbox};
use interlock_broker::server::{Client, Message};
use interlock_broker::{Error, IoContext, home, sys};
use serde_json::json;

use super::confine::{ConfineArgs, Confinement};
use super::shared::{LedgerArgs, open_signer};
use crate::exit::Exit;
use crate::ui;

/// Run the generators that the policy names, and publish what they make
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Inside `interlock run` the broker does it, with that run's settings.\n\nExample:\n  interlock generate client"
)]
pub struct Args {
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
    pub fn run(self) -> Result<Exit> {
        let done = match Client::broker_socket() {
            Some(socket) => {
                let _spinner = ui::spinner("generating");
                let mut answer = Client::connect(&socket, None)?.ask(&Message::Generate {
                    resources: self.resources,
                })?;
                serde_json::from_value(answer["generated"].take())?
            }
            None => self.here()?,
        };
        if self.json {
            ui::json(&json!({"generated": done}));
            return Ok(Exit::YES);
        }
        for Generated {
            command,
            output,
            written,
            removed,
            is_resumed,
        } in &done
        {
            output
                .lines()
                .filter(|line| !line.is_empty())
                .for_each(|line| ui::to_stderr(ui::DIM, "", line));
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
            written
                .iter()
                .for_each(|path| say!("  wrote   {}", path.display()));
            removed
                .iter()
                .for_each(|path| say!("  removed {}", path.display()));
        }
        Ok(Exit::YES)
    }

    fn here(&self) -> Result<Vec<Generated>> {
        let mut confinement = self.confine.load()?;
        confinement.options.is_brief = true;
        if let Err(why) = sandbox::probe() {
            return self.unconfined(&confinement, &why).map(|()| Vec::new());
        }
        let signer = self.confine.sign.as_deref().map(open_signer).transpose()?;
        let ledger = confinement.open_ledger(&self.ledger)?;
        let (policy, root) = (&confinement.project.policy, &confinement.options.root);
        let _spinner = ui::spinner("generating");
        let sandbox = Sandbox::prepare(
            &confinement.policies(),
            &confinement.options,
            &confinement.home,
            None,
        )?;
        let broker = Broker {
            policy,
            root,
            ledger: ledger.as_ref(),
            signer: signer.as_ref(),
            reviews: None,
        };
        Ok(Generator {
            broker,
            sandbox: &sandbox,
            run_id: &home::random_hex::<8>()?,
        }
        .generate(&self.resources)?)
    }

    fn unconfined(&self, confinement: &Confinement, why: &Error) -> Result<()> {
        let Confinement {
            project, options, ..
        } = confinement;
        if self.confine.sign.is_some() || options.no_network {
            return Err(Exit::NO.because(format!(
                "--sign and --no-network need confinement, and {why}"
            )));
        }
        for Recipe { command, .. } in generate::recipes(&project.policy, &self.resources)? {
            note!("running `{command}` unconfined and in place, because {why}");
            let mut shell = sys::shell(command);
            let status = shell
                .current_dir(&options.root)
                .stdout(std::io::stderr())
                .status()
                .doing("run", command)?;
            if !status.success() {
                return Err(Exit::NO.because(format!("`{command}` failed ({status})")));
            }
        }
        Ok(())
    }
}
