use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::files::Replacement;
use interlock_broker::{IoContext, chain, policy_file};
use interlock_engine::receipt::Chain;
use interlock_ir::text::counted;
use serde_json::json;

use crate::exit::Exit;
use crate::ui;

/// Decide a stream of requests into a chain of receipts
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  interlock simulate policy.json requests.jsonl run-1 -o receipts.jsonl"
)]
pub struct Args {
    /// A policy file or builtin:NAME
    policy: PathBuf,
    /// Requests, one a line, or - for standard input
    requests: PathBuf,
    /// The run that the receipts belong to, and the requests that name none
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    run_id: String,
    /// Where the receipts go
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// With --output, write the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let policy = policy_file::load(&self.policy)?.policy;
        let requests = super::lines_with_progress(&self.requests)?;
        if self.output == Path::new("-") {
            let mut out = BufWriter::with_capacity(256 << 10, io::stdout().lock());
            chain::simulate(&policy, requests, &self.run_id, |line| {
                out.write_all(line).doing("write", "the output")
            })?;
            out.flush().doing("write", "the output")?;
            return Ok(Exit::YES);
        }
        super::refuse_to_replace("the receipts", &self.output, [&self.policy, &self.requests])?;
        let mut file = Replacement::new(&self.output)?;
        let chain = chain::simulate(&policy, requests, &self.run_id, |line| file.append(line))?;
        file.commit()?;
        summarise("wrote", &chain, self.json);
        Ok(Exit::YES)
    }
}

pub fn summarise(verb: &str, chain: &Chain, as_json: bool) {
    if as_json {
        ui::json(&json!({"ok": true, "receipts": chain.length(), "head": chain.head()}));
    } else if let Some(head) = chain.head() {
        say!(
            ui::GOOD,
            verb,
            "{}; the head is {head}",
            counted(chain.length() as usize, "receipt")
        );
    }
}
