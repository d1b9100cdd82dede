//! `simulate` and `replay` of a million receipts, beside parsing and hashing their lines.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use interlock_engine::{Observation, Request};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::support::policies;
use crate::support::process::Scratch;
use crate::support::report::{Report, Target};
use crate::support::timing::{race, seconds};

const COUNT: usize = 1_000_000;

/// Borrowed fields keep allocation out of the baseline.
#[derive(Deserialize)]
#[expect(dead_code, reason = "only the cost of filling it in matters")]
struct Receipt<'a> {
    schema: &'a str,
    sequence: u64,
    run_id: &'a str,
    request_id: &'a str,
    request_hash: &'a str,
    policy_hash: &'a str,
    rule_id: Option<&'a str>,
    outcome: &'a str,
    prev_receipt_hash: &'a str,
    self_hash: &'a str,
}

pub fn run(report: &mut Report) -> Result<()> {
    let scratch = Scratch::new()?;
    let (requests, receipts) = (
        scratch.path("requests.jsonl"),
        scratch.path("receipts.jsonl"),
    );
    let rules = policies::rules(100, 0);
    fs::write(scratch.path("policy.json"), policies::spec(&rules))?;
    write_requests(&requests, &rules)?;

    let (mut simulate_peak, mut replay_peak) = (0, 0);
    let mut simulate = || {
        // Freeing the last round's file is not part of the work.
        _ = fs::remove_file(&receipts);
        let arguments = [
            "simulate",
            "policy.json",
            "requests.jsonl",
            "run-1",
            "-o",
            "receipts.jsonl",
        ];
        Ok(scratch
            .interlock(&arguments)?
            .seconds_noting(&mut simulate_peak))
    };
    let mut replay = || {
        let arguments = ["replay", "policy.json", "requests.jsonl", "receipts.jsonl"];
        Ok(scratch
            .interlock(&arguments)?
            .seconds_noting(&mut replay_peak))
    };
    let mut read_requests = || {
        parse_and_hash(&requests, |line| {
            serde_json::from_str::<Request>(line).map(keep)
        })
    };
    let mut read_receipts = || {
        parse_and_hash(&receipts, |line| {
            serde_json::from_str::<Receipt>(line).map(keep)
        })
    };
    let [simulate, replay, requests, receipts] = race(
        3,
        [
            &mut simulate,
            &mut replay,
            &mut read_requests,
            &mut read_receipts,
        ],
    )?;

    let both = ("parse and hash both files", requests + receipts);
    report.time(
        "simulate a million receipts",
        simulate,
        both,
        Target::Within(2.0),
    );
    report.time(
        "simulate a million receipts",
        simulate,
        ("the requests alone", requests),
        Target::None,
    );
    report.memory("simulate, peak memory", simulate_peak, 32);
    report.time(
        "replay a million receipts",
        replay,
        both,
        Target::Within(2.0),
    );
    report.memory("replay, peak memory", replay_peak, 32);
    Ok(())
}

fn write_requests(path: &Path, rules: &[policies::Rule]) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for (number, request) in policies::requests(rules).take(COUNT).enumerate() {
        let request = Request {
            request_id: format!("request-{number}").into(),
            run_id: "run-1".into(),
            observation: Observation {
                source: "bench".into(),
                fidelity: "observed".into(),
            },
            ..request
        };
        serde_json::to_writer(&mut file, &request)?;
        file.write_all(b"\n")?;
    }
    Ok(file.flush()?)
}

fn parse_and_hash(path: &Path, parse: impl Fn(&str) -> serde_json::Result<()>) -> Result<f64> {
    seconds(|| {
        let (mut file, mut line) = (
            BufReader::with_capacity(256 << 10, File::open(path)?),
            String::new(),
        );
        while file.read_line(&mut line)? > 0 {
            parse(&line)?;
            keep(Sha256::digest(&line));
            line.clear();
        }
        Ok(())
    })
}

/// Stops the optimiser from skipping the work that made a value.
fn keep<T>(value: T) {
    black_box(&value);
}
