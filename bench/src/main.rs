//! Measures Interlock against its speed targets. `docs/performance.md` has the method and figures.
//!
//! A benchmark is a module with a `run` function and a line in [`BENCHMARKS`].

mod checkpoint;
mod commands;
mod confine;
mod console;
mod decision;
mod diff;
mod export;
mod filter;
mod first_build;
mod gate;
mod hook;
mod masking;
mod network;
mod policy_macro;
mod publish;
mod push;
mod receipts;
mod serve;
mod support;
mod validation;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use clap::builder::PossibleValuesParser;

use crate::support::process;
use crate::support::report::Report;

type Benchmark = fn(&mut Report) -> Result<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("decision", decision::run),
    ("validation", validation::run),
    ("diff", diff::run),
    ("receipts", receipts::run),
    ("publish", publish::run),
    ("macro", policy_macro::run),
    ("first-build", first_build::run),
    ("hook", hook::run),
    ("filter", filter::run),
    ("checkpoint", checkpoint::run),
    ("masking", masking::run),
    ("run", confine::run),
    ("network", network::run),
    ("push", push::run),
    ("serve", serve::run),
    ("gate", gate::run),
    ("export", export::run),
    ("commands", commands::run),
    ("console", console::run),
];

/// Measure Interlock against its speed targets. Exits 1 if one is missed
#[derive(Parser)]
#[command(
    after_help = "INTERLOCK_BIN names a built `interlock`, or its folder. Without it, one is built.\n\
        INTERLOCK_BASELINE names the folder of another build, for `first-build` to compare with."
)]
struct Args {
    /// The benchmarks to run [default: all]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|(name, _)| name)))]
    names: Vec<String>,
}

fn main() -> Result<ExitCode> {
    if let Some(code) = process::serve_as_launcher()? {
        return Ok(code);
    }
    if let Some(code) = network::serve_as_client()? {
        return Ok(code);
    }
    let Args { names } = Args::parse();
    let mut report = Report::default();
    for (name, run) in BENCHMARKS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            eprintln!("measuring {name}");
            run(&mut report).with_context(|| format!("`{name}` could not be measured"))?;
        }
    }
    println!("{report}");
    Ok(if report.has_miss() {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    })
}
