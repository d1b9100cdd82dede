//! What keeps a run from starting, or stops it.

use super::checks::{generated, holds, publishes, refuses};
use crate::scratch::{INTERLOCK, plain};
use crate::support::confined::{MOUNTS, POLICY, Running, inside, project};

#[test]
fn a_published_file_at_the_top_needs_the_top_sealed() {
    let scratch = project(
        vec![publishes("file repo://report.csv")],
        &["src/x", "README"],
    );
    refuses(
        &scratch,
        MOUNTS,
        "move it into a folder, or pass --seal-root",
    );
    holds(
        &scratch,
        &["--tier", "mounts", "--seal-root"],
        &["report.csv"],
    );
    let work = "echo x > README && echo x > src/y && interlock propose src/y report.csv && ! touch report.csv";
    inside(
        &scratch,
        &["--tier", "mounts", "--seal-root"],
        &format!("{work} && git add -A && git commit -qm x"),
    )
    .ok();
}

#[test]
fn hard_links_and_symlinks_to_what_is_protected_are_refused() {
    let rules = vec![
        generated(),
        publishes("file repo://out/app"),
        plain("env", "deny read file repo://.env"),
    ];
    let scratch = project(rules, &["a/b/gen/x", "out/app", ".env"]);
    for name in ["a/b/gen/x", "out/app", ".env", POLICY] {
        scratch.sh(&format!("ln {name} alias")).ok();
        refuses(&scratch, MOUNTS, "replace the file with a copy");
        scratch.sh("rm alias").ok();
    }
    for name in ["a/b/gen", "a", "out", "out/app"] {
        scratch
            .sh(&format!("mv {name} real && ln -s $PWD/real {name}"))
            .ok();
        refuses(&scratch, MOUNTS, "put the real folder or file in its place");
        scratch.sh(&format!("rm {name} && mv real {name}")).ok();
    }
    inside(&scratch, MOUNTS, "ln -s a/b/gen/x soft").ok();
    inside(&scratch, MOUNTS, "true").ok();
}

#[test]
fn nothing_runs_without_a_bubblewrap_that_works() {
    let scratch = project(vec![], &[]);
    let run = |path: &str| {
        scratch
            .sh(&format!(
                "PATH={path} {INTERLOCK} run -- /bin/sh -c ': > ran'"
            ))
            .exits(1)
    };
    scratch.write("bin/bwrap", "#!/bin/sh\n: > ran");
    scratch.write(
        "../../bin/bwrap",
        "#!/bin/sh\necho 'no permission' >&2; exit 1",
    );
    scratch.sh("chmod +x bin/bwrap ../../bin/bwrap").ok();
    run("$PWD/bin").complains("install the system package `bubblewrap`");
    run("$PWD/../../bin")
        .complains("no permission")
        .complains("permit user namespaces");
    scratch
        .sh(&format!("PATH=$PWD/bin {INTERLOCK} run --plan"))
        .exits(1)
        .complains("bubblewrap");
    assert!(!scratch.has("ran"));
}

#[test]
fn with_mounts_the_run_stops_when_protection_is_lost() {
    for change in ["echo new > t && mv t lock", "rm -r a/b/gen", "mv a z"] {
        let rules = vec![generated(), plain("lock", "deny write file repo://lock")];
        let scratch = project(rules, &["a/b/gen/x", "lock"]);
        let mut running = Running::start(&scratch, &["--tier", "mounts"], "echo ready; read go");
        scratch.sh(change).ok();
        running.end().exits(1).complains("protection was lost");
    }
}

#[test]
fn a_request_that_is_unsafe_or_unclear_is_refused_with_or_without_plan() {
    let scratch = project(vec![], &[]);
    for end in ["--plan", "-- true"] {
        let run = |flags: &str| scratch.run(&format!("run {flags} {end}"));
        run("").ok();
        run("--actor agnet")
            .exits(1)
            .complains("the policy has no actor `agnet`");
        for dir in ["/proc", "/proc/sys", "/run"] {
            run(&format!("--writable {dir}"))
                .exits(1)
                .complains("cannot be made writable");
        }
        let in_home = |flags: &str| scratch.sh(&format!("cd .. && interlock run {flags} {end}"));
        in_home(&format!("--policy project/{POLICY}"))
            .exits(1)
            .complains("it holds your home folder");
        in_home("").exits(3).complains("interlock init");
    }
}

#[test]
fn no_probe_runs_a_bubblewrap_of_the_projects() {
    let scratch = project(vec![], &[]);
    scratch.write("bin/bwrap", "#!/bin/sh\n: > ran");
    scratch
        .sh("chmod +x bin/bwrap && mkdir ../../elsewhere")
        .ok();
    for command in ["run --plan", "doctor"] {
        scratch.sh(&format!(
            "HOME=$PWD/../../elsewhere PATH=$PWD/bin:$PATH interlock {command}"
        ));
        assert!(!scratch.has("ran"), "{command}");
    }
    scratch.sh("PATH=$PWD/bin:$PATH bwrap").ok();
    assert!(scratch.has("ran"));
}
