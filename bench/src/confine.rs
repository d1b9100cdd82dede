//! What `run` adds to a command, beside what bubblewrap alone adds with the same mounts.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::support::policies;
use crate::support::process::{Scratch, interlock};
use crate::support::report::{Report, Target};
use crate::support::timing::race;

const COMMAND: &str = "/bin/true";
const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-ipc --cap-drop ALL --die-with-parent \
    --ro-bind / / --dev /dev --proc /proc";

pub fn run(report: &mut Report) -> Result<()> {
    if !cfg!(target_os = "linux") {
        eprintln!("skipped: only Linux can confine");
        return Ok(());
    }
    let scratch = Scratch::new()?;
    scratch.write(".interlock/policy.json", policies::everyday())?;
    let migrations = (0..20).map(|number| format!("db/migrations/{number}.sql"));
    for name in ["web/client/api.ts", "vendor/lib.rs", "src/main.rs", ".env"]
        .map(String::from)
        .into_iter()
        .chain(migrations)
    {
        scratch.write(&name, &name)?;
    }
    scratch.commit()?;
    // The first run makes the folder that later ones hide.
    scratch.interlock(&["run", "--", COMMAND])?;
    let planned = scratch
        .command(interlock()?)
        .args(["run", "--plan", "--json"])
        .output()?;
    let plan = serde_json::from_slice::<Value>(&planned.stdout)?["plan"].take();
    let arguments = bubblewrap_arguments(&plan).context("the plan has an unknown shape")?;

    let [ours, bare, alone] = race(
        101,
        [
            &mut || Ok(scratch.interlock(&["run", "--", COMMAND])?.seconds),
            &mut || Ok(scratch.run("bwrap", &arguments)?.seconds),
            &mut || Ok(scratch.run(COMMAND, &[])?.seconds),
        ],
    )?;
    let what = format!(
        "run, time added with {} mounts",
        plan["mounts"].as_object().map_or(0, |mounts| mounts.len())
    );
    report.time(
        &what,
        ours - alone,
        ("bubblewrap", bare - alone),
        Target::Within(1.5),
    );
    Ok(())
}

fn bubblewrap_arguments(plan: &Value) -> Option<Vec<&str>> {
    let mut arguments: Vec<_> = ISOLATION.split(' ').collect();
    for folder in plan["private"].as_array()? {
        arguments.extend(["--tmpfs", folder.as_str()?]);
    }
    for (path, mount) in plan["mounts"].as_object()? {
        match (mount["access"].as_str()?, mount["is_folder"].as_bool()?) {
            ("writable", _) => arguments.extend(["--bind", path, path]),
            ("read-only", _) => arguments.extend(["--ro-bind", path, path]),
            (_, true) => arguments.extend(["--tmpfs", path, "--remount-ro", path]),
            (_, false) => arguments.extend(["--ro-bind", COMMAND, path]),
        }
    }
    arguments.push(COMMAND);
    Some(arguments)
}
