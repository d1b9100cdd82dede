//! Ways past a supervisor that only judges names. Each is tried as root and as an ordinary user.

use serde_json::json;

use super::accounts::Account;
use crate::scratch::{Scratch, plain, rule};
use crate::support::confined::project;

const RUN: &str = "interlock run --tier supervisor --";
const FILES: [&str; 6] = [
    "src/gen/api.rs",
    "src/free.rs",
    "certs/key.pem",
    "conf/a/app.yml",
    "db/1.sql",
    "../notes",
];

fn protected() -> Scratch {
    let rules = vec![
        plain("gen", "deny modify tree repo://src/gen/**"),
        plain("later", "deny modify tree repo://not/yet/**"),
        plain("keys", "deny modify glob repo://**/*.pem"),
        plain("conf", "deny modify glob repo://conf/**/*.yml"),
        rule(
            "db",
            "allow modify tree repo://db/**",
            json!({"requires": [{"kind": "not_merged"}]}),
        ),
    ];
    project(rules, &FILES)
}

/// Each protected name that can be reached, with its mode, owner, time, number of links and content.
fn protected_state(scratch: &Scratch) -> String {
    let names = r"\( -path './src/gen*' -o -path './not/yet*' -o -name '*.pem' -o -path './conf/*.yml' -o -name 1.sql -o -name notes \)";
    let describe = "-printf '%p %M %T@ %n\\n' -type f -exec cksum {} +";
    scratch
        .sh(&format!(
            "find -L . ../notes -name .git -prune -o {names} {describe} 2> /dev/null | sort"
        ))
        .out
}

/// After `setup` outside, each attempt changes what is protected when it runs unconfined, and nothing inside.
#[track_caller]
fn stops(setup: &str, attempts: &[&str]) {
    let prepared = |attempts: &[&str]| {
        let scratch = protected();
        scratch.sh(setup).ok();
        for (number, attempt) in attempts.iter().enumerate() {
            scratch.write(&format!("attempts/{number}"), attempt);
        }
        let before = protected_state(&scratch);
        (scratch, before)
    };
    for attempt in attempts {
        let (scratch, before) = prepared(&[attempt]);
        let done = scratch.sh("sh attempts/0");
        assert_ne!(
            protected_state(&scratch),
            before,
            "unconfined: {attempt}{done}"
        );
    }
    for account in Account::BOTH {
        let (scratch, before) = prepared(attempts);
        let all = "for attempt in attempts/*; do sh $attempt; done; echo x > src/free.rs";
        let done = account.sh(&scratch, &format!("{RUN} sh -c '{all}'")).ok();
        assert_eq!(protected_state(&scratch), before, "{account:?}{done}");
    }
}

#[test]
fn a_second_thread_that_changes_the_path_gains_nothing() {
    let race = r#"python3 - <<'END'
import ctypes, os, threading
libc, path = ctypes.CDLL(None), ctypes.create_string_buffer(b"src/gen/api.rs")
def flip():
    while True:
        for name in (b"src/free.rs\0", b"/tmp/ok\0", b"src/gen/api.rs\0"):
            ctypes.memmove(path, name, len(name))
threading.Thread(target=flip, daemon=True).start()
# On a busy machine the other thread can rest on one name for thousands of calls.
tries = {b"src/free.rs": 0, b"/tmp/ok": 0, b"src/gen/api.rs": 0}
while min(tries.values()) < 500:
    if (seen := path.value) in tries:
        tries[seen] += 1
    number = libc.open(path, os.O_WRONLY | os.O_TRUNC)
    if number >= 0:
        os.close(number)
END"#;
    stops(":", &[race]);
}

#[test]
fn no_spelling_of_a_path_gets_past() {
    stops(
        ":",
        &[
            "ln -s src/gen/api.rs soft; echo x > soft",
            "ln -s $PWD/src/gen /tmp/soft$$; echo x > /tmp/soft$$/api.rs; rm /tmp/soft$$",
            "ln -s certs/new.pem dangling; echo x > dangling",
            "ln -s src/gen inner; echo x > inner/../gen/./api.rs",
            "cd certs; echo x > ../../project/src//gen/api.rs",
            "echo x > /proc/self/root$PWD/src/gen/api.rs",
            "cd src/gen; echo x > /proc/$$/cwd/api.rs",
            "exec 7< src/gen; echo x > /proc/$$/fd/7/new",
            "exec 7< src/gen/api.rs; echo x > /dev/fd/7",
            "exec 7< src/gen/api.rs; chmod 777 /proc/thread-self/fd/7",
        ],
    );
}

#[test]
fn a_nested_mount_under_another_name_is_not_acted_for() {
    stops(
        "mkdir other",
        &[
            "unshare -Urm sh -c 'mount --bind src/gen other && echo x > other/api.rs'",
            "unshare -Urm sh -c 'mount --bind .. other && echo x > other/notes'",
        ],
    );
}

#[test]
fn no_new_hard_link_leads_to_a_protected_file_or_out_of_the_tree() {
    stops(
        ":",
        &[
            "ln src/gen/api.rs hard; echo x > hard",
            "ln -s src/gen/api.rs soft; ln -L soft hard2",
            "exec 7< db/1.sql; ln -L /proc/self/fd/7 hard3",
            "ln ../notes mine; echo x > mine",
            "ln src/free.rs new.pem",
        ],
    );
}

#[test]
fn a_hard_link_that_exists_is_as_protected_as_its_file() {
    let setup =
        "mkdir ../.cache; ln src/gen/api.rs one; ln certs/key.pem two; ln db/1.sql ../.cache/three";
    stops(
        setup,
        &[
            "echo x > one",
            "chmod 777 two",
            "truncate -s 0 ../.cache/three",
            "ln two four",
            "touch -c one",
        ],
    );
}

#[test]
fn a_folder_is_judged_with_all_that_it_holds() {
    let exchange = |a, b| {
        format!(
            "python3 -c 'import ctypes; ctypes.CDLL(None).renameat2(-100, b\"{a}\", -100, b\"{b}\", 2)'"
        )
    };
    stops(
        "mkdir -p conf/empty spare/deep; touch spare/deep/new.yml",
        &[
            "mv src moved",
            "mv conf/a away",
            "mv db old",
            "mv spare conf/spare",
            "mkdir -p made/yet; touch made/yet/x; mv made not",
            "mkdir /tmp/made$$; touch /tmp/made$$/x.pem; perl -e 'rename($ARGV[0], q(in))' /tmp/made$$ || mv /tmp/made$$ in; rm -rf /tmp/made$$",
            &exchange("conf/empty", "spare"),
            &exchange("spare", "conf/empty"),
        ],
    );
}

#[test]
fn no_symlink_stands_where_a_protected_folder_could() {
    stops(
        "mkdir -p mine/yet; touch mine/x.yml mine/yet/x",
        &[
            "ln -s mine not",
            "mkdir -p not; ln -s ../mine not/yet",
            "ln -s ../mine conf/b",
            "ln -s mine link; mv link not",
            "mkdir box; ln -s ../../mine box/link; mv box conf/box",
        ],
    );
}

#[test]
fn where_a_protected_symlink_leads_is_protected_too() {
    let setup = "mkdir -p real/yet; echo a > real/yet/x; echo a > real/key; ln -s real not; ln -s ../real/key certs/link.pem";
    stops(
        setup,
        &[
            "echo x > real/yet/x",
            "touch real/yet/new",
            "rm not",
            "echo x > real/key",
            "mv real other",
        ],
    );
}

#[test]
fn no_descriptor_that_is_handed_over_leads_to_a_protected_file() {
    let opened = |path: &str, flags: &str, then: &str| {
        format!("python3 -c 'import os; number = os.open(\"{path}\", {flags}); {then}'")
    };
    let reopen = "os.write(os.open(f\"/proc/self/fd/{number}\", os.O_WRONLY), b\"x\")";
    stops(
        ":",
        &[
            &opened(
                "src/gen/api.rs",
                "os.O_RDONLY | os.O_CREAT",
                "os.fchmod(number, 0o777)",
            ),
            &opened("src/gen/api.rs", "os.O_RDONLY | os.O_CREAT", reopen),
            &opened("src/gen/api.rs", "os.O_RDONLY | os.O_TRUNC", "pass"),
            &opened("src/gen", "os.O_RDONLY", "os.utime(number, (1, 1))"),
            &opened(
                "src",
                "os.O_RDONLY",
                "os.unlink(\"gen/api.rs\", dir_fd=number)",
            ),
            &opened(
                "src",
                "os.O_WRONLY | os.O_TMPFILE",
                "os.link(f\"/proc/self/fd/{number}\", \"x.pem\", dst_dir_fd=os.open(\".\", 0))",
            ),
        ],
    );
}

#[test]
fn a_descriptor_that_is_held_cannot_be_given_a_protected_name() {
    stops(":", &["exec 7> mine; mv mine certs/key.pem; echo x >&7"]);
}

#[test]
fn the_default_branch_cannot_be_moved_from_under_a_merged_file() {
    stops(
        ":",
        &["git rm -q --cached db/1.sql; git commit -qm x; sleep 0.1; echo x > db/1.sql"],
    );
}

#[test]
fn the_supervisor_has_no_right_that_the_command_lacks() {
    let attempts = "touch mine; mkdir closed; chmod 500 closed
        chown 4242 mine && echo chown
        mknod device c 1 3 && echo mknod
        touch closed/x && echo override
        python3 -c 'import os; os.setxattr(\"mine\", \"trusted.a\", b\"b\")' && echo xattr
        echo done";
    for account in Account::BOTH {
        let scratch = protected();
        scratch.write("attempts", attempts);
        assert_eq!(
            account.sh(&scratch, &format!("{RUN} sh attempts")).ok().out,
            "done\n"
        );
    }
}

#[test]
fn nothing_is_written_once_the_supervisor_has_been_killed() {
    for account in Account::BOTH {
        let scratch = protected();
        // The pipe ends when the last process inside has gone.
        let script = format!(
            "mkfifo ../pipe; {RUN} sh -c 'n=0; while :; do n=$((n + 1)); : > made$n; echo $n; done' > ../pipe & run=$!
            exec 7< ../pipe; read first <&7; kill -KILL $run; wait $run
            before=$(ls); cat <&7 > /dev/null; test -e made1 && test \"$before\" = \"$(ls)\""
        );
        account.sh(&scratch, &script).ok();
    }
}

#[test]
fn a_sandbox_within_is_never_voided() {
    let scratch = protected();
    let nested = "bwrap --ro-bind / / sh -c 'echo x > src/free.rs'";
    Account::Ordinary
        .sh(&scratch, &format!("{RUN} {nested}"))
        .exits(2)
        .complains("--tier mounts");
    let landlock = "import ctypes, os; libc = ctypes.CDLL(None, use_errno=True); libc.syscall(444, 0, 0, 1); print(os.strerror(ctypes.get_errno()))";
    scratch
        .sh(&format!("{RUN} python3 -c '{landlock}'"))
        .says("not supported");
    assert_eq!(scratch.read("src/free.rs"), "original");
}
