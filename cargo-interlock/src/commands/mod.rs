//! The command line, a module per command.

mod attest;
mod backtest;
mod check;
mod compile;
mod completions;
mod confine;
mod console;
mod decide;
mod demo;
mod detectors;
mod diff;
mod doctor;
mod drift;
mod explain;
mod gate;
mod generate;
pub(crate) mod hook;
mod init;
mod inputs;
mod install_hook;
mod learn;
mod man;
pub(crate) mod mask;
mod mcp;
mod pause;
mod policy;
mod propose;
mod publish;
mod replay;
mod report;
mod restore;
mod reviews;
mod run;
mod serve;
mod setup;
mod shared;
mod simulate;
mod status;
mod test;
mod trust;
mod verify;
mod version;
mod why;

use anyhow::Result;
use clap::CommandFactory;

use crate::exit::Exit;
use crate::launcher::Launcher;

/// Policy as Rust code, for the coding agents that work in your repository
#[derive(Debug, clap::Parser)]
#[command(name = "interlock", version, max_term_width = 110, after_help = EXAMPLE)]
pub(crate) struct Cli {
    /// Print no colour
    #[arg(long, global = true)]
    no_color: bool,
    /// With no command, write the status as JSON
    #[arg(long = "json")]
    status_as_json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

const EXAMPLE: &str = "Example:
  interlock init             # write a policy; `cargo interlock init` writes it as a Rust crate
  interlock setup            # install the hook for your agents, and trust the policy
  interlock run -- claude    # start an agent in the sandbox
  interlock COMMAND --help";

// Setting up every command's arguments would add a quarter to each start.
#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
enum Command {
    Init(init::Args),
    Compile(compile::Args),
    Test(test::Args),
    Verify(verify::Args),
    Check(check::Args),
    Explain(explain::Args),
    Why(why::Args),
    Diff(diff::Args),
    Decide(decide::Args),
    Simulate(simulate::Args),
    Replay(replay::Args),
    Publish(publish::Args),
    Run(run::Args),
    Propose(propose::Args),
    Generate(generate::Args),
    Attest(attest::Args),
    Gate(gate::Args),
    Serve(serve::Args),
    Report(report::Args),
    Setup(setup::Args),
    InstallHook(install_hook::Args),
    Trust(trust::Args),
    Doctor(doctor::Args),
    Hook(hook::Args),
    Reviews(reviews::Args),
    Pause(pause::Args),
    Restore(restore::Args),
    Detectors(detectors::Args),
    Learn(learn::Args),
    Backtest(backtest::Args),
    Mcp(mcp::Args),
    Drift(drift::Args),
    Console(console::Args),
    Demo(demo::Args),
    Policy(policy::Args),
    Version(version::Args),
    Completions(completions::Args),
    Man(man::Args),
}

impl Cli {
    pub(crate) fn run(self, launcher: Launcher) -> Result<Exit> {
        if self.no_color {
            anstream::ColorChoice::Never.write_global();
        }
        let Some(command) = self.command else {
            return status::run(self.status_as_json);
        };
        if self.status_as_json {
            return Err(Exit::USAGE.because("put --json after the command's name"));
        }
        let lays_down_dsl = match command {
            // These do it for the crate that they are about.
            Command::Init(_) | Command::Compile(_) | Command::Test(_) | Command::Verify(_) => false,
            Command::Setup(_) => true,
            _ => launcher == Launcher::Cargo,
        };
        if lays_down_dsl && let Err(error) = crate::policy_crate::lay_down_dsl_near() {
            note!("the DSL's sources were not written: {error:#}");
        }
        match command {
            Command::Init(args) => args.run(launcher),
            Command::Compile(args) => args.run(),
            Command::Test(args) => args.run(),
            Command::Verify(args) => args.run(),
            Command::Check(args) => args.run(),
            Command::Explain(args) => args.run(),
            Command::Why(args) => args.run(),
            Command::Diff(args) => args.run(),
            Command::Decide(args) => args.run(),
            Command::Simulate(args) => args.run(),
            Command::Replay(args) => args.run(),
            Command::Publish(args) => args.run(),
            Command::Run(args) => args.run(),
            Command::Propose(args) => args.run(),
            Command::Generate(args) => args.run(),
            Command::Attest(args) => args.run(),
            Command::Gate(args) => args.run(),
            Command::Serve(args) => args.run(),
            Command::Report(args) => args.run(),
            Command::Setup(args) => args.run(),
            Command::InstallHook(args) => args.run(),
            Command::Trust(args) => args.run(),
            Command::Doctor(args) => args.run(),
            Command::Hook(args) => args.run(),
            Command::Reviews(args) => args.run(),
            Command::Pause(args) => args.run(),
            Command::Restore(args) => args.run(),
            Command::Detectors(args) => args.run(),
            Command::Learn(args) => args.run(),
            Command::Backtest(args) => args.run(),
            Command::Mcp(args) => args.run(),
            Command::Drift(args) => args.run(),
            Command::Console(args) => args.run(),
            Command::Demo(args) => args.run(),
            Command::Policy(args) => args.run(),
            Command::Version(args) => args.run(),
            Command::Completions(args) => args.run(Self::command()),
            Command::Man(args) => args.run(Self::command()),
        }
    }
}
