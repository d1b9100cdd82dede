use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_broker::chain::{self, ChainError};
use interlock_engine::receipt::Chain;
use interlock_host::files::{IoContext, Replacement};
use interlock_host::policy_file;
use interlock_ir::text::counted;
use serde_json::json;

use super::inputs::{lines_with_progress, refuse_to_replace};
use crate::exit::{Exit, ResultExt};
use crate::ui;

/// Decide a stream of requests into a chain of receipts
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  interlock simulate policy.json requests.jsonl run-1 -o receipts.jsonl"
)]
pub(crate) struct Args {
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
    pub(crate) fn run(self) -> Result<Exit> {
        let policy = policy_file::load(&self.policy)?.policy;
        let requests = lines_with_progress(&self.requests)?;
        if self.output == Path::new("-") {
            let mut out = BufWriter::with_capacity(256 << 10, io::stdout().lock());
            chain::simulate(&policy, requests, &self.run_id, |line| {
                out.write_all(line).doing("write", "the output")
            })
            .exit_no_if(ChainError::is_refusal)?;
            out.flush().doing("write", "the output")?;
            return Ok(Exit::YES);
        }
        refuse_to_replace("the receipts", &self.output, [&self.policy, &self.requests])?;
        let mut file = Replacement::new(&self.output)?;
        let chain = chain::simulate(&policy, requests, &self.run_id, |line| file.append(line))
            .exit_no_if(ChainError::is_refusal)?;
        file.commit()?;
        if self.json {
            print_json(&chain);
        } else {
            print_summary("wrote", &chain);
        }
        Ok(Exit::YES)
    }
}

pub(super) fn print_json(chain: &Chain) {
    ui::json(&json!({"ok": true, "receipts": chain.length(), "head": chain.head()}));
}

pub(super) fn print_summary(verb: &str, chain: &Chain) {
    if let Some(head) = chain.head() {
        let receipts = counted(chain.length() as usize, "receipt");
        say!(ui::GOOD, verb, "{receipts}; the head is {head}");
    }
}
