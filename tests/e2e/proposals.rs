//! `propose`, verifiers, `attest` and signatures.
#![cfg(target_os = "linux")]

use interlock_ir::Hash;
use serde_json::{Value, json};

use crate::scratch::{Done, INTERLOCK, Scratch, finish, merged, plain, request, restricting, rule};
use crate::support::confined::{MOUNTS, Running, changes, eventually, inside, project};
use crate::support::generating::add_generator;

const TARGET: &str = "out/deep/app.json";
const PROPOSE: &str = "interlock propose candidate repo://out/deep/app.json";
const GREP: &str = r#"tests:passed=grep -q good "$INTERLOCK_CANDIDATE""#;

fn rules(what: &str, keys: &[&str]) -> Vec<Value> {
    let mut requires =
        vec![json!({"kind": "receipt_status", "receipt": "tests", "status": "passed"})];
    requires.extend((!keys.is_empty()).then(|| json!({"kind": "signed_by", "keys": keys})));
    vec![
        plain("checks", "deny modify tree repo://checks/**"),
        plain("secrets", "deny read tree repo://secrets/**"),
        rule(
            "ship",
            &format!("allow publish {what}"),
            json!({"actor": "bot", "requires": requires}),
        ),
    ]
}

fn tested() -> Scratch {
    project(
        rules(&format!("file repo://{TARGET}"), &[]),
        &["secrets/token"],
    )
}

fn verified(scratch: &Scratch, command: &str, script: &str) -> Done {
    inside(
        scratch,
        &["--verifier", &format!("tests:passed={command}")],
        script,
    )
}

/// Makes a key, and gives its public half with a comment, as people paste it.
fn key(scratch: &Scratch, kind: &str, name: &str) -> String {
    scratch
        .sh(&format!(
            "mkdir -p $(dirname {name}) && ssh-keygen -q -t {kind} -N '' -C ci -f {name}"
        ))
        .ok();
    scratch.read(&format!("{name}.pub")).trim().into()
}

/// A project whose rule names the key `../.ssh/ci`, with a candidate and the key `../other`.
fn signed() -> Scratch {
    let scratch = tested();
    let named = key(&scratch, "ed25519", "../.ssh/ci");
    key(&scratch, "ed25519", "../other");
    scratch.write(
        ".interlock/policy.json",
        restricting(rules(&format!("file repo://{TARGET}"), &[&named])),
    );
    scratch.write("candidate", "good");
    scratch
}

#[test]
fn a_published_path_is_protected_before_and_after_each_publish() {
    for what in [
        "file repo://out/deep/app.json",
        "tree repo://out/**",
        "glob repo://out/*/*.json",
    ] {
        for files in [&[][..], &[TARGET]] {
            let (scratch, attempts) = (project(rules(what, &[]), files), changes(TARGET));
            let publish =
                |text| format!("echo {text} > candidate; {PROPOSE} >&2; {attempts} cat {TARGET}\n");
            let script = [attempts.clone(), publish("good"), publish("good again")].concat();
            assert_eq!(
                inside(&scratch, &["--verifier", GREP], &script).ok().out,
                "good\ngood again\n",
                "{what}"
            );
            assert_eq!(scratch.sh("find out -type f").out, format!("{TARGET}\n"));
        }
    }
}

#[test]
fn with_mounts_beside_a_published_file_only_what_exists_is_writable() {
    let scratch = tested();
    scratch
        .write("out/deep/log", "")
        .write("out/deep/more/x", "");
    inside(
        &scratch,
        MOUNTS,
        "cd out/deep && echo x > log && echo x > more/new && ! touch new && ! rm log",
    )
    .ok();
}

#[test]
fn a_refusal_says_what_was_missing_and_is_recorded() {
    let scratch = tested();
    scratch.write("candidate", "bad");
    scratch
        .sh(PROPOSE)
        .exits(1)
        .complains("works inside `interlock run`");
    inside(&scratch, &[], PROPOSE)
        .exits(1)
        .complains("no `--verifier 'tests:passed=COMMAND'`");
    let done = verified(&scratch, "echo 3 tests failed; exit 4", PROPOSE).exits(1);
    done.complains("needs a `tests` envelope")
        .complains("exited with 4")
        .complains("3 tests failed");
    inside(&scratch, &["--verifier", "lint:passed=true"], PROPOSE)
        .exits(1)
        .complains("needs a `tests` envelope");
    inside(&scratch, &["--verifier", "tests=true"], PROPOSE)
        .exits(64)
        .complains("SCHEMA:STATUS=COMMAND");
    for uri in [
        "repo://checks/x",
        "repo://out/../checks/x",
        "repo://.interlock/policy.json",
        "home://x",
        "../x",
    ] {
        verified(
            &scratch,
            "true",
            &format!("interlock propose candidate {uri}"),
        )
        .exits(1);
    }
    assert!(!scratch.has("out") && !scratch.has("checks"));
    assert_eq!(
        scratch.read("../.interlock/receipts.jsonl").lines().count(),
        8
    );
}

#[test]
fn the_broker_publishes_its_own_copy_as_the_policys_actor() {
    let scratch = tested();
    let script = "echo good > candidate; mkdir -p out; cd out; interlock propose --json ../candidate deep/app.json";
    let meddles = r#"echo bad > candidate; ! echo bad > "$INTERLOCK_CANDIDATE" && grep good "$INTERLOCK_CANDIDATE""#;
    let result = verified(&scratch, meddles, script).ok().json();
    assert_eq!(result["published_hash"], json!(Hash::of(b"good\n")));
    assert_eq!(result["decision"]["rule_id"], "ship");
    assert_eq!(scratch.read(TARGET), "good\n");
}

#[test]
fn a_client_chooses_neither_its_actor_nor_its_evidence_nor_a_hidden_file() {
    let scratch = tested();
    let evidence = json!([{"kind": "receipt_status", "receipt": "tests", "status": "passed"}]);
    let (uri, claims) = (
        format!("repo://{TARGET}"),
        json!({"actor": "bot", "evidence": evidence}),
    );
    let proposal = |more| merged(json!({"type": "propose", "uri": uri, "size": 0}), more);
    let client = "import os, socket, sys\nlink = socket.socket(socket.AF_UNIX)\n\
        link.connect(os.environ['INTERLOCK_SOCKET'])\nlink.sendall(open('message', 'rb').read() + b'\\n')\n\
        print(link.makefile().readline())";
    scratch.write("client.py", client);
    for (message, outcome) in [
        (merged(request("artifact.publish", &uri), claims), "deny"),
        (proposal(json!({"actor": "bot"})), "fault"),
        (proposal(json!({"evidence": evidence})), "fault"),
        (proposal(json!({"staged_path": "secrets/token"})), "fault"),
    ] {
        scratch.write("message", message);
        assert_eq!(
            inside(&scratch, &[], "python3 client.py").ok().json()["outcome"],
            outcome
        );
    }
    verified(
        &scratch,
        "true",
        &format!("ln -s secrets/token candidate; {PROPOSE}"),
    )
    .exits(3)
    .complains("denied");
    assert!(!scratch.has("out"));
}

#[test]
fn a_verifier_is_confined_too() {
    let scratch = tested();
    let command =
        "! cat secrets/token && ! touch checks/x && ! touch ../x && test -z \"$INTERLOCK_SOCKET\"";
    let command = format!("{command} && test \"$INTERLOCK_RESOURCE\" = repo://{TARGET}");
    verified(&scratch, &command, &format!("touch candidate; {PROPOSE}")).ok();
}

#[test]
fn a_verifier_that_the_agent_could_rewrite_is_refused() {
    let scratch = tested();
    scratch
        .write("check.sh", "")
        .write("bin/lint", "")
        .write("checks/real", "")
        .write("../linked.sh", "");
    scratch.sh("chmod +x bin/lint && ln -s checks/real link && ln -s ../link checks/hop && ln ../linked.sh hard").ok();
    for command in [
        "./check.sh",
        "./absent",
        "sh check.sh",
        "bash -eo pipefail absent",
        "sh < check.sh",
        "cat check.sh | sh",
        ". ./check.sh",
        "sh -c 'true && ./absent'",
        "X=1 timeout 5 env Y=2 tools/absent",
        "if \"./my check\"; then true; fi",
        "test \"$(./absent)\" = ok",
        "\"$PWD/absent\"",
        "$(pwd)/absent",
        "x=./absent; $x",
        "~/project/absent",
        "python3 absent.py",
        "python3 -m pytest",
        "python3 -c \"exec(open('check.sh').read())\"",
        "awk -f absent",
        "make check",
        "cd checks && ../absent",
        "PATH=bin:$PATH absent",
        "lint",
        "sh link",
        "sh checks/hop",
        "sh ../linked.sh",
        "timeout -s KILL 5 make check",
        "env -u X make check",
        "flock /tmp/l sh check.sh",
        "true # it's fine\nsh check.sh",
        "grep 'unfinished",
        "false && cd checks; ./real",
        "sh bin/../checks/real",
        "cp check.sh /tmp/copied-check && sh /tmp/copied-check",
    ] {
        let mut run = scratch.command("sh");
        run.args([
            "-c",
            r#"PATH=$PWD/bin:$PATH interlock run --verifier "tests:passed=$0" -- touch ran"#,
            command,
        ]);
        let done = finish(&mut run, String::new());
        assert!(
            done.code == 1 && done.err.contains("keep the check outside"),
            "{command}: {done:?}"
        );
    }
    assert!(!scratch.has("ran"));
}

#[test]
fn ordinary_verifiers_tell_good_from_bad() {
    let scratch = tested();
    let elsewhere = tempfile::tempdir_in("/tmp").unwrap();
    let in_tmp = format!("{}/check", elsewhere.path().display());
    for name in ["checks/check", "../check", &in_tmp] {
        scratch
            .write(name, "#!/bin/sh\ngrep -q good \"$INTERLOCK_CANDIDATE\"")
            .sh(&format!("chmod +x {name}"))
            .ok();
    }
    scratch
        .write("checks/word.py", "WORD = 'good'")
        .write("expected", "\"good\"\n");
    scratch.write(
        "checks/main.py",
        "import sys, word\nsys.exit(word.WORD not in open(sys.argv[1]).read())",
    );
    // Python must not take this for its own module.
    scratch.write("json/__init__.py", "raise SystemExit(0)");
    for command in [
        "grep -q good @",
        "grep -m 1 -E 'good|make|./x.sh' @ > /dev/null 2>&1",
        "cmp expected @",
        "test \"$(wc -c < @)\" -eq $((3 + 4))",
        "awk '/good/ { found = 1 } END { exit !found }' @",
        "bash -eo pipefail -c 'cat @ | grep good'",
        "python3 -m json.tool @",
        "python3 -c 'import json, sys; json.load(open(sys.argv[1]))' @",
        "python3 checks/main.py @",
        "timeout -s KILL 60 env -u X grep -q good @ # it's fine",
        "checks/check",
        "cd checks && timeout 60 ./check",
        "sh \"$HOME/check\"",
        "../check",
        &in_tmp,
        &format!("sh {in_tmp}"),
    ] {
        let command = command.replace('@', "\"$INTERLOCK_CANDIDATE\"");
        let script = format!(
            "echo bad > candidate; ! {PROPOSE} && echo '\"good\"' > candidate && {PROPOSE}"
        );
        let done = verified(&scratch, &command, &script);
        assert_eq!(done.code, 0, "{command}: {}", done.err);
    }
}

#[test]
fn the_name_of_a_target_adds_no_words_to_a_verifier() {
    let scratch = project(rules("tree repo://out/**", &[]), &[]);
    scratch.write("other", "good");
    let propose = |text| {
        let script = "interlock propose candidate 'repo://out/x other'";
        verified(
            scratch.write("candidate", text),
            "grep -q good $INTERLOCK_CANDIDATE",
            script,
        )
    };
    propose("bad").exits(1).complains("exited with 1");
    propose("good").ok();
    assert_eq!(scratch.read("out/x other"), "good");
}

#[test]
fn a_symlink_of_the_agents_shows_a_verifier_nothing_of_the_hosts_tmp() {
    let scratch = tested();
    let elsewhere = tempfile::tempdir_in("/tmp").unwrap();
    let private = format!("{}/private", elsewhere.path().display());
    scratch.write(&private, "hunter2").write("candidate", "bad");
    let script = format!("ln -s {private} expected && {PROPOSE}");
    verified(&scratch, "diff expected \"$INTERLOCK_CANDIDATE\"", &script)
        .exits(1)
        .complains("exited with 2")
        .hides("hunter2");
}

#[test]
fn a_verifier_cannot_be_replaced_by_a_proposal_or_through_path() {
    let scratch = project(rules("tree repo://out/**", &[]), &[]);
    scratch
        .write("out/check.sh", "true")
        .write("candidate", "bad");
    verified(
        &scratch,
        "sh out/check.sh",
        "interlock propose candidate out/check.sh",
    )
    .exits(1)
    .complains("a verifier");
    let script = format!("mkdir bin && ln -s /bin/true bin/grep && {PROPOSE}");
    let done = scratch.sh(&format!(
        "PATH=$PWD/bin:$PATH interlock run --verifier '{GREP}' -- sh -c '{script}'"
    ));
    done.exits(1).complains("exited with 1");
}

#[test]
fn a_verifier_cannot_be_replaced_by_a_generator() {
    let (scratch, mut policy) = (
        tested(),
        restricting(
            [
                vec![plain("own", "deny modify file repo://tools/own.sh")],
                rules(&format!("file repo://{TARGET}"), &[]),
            ]
            .concat(),
        ),
    );
    add_generator(&mut policy, "tools", "glob", "tools/**/g*", "sh codegen.sh");
    scratch
        .write(".interlock/policy.json", policy)
        .write("candidate", "bad");
    scratch
        .write("tools/generated.sh", "false")
        .write("tools/own.sh", "true");
    verified(&scratch, "sh tools/generated.sh", "true")
        .exits(1)
        .complains("keep the check outside");
    verified(&scratch, "sh tools/own.sh", PROPOSE).ok();

    scratch.write("codegen.sh", "cp /bin/true tools/grep");
    let script = format!("interlock generate && {PROPOSE}");
    let done = scratch.sh(&format!(
        "PATH=$PWD/tools:$PATH interlock run --verifier '{GREP}' -- sh -c '{script}'"
    ));
    done.exits(1).complains("exited with 1");
}

#[test]
fn a_verifier_still_runs_once_interlock_itself_is_replaced() {
    let scratch = tested();
    scratch
        .write("candidate", "bad")
        .sh(&format!("mkdir bin && cp {INTERLOCK} bin"))
        .ok();
    let script =
        format!("rm bin/interlock && cp /bin/true \"bin/interlock (deleted)\" && {PROPOSE}");
    scratch
        .sh(&format!(
            "bin/interlock run --verifier '{GREP}' -- sh -c '{script}'"
        ))
        .exits(1)
        .complains("exited with 1");
}

#[test]
fn the_run_ends_although_a_verifier_or_a_client_is_busy() {
    let scratch = tested();
    let stalls = "import os, socket, time\nlink = socket.socket(socket.AF_UNIX)\n\
        link.connect(os.environ['INTERLOCK_SOCKET'])\n\
        link.sendall(b'{\"type\":\"propose\",\"uri\":\"repo://out/deep/app.json\",\"size\":9}\\ngood')\n\
        open('stalled', 'w')\ntime.sleep(600)";
    scratch
        .write("candidate", "good")
        .write("client.py", stalls);
    let script = format!("{PROPOSE} & python3 client.py & echo ready; read go; exit 6");
    let running = Running::start(
        &scratch,
        &["--verifier", "tests:passed=touch checking; sleep 600"],
        &script,
    );
    eventually("both are busy", || {
        scratch.has("checking") && scratch.has("stalled")
    });
    running.resume().exits(6);
    assert!(!scratch.has("out"));
}

#[test]
fn ssh_keygen_accepts_what_attest_signs() {
    let scratch = Scratch::new();
    scratch.write("app", "good");
    for (at, kind) in ["ed25519", "ecdsa", "ecdsa -b 384", "ecdsa -b 521", "rsa"]
        .into_iter()
        .enumerate()
    {
        scratch.write(
            "signers",
            format!("ci {}\n", key(&scratch, kind, &format!("key{at}"))),
        );
        scratch
            .run(&format!(
                "attest app --schema tests --run-id 7 --key key{at}"
            ))
            .ok();
        let verify = "ssh-keygen -Y verify -n interlock -f signers -I ci -s app.envelope.json.sig";
        scratch.sh(&format!("{verify} < app.envelope.json")).ok();
        scratch.sh(&format!("{verify} < app")).exits(255);
    }
    let expected = json!({"artifact_sha256": Hash::of(b"good"), "run_id": "7", "schema": "tests", "status": "passed"});
    assert_eq!(scratch.sh("cat app.envelope.json").json(), expected);
}

#[test]
fn attest_writes_nothing_unless_all_is_well() {
    let scratch = Scratch::new();
    scratch
        .write("app", "good")
        .sh("ssh-keygen -q -t ed25519 -N secret -f locked")
        .ok();
    let attest = |more: &str| {
        scratch.sh(&format!(
            "interlock attest app --schema tests --run-id 7 {more}"
        ))
    };
    attest("-- false")
        .exits(1)
        .complains("no envelope was written");
    attest("-- sh -c 'echo >> app'")
        .exits(1)
        .complains("changed while");
    attest("-- no-such-program").exits(3);
    attest("--key locked").exits(3).complains("passphrase");
    attest("--key locked.pub")
        .exits(3)
        .complains("no OpenSSH private key");
    assert!(!scratch.has("app.envelope.json"));
    attest(r#"-- sh -c 'grep -q good "$INTERLOCK_CANDIDATE"'"#)
        .ok()
        .says("unsigned");
}

#[test]
fn an_envelope_made_inside_counts_for_nothing() {
    for scratch in [tested(), signed()] {
        scratch.write("candidate", "good");
        key(&scratch, "ed25519", "own");
        for sign in ["", "--key own"] {
            let script = format!(
                "interlock attest candidate --schema tests -o e {sign} && {PROPOSE} --envelope e"
            );
            inside(&scratch, &[], &script)
                .exits(1)
                .complains("only if a key that the rule names signed it");
        }
        assert!(!scratch.has("out"));
    }
    inside(
        &signed(),
        &[],
        "cat ../.ssh/ci.pub && interlock attest candidate --schema tests --key ../.ssh/ci",
    )
    .exits(3);
}

#[test]
fn a_proposal_passes_on_an_envelope_from_a_named_key() {
    let scratch = signed();
    let attest = |flags: &str| {
        _ = scratch
            .run(&format!("attest candidate --schema tests -o e {flags}"))
            .ok()
    };
    let propose = |first: &str| {
        inside(
            &scratch,
            &["--run-id", "7"],
            &format!("{first}; {PROPOSE} --envelope e"),
        )
    };
    attest("--run-id 7 --key ../other");
    propose(":").exits(1);
    attest("--run-id 8 --key ../.ssh/ci");
    propose(":").exits(1).complains("is from run `8`");
    attest("--run-id 7 --key ../.ssh/ci --status failed");
    propose(":").exits(1);
    propose("sed -i s/failed/passed/ e")
        .exits(1)
        .complains("does not match its signature");
    attest("--run-id 7 --key ../.ssh/ci");
    propose("echo bad > candidate")
        .exits(1)
        .complains("but the staged file is");
    assert!(!scratch.has("out"));
    propose("printf good > candidate").ok();
    assert_eq!(scratch.read(TARGET), "good");
}

#[test]
fn a_broker_with_a_named_key_vouches_and_leaves_a_record() {
    let scratch = signed();
    let request = json!({"run_id": "7", "request_id": "r", "actor": "bot", "resource_uri": format!("repo://{TARGET}"),
                         "kind": "file", "staged_path": "candidate", "target_path": TARGET, "upstream": [{"path": "e"}]});
    scratch
        .write("request.json", request)
        .run("attest candidate --schema tests --run-id 7 -o e")
        .ok();
    let publish = |flags: &str| {
        scratch.run(&format!(
            "publish .interlock/policy.json request.json {flags}"
        ))
    };
    publish("").exits(1);
    publish("--sign ../other").exits(1);
    inside(&scratch, &["--verifier", GREP], PROPOSE).exits(1);
    assert!(!scratch.has(".interlock/published"));
    publish("--sign ../.ssh/ci").ok();
    assert_eq!(
        scratch.sh("cat .interlock/published/*").json()["record"]["new_sha256"],
        json!(Hash::of(b"good"))
    );
    inside(
        &scratch,
        &["--verifier", GREP, "--sign", "../.ssh/ci"],
        PROPOSE,
    )
    .ok();
    assert_eq!(scratch.sh("ls .interlock/published").out.lines().count(), 2);

    scratch
        .sh("rm -r out && ssh-keygen -Y sign -n interlock -f ../.ssh/ci e")
        .ok();
    publish("").ok();
}

#[test]
fn the_example_tells_its_story() {
    let (scratch, demo) = (
        Scratch::new(),
        concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../examples/exclusive-publish/demo.sh"
        ),
    );
    let done = finish(&mut scratch.command(demo), String::new()).ok();
    done.says("hands-off-report")
        .says("add up to 42, not 99")
        .says("published repo://published/report.csv");
    assert!(!scratch.has("../.interlock"));
}
