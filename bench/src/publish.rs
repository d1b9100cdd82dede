//! `publish` of a large file and `generate` of many small ones, beside the least that any publisher has to do.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::policies::SEED;
use crate::support::process::Scratch;
use crate::support::report::{Report, Target};
use crate::support::timing::race;

const MIB: usize = 1 << 20;
const SMALL_FILES: usize = 20_000;

pub fn run(report: &mut Report) -> Result<()> {
    one_large_file(report)?;
    if cfg!(target_os = "linux") {
        many_small_files(report)?;
    }
    Ok(())
}

/// The generator only moves a finished tree into place, so that the rest of the time is Interlock's.
fn many_small_files(report: &mut Report) -> Result<()> {
    let scratch = Scratch::new()?;
    let policy = json!({
        "protocol": "interlock.spec.v2", "policy_id": "bench.v1", "actors": ["agent"],
        "extends": ["builtin:allow-rest"],
        "resources": [{"id": "client", "kind": "tree", "uri": "repo://out/gen/**"}],
        "rules": [{"generated": "client", "by": "mv made out/gen"}],
    });
    scratch.write(".interlock/policy.json", policy)?;
    scratch.write("out/README", "")?;
    scratch.commit()?;
    let mut rng = Rng::with_seed(SEED);
    for n in 0..SMALL_FILES {
        let dir = scratch.path(&format!("source/{}", n / 100));
        fs::create_dir_all(&dir)?;
        let mut bytes = [0; 1 << 10];
        rng.fill(&mut bytes);
        fs::write(dir.join(format!("{n}.ts")), bytes)?;
    }
    let shell = |script: &str| -> Result<f64> { Ok(scratch.run("sh", &["-ec", script])?.seconds) };
    let mut generate = || -> Result<f64> {
        // As a generator's files are, these are not on disk yet.
        shell("cp -r source made")?;
        let usage = scratch.interlock(&["generate"])?;
        shell("diff -r source out/gen; rm -r out/gen; sync")?;
        Ok(usage.seconds)
    };
    let mut copy = || -> Result<f64> {
        let seconds = shell("cp -r source copy; sync")?;
        shell("rm -r copy; sync")?;
        Ok(seconds)
    };
    let [generate, copy] = race(5, [&mut generate, &mut copy])?;
    report.time(
        "publish 20,000 generated files",
        generate,
        ("cp -r, sync", copy),
        Target::Within(3.0),
    );
    Ok(())
}

fn one_large_file(report: &mut Report) -> Result<()> {
    let scratch = Scratch::new()?;
    let (staged, target, copy) = (
        scratch.path("staged.bin"),
        scratch.path("app.bin"),
        scratch.path("copy.bin"),
    );
    write_noise(&staged, 256)?;
    let policy = json!({
        "protocol": "interlock.spec.v1", "policy_id": "bench.v1", "actors": ["releaser"],
        "resources": [{"id": "app", "kind": "file", "uri": "repo://app.bin"}],
        "rules": [{
            "id": "release", "effect": "allow", "actor": "releaser", "operations": ["artifact.publish"],
            "resource": "app", "requires": [{"kind": "staged_hash_match"}],
        }],
    });
    let request = json!({
        "run_id": "run-1", "request_id": "request-1", "actor": "releaser", "kind": "file",
        "resource_uri": "repo://app.bin", "staged_path": "staged.bin", "target_path": "app.bin",
    });
    fs::write(scratch.path("policy.json"), policy.to_string())?;
    fs::write(scratch.path("request.json"), request.to_string())?;

    let mut peak = 0;
    let mut publish = || {
        let usage =
            scratch.interlock(&["publish", "policy.json", "request.json", "--root", "."])?;
        ensure!(
            target.metadata()?.len() == staged.metadata()?.len(),
            "the file was not published whole"
        );
        fs::remove_file(&target)?;
        Ok(usage.seconds_noting(&mut peak))
    };
    let [publish, pass] = race(7, [&mut publish, &mut || one_pass(&staged, &copy)])?;
    report.time(
        "publish 256 MiB",
        publish,
        ("read, hash, write, fsync", pass),
        Target::Within(1.0),
    );
    report.memory("publish, peak memory", peak, 16);
    Ok(())
}

/// Noise, so that no layer of storage can compress it.
fn write_noise(path: &Path, mebibytes: usize) -> Result<()> {
    let (mut file, mut rng, mut chunk) = (File::create(path)?, Rng::with_seed(SEED), vec![0; MIB]);
    for _ in 0..mebibytes {
        rng.fill(&mut chunk);
        file.write_all(&chunk)?;
    }
    Ok(file.sync_all()?)
}

fn one_pass(from: &Path, to: &Path) -> Result<f64> {
    let start = Instant::now();
    let (mut source, mut destination) = (File::open(from)?, File::create(to)?);
    let (mut hasher, mut chunk) = (Sha256::new(), vec![0; MIB]);
    while let length @ 1.. = source.read(&mut chunk)? {
        hasher.update(&chunk[..length]);
        destination.write_all(&chunk[..length])?;
    }
    destination.sync_all()?;
    std::hint::black_box(hasher.finalize());
    let seconds = start.elapsed().as_secs_f64();
    fs::remove_file(to)?;
    Ok(seconds)
}
