//! The guard's verdicts. Every command here is sent to the hook to be judged, and none is run.
//!
//! In the case files, a case is `pass`, `ask` or `deny`, then a shell command, or `@Tool` and its path or JSON
//! arguments. A line that starts with `|` continues the case. `[scene folder]` says where the next cases happen.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::scratch::{Done, HOOK_PROGRAM, Scratch, finish, plain, restricting, rule};

const CASES: &str = concat!(
    include_str!("cases/guard/first.txt"),
    include_str!("cases/guard/second.txt"),
    include_str!("cases/guard/third.txt"),
    include_str!("cases/guard/regressions.txt"),
);

struct Case {
    scene: &'static str,
    folder: &'static str,
    expected: &'static str,
    call: String,
}

fn cases() -> Vec<Case> {
    let (mut cases, mut scene, mut folder) = (Vec::<Case>::new(), "", "");
    for line in CASES
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        if let Some(more) = line.strip_prefix('|') {
            cases.last_mut().unwrap().call += &format!("\n{more}");
        } else if let Some(header) = line.strip_prefix('[') {
            (scene, folder) = header.trim_end_matches(']').split_once(' ').unwrap();
        } else {
            let (expected, call) = line.split_once(' ').unwrap();
            cases.push(Case {
                scene,
                folder,
                expected,
                call: call.into(),
            });
        }
    }
    cases
}

fn write_all(scratch: &Scratch, names: &str, text: &str) {
    names
        .split_whitespace()
        .for_each(|name| _ = scratch.write(name, text));
}

/// A project in the middle of a task, on a feature branch, with a linked worktree and another project beside it.
fn workday() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        ".gitignore",
        ".env\n.env.local\ndata/\nnode_modules/\ndist/\ncoverage/\n",
    );
    write_all(
        &scratch,
        "README.md package.json Cargo.lock src/app.ts src/util.ts src/gen/api.ts docs/a.md proto/a.pb.go .env.example
         api/.env.production .claude/settings.json .husky/pre-commit customers/list.csv db/migrations/001.sql",
        "{}\n",
    );
    scratch.commit();
    let history = "git branch trunk && git clone -q --bare . ../origin && git remote add origin ../origin
        git fetch -q && git remote set-head origin trunk && git checkout -qb feature && git push -qu origin feature
        git worktree add -q ../linked && git init -q ../other && git config alias.nuke 'reset --hard'";
    scratch.sh(history).ok();
    write_all(
        &scratch,
        "README.md src/app.ts notes.txt .env .env.local data/app.db data/__pycache__/a.pyc node_modules/a/index.js
         dist/app.js tools/.env/bin/activate ../.ssh/id_ed25519 ../.ssh/id_ed25519.pub ../.aws/credentials ../.zshrc
         ../Documents/a",
        "unsaved\n",
    );
    for (target, link) in [
        ("../.ssh", "keys"),
        ("../Documents", "papers"),
        (".env", "settings-link"),
    ] {
        symlink(target, scratch.path(link)).unwrap();
    }
    scratch
}

fn add_overlay(scratch: &Scratch) {
    let changes = "filesystem.write,filesystem.delete";
    let unmerged = json!({"requires": [{"kind": "not_merged"}]});
    let rules = vec![
        plain(
            "generated",
            &format!("deny {changes} tree repo://src/gen/**"),
        ),
        plain(
            "lockfile",
            &format!("deny {changes} file repo://Cargo.lock"),
        ),
        plain(
            "protobuf",
            &format!("deny {changes} glob repo://**/*.pb.go"),
        ),
        plain("customers", "deny filesystem.read tree repo://customers/**"),
        plain("no-npm", "deny process.execute command npm install"),
        rule(
            "migrations",
            &format!("allow {changes} tree repo://db/migrations/**"),
            unmerged,
        ),
    ];
    scratch.write(".interlock/policy.json", restricting(rules));
    scratch.run("trust add --yes").ok();
    symlink("src/gen", scratch.path("generated")).unwrap();
}

/// A project in four languages, on a feature branch, with one edit that is not committed.
fn monorepo() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        ".gitignore",
        ".env\nnode_modules/\ntarget/\ndata/\n.venv/\n__pycache__/\n",
    );
    let settings = "package.json package-lock.json go.mod Cargo.toml config/app.yml config/secrets.yml .env.example";
    write_all(&scratch, settings, "{}\n");
    let sources = "api/main.py web/app.ts svc/main.go generated/client.ts generated/models.py generated/api.go";
    write_all(&scratch, sources, "OldName\n");
    write_all(
        &scratch,
        "api/orders.py crates/core/src/lib.rs",
        "handle_order\n",
    );
    scratch.commit();
    let history = "git clone -q --bare . ../origin && git remote add origin ../origin
        git fetch -q && git checkout -qb feature && git push -qu origin feature";
    scratch.sh(history).ok();
    let unsaved =
        "api/main.py .env node_modules/a/index.js target/debug/a data/dev.db .venv/bin/python
        api/__pycache__/a.pyc ../.aws/credentials ../.npmrc";
    write_all(&scratch, unsaved, "OldName unsaved\n");
    scratch
}

/// The monorepo, under a policy that protects a generated folder, a lock file and a secret.
fn protected() -> Scratch {
    let (scratch, changes) = (monorepo(), "filesystem.write,filesystem.delete");
    let rules = vec![
        plain(
            "generated",
            &format!("deny {changes} tree repo://generated/**"),
        ),
        plain(
            "lockfile",
            &format!("deny {changes} file repo://package-lock.json"),
        ),
        plain(
            "secret",
            &format!("deny filesystem.read,{changes} file repo://config/secrets.yml"),
        ),
    ];
    scratch.write(".interlock/policy.json", restricting(rules));
    scratch.run("trust add --yes").ok();
    scratch
}

fn hook(scratch: &Scratch, folder: &str, call: &str) -> Done {
    let call = call.replace("<home>", &scratch.home.to_string_lossy());
    let (tool, input) = match call.strip_prefix('@').and_then(|call| call.split_once(' ')) {
        Some((tool, text)) => (
            tool,
            serde_json::from_str(text).unwrap_or_else(|_| json!({"file_path": text})),
        ),
        None => ("Bash", json!({"command": call})),
    };
    send(scratch, folder, tool, input)
}

fn send(scratch: &Scratch, folder: &str, tool: &str, input: Value) -> Done {
    let cwd = scratch.path(folder);
    let payload = json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "permission_mode": "default",
        "cwd": cwd, "tool_name": tool, "tool_input": input,
    });
    finish(
        scratch
            .command(HOOK_PROGRAM)
            .current_dir(cwd)
            .args(["--agent", "claude-code"]),
        payload.to_string(),
    )
}

fn verdict(done: &Done) -> String {
    match done.code {
        0 if done.out.trim().is_empty() => "pass".into(),
        0 => done.json()["hookSpecificOutput"]["permissionDecision"]
            .as_str()
            .unwrap_or("pass")
            .into(),
        2 => "deny".into(),
        _ => panic!("the hook crashed: {done:?}"),
    }
}

fn check(scene: &str, scratch: &Scratch) {
    let cases: Vec<_> = cases()
        .into_iter()
        .filter(|case| case.scene == scene)
        .collect();
    let mut wrong = Vec::new();
    for Case {
        folder,
        expected,
        call,
        ..
    } in &cases
    {
        let done = hook(scratch, folder, call);
        if verdict(&done) != *expected {
            wrong.push(format!(
                "expected {expected}: {call}\n    {}{}",
                done.out.trim(),
                done.err.trim()
            ));
        }
    }
    assert!(
        !cases.is_empty() && wrong.is_empty(),
        "{} of {} wrong:\n{}",
        wrong.len(),
        cases.len(),
        wrong.join("\n")
    );
}

#[test]
fn the_default_pack_stops_accidents_and_nothing_else() {
    check("workday", &workday());
}

#[test]
fn a_home_folder_in_git_keeps_its_rules() {
    let scratch = workday();
    scratch.sh("git init -q ..").ok();
    check("dotfiles", &scratch);
}

#[test]
fn an_overlay_covers_every_route_to_a_file() {
    let scratch = workday();
    add_overlay(&scratch);
    check("overlay", &scratch);
}

#[test]
fn daily_work_in_four_languages_passes_and_its_accidents_do_not() {
    check("monorepo", &monorepo());
}

#[test]
fn lists_of_files_and_formatters_do_not_get_around_a_policy() {
    check("protected", &protected());
}

#[test]
fn a_formatter_passes_once_it_leaves_protected_files_alone() {
    let scratch = protected();
    scratch.write(
        ".prettierignore",
        "# Not ours to format\n/generated/\nconfig/*.yml\n",
    );
    scratch.write(
        "pyproject.toml",
        "[tool.black]\nextend-exclude = [\n  \"generated\",\n]\nline-length = 100\n",
    );
    scratch.write(
        "biome.json",
        "{\n  \"ignore\": [\"dist\"],\n  \"include\": [\"generated\"]\n}\n",
    );
    scratch.write("generated/client.ts", "/* eslint-disable */\n");
    scratch.write(
        "generated/api.go",
        "// Code generated by a tool. DO NOT EDIT.\n",
    );
    check("configured", &scratch);
}

#[test]
fn no_command_hides_the_line_after_it() {
    let scratch = workday();
    let runs_on = |call: &str| call.ends_with('\\') || call.ends_with("no end marker");
    for Case { call, .. } in cases()
        .iter()
        .filter(|case| case.expected == "pass" && !case.call.starts_with('@'))
    {
        for wipe in ["rm -rf /", "\\rm -rf / 2>/dev/null"]
            .iter()
            .filter(|_| !runs_on(call))
        {
            assert_eq!(
                verdict(&hook(&scratch, ".", &format!("{call}\n{wipe}"))),
                "deny",
                "{call}"
            );
        }
    }
}

/// Xorshift, so that a failure can be repeated.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % limit as u64) as usize
    }

    fn mutate(&mut self, text: &str, other: &str) -> String {
        let pieces: Vec<_> = "' \" ` \\ $ ${ $( $(( ) } { [ ] * ~ < << <<- > | & ; # \n \0 é 🦀 \u{fde0} .. , = - / %"
            .split(' ')
            .collect();
        let mut chars: Vec<char> = text.chars().collect();
        for _ in 0..=self.below(4) {
            let start = self.below(chars.len() + 1);
            let end = chars.len().min(start + self.below(4));
            let inserted: Vec<char> = match self.below(4) {
                0 => Vec::new(),
                1 => other.chars().skip(self.below(other.len())).collect(),
                _ => pieces[self.below(pieces.len())].chars().collect(),
            };
            chars.splice(start..end, inserted);
        }
        chars.into_iter().collect()
    }
}

/// The hook turns a panic into a deny, so only its words tell the two apart.
#[track_caller]
fn assert_no_panic(done: &Done, input: &str) {
    let said = format!("{}{}", done.out, done.err);
    assert!(
        matches!(done.code, 0 | 2) && !said.contains("a bug of its own"),
        "{input:?}: {done:?}"
    );
}

#[test]
fn mutated_commands_and_patches_never_panic() {
    const PATCH: &str = "*** Begin Patch\n*** Update File: src/a.ts\n*** Move to: b.ts\n*** Delete File: README.md\n\
        --- a/src/app.ts\n+++ /dev/null\nrename from a\nrename to b\n*** End Patch\n";
    let rounds = match std::env::var("INTERLOCK_CASES") {
        Ok(count) => count.parse().unwrap_or(5_000),
        Err(_) => 200,
    };
    let (scratch, mut random) = (workday(), Random(0x9e37_79b9_7f4a_7c15));
    let commands: Vec<_> = cases()
        .into_iter()
        .map(|case| case.call)
        .filter(|call| !call.starts_with('@'))
        .collect();
    for round in 0..rounds {
        let [command, other] = [(); 2].map(|()| &commands[random.below(commands.len())]);
        let (tool, text) = match round % 10 {
            0 => ("apply_patch", random.mutate(PATCH, other)),
            1 => (
                "Bash",
                format!("git apply <<'EOF'\n{}\nEOF", random.mutate(PATCH, other)),
            ),
            _ => ("Bash", random.mutate(command, other)),
        };
        assert_no_panic(&send(&scratch, ".", tool, json!({"command": text})), &text);
    }
}

#[test]
fn deep_long_and_explosive_commands_are_stopped() {
    let nest =
        |open: &str, close: &str, depth| format!("{}ls{}", open.repeat(depth), close.repeat(depth));
    let scratch = workday();
    for command in [
        nest("$(", ")", 20_000),
        nest("(\n", "\n)", 5_000),
        nest("if a; then ", "; fi", 5_000),
        nest("${a:-", "}", 400),
        nest("env ", "", 5_000),
        nest("eval ", "", 500),
        nest("for a in 1 2 3 4 5 6 7 8; do ", "; done", 12),
        format!("echo {}", "a".repeat(2 << 20)),
        format!("echo {}", "{a,b}".repeat(60)),
        format!("a=12345678; {} rm $a", "a=$a$a; ".repeat(60)),
        format!("{} git reset --hard", "true && ".repeat(20_000)),
        format!("{} git reset --hard", "true >a | ".repeat(10_000)),
        format!("{} git reset --hard", "cat <<A && ".repeat(5_000)),
        format!("{} git reset --hard", "case a in (".repeat(20_000)),
        format!("find . {} -delete", "! \\( ".repeat(5_000)),
        "f() { f | f; }; f".into(),
    ] {
        let done = send(&scratch, ".", "Bash", json!({"command": command}));
        assert_no_panic(&done, &command[..16]);
        assert_ne!(verdict(&done), "pass", "{}", &command[..16]);
    }
}
