use std::path::Path;

use super::{NotUnderstood, footprint};

/// What a command that starts in `/w` runs, with `@` for the candidate.
fn code(command: &str) -> Result<String, NotUnderstood> {
    let command = command.replace('@', "\"$INTERLOCK_CANDIDATE\"");
    let found = footprint(&command, Path::new("/w"))?;
    let paths: Vec<_> = found
        .code
        .iter()
        .map(|path| path.to_str().unwrap())
        .collect();
    Ok(paths.join(" "))
}

#[track_caller]
fn check(expected: &str, commands: &[&str]) {
    for command in commands {
        assert_eq!(code(command).as_deref(), Ok(expected), "{command}");
    }
}

#[track_caller]
fn check_refused(expected: fn(&NotUnderstood) -> bool, commands: &[&str]) {
    for command in commands {
        let result = code(command);
        assert!(
            result.as_ref().is_err_and(expected),
            "{command}: {result:?}"
        );
    }
}

#[test]
fn a_command_that_only_reads_runs_no_file() {
    check(
        "",
        &[
            "grep -q ok @",
            "grep -E 'make|./x.sh' @ > /dev/null 2>&1 # sh check",
            "tar tf @",
            "cd \"$(mktemp -d)\" && tar xf @ && test -f app",
            "test \"$(wc -c < @)\" -eq $((3 + 4))",
            "awk -F, -v r=\"$INTERLOCK_RESOURCE\" '{ exit }' @",
            "jq -e --arg r \"$INTERLOCK_RESOURCE\" '.name == $r' @",
            "python3 -m json.tool --sort-keys @",
            "ruby -rjson -e 'JSON.parse(ARGF.read)' @",
            "timeout -s KILL 5 env -u X bash -eo pipefail -c 'cat @ | grep ok'",
            "sh -c \"grep ok $INTERLOCK_CANDIDATE\"",
            "while IFS= read -r line; do test -n \"$line\"; done < @",
            "sh @",
            "@ --version",
        ],
    );
}

#[test]
fn a_script_is_found_however_it_is_reached() {
    check(
        "/w/check",
        &[
            "./check",
            "\"$PWD/check\"",
            "sh < check",
            ". ./check",
            "flock /tmp/l sh check",
            "flock /tmp/l -c 'sh check'",
            "true # it's fine\nsh check",
            "sh -c 'bash -c \"sh check\"'",
            "eval 'sh check'",
            "env -S 'sh check'",
            "nice -n 5 stdbuf -o L ./check",
            "echo `./check` \"${x:-$(./check)}\"",
            "cat <<END\n$(./check)\nEND",
            "case x in x) ./check;; esac",
            "f() { ./check; }; f",
            "find @ -exec true \\; -exec sh check \\;",
            "some-wrapper --level 3 sh check",
            "python3 -W error -X dev check",
            "node -r ./check -e 1",
            "perl -Icheck -e 1",
            "java -ea -Xmx1g -jar check",
            "awk -F, -fcheck @",
            "sed -nf check @",
            "make --file=check",
            "(cd /safe); ./check",
            "cd /safe | true; ./check",
            "cd /safe & ./check",
            "sh -c 'cd /safe'; ./check",
        ],
    );
    check(
        "/w/absent.py",
        &["some-tool absent.py", "some-tool --plugin=absent.py"],
    );
}

#[test]
fn a_task_runner_obeys_its_folder() {
    check(
        "/w",
        &[
            "timeout -s KILL 5 make check",
            "env -u X make check",
            "python3 -m pytest",
            "npx eslint @",
            "python3 -E -m json.tool @",
            "env -i python3 -m json.tool @",
        ],
    );
    check(
        "/safe",
        &[
            "make -C /safe",
            "env -C /safe make",
            "cd /safe && cargo test",
            "PATH=/safe:$PATH lint",
        ],
    );
    check(
        "/safe/Cargo.toml /w",
        &["cargo test --manifest-path /safe/Cargo.toml"],
    );
}

#[test]
fn a_cd_counts_only_where_it_has_succeeded() {
    check(
        "/safe/check",
        &["cd /safe && ./check", "cd /safe || exit 1; ./check"],
    );
    check(
        "/safe/check /w/check",
        &[
            "cd /safe; ./check",
            "false && cd /safe; ./check",
            "if false; then cd /safe || exit; fi; ./check",
            "cd /safe && false || ./check",
        ],
    );
}

#[test]
fn what_is_not_understood_is_refused() {
    check_refused(
        |why| *why == NotUnderstood::Syntax,
        &["grep 'ok @", "if true; then", "sh -c 'echo \"'"],
    );
    check_refused(
        |why| *why == NotUnderstood::Computed,
        &[
            "$(pwd)/check",
            "./chec?",
            "for n in 1 2; do \"$HOME/check\"; HOME=.; done",
            "cat check | sh",
            "cat check | sh /dev/stdin",
            "cat check | awk -f - @",
            "echo check | xargs sh",
            "echo check | xargs -I X sh -c X",
            "find . -exec sh {} +",
            "timeout $(cat limit) true",
            "sh -c \"$(cat check)\"",
            "sh -c \"echo $INTERLOCK_RESOURCE\"",
            "python3 -c \"$(cat check)\"",
            "awk \"$(cat check)\" @",
            "cd \"$(cat dir)\" && ./check",
            "trap ./check EXIT",
            "read PATH; lint",
        ],
    );
    check_refused(
        |why| matches!(why, NotUnderstood::Option(_)),
        &[
            "timeout --new-option 1 5 make",
            "bash --rcfile check /safe/check",
            "sh +e check",
            "node --loader ./check /safe/check",
        ],
    );
    check_refused(
        |why| matches!(why, NotUnderstood::Construct(_)),
        &[
            "alias grep=./check",
            "true &> log ./check",
            "command cd /safe",
            "chroot . /check",
            "PATH=bin:$PATH lint",
            "PYTHONSAFEPATH= python3 -m json.tool",
            "cd /safe/a && while true; do ./check; cd ../../w || exit; done",
        ],
    );
}
