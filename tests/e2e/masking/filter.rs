//! The filter, started through what `install-hook` wrote, beside a plain shell.
#![cfg(unix)]

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Output, Stdio};

use serde_json::json;

use crate::scratch::{HOOK_PROGRAM, INTERLOCK, Scratch, finish};
use crate::support::filtering::{MASK, PREFIX, Route, filtered};
use crate::support::hooking::{SECRET, USER_POLICY, keeping};

/// A script that goes on once the test has made the file `go`, and ends if the project is removed.
const AWAIT_GO: &str = "until [ -e go ] || [ ! -e token ]; do sleep 0.02; done";

fn run(command: &mut Command) -> Output {
    command.stdin(Stdio::null()).output().unwrap()
}

/// Tests that run in the background inherit ignored signals, and a shell cannot trap those.
fn with_default_signals(scratch: &Scratch, command: &Command) -> Command {
    let mut outer = scratch.command("perl");
    outer.args(["-e", "$SIG{$_} = 'DEFAULT' for qw(INT HUP); exec @ARGV"]);
    outer.arg(command.get_program()).args(command.get_args());
    outer.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    outer
}

/// Reads until this text has come, and gives all that has.
#[track_caller]
fn read_until(child: &mut Child, text: &str) -> String {
    let (stdout, mut seen) = (child.stdout.as_mut().unwrap(), Vec::new());
    while !seen.ends_with(text.as_bytes()) {
        let mut byte = [0];
        let length = stdout.read(&mut byte).unwrap();
        assert_eq!(length, 1, "no `{text}` in {}", seen.escape_ascii());
        seen.push(byte[0]);
    }
    String::from_utf8(seen).unwrap()
}

#[test]
fn a_command_without_secrets_behaves_as_in_a_plain_shell() {
    let scratch = filtered();
    let mut state = 1_u32;
    let noise = std::iter::repeat_with(|| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    });
    std::fs::write(
        scratch.path("noise"),
        noise.take(700_000).collect::<Vec<_>>(),
    )
    .unwrap();
    let scripts = [
        "true",
        "echo out; echo err >&2; exit 3",
        "exit 255",
        "no-such-program 2>/dev/null",
        "printf 'no newline'",
        "printf 'a\\0b\\377\\r\\n'",
        "cat noise; cat noise >&2",
        "seq 50000",
        "yes | head -1",
        "echo before; kill -TERM $$",
        "kill -KILL $$",
        "ulimit -c 0; kill -SEGV $$",
        "exec >&- 2>&-; sleep 0.1; exit 4",
        "mkdir -p sub && cd sub && pwd -P",
        "echo \"it's --no-color\" ${BASH_ENV-unset} ${ZDOTDIR-unset} $# ${ZSH_NAME-bash}",
        "ls /dev/fd/",
        "trap",
    ];
    for route in Route::ALL {
        for script in scripts {
            let plain = run(scratch.command(route.shell()).args(["-c", script]));
            let ours = run(&mut route.command(&scratch, script));
            assert_eq!(
                (ours.status.code(), ours.status.signal()),
                (plain.status.code(), plain.status.signal()),
                "{route:?}: {script}"
            );
            assert!(
                (&ours.stdout, &ours.stderr) == (&plain.stdout, &plain.stderr),
                "{route:?}: {script}: {:.300}",
                format!("{ours:?}")
            );
        }
    }
}

#[test]
fn a_failed_commands_secret_is_masked_on_both_streams_and_not_in_its_files() {
    let scratch = filtered();
    let script =
        "cat token; cat token >&2; bash -c 'cat token' > a; zsh -c 'cat token' > b; exit 3";
    for route in Route::ALL {
        let done = finish(&mut route.command(&scratch, script), String::new()).exits(3);
        let masked = format!("{MASK}\n");
        assert_eq!([done.out, done.err], [&*masked; 2], "{route:?}");
        assert_eq!(
            [scratch.read("a"), scratch.read("b")],
            [&*scratch.read("token"); 2]
        );
    }
}

#[test]
fn streams_that_share_a_file_keep_their_order() {
    let scratch = filtered();
    let script = "for n in $(seq 300); do printf o$n; echo e$n >&2; done";
    let into_one_file = |command: &mut Command| {
        let file = File::create(scratch.path("both")).unwrap();
        run(command.stdout(file.try_clone().unwrap()).stderr(file));
        scratch.read("both")
    };
    let plain = into_one_file(scratch.command("bash").args(["-c", script]));
    assert!(plain.starts_with("o1e1\no2e2\n"));
    for route in Route::ALL {
        assert_eq!(into_one_file(&mut route.command(&scratch, script)), plain);
    }
}

#[test]
fn a_prompt_comes_through_and_its_answer_goes_in() {
    let scratch = filtered();
    for route in Route::ALL {
        let script = "cat token; printf 'Password: '; read -r answer; echo \"got $answer\"";
        let mut child = route.command(&scratch, script).spawn().unwrap();
        assert_eq!(
            read_until(&mut child, "Password: "),
            format!("{MASK}\nPassword: ")
        );
        child.stdin.take().unwrap().write_all(b"yes\n").unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, b"got yes\n");
    }
}

#[test]
fn a_secret_that_is_split_across_writes_is_caught() {
    let scratch = filtered();
    for at in [2, 4, 20, SECRET.len() - 1] {
        let (start, rest) = SECRET.split_at(at);
        for between in [":", "sleep 0.2"] {
            let script = format!("printf 'is {start}'; {between}; echo '{rest} here'");
            let done = finish(&mut Route::Prefix.command(&scratch, &script), String::new());
            done.says("[masked:")
                .says(" here\n")
                .lacks(&SECRET[4..24])
                .lacks(&SECRET[20..]);
        }
    }
}

#[test]
fn a_signal_reaches_the_command_and_what_it_prints_is_masked() {
    let scratch = filtered();
    for route in Route::ALL {
        for signal in ["TERM", "INT", "HUP"] {
            let script = format!("trap 'cat token; exit 9' {signal}; echo ready; {AWAIT_GO}");
            let command = route.command(&scratch, &script);
            let mut child = with_default_signals(&scratch, &command).spawn().unwrap();
            read_until(&mut child, "ready\n");
            scratch.sh(&format!("kill -{signal} {}", child.id())).ok();
            let output = child.wait_with_output().unwrap();
            assert_eq!(output.status.code(), Some(9), "{route:?}");
            assert_eq!(output.stdout, format!("{MASK}\n").as_bytes());
        }
    }
}

#[test]
fn a_command_that_times_out_has_shown_only_masks_and_dies_with_its_group() {
    let scratch = filtered();
    let script = format!("cat token; printf working; {AWAIT_GO}");
    let mut command = Route::Prefix.command(&scratch, &script);
    let mut child = command.process_group(0).spawn().unwrap();
    assert_eq!(
        read_until(&mut child, "working"),
        format!("{MASK}\nworking")
    );
    scratch.sh(&format!("kill -KILL -{}", child.id())).ok();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.signal(), output.stdout), (Some(9), vec![]));
}

#[test]
fn a_writer_gets_sigpipe_when_the_agent_stops_reading() {
    let scratch = filtered();
    let mut child = Route::Prefix.command(&scratch, "exec yes").spawn().unwrap();
    read_until(&mut child, "y\n");
    drop(child.stdout.take());
    assert_eq!(child.wait().unwrap().signal(), Some(13));
}

#[test]
fn a_server_is_not_waited_for_and_its_later_output_is_masked() {
    let scratch = filtered();
    let (start, rest) = SECRET.split_at(12);
    for route in Route::ALL {
        // The token begins before the shell ends, and ends after it.
        let script = format!("({AWAIT_GO}; echo {rest}; cat token) & printf 'up {start}'; exit 5");
        let mut child = route.command(&scratch, &script).spawn().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(5));
        scratch.write("go", "");
        let output = child.wait_with_output().unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout),
            format!("up {MASK}\n{MASK}\n")
        );
        scratch.sh("rm go").ok();
    }
}

#[test]
fn a_server_outlives_the_agents_interest_in_its_output() {
    let scratch = filtered();
    let script = format!("({AWAIT_GO}; seq 200000 && echo alive >&2) &");
    let mut child = Route::Prefix.command(&scratch, &script).spawn().unwrap();
    assert!(child.wait().unwrap().success());
    drop(child.stdout.take());
    scratch.write("go", "");
    assert_eq!(child.wait_with_output().unwrap().stderr, b"alive\n");
}

#[test]
fn a_stream_that_no_server_holds_ends_with_the_command() {
    let scratch = filtered();
    let script = format!("({AWAIT_GO}) >/dev/null & echo up");
    let mut child = Route::Prefix.command(&scratch, &script).spawn().unwrap();
    let printed = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    assert_eq!(printed, "up\n");
    scratch.write("go", "");
    assert!(child.wait_with_output().unwrap().status.success());
}

#[cfg(target_os = "linux")]
#[test]
fn a_command_in_a_terminal_has_one() {
    let scratch = filtered();
    // It types each answer once it has seen the prompt, and prints all that the terminal showed.
    let driver = r#"
import os, pty, signal, sys, termios
pid, terminal = pty.fork()
if pid == 0:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    termios.tcsetwinsize(0, (23, 91))
    os.execvp(sys.argv[1], sys.argv[1:])
shown, answers = b'', [(b'name? ', b'Ada\n'), (b'waiting', b'\x03')]
try:
    while True:
        shown += os.read(terminal, 999)
        if answers and answers[0][0] in shown:
            os.write(terminal, answers.pop(0)[1])
except OSError:
    print(shown, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"#;
    let script =
        "[ -t 0 -a -t 1 -a -t 2 ] && stty size; cat token > /dev/tty; read -p 'name? ' name
        trap 'echo bye $name; exit 6' INT; echo waiting; while :; do read -t 0.1; done";
    let shown = |filter: &[&str]| {
        let mut command = scratch.command("python3");
        command
            .args(["-c", driver])
            .args(filter)
            .args(["bash", "-c", script]);
        finish(&mut command, String::new()).ok().out
    };
    let plain = shown(&[]);
    assert!(
        plain.contains("23 91") && plain.contains(SECRET) && plain.ends_with(" 6\n"),
        "{plain}"
    );
    assert_eq!(
        shown(&[HOOK_PROGRAM, "--mask", "--"]),
        plain.replace(SECRET, MASK)
    );
}

#[test]
fn hooks_and_servers_take_the_prefixs_place_unfiltered() {
    let scratch = filtered();
    let start = |script: &str| {
        let mut command = scratch.command(scratch.path(PREFIX));
        command
            .env("CLAUDE_PROJECT_DIR", &scratch.project)
            .arg(script)
            .spawn()
            .unwrap()
    };
    let hook = start("echo $$; cat token");
    let expected = format!("{}\n{SECRET}\n", hook.id());
    assert_eq!(hook.wait_with_output().unwrap().stdout, expected.as_bytes());

    // An agent that a hook has started passes the variable on to its commands.
    let command = start("mkdir sub && cat token && cd sub && pwd -P >| ../cwd");
    assert_eq!(
        command.wait_with_output().unwrap().stdout,
        format!("{MASK}\n").as_bytes()
    );
    assert_eq!(
        scratch.read("cwd"),
        format!("{}\n", scratch.path("sub").display())
    );
}

#[test]
fn it_masks_whatever_cannot_be_read() {
    let value = ["plum", "Orchard", "71"].join("-");
    for damaged in [
        "settings.json",
        "policy.json",
        "trusted.json",
        "pauses.json",
    ] {
        let scratch = filtered();
        scratch.write(".env", format!("DB_PASSWORD={value}\n"));
        scratch.write(&format!("../.interlock/{damaged}"), "{");
        let mut command = Route::Prefix.command(&scratch, "cat token; cut -d= -f2 .env");
        finish(&mut command, String::new())
            .ok()
            .says(MASK)
            .lacks(&value);
    }
    let scratch = filtered();
    let mut command = Route::Prefix.command(&scratch, "cat token");
    finish(command.env("HOME", "nowhere"), String::new())
        .ok()
        .says(MASK);
    let script =
        format!("mkdir gone; cd gone; rmdir ../gone; interlock-hook --mask -- echo {SECRET}");
    scratch.sh(&script).ok().says(MASK);
}

#[test]
fn it_goes_by_the_policy_that_the_hook_pins() {
    let scratch = filtered();
    scratch.write(USER_POLICY, keeping(&[]));
    let shown = |route: Route| finish(&mut route.command(&scratch, "cat token"), String::new());
    for route in Route::ALL {
        shown(route).says(SECRET);
    }
    scratch
        .run("install-hook --for claude-code,codex --policy builtin:coding-agent")
        .ok();
    scratch.write("../.interlock/settings.json", json!({"version": 1}));
    for route in Route::ALL {
        shown(route).says(MASK);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn it_masks_inside_run_and_cannot_be_changed_there() {
    let scratch = filtered();
    scratch.write(".interlock/policy.json", keeping(&[]));
    let script = format!(
        "{PREFIX} 'cat token'; SHLVL=1 BASH_ENV=~/.codex/hooks/interlock/bash-env bash -c 'cat token'
        rm -f {PREFIX} ~/.codex/hooks/interlock/bash-env 2>/dev/null"
    );
    let done = crate::support::confined::inside(&scratch, &[], &script).exits(1);
    assert_eq!(done.out, format!("{MASK}\n{MASK}\n"), "{done}");
}

#[test]
fn both_programs_are_the_filter_and_fail_as_a_shell_would() {
    let scratch = filtered();
    let script = format!("{INTERLOCK} hook --mask -- echo --no-color {SECRET}");
    assert_eq!(scratch.sh(&script).ok().out, format!("--no-color {MASK}\n"));
    scratch
        .sh("interlock-hook --mask -- no-such-program")
        .exits(127)
        .complains("cannot run");
    scratch.sh("interlock-hook --mask -- ./token").exits(126);
    scratch.sh("interlock-hook --mask").exits(64);
}
