//! `generate`, inside `run` and outside.

mod as_unconfined;

use crate::scratch::restricting;
#[cfg(unix)]
use crate::support::generating::without_bubblewrap;
use crate::support::generating::{POLICY, project};

#[test]
fn a_deny_names_the_command_and_a_wrong_name_is_explained() {
    let scratch = project();
    let request = crate::scratch::request("filesystem.write", "repo://web/gen/a");
    scratch
        .feed(&format!("decide {POLICY} -"), request)
        .exits(1)
        .says("interlock generate");
    scratch.run("generate cod").exits(1).complains("`code`");
    scratch
        .write(POLICY, restricting(vec![]))
        .run("generate")
        .exits(1)
        .complains("names no generator");
}

#[cfg(unix)]
#[test]
fn a_host_that_cannot_confine_runs_the_command_and_says_so() {
    let scratch = project();
    scratch.write("names", "c");
    without_bubblewrap(&scratch, "generate --no-network")
        .exits(1)
        .complains("need confinement");
    without_bubblewrap(&scratch, "generate --sign key")
        .exits(1)
        .complains("need confinement");
    assert!(!scratch.has("web/gen/c"));
    without_bubblewrap(&scratch, "generate")
        .ok()
        .complains("unconfined");
    assert!(scratch.has("web/gen/c"));
    without_bubblewrap(scratch.write("codegen.sh", "exit 7"), "generate")
        .exits(1)
        .complains("failed");
}

#[cfg(target_os = "linux")]
mod confined {
    use serde_json::json;

    use crate::scratch::{Scratch, plain, restricting};
    use crate::support::generating::{CODEGEN, POLICY, add_generator, generating, project};
    use crate::support::ledger::records;

    /// Runs a test with each way to start `generate`.
    fn both_ways(test: impl Fn(&Scratch, &str)) {
        for generate in ["generate", "run -- interlock generate"] {
            test(&project(), generate);
        }
    }

    fn listing(scratch: &Scratch, folder: &str) -> String {
        scratch
            .sh(&format!(
                "cd {folder} && find . -mindepth 1 | cut -c3- | sort | xargs"
            ))
            .out
            .trim()
            .into()
    }

    fn private_copies(scratch: &Scratch) -> String {
        scratch
            .sh("find ~/.interlock/work -name generated -o -name generate.pack")
            .ok()
            .out
    }

    #[test]
    fn new_changed_and_deleted_files_are_published_and_recorded() {
        both_ways(|scratch, generate| {
            scratch
                .write("names", "a c d")
                .write("web/gen/d", "stale")
                .write("web/gen/old/e", "");
            let done = &scratch.run(&format!("{generate} --json")).ok().json()["generated"][0];
            assert_eq!(done["written"], json!(["web/gen/c", "web/gen/d"]));
            assert_eq!(done["removed"], json!(["web/gen/b", "web/gen/old/e"]));
            assert_eq!(listing(scratch, "web"), "app gen gen/a gen/c gen/d");
            assert_eq!(scratch.read("web/gen/d"), "d\n");
            scratch.run(generate).ok().says("0 written, 0 removed");
            assert_eq!(
                records(scratch)
                    .iter()
                    .filter(|record| record["kind"] == "publish")
                    .count(),
                4
            );
        });
    }

    #[test]
    fn the_first_run_makes_the_tree_at_any_depth() {
        for tree in ["gen", "deep/er/gen"] {
            both_ways(|scratch, generate| {
                scratch.write(POLICY, generating("tree", &format!("{tree}/**"), vec![]));
                scratch.write(
                    "codegen.sh",
                    format!("rm -rf {tree} && mkdir -p {tree}/x && cp names {tree}/x/y"),
                );
                scratch.run(generate).ok();
                assert_eq!(listing(scratch, tree), "x x/y");
            });
        }
    }

    #[test]
    fn modes_follow_and_files_and_folders_trade_places() {
        both_ways(|scratch, generate| {
            scratch.sh("mkdir web/gen/empty").ok();
            let script = "cd web/gen && chmod +x a && rm b && mkdir b && touch b/c && rmdir empty && touch empty";
            scratch.write("codegen.sh", script).run(generate).ok();
            scratch
                .sh("cd web/gen && test -x a && test -f b/c && test -f empty")
                .ok();
            scratch
                .write(
                    "codegen.sh",
                    "cd web/gen && chmod -x a && rm -r b && touch b",
                )
                .run(generate)
                .ok();
            scratch.sh("cd web/gen && test ! -x a && test -f b").ok();
        });
    }

    #[test]
    fn a_single_file_or_a_glob_is_all_that_is_published() {
        for (kind, path) in [("file", "web/api.ts"), ("glob", "web/**/*.ts")] {
            both_ways(|scratch, generate| {
                scratch.write(POLICY, generating(kind, path, vec![]));
                scratch.write(
                    "codegen.sh",
                    "cat web/app names > web/new && mv web/new web/api.ts && touch web/stray",
                );
                scratch.run(generate).ok();
                scratch
                    .write("names", "c")
                    .run(generate)
                    .ok()
                    .says("1 written");
                assert_eq!(scratch.read("web/api.ts"), "app\nc");
                scratch
                    .write("codegen.sh", "rm web/api.ts")
                    .run(generate)
                    .ok()
                    .says("1 removed");
                assert_eq!(listing(scratch, "web"), "app gen gen/a gen/b stray");
            });
        }
    }

    #[test]
    fn resources_choose_generators_and_later_ones_see_earlier_output() {
        both_ways(|scratch, generate| {
            let mut policy = generating("tree", "web/gen/**", vec![]);
            add_generator(
                &mut policy,
                "index",
                "tree",
                "docs/**",
                "mkdir -p docs && ls web/gen > docs/index",
            );
            scratch
                .write(POLICY, policy)
                .write("names", "c")
                .run(&format!("{generate} index"))
                .ok();
            assert_eq!(scratch.read("docs/index"), "a\nb\n");
            scratch.run(generate).ok();
            assert_eq!(scratch.read("docs/index"), "c\n");
        });
    }

    #[test]
    fn a_failed_command_or_a_symlink_publishes_nothing() {
        both_ways(|scratch, generate| {
            for (end, why) in [
                ("printf 'no \\033[2Jschema' >&2; exit 7", "schema"),
                ("ln -s ../app web/gen/z", "no symlink"),
                ("mkfifo web/gen/z", "not a regular file"),
                ("touch web/gen/$(printf '\\377')", "not UTF-8"),
            ] {
                scratch
                    .write("names", "c")
                    .write("codegen.sh", format!("{CODEGEN}; {end}"));
                scratch
                    .run(generate)
                    .exits(1)
                    .complains(why)
                    .hides("\u{1b}");
                assert_eq!(listing(scratch, "web/gen"), "a b");
                assert_eq!(private_copies(scratch), "");
            }
        });
    }

    /// A project whose `code` is partly published, and which has another generator that does nothing.
    fn interrupted() -> Scratch {
        let scratch = project();
        let mut policy = generating("tree", "web/gen/**", vec![]);
        add_generator(&mut policy, "other", "tree", "docs/**", "true");
        scratch
            .write(POLICY, policy)
            .write("names", "b c d e f g h i j k l m n o p q r s t u v");
        // Under this limit on the size of files, the ledger takes the removal and not the additions.
        let limited = |arguments| {
            scratch.sh(&format!(
                "trap '' XFSZ; ulimit -f 12; interlock {arguments}"
            ))
        };
        limited("generate code")
            .exits(3)
            .complains("receipts.jsonl");
        assert!(!scratch.has("web/gen/a") && !scratch.has("web/gen/v"));
        limited("generate other").exits(3);
        scratch
    }

    #[test]
    fn an_interrupted_publish_is_finished_by_the_next() {
        let scratch = interrupted();
        scratch
            .run("generate other")
            .ok()
            .says("finished an interrupted publish");
        assert_eq!(listing(&scratch, "web/gen"), scratch.read("names"));
        assert_eq!(private_copies(&scratch), "");
        scratch.run("generate other").ok().hides("interrupted");
    }

    #[test]
    fn damage_to_an_interrupted_publish_is_reported_once() {
        for (damage, code, why) in [
            ("echo x > generate.pack", 1, "copy is damaged"),
            ("rm generate.pack", 1, "copy is damaged"),
            ("echo '[' > generate.json", 3, "cannot be finished"),
        ] {
            let scratch = interrupted();
            scratch
                .sh(&format!(
                    "cd $(dirname ~/.interlock/work/*/generate.json) && {damage}"
                ))
                .ok();
            scratch.run("generate other").exits(code).complains(why);
            assert!(!scratch.has("web/gen/v"));
            assert_eq!(private_copies(&scratch), "");
            scratch.run("generate code").ok();
            assert_eq!(listing(&scratch, "web/gen"), scratch.read("names"));
        }
    }

    #[test]
    fn the_tree_is_read_only_to_the_agent_throughout() {
        let scratch = project();
        scratch.write("turn/.keep", "");
        scratch.write(
            "codegen.sh",
            format!(
                "{CODEGEN}; touch turn/agent; until [ -e turn/generator ]; do sleep 0.02; done"
            ),
        );
        let agent = r#"
            try() { for file in a c new; do if echo x 2> /dev/null > web/gen/$file; then echo breach; fi; done; }
            try; echo a c > names
            interlock generate &
            until [ -e turn/agent ] || ! kill -0 $!; do sleep 0.02; done
            try; echo during: $(ls web/gen); touch turn/generator
            wait $! && try && echo after: $(cat web/gen/*)"#;
        scratch
            .write("agent.sh", agent)
            .run("run -- sh agent.sh")
            .ok()
            .hides("breach")
            .says("during: a b")
            .says("after: a c");
    }

    #[test]
    fn the_generator_has_no_authority_that_the_agent_lacks() {
        for (kind, path) in [
            ("tree", "web/gen/**"),
            ("glob", "web/**/*.ts"),
            ("tree", "gen/**"),
        ] {
            both_ways(|scratch, generate| {
                let rules = vec![
                    plain("frozen", "deny write,delete file repo://web/app"),
                    plain("secret", "deny read file repo://web/.env"),
                ];
                let policy = generating(kind, path, rules);
                let script = "cat web/.env; echo key:$(cat ~/.interlock/receipts.key):; echo socket:$INTERLOCK_SOCKET:
                    for file in web/app .interlock/policy.json ~/outside; do echo x > $file; done; true";
                scratch
                    .write(POLICY, &policy)
                    .write("web/.env", "hunter2")
                    .write("codegen.sh", script);
                scratch
                    .run(generate)
                    .exits(1)
                    .hides("hunter2")
                    .complains("key::")
                    .complains("socket::");
                assert_eq!(
                    (scratch.read("web/app"), scratch.read(POLICY)),
                    ("app\n".into(), policy.to_string())
                );
                assert!(!scratch.has("../outside"));
            });
        }
    }

    #[test]
    fn a_policy_file_is_not_published_even_in_the_generated_tree() {
        both_ways(|scratch, generate| {
            let parent = restricting(vec![plain("frozen", "deny write file repo://web/app")]);
            let mut policy = generating("tree", "web/gen/**", vec![]);
            policy["extends"] = json!(["../web/gen/base.json"]);
            scratch
                .write(POLICY, policy)
                .write("web/gen/base.json", &parent);
            scratch
                .write("codegen.sh", "echo {} > web/gen/base.json")
                .run(generate)
                .exits(1)
                .complains("part of the policy");
            assert_eq!(scratch.read("web/gen/base.json"), parent.to_string());
        });
    }

    #[test]
    fn the_generator_has_no_network_if_the_agent_has_none() {
        let scratch = project();
        let host = std::fs::read_link("/proc/self/ns/net")
            .unwrap()
            .display()
            .to_string();
        scratch
            .write("codegen.sh", "readlink /proc/self/ns/net")
            .run("run -- interlock generate")
            .ok()
            .complains(&host);
        scratch
            .run("run --no-network -- interlock generate")
            .ok()
            .complains("net:")
            .hides(&host);
    }
}
