//! The ledger's export, beside the report that reads and verifies the same records.

use anyhow::Result;
use interlock_ir::Hash;
use interlock_store::ledger::{Decided, Durability, Entry, Event};

use crate::support::ledger;
use crate::support::process::Scratch;
use crate::support::report::{Report, Target};
use crate::support::timing::race;

const BATCHES: usize = 100;
const BATCH_RECORDS: usize = 10_000;

pub fn run(report: &mut Report) -> Result<()> {
    let scratch = Scratch::new()?;
    scratch.write("a", "")?;
    scratch.commit()?;
    scratch.run(
        "git",
        &[
            "remote",
            "add",
            "origin",
            "git@forge.example:team/project.git",
        ],
    )?;
    let dir = scratch.path("../home/.interlock");
    let ledger = ledger::open(dir.join("receipts.jsonl"), dir.join("receipts.key"))?
        .in_repo(&scratch.path(""));
    for batch in 0..BATCHES {
        let entries: Vec<_> = (0..BATCH_RECORDS).map(|nth| call(batch, nth)).collect();
        ledger.append_all(&entries, Durability::Written)?;
    }
    let mut peak = 0;
    let [export, summary] = race(
        5,
        [
            &mut || {
                Ok(scratch
                    .interlock(&["report", "--export", "otlp"])?
                    .seconds_noting(&mut peak))
            },
            &mut || Ok(scratch.interlock(&["report"])?.seconds),
        ],
    )?;
    let what = "export, a million records";
    report.time(what, export, ("report", summary), Target::Within(2.0));
    report.memory(what, peak, 32);
    Ok(())
}

/// A record with every field that the hook fills in.
fn call(session: usize, nth: usize) -> Entry<'static> {
    let mut decided = Decided {
        tool: Some("tool://Edit".into()),
        epoch: Some(Hash::of(b"policies").to_string().into()),
        digest: Some(
            Hash::of(&nth.to_le_bytes()).digits()[..32]
                .to_owned()
                .into(),
        ),
        rule: Some("allow-rest".into()),
        micros: 900,
        ..ledger::write_of(format!("repo://src/module{}/file{nth}.rs", nth / 50))
    };
    decided.caller.session = Some(format!("{session:036}").into());
    decided.caller.call = Some(format!("toolu_{nth:024}").into());
    Entry::now(Event::Call(decided))
}
