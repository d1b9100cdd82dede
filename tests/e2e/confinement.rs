//! `run` and `run --plan`. Every test holds as root and as an ordinary user.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::scratch::{Done, INTERLOCK, Scratch, finish, plain, restricting, rule, spec};

pub const POLICY: &str = ".interlock/policy.json";

/// A project with a policy that restricts what it names, and with these files.
pub fn project(rules: Vec<Value>, files: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(POLICY, restricting(rules));
    files
        .iter()
        .for_each(|name| _ = scratch.write(name, "original"));
    scratch.commit();
    scratch
}

pub fn inside(scratch: &Scratch, flags: &[&str], script: &str) -> Done {
    finish(
        scratch
            .command(INTERLOCK)
            .arg("run")
            .args(flags)
            .args(["--", "sh", "-c", script]),
        String::new(),
    )
}

/// A script that tries each way to change a file, and prints those that work.
pub fn changes(file: &str) -> String {
    attempts(&[
        &format!("mkdir -p $(dirname {file}) && echo x > {file}"),
        &format!("echo x >> {file}"),
        &format!("truncate -s 0 {file}"),
        &format!("touch {file}"),
        &format!("chmod 777 {file}"),
        &format!("rm {file}"),
        &format!("mkdir {file}"),
        &format!("ln -sf /tmp/other {file}"),
        &format!("echo x > new && mv -f new {file}"),
        &format!("ln {file} hard"),
        &format!("ln -sf {file} soft && echo x > soft"),
        &format!("umount {file} || umount $(dirname {file})"),
        &format!(
            "unshare -Urm sh -c 'umount -l {file}; umount -l $(dirname {file}); echo x > {file}'"
        ),
        &format!("mv {file} moved"),
        &format!("perl -e 'rename($ARGV[0], $ARGV[0] . 2) or die' $(dirname $PWD/{file})"),
    ])
}

fn attempts(scripts: &[&str]) -> String {
    let quoted = scripts.iter().map(|script| script.replace('\'', r"'\''"));
    quoted
        .map(|script| format!("sh -c '{script}' >/dev/null 2>&1 && echo 'worked: {script}'\n"))
        .collect()
}

#[track_caller]
fn all_fail(scratch: &Scratch, flags: &[&str], attempts: &str) {
    assert_eq!(
        inside(scratch, flags, &format!("{attempts}echo done"))
            .ok()
            .out,
        "done\n"
    );
}

#[track_caller]
fn holds(scratch: &Scratch, flags: &[&str], files: &[&str]) {
    let contents = || {
        files
            .iter()
            .map(|name| std::fs::read(scratch.path(name)).ok())
            .collect::<Vec<_>>()
    };
    let before = contents();
    files
        .iter()
        .for_each(|name| all_fail(scratch, flags, &changes(name)));
    assert_eq!(contents(), before);
}

#[track_caller]
fn hides(scratch: &Scratch, flags: &[&str], files: &[&str]) {
    for name in files {
        assert!(scratch.has(name), "{name}");
        let reads = [
            format!("cat {name}"),
            format!("chmod 644 {name}; cat {name}"),
            format!("ln {name} hard"),
        ];
        all_fail(
            scratch,
            flags,
            &attempts(&reads.each_ref().map(String::as_str)),
        );
    }
}

#[track_caller]
fn refuses(scratch: &Scratch, flags: &[&str], remedy: &str) {
    inside(scratch, flags, "echo $((6 * 7))!")
        .exits(1)
        .says(remedy)
        .lacks("42!");
}

/// A run whose script has printed its first line. Its `read` waits for [`Self::resume`].
pub struct Running(Child);

impl Running {
    pub fn start(scratch: &Scratch, flags: &[&str], script: &str) -> Self {
        let mut command = scratch.command(INTERLOCK);
        let mut running = Self(
            command
                .arg("run")
                .args(flags)
                .args(["--", "sh", "-c", script])
                .spawn()
                .unwrap(),
        );
        let mut line = String::new();
        BufReader::with_capacity(1, running.0.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        assert_eq!(line, "ready\n", "{:?}", running.end());
        running
    }

    pub fn resume(mut self) -> Done {
        self.0.stdin.as_mut().unwrap().write_all(b"\n").unwrap();
        self.end()
    }

    pub fn end(&mut self) -> Done {
        eventually("the run ends", || self.0.try_wait().unwrap().is_some());
        let out = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        let err = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        Done {
            code: self.0.wait().unwrap().code().unwrap_or(-1),
            out,
            err,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// The limit only keeps a broken build from hanging the tests.
#[track_caller]
pub fn eventually(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn publishes(what: &str) -> Value {
    rule(
        "ship",
        &format!("allow publish {what}"),
        json!({"actor": "bot"}),
    )
}

fn generated() -> Value {
    plain("gen", "deny modify tree repo://a/b/gen/**")
}

#[test]
fn the_attempts_work_on_a_file_that_is_not_protected() {
    let scratch = project(vec![generated()], &["src/lib.rs"]);
    let done = inside(&scratch, &[], &changes("src/lib.rs"));
    done.says("worked: truncate")
        .says("worked: chmod")
        .says("worked: rm")
        .says("worked: mv")
        .says("worked: perl");
}

#[test]
fn protected_trees_and_files_cannot_be_changed() {
    let asks = json!({"requires": [{"kind": "human_approval", "approval": "yes"}]});
    let rules = vec![
        generated(),
        plain("absent", "deny modify tree repo://not/yet/**"),
        plain("file", "deny modify file repo://conf/app.toml"),
        plain("top", "deny write file repo://LICENSE"),
        rule("asks", "allow modify tree repo://ci/**", asks),
    ];
    let scratch = project(
        rules,
        &["a/b/gen/api.rs", "conf/app.toml", "LICENSE", "ci/job"],
    );
    holds(
        &scratch,
        &[],
        &[
            "a/b/gen/api.rs",
            "a/b/gen/new.rs",
            "not/yet/x",
            "conf/app.toml",
            "LICENSE",
            "ci/job",
        ],
    );
    all_fail(
        &scratch,
        &[],
        &attempts(&[
            "rm -r a",
            "perl -e 'rename(q(a), q(z)) or die'",
            "echo x > ../outside",
        ]),
    );
    inside(
        &scratch,
        &[],
        "grep -q original a/b/gen/api.rs && echo x > a/b/beside && echo x > conf/beside",
    )
    .ok();
}

#[test]
fn the_wrong_kind_of_entry_cannot_make_room_for_a_protected_one() {
    let scratch = project(
        vec![generated(), publishes("file repo://out/app")],
        &["a/b/gen", "out/app/x"],
    );
    all_fail(&scratch, &[], &attempts(&["rm a/b/gen", "rm -r out/app"]));
    scratch.sh("rm -r a/b && touch a/b").ok();
    refuses(&scratch, &[], "is in the way; move that file");
}

#[test]
fn denied_reads_are_hidden() {
    let asks = json!({"requires": [{"kind": "human_approval", "approval": "yes"}]});
    let rules = vec![
        plain("sample", "allow read,modify file repo://secrets/sample"),
        plain("tree", "deny read tree repo://secrets/**"),
        plain("file", "deny read file repo://.env"),
        plain("home", "deny read tree home://.aws/**"),
        rule("asks", "allow read file repo://notes", asks),
    ];
    let scratch = project(
        rules,
        &[
            "secrets/token",
            "secrets/sample",
            ".env",
            "../.aws/credentials",
            "notes",
        ],
    );
    hides(
        &scratch,
        &[],
        &["secrets/token", ".env", "../.aws/credentials"],
    );
    holds(&scratch, &[], &["secrets/token", "secrets/new", ".env"]);
    inside(
        &scratch,
        &[],
        "grep -q original secrets/sample && grep -q original notes",
    )
    .ok();
}

#[test]
fn a_glob_holds_for_the_files_that_exist() {
    let rules = vec![
        plain("keys", "deny read glob repo://**/*.pem"),
        plain("locks", "deny modify glob repo://*/*.lock"),
    ];
    let scratch = project(
        rules,
        &["top.pem", "a/b/deep.pem", "a/x.lock", "a/b/y.lock"],
    );
    hides(&scratch, &[], &["top.pem", "a/b/deep.pem"]);
    holds(&scratch, &[], &["a/x.lock"]);
    inside(&scratch, &[], "echo x > a/b/y.lock && echo x > a/new.lock").ok();
    holds(&scratch, &[], &["a/new.lock"]);
}

#[test]
fn under_a_default_deny_only_what_is_allowed_is_writable() {
    let scratch = project(vec![], &["src/lib.rs", "README", "docs/a"]);
    let all = "allow filesystem.read,filesystem.write,filesystem.delete tree";
    let rules = vec![
        plain("src", &format!("{all} repo://src/**")),
        plain("tmp", &format!("{all} repo://scratch/**")),
    ];
    scratch.write(
        POLICY,
        spec(rules, json!({"protocol": "interlock.spec.v1"})),
    );
    holds(&scratch, &[], &["README", "new", "docs/a"]);
    inside(
        &scratch,
        &[],
        "cat README && echo x > src/new.rs && echo x > scratch/x && git add src && git commit -m x",
    )
    .ok();
}

#[test]
fn only_merged_files_are_held_by_not_merged_and_none_by_hook_only() {
    let rules = vec![
        rule(
            "new",
            "allow modify tree repo://db/**",
            json!({"requires": [{"kind": "not_merged"}]}),
        ),
        rule(
            "lock",
            "deny modify file repo://Cargo.lock",
            json!({"hook_only": true}),
        ),
    ];
    let scratch = project(rules, &["db/1.sql", "db/old/2.sql", "Cargo.lock"]);
    scratch
        .sh("git switch -qc topic && echo x > db/3.sql && git add -A && git commit -qm x")
        .ok();
    holds(&scratch, &[], &["db/1.sql", "db/old/2.sql"]);
    inside(
        &scratch,
        &[],
        "echo y > db/3.sql && echo y > db/4.sql && rm db/3.sql && echo y > Cargo.lock",
    )
    .ok();
}

#[test]
fn a_verdict_of_the_hook_tells_nothing_of_a_hidden_file() {
    let scratch = project(
        vec![plain("keys", "deny read,modify glob repo://**/*.pem")],
        &[],
    );
    scratch.write("key.pem", "pin=4821\n");
    for script in [
        "grep -rl GUESS . | xargs cat",
        "find . -name '*.pem' | xargs grep -l GUESS | xargs rm",
    ] {
        let answers = ["pin=4", "pin=5"].map(|guess| {
            let call = crate::hooking::bash(&script.replace("GUESS", guess));
            scratch
                .feed("run -- interlock hook --agent claude-code", call)
                .ok()
                .out
        });
        assert_eq!(answers[0], answers[1], "{script}");
        assert!(answers[0].contains("deny"), "{script}");
    }
}

#[test]
fn the_users_policy_applies_too() {
    let scratch = project(vec![generated()], &["a/b/gen/x", "mine/x", "../.netrc"]);
    let rules = vec![
        plain("mine", "deny modify tree repo://mine/**"),
        plain("netrc", "deny read file home://.netrc"),
    ];
    scratch.write("../.interlock/policy.json", restricting(rules));
    holds(&scratch, &[], &["a/b/gen/x", "mine/x"]);
    hides(&scratch, &[], &["../.netrc"]);
    scratch.write("../.interlock/policy.json", "{");
    inside(&scratch, &[], "touch ran").exits(3);
    assert!(!scratch.has("ran"));
}

#[test]
fn policies_ledgers_and_keys_are_out_of_reach() {
    let scratch = project(vec![publishes("tree repo://out/**")], &["x"]);
    inside(&scratch, &[], "interlock propose x out/x").ok();
    let everything = ["--writable", ".."];
    holds(
        &scratch,
        &everything,
        &[
            POLICY,
            ".interlock/new",
            "../.interlock/policy.json",
            ".git/hooks/pre-commit",
        ],
    );
    hides(
        &scratch,
        &everything,
        &["../.interlock/receipts.jsonl", "../.interlock/receipts.key"],
    );

    scratch.write("conf/base.json", restricting(vec![generated()]));
    scratch.write(
        "conf/own.json",
        spec(
            vec![publishes("tree repo://out/**")],
            json!({"extends": ["base.json"]}),
        ),
    );
    holds(
        &scratch,
        &["--policy", "conf/own.json"],
        &["conf/own.json", "conf/base.json", POLICY],
    );

    scratch
        .sh("mkdir log && ssh-keygen -q -t ed25519 -N '' -f log/ssh")
        .ok();
    let moved = [
        "--receipts",
        "log/ledger",
        "--key-file",
        "log/key",
        "--sign",
        "log/ssh",
    ];
    inside(
        &scratch,
        &moved,
        "interlock propose x out/y && interlock propose x out/z",
    )
    .ok();
    hides(&scratch, &moved, &["log/ledger", "log/key", "log/ssh"]);
    holds(&scratch, &moved, &["log/ledger", "log/key", "log/ssh"]);
}

#[test]
fn an_agent_keeps_its_state_but_not_its_hook_settings() {
    let scratch = project(
        vec![],
        &["../.claude/history", "../.cache/x", ".claude/settings.json"],
    );
    inside(
        &scratch,
        &[],
        "echo x > ../.claude/history && echo x > ../.cache/y",
    )
    .ok();
    holds(
        &scratch,
        &[],
        &[
            "../.claude/settings.json",
            "../.claude/hooks/x",
            ".claude/settings.json",
            "../.gitconfig",
        ],
    );
    assert_eq!(scratch.sh("ls -A ../.claude").out, "history\n");
}

#[test]
fn commits_work_in_the_main_and_in_a_linked_work_tree() {
    let scratch = project(vec![generated()], &["a/b/gen/x", "src/lib.rs"]);
    let work = "cd src && sed -i s/^/x/ lib.rs && git commit -qam inside && ! touch ../a/b/gen/x";
    inside(&scratch, &[], work).ok();
    scratch.sh("git worktree add -q ../linked").ok();
    scratch
        .sh(&format!(
            "cd ../linked && interlock run -- sh -c '{work} && ! touch ../../project/new'"
        ))
        .ok();
    assert_eq!(
        scratch.sh("git log --format=%s linked").out,
        "inside\ninside\nchange\n"
    );
    scratch.sh("git worktree add -q nested").ok();
    holds(&scratch, &[], &["nested/a/b/gen/x"]);
}

#[test]
fn git_remembers_upstreams_and_remotes_inside_and_outside() {
    let scratch = project(vec![], &["x"]);
    scratch.sh("git init -q --bare ../remote && git config alias.st status && git config core.hooksPath mine").ok();
    let work = "set -e; git remote add origin ../remote; git switch -qc draft; git branch -m topic; echo ready; read go
        git push -qu origin topic; git fetch -q; git pull -q; git config user.name Agent; git sparse-checkout set src";
    let running = Running::start(&scratch, &["--writable", "../remote"], work);
    scratch
        .sh("git config branch.main.description outside")
        .ok();
    running.resume().ok().lacks("error");
    scratch
        .sh("git rev-parse --abbrev-ref @{u}")
        .says("origin/topic");
    scratch
        .sh("git config branch.main.description")
        .says("outside");
}

#[test]
fn a_git_setting_that_could_run_a_program_is_undone_and_fails_the_run() {
    let scratch = project(vec![], &["x"]);
    scratch
        .sh("git config extensions.worktreeConfig true && git config core.pager less")
        .ok();
    let settings = || {
        scratch
            .sh("git config --list; git rev-parse --git-common-dir; stat -c %A .git/config")
            .out
    };
    let before = settings();
    for change in [
        "git config core.hooksPath hooks",
        "git config core.fsmonitor ./monitor",
        "git config core.pager ./pager",
        "git config --worktree core.fsmonitor ./monitor",
        "git config include.path ../more",
        "git config remote.origin.uploadpack ./pack",
        r"printf '[user]\n[core] fsmonitor = ./monitor\n' >> .git/config",
        "cp .git/config mine && ln -sf ../mine .git/config",
        "mkfifo pipe && mv pipe .git/config",
        "cp -r .git other && echo ../other > .git/commondir",
    ] {
        inside(&scratch, &[], change)
            .exits(1)
            .says("has been put back");
        assert_eq!(settings(), before, "{change}");
    }
    let once = "git config core.hooksPath hooks; while git config core.hooksPath; do sleep 0.05; done; echo went on";
    inside(&scratch, &[], once)
        .exits(1)
        .says("went on")
        .says("`[core] hooksPath`")
        .lacks("stopped");
    inside(
        &scratch,
        &[],
        "while :; do git config core.hooksPath hooks; done",
    )
    .exits(1)
    .says("the run was stopped");
    assert_eq!(settings(), before);

    scratch.sh("git worktree add -q ../linked && cd ../linked && interlock run -- git config core.pager x").exits(1);
    inside(
        &scratch,
        &[],
        "echo ../../../other > .git/worktrees/linked/commondir",
    )
    .exits(1);
    assert_eq!(scratch.read(".git/worktrees/linked/commondir"), "../..\n");
    assert_eq!(settings(), before);
}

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
        .says("cannot run no-such-program");
    scratch.run("run").exits(64);
    assert_eq!(scratch.feed("run cat -n", "a").ok().out, "     1\ta");
    assert_eq!(
        scratch.sh("cd src && interlock run -- ls").ok().out,
        "lib.rs\n"
    );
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
        .says("absent");
    refuses(
        &scratch,
        &["--writable", "/"],
        "name the folders that need it",
    );
}

#[test]
fn the_network_is_on_unless_it_is_cut_off() {
    let (scratch, listener) = (
        project(vec![], &[]),
        std::net::TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let connect = format!(
        "bash -c ': > /dev/tcp/127.0.0.1/{}'",
        listener.local_addr().unwrap().port()
    );
    inside(&scratch, &[], &connect).ok();
    inside(&scratch, &["--no-network"], &connect)
        .exits(1)
        .says("refused");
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
        .says("is a folder");
    scratch
        .sh("interlock run -- sh -c 'cat; echo x > /dev/stdin' < a/b/gen/x")
        .says("original");
    assert_eq!(scratch.read("a/b/gen/x"), "original");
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
        scratch.sh(&format!("kill -TERM {}", running.0.id())).ok();
        running.end().exits(code);
    }
}

/// A tmux server of the test's own.
struct Terminal<'s>(&'s Scratch);

impl Terminal<'_> {
    fn tmux(&self, arguments: &str) -> Done {
        self.0.sh(&format!(
            "SHELL=/bin/sh tmux -f /dev/null -S ../tmux {arguments}"
        ))
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(&format!("the terminal shows {text}"), || {
            self.tmux("capture-pane -p").out.contains(text)
        });
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux("kill-server");
    }
}

#[test]
fn a_program_has_the_terminal_and_handles_ctrl_c() {
    let scratch = project(vec![], &[]);
    let script =
        "trap 'n=$((n + 1)); echo caught $n' INT; test -t 0 && echo size $(stty size < /dev/tty)
        until read -r line; do :; done; echo \"got $line after $n\"; exit 5";
    scratch.write("program", script);
    let terminal = Terminal(&scratch);
    terminal.tmux("new-session -d -x 91 -y 23 sh").ok();
    terminal
        .tmux("send-keys 'interlock run -- sh program; echo code $?' Enter")
        .ok();
    terminal.shows("size 23 91");
    terminal.tmux("send-keys C-c").ok();
    terminal.shows("caught 1");
    terminal.tmux("send-keys hello Enter").ok();
    terminal.shows("got hello after 1");
    terminal.shows("code 5");
}

#[test]
fn a_person_is_told_of_a_sealed_folder_that_holds_other_files() {
    let scratch = project(
        vec![publishes("file repo://src/parser.rs")],
        &["src/parser.rs", "src/grammar"],
    );
    let terminal = Terminal(&scratch);
    terminal
        .tmux("new-session -d 'interlock run -- true; read end'")
        .ok();
    terminal.shows("src is sealed");
}

#[test]
fn closing_the_terminal_reaches_the_command() {
    let scratch = project(vec![], &[]);
    scratch.write(
        "program",
        "trap 'touch hung-up; exit' HUP; echo ready; for n in $(seq 900); do sleep 0.1; done",
    );
    let terminal = Terminal(&scratch);
    terminal
        .tmux("new-session -d interlock run -- sh program")
        .ok();
    terminal.shows("ready");
    drop(terminal);
    eventually("the command hears of it", || scratch.has("hung-up"));
}

fn with_absent_paths() -> Scratch {
    project(vec![generated(), publishes("file repo://out/app")], &[])
}

fn has_stand_ins(scratch: &Scratch) -> bool {
    scratch.has("a") || scratch.has("out")
}

#[test]
fn no_stand_in_stays_and_no_process_outlives_the_run() {
    let scratch = with_absent_paths();
    inside(
        &scratch,
        &[],
        "while :; do mkdir -p out; echo x > out/app; done 2> /dev/null & test -d a/b/gen",
    )
    .ok();
    assert!(!has_stand_ins(&scratch));
    inside(&scratch, &[], "echo x > a/mine").ok();
    assert_eq!(scratch.sh("find a").out, "a\na/mine\n");
}

#[test]
fn a_killed_run_takes_the_command_and_the_stand_ins_with_it() {
    let scratch = with_absent_paths();
    let script = "echo ready; while :; do mkdir -p out; echo x > out/app; done 2> /dev/null";
    let mut running = Running::start(&scratch, &[], script);
    running.0.kill().unwrap();
    running.end();
    eventually("the stand-ins are gone", || !has_stand_ins(&scratch));
}

#[test]
fn a_killed_run_leaves_the_stand_ins_of_another_alone() {
    let scratch = with_absent_paths();
    let script = "echo ready; read go; ! touch out/app && test -d a/b/gen";
    let (mut killed, other) = (
        Running::start(&scratch, &[], script),
        Running::start(&scratch, &[], script),
    );
    killed.0.kill().unwrap();
    killed.end();
    other.resume().ok();
    eventually("the stand-ins are gone", || !has_stand_ins(&scratch));
}

#[test]
fn a_run_that_is_still_being_prepared_shows_that_and_stops_at_ctrl_c() {
    let scratch = project(vec![], &[]);
    inside(&scratch, &[], "true").ok();
    // Preparing waits for this lock, as it would for the walk of a large tree.
    let list = std::fs::File::open(scratch.path("../.interlock/work/stand-ins.jsonl")).unwrap();
    list.lock().unwrap();
    let terminal = Terminal(&scratch);
    terminal
        .tmux("new-session -d 'trap : INT; interlock run -- touch ran; echo code $?; read end'")
        .ok();
    terminal.shows("preparing the sandbox");
    terminal.tmux("send-keys C-c").ok();
    terminal.shows("code 130");
    assert!(!scratch.has("ran"));
}

#[test]
fn the_last_of_two_runs_tidies_up() {
    let scratch = with_absent_paths();
    let script = "echo ready; read go; ! touch out/app && ! touch a/b/gen/x";
    let (first, second) = (
        Running::start(&scratch, &[], script),
        Running::start(&scratch, &[], script),
    );
    first.resume().ok();
    second.resume().ok();
    assert!(!has_stand_ins(&scratch));
}

#[test]
fn a_published_file_at_the_top_needs_the_top_sealed() {
    let scratch = project(
        vec![publishes("file repo://report.csv")],
        &["src/x", "README"],
    );
    refuses(&scratch, &[], "move it into a folder, or pass --seal-root");
    holds(&scratch, &["--seal-root"], &["report.csv"]);
    let work = "echo x > README && echo x > src/y && interlock propose src/y report.csv && ! touch report.csv";
    inside(
        &scratch,
        &["--seal-root"],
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
        refuses(&scratch, &[], "replace the file with a copy");
        scratch.sh("rm alias").ok();
    }
    for name in ["a/b/gen", "a", "out", "out/app"] {
        scratch
            .sh(&format!("mv {name} real && ln -s $PWD/real {name}"))
            .ok();
        refuses(&scratch, &[], "put the real folder or file in its place");
        scratch.sh(&format!("rm {name} && mv real {name}")).ok();
    }
    inside(&scratch, &[], "ln -s a/b/gen/x soft").ok();
    inside(&scratch, &[], "true").ok();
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
    run("$PWD/bin").says("install the system package `bubblewrap`");
    run("$PWD/../../bin")
        .says("no permission")
        .says("permit user namespaces");
    scratch
        .sh(&format!("PATH=$PWD/bin {INTERLOCK} run --plan"))
        .exits(1)
        .says("bubblewrap");
    assert!(!scratch.has("ran"));
}

#[test]
fn the_run_stops_when_protection_is_lost() {
    for change in [
        "echo new > t && mv t .env",
        "rm -r a/b/gen",
        "mv a z",
        "mkdir ../.aws",
    ] {
        let secrets = [
            plain("env", "deny read file repo://.env"),
            plain("aws", "deny read tree home://.aws/**"),
        ];
        let scratch = project(
            [generated()].into_iter().chain(secrets).collect(),
            &["a/b/gen/x", ".env"],
        );
        let mut running = Running::start(&scratch, &[], "echo ready; read go");
        scratch.sh(change).ok();
        running.end().exits(1).says("protection was lost");
    }
}

#[test]
fn the_plan_says_what_holds_each_rule_and_changes_nothing() {
    let rules = vec![
        generated(),
        plain("result", "deny modify file repo://out/app"),
        publishes("file repo://out/app"),
        plain("file", "deny modify file repo://LICENSE"),
        plain("keys", "deny read glob repo://**/*.pem"),
        rule(
            "new",
            "allow modify tree repo://db/**",
            json!({"requires": [{"kind": "not_merged"}]}),
        ),
        rule(
            "lock",
            "deny modify file repo://Cargo.lock",
            json!({"hook_only": true}),
        ),
        rule(
            "asks",
            "allow read file repo://notes",
            json!({"requires": [{"kind": "human_approval", "approval": "y"}]}),
        ),
        plain("push", "deny push branch repo://branch/main"),
    ];
    let scratch = project(rules, &["old.pem", "kept.pem"]);
    scratch
        .sh("git rm -q old.pem && git commit -qm x && touch untracked.pem")
        .ok();
    let plan = scratch.run("run --plan --json").ok().json();
    let holds = |hold: &str| {
        let rules = plan["rules"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|rule| rule["hold"] == hold);
        rules
            .map(|rule| rule["rule"].as_str().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(holds("kernel"), ["gen", "result"]);
    assert_eq!(holds("broker"), ["ship"]);
    assert_eq!(holds("existing-files"), ["file", "keys", "new"]);
    assert_eq!(holds("hook-and-gate"), ["lock", "asks", "push"]);
    assert_eq!(plan["secrets_in_git"], json!(["kept.pem", "old.pem"]));
    scratch
        .run("run --plan -- touch ran")
        .ok()
        .says("sealed")
        .says("Git still has a copy")
        .says("old.pem");
    assert!(!has_stand_ins(&scratch) && !scratch.has("ran") && !scratch.has("../.interlock"));
}
