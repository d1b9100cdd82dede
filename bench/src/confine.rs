//! What `run` adds to a start, beside bare bubblewrap, and to ordinary work, beside the same work unconfined.

use std::process::Command;

use anyhow::Result;
use serde_json::json;

use crate::support::policies;
use crate::support::process::Scratch;
use crate::support::report::{Report, Target};
use crate::support::timing::race;

const COMMAND: &str = "/bin/true";
const BUBBLEWRAP: &str = "--unshare-user --unshare-pid --unshare-ipc --cap-drop ALL --die-with-parent \
    --ro-bind / / --dev /dev --proc /proc /bin/true";

pub fn run(report: &mut Report) -> Result<()> {
    if !cfg!(target_os = "linux") {
        eprintln!("skipped: only Linux can confine");
        return Ok(());
    }
    for migrations in [20, 5_000, 50_000] {
        start(report, migrations)?;
    }
    cargo(report)?;
    make(report)?;
    npm(report)?;
    unpack(report)?;
    switch(report)
}

/// A project under the everyday policy, with so many merged migrations.
fn project(migrations: usize) -> Result<Scratch> {
    let scratch = Scratch::new()?;
    scratch.write(".interlock/policy.json", policies::everyday())?;
    for name in ["web/client/api.ts", "vendor/lib.rs", ".env"] {
        scratch.write(name, "A=1\n")?;
    }
    for number in 0..migrations {
        scratch.write(&format!("db/migrations/{number}.sql"), number)?;
    }
    scratch.commit()?;
    Ok(scratch)
}

fn start(report: &mut Report, migrations: usize) -> Result<()> {
    let scratch = project(migrations)?;
    let bubblewrap: Vec<_> = BUBBLEWRAP.split(' ').collect();
    let [ours, bare] = race(
        51,
        [
            &mut || Ok(scratch.interlock(&["run", "--", COMMAND])?.seconds),
            &mut || Ok(scratch.run("bwrap", &bubblewrap)?.seconds),
        ],
    )?;
    let what = format!("run, a start with {migrations} protected files");
    report.time(&what, ours, ("bubblewrap", bare), Target::Within(3.0));
    Ok(())
}

/// Times a script inside and unconfined. `reset` runs before each, and is not counted.
fn compare(
    report: &mut Report,
    scratch: &Scratch,
    what: &str,
    [reset, work]: [&str; 2],
    target: Target,
) -> Result<()> {
    let reset = || scratch.run("sh", &["-c", reset]);
    let [ours, unconfined] = race(
        9,
        [
            &mut || {
                Ok(reset()
                    .and_then(|_| scratch.interlock(&["run", "--", "sh", "-c", work]))?
                    .seconds)
            },
            &mut || {
                Ok(reset()
                    .and_then(|_| scratch.run("sh", &["-c", work]))?
                    .seconds)
            },
        ],
    )?;
    report.time(
        &format!("run, {what}"),
        ours,
        ("unconfined", unconfined),
        target,
    );
    Ok(())
}

fn cargo(report: &mut Report) -> Result<()> {
    let scratch = project(20)?;
    scratch.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2024'\n[workspace]\n",
    )?;
    let mut modules = String::new();
    for number in 0..100 {
        modules += &format!("pub mod m{number};\n");
        let source = format!(
            "#[derive(Debug, Default, PartialEq)] pub struct S(std::collections::BTreeMap<u8, [u8; {number}]>);\n\
            #[test] fn new() {{ assert_eq!(S(Default::default()), S(Default::default())); }}\n"
        );
        scratch.write(&format!("src/m{number}.rs"), source)?;
    }
    scratch.write("src/lib.rs", modules)?;
    // rustup knows no toolchain in a scratch home.
    let sysroot = Command::new("rustc")
        .args(["--print", "sysroot"])
        .output()?
        .stdout;
    let work = format!(
        "PATH='{}/bin':$PATH; cargo build --offline && cargo test --offline",
        String::from_utf8(sysroot)?.trim()
    );
    let scripts = ["rm -rf target", &work];
    compare(
        report,
        &scratch,
        "cargo build and test",
        scripts,
        Target::Within(1.1),
    )
}

fn make(report: &mut Report) -> Result<()> {
    let scratch = project(20)?;
    for number in 0..60 {
        let source =
            format!("#include <stdio.h>\nint f{number}(void) {{ return puts(\"{number}\"); }}\n");
        scratch.write(&format!("c/{number}.c"), source)?;
    }
    scratch.write(
        "Makefile",
        "all.a: $(patsubst %.c,%.o,$(wildcard c/*.c))\n\tar rc $@ $^\n",
    )?;
    let scripts = ["rm -f all.a c/*.o", "make -j2"];
    compare(
        report,
        &scratch,
        "make, 60 C files",
        scripts,
        Target::Within(1.1),
    )
}

/// Files of 100 to 4,000 bytes, 25 in each folder.
fn small_files(scratch: &Scratch, dir: &str, count: usize) -> Result<()> {
    for number in 0..count {
        let text = format!("exports.n = {number};\n").repeat(5 + number * 37 % 200);
        scratch.write(&format!("{dir}/{}/{number}.js", number / 25), text)?;
    }
    Ok(())
}

/// The packages are local archives, so no time goes to the network.
fn npm(report: &mut Report) -> Result<()> {
    let scratch = project(20)?;
    let mut dependencies = serde_json::Map::new();
    for number in 0..200 {
        let (name, dir) = (format!("p{number}"), format!("packages/p{number}/package"));
        scratch.write(
            &format!("{dir}/package.json"),
            json!({"name": name, "version": "1.0.0"}),
        )?;
        small_files(&scratch, &dir, 30)?;
        dependencies.insert(name.clone(), format!("file:packages/{name}.tgz").into());
    }
    scratch.write("package.json", json!({"dependencies": dependencies}))?;
    scratch.write(
        ".npmrc",
        "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
    )?;
    let pack = "for dir in packages/*; do tar czf $dir.tgz -C $dir package && rm -r $dir; done; npm install";
    scratch.run("sh", &["-c", pack])?;
    let scripts = ["rm -rf node_modules", "npm ci"];
    compare(
        report,
        &scratch,
        "npm ci, 200 packages",
        scripts,
        Target::Within(1.3),
    )
}

fn unpack(report: &mut Report) -> Result<()> {
    let scratch = project(20)?;
    small_files(&scratch, "files", 5_000)?;
    scratch.run("sh", &["-c", "tar cf files.tar files && rm -r files"])?;
    // Removing the files would slow the next ones down on ext4, which passes over inodes that were just freed.
    let scripts = ["sync", "tar xf files.tar -C $(mktemp -d -p .)"];
    compare(
        report,
        &scratch,
        "tar, 5,000 small files",
        scripts,
        Target::Within(3.0),
    )
}

fn switch(report: &mut Report) -> Result<()> {
    let scratch = project(5_000)?;
    scratch.run("git", &["switch", "-qc", "other"])?;
    small_files(&scratch, "src", 1_000)?;
    scratch.write("web/client/api.ts", "other\n")?;
    scratch.commit()?;
    let scripts = [":", "git switch -q main && git switch -q other"];
    compare(
        report,
        &scratch,
        "two switches across 1,000 files and a protected one",
        scripts,
        Target::None,
    )
}
