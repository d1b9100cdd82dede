//! A generator does what it would do unconfined, or `generate` says what stopped it.
#![cfg(target_os = "linux")]

use crate::scratch::{Scratch, plain};
use crate::support::generating::{POLICY, generating, project};
use crate::support::ledger::records;

const SUPERVISED: [&str; 2] = ["generate", "run -- interlock generate"];
const MOUNTED: &str = "generate --tier mounts";
/// `mv` would copy where the kernel refuses to rename.
const RENAME: &str =
    r#"set -e; rename() { perl -e 'rename($ARGV[0], $ARGV[1]) or die "$!\n"' "$@"; }"#;

fn generated_by(kind: &str, path: &str, script: &str) -> Scratch {
    let scratch = project();
    let frozen = ["web/frozen", "lib/frozen"];
    let rules = frozen.map(|file| {
        plain(
            &file.replace('/', "-"),
            &format!("deny write,delete file repo://{file}"),
        )
    });
    for file in frozen {
        scratch.write(file, "frozen");
    }
    scratch
        .write(POLICY, generating(kind, path, rules.into()))
        .write("web/parts/part", "part")
        .write("node_modules/old/index.js", "old")
        .write("web/large", "x".repeat(5 << 20))
        .write("codegen.sh", format!("{RENAME}\n{script}"));
    scratch
}

fn tree(scratch: &Scratch) -> String {
    let list =
        "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} ';' | sort";
    scratch.sh(list).ok().out
}

fn check_same_tree(ways: &[&str], kind: &str, path: &str, script: &str) {
    let unconfined = generated_by(kind, path, script);
    unconfined.sh("sh codegen.sh").ok();
    for generate in ways {
        let scratch = generated_by(kind, path, script);
        scratch.run(generate).ok();
        assert_eq!(tree(&scratch), tree(&unconfined), "{generate}: {script}");
    }
}

#[test]
fn output_is_renamed_from_a_temporary_folder() {
    for temporary in ["$(mktemp -d)", ".t", "web/.t", "web/parts/.t"] {
        let start = format!("t={temporary}; mkdir -p $t/all; echo new | tee $t/one > $t/all/c");
        let file = format!("{start}; rename $t/one web/api.ts; rm -r $t");
        check_same_tree(&SUPERVISED, "file", "web/api.ts", &file);
        let folder = format!("{start}; rename web/gen $t/old; rename $t/all web/gen; rm -r $t");
        check_same_tree(&SUPERVISED, "tree", "web/gen/**", &folder);
    }
}

#[test]
fn files_beside_the_output_are_made_replaced_and_removed() {
    for script in [
        "echo new > \"web/it's\nnew\"; mkdir -p web/new/empty; chmod +x web/app",
        "sed -i s/app/other/ web/app; echo more >> web/large; echo more >> web/parts/part",
        "rm web/app; mkdir web/app; echo new > web/app/new",
        "rename web/app web/renamed",
    ] {
        let script = format!("{script}; cat names > web/api.ts");
        for (kind, path) in [("file", "web/api.ts"), ("glob", "web/**/*.ts")] {
            check_same_tree(&[SUPERVISED[1], MOUNTED], kind, path, &script);
        }
    }
    let links = "rm web/app; ln -s parts web/app; ln -s nowhere web/link; cat names > web/api.ts";
    check_same_tree(&[SUPERVISED[1], MOUNTED], "file", "web/api.ts", links);
}

#[test]
fn folders_and_large_files_beside_the_output_are_too() {
    for script in [
        "rm -r web/parts web/large",
        "rename web/parts web/pieces; rename web/large web/big",
        "echo small > web/t; rename web/t web/large",
        "rm web/parts/part; mkdir web/t; echo new > web/t/new; rename web/t web/parts",
    ] {
        let script = format!("{script}; cat names > web/api.ts");
        check_same_tree(&SUPERVISED, "file", "web/api.ts", &script);
    }
    check_same_tree(
        &SUPERVISED,
        "glob",
        "web/**/*.ts",
        "rm -r web/parts; cat names > web/api.ts",
    );
    let install =
        "rm -r node_modules; mkdir -p node_modules/new; echo new > node_modules/new/index.js";
    check_same_tree(
        &SUPERVISED,
        "file",
        "api.ts",
        &format!("{install}; cp names api.ts"),
    );
}

#[test]
fn a_refusal_that_the_generator_ignores_fails_it() {
    for (ways, attempt, named) in [
        (&SUPERVISED[..], "echo x > lib/frozen", "lib/frozen"),
        (&[MOUNTED], "echo x > lib/frozen", "lib/frozen"),
        (&[SUPERVISED[1], MOUNTED], "echo x > web/frozen", "frozen"),
        (&[SUPERVISED[1], MOUNTED], "rm web/frozen", "frozen"),
        (
            &[MOUNTED],
            "touch /tmp/t; rename /tmp/t web/gen/c",
            "cross-device",
        ),
    ] {
        for generate in ways {
            let scratch = generated_by(
                "tree",
                "web/gen/**",
                &format!("({attempt}) || true; echo x > web/gen/a"),
            );
            scratch
                .run(generate)
                .exits(1)
                .complains("the sandbox kept")
                .complains(named);
            let contents = ["web/gen/a", "web/frozen", "lib/frozen"].map(|file| scratch.read(file));
            assert_eq!(contents, ["a\n", "frozen", "frozen"]);
        }
    }
}

#[test]
fn a_write_outside_fails_only_a_generator_that_wrote_nothing() {
    let attempt = "touch ~/statistics 2> /dev/null || true";
    let scratch = generated_by("tree", "web/gen/**", attempt);
    scratch
        .run("generate")
        .exits(1)
        .complains("statistics, which needs `--writable`");
    scratch
        .run(MOUNTED)
        .ok()
        .complains("wrote none of its files");
    scratch.write("codegen.sh", format!("{attempt}; echo a > web/gen/a"));
    scratch
        .run("generate")
        .ok()
        .complains("warning:")
        .complains("statistics");
}

#[test]
fn colours_are_kept_only_where_ours_are_shown() {
    for (end, code) in [("true", 0), ("false", 1)] {
        let script = format!(r"printf '\033[90mgrey\033[2J\033[0m text\n'; {end}");
        let scratch = generated_by("tree", "web/gen/**", &script);
        for generate in SUPERVISED {
            scratch
                .run(generate)
                .exits(code)
                .complains("grey text")
                .hides("\u{1b}")
                .hides("[90m");
            scratch
                .sh(&format!("CLICOLOR_FORCE=1 interlock {generate}"))
                .exits(code)
                .complains("\u{1b}[90mgrey\u{1b}[0m text")
                .hides("[2J");
        }
    }
}

#[test]
fn many_files_are_published_within_the_usual_limit_on_descriptors() {
    let script = "rm -r web/gen; for n in $(seq 700); do echo web/gen/$n; done | xargs mkdir -p
        for n in $(seq 700); do cat names > web/gen/$n/index; echo $n > web/gen/file$n; done";
    let scratch = generated_by("tree", "web/gen/**", script);
    scratch
        .sh("ulimit -n 1024; interlock generate")
        .ok()
        .says("1400 written, 2 removed");
    assert_eq!(
        scratch.read("web/gen/700/index") + &scratch.read("web/gen/file99"),
        "a b99\n"
    );
    assert_eq!(records(&scratch).len(), 1_402);
    scratch.run("report").ok();
}

#[test]
fn generate_acts_on_the_work_tree_that_it_is_called_in() {
    for tier in ["supervisor", "mounts"] {
        let scratch = project();
        scratch.commit();
        scratch.sh("git worktree add -q ../outside -b outside").ok();
        let inside = |script: &str| {
            scratch
                .write("../agent.sh", script)
                .run(&format!("run --tier {tier} -- sh ../agent.sh"))
        };
        inside("git worktree add -q .trees/w -b w && cd .trees/w/web && echo c > ../names && interlock generate").ok();
        assert!(scratch.has(".trees/w/web/gen/c") && !scratch.has(".trees/w/web/gen/a"));
        for dir in ["../outside", "/tmp"] {
            inside(&format!("echo c > names; cd {dir} && interlock generate"))
                .exits(1)
                .complains("in no work tree");
        }
        assert!(!scratch.has("web/gen/c") && !scratch.has("../outside/web/gen/c"));
    }
}

#[test]
fn a_folder_that_passes_for_a_work_tree_keeps_its_protection() {
    let scratch = project();
    let frozen = plain("frozen", "deny write,delete file repo://lib/web/gen/c");
    scratch
        .write(POLICY, generating("tree", "web/gen/**", vec![frozen]))
        .commit();
    scratch
        .sh("git worktree add -q lib -b lib && echo c > lib/names")
        .ok();
    scratch
        .write("agent.sh", "cd lib && interlock generate")
        .run("run -- sh agent.sh")
        .exits(1)
        .complains("outside its work tree");
    assert!(!scratch.has("lib/web/gen/c"));
}
