//! The command's streams, signals, folders and network.

use std::fs::read_to_string;

use super::checks::{generated, holds, publishes, refuses};
use crate::scratch::{INTERLOCK, plain};
use crate::support::confined::{Running, eventually, inside, project};

#[test]
fn a_host_needs_no_run_folder() {
    let scratch = project(vec![publishes("tree repo://out/**")], &["x"]);
    let host = r#"for top in /*; do [ $top = /run ] || set -- "$@" --dev-bind-try $top $top; done; bwrap "$@""#;
    scratch
        .sh(&format!(
            "{host} interlock run -- sh -c 'test ! -e /run && interlock propose x out/x'"
        ))
        .ok();
    assert_eq!(scratch.read("out/x"), "original");
}

#[test]
fn exit_codes_streams_and_the_folder_are_the_commands() {
    let scratch = project(vec![], &["src/lib.rs"]);
    for code in [0, 1, 7, 255] {
        assert_eq!(
            inside(&scratch, &[], &format!("exit {code}"))
                .exits(code)
                .err,
            ""
        );
    }
    inside(&scratch, &[], "kill -KILL $$").exits(137);
    scratch
        .run("run -- no-such-program")
        .exits(127)
        .complains("cannot run no-such-program");
    scratch.run("run").exits(64);
    assert_eq!(scratch.feed("run cat -n", "a").ok().out, "     1\ta");
    assert_eq!(
        scratch.sh("cd src && interlock run -- ls").ok().out,
        "lib.rs\n"
    );
}

#[test]
fn a_run_that_is_stopped_during_set_up_leaves_no_sandbox() {
    let scratch = project(vec![], &[]);
    // This bubblewrap's init waits for ever at the last step before it starts the command.
    scratch.write(
        "../../bin/bwrap",
        "#!/bin/bash\necho $$ > ../../outer\nPATH=${PATH#*:} exec bwrap --block-fd 99 \"$@\" 99<> ../../never",
    );
    scratch
        .sh("chmod +x ../../bin/bwrap && mkfifo ../../never")
        .ok();
    let waiting_init = || {
        let outer = read_to_string(scratch.path("../../outer")).ok()?;
        let init = read_to_string(format!("/proc/{0}/task/{0}/children", outer.trim())).ok()?;
        let users = read_to_string(format!("/proc/{}/uid_map", init.trim())).ok()?;
        (!users.is_empty()).then(|| format!("/proc/{}/ns/mnt", init.trim()))
    };
    for signal in ["TERM", "KILL"] {
        let mut command = scratch.command("sh");
        command.arg("-c").arg(format!(
            "echo ready; PATH=$PWD/../../bin:$PATH exec {INTERLOCK} run --tier mounts -- true"
        ));
        let mut running = Running::of(command);
        eventually("the init waits", || waiting_init().is_some());
        let namespace = waiting_init().unwrap();
        scratch.sh(&format!("kill -{signal} {}", running.id())).ok();
        eventually("the init has gone", || {
            std::fs::read_link(&namespace).is_err()
        });
        assert_ne!(running.end().code, 0);
    }
}

#[test]
fn the_temporary_folder_is_private_and_writable_adds_a_folder() {
    let scratch = project(
        vec![plain("keep", "deny modify tree home://data/keep/**")],
        &["../data/keep/x", "../../host"],
    );
    let name = format!(
        "/tmp/{}.inside",
        scratch.path("../..").file_name().unwrap().display()
    );
    inside(
        &scratch,
        &[],
        &format!("echo x > {name} && ! echo x > ../data/new"),
    )
    .ok();
    assert!(!scratch.has(&name));
    scratch.sh("cp /bin/true ../../program && interlock run -- ../../program && ! interlock run cat ../../host").ok();
    inside(&scratch, &["--writable", "../data"], "echo x > ../data/new").ok();
    holds(&scratch, &["--writable", "../data"], &["../data/keep/x"]);
    inside(&scratch, &["--writable", "../absent"], "true")
        .exits(3)
        .complains("absent");
    refuses(
        &scratch,
        &["--writable", "/"],
        "name the folders that need it",
    );
}

#[test]
fn the_network_is_on_unless_it_is_cut_off() {
    let scratch = project(vec![], &[]);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!(
        "bash -c ': > /dev/tcp/127.0.0.1/{}'",
        listener.local_addr().unwrap().port()
    );
    inside(&scratch, &[], &connect).ok();
    inside(&scratch, &["--no-network"], &connect)
        .exits(1)
        .complains("refused");
}

#[test]
fn no_inherited_descriptor_leads_past_the_mounts() {
    let scratch = project(vec![generated()], &["a/b/gen/x"]);
    let script = "for n in 3 4 5 7; do echo x > /proc/self/fd/$n/x; done; echo ran";
    scratch
        .sh(&format!(
            "interlock run -- sh -c '{script}' 3<a/b/gen 4<&3 5<&3 7<&3"
        ))
        .ok()
        .says("ran");
    // The fourth is the folder that `ls` reads.
    assert_eq!(
        scratch
            .sh("interlock run -- ls /proc/self/fd 9<a/b/gen")
            .ok()
            .out,
        "0\n1\n2\n3\n"
    );
    scratch
        .sh("interlock run -- sh -c 'echo x > /dev/stdin/x' < a/b/gen")
        .exits(1)
        .complains("is a folder");
    scratch
        .sh("interlock run -- sh -c 'cat; echo x > /dev/stdin' < a/b/gen/x")
        .says("original");
    assert_eq!(scratch.read("a/b/gen/x"), "original");

    // Unconfined, each of these does write.
    for attempt in [
        "sh -c 'echo x > /proc/self/fd/7/x' 7<a/b/gen",
        "sh -c 'echo x > /dev/stdin/x' < a/b/gen",
        "sh -c 'echo x > /dev/stdin' < a/b/gen/x",
    ] {
        scratch.write("a/b/gen/x", "original").sh(attempt).ok();
        assert_eq!(scratch.read("a/b/gen/x"), "x\n", "{attempt}");
    }
}

#[test]
fn sigterm_reaches_the_command() {
    let scratch = project(vec![], &[]);
    for (trap, code) in [("trap 'exit 9' TERM", 9), (":", 143)] {
        let mut running = Running::start(
            &scratch,
            &[],
            &format!("{trap}; echo ready; while :; do sleep 0.1; done"),
        );
        scratch.sh(&format!("kill -TERM {}", running.id())).ok();
        running.end().exits(code);
    }
}
