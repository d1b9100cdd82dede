//! `gate`, and the workflow that runs it.
#![cfg(unix)]

#[cfg(target_os = "linux")]
mod ci;

use serde_json::{Value, json};

use crate::generating::{CODEGEN, POLICY, generating, without_bubblewrap};
use crate::publishing::{TARGET, replacing, stage};
use crate::scratch::{Done, Scratch, merged, plain, restricting, rule, spec};

const MODIFY: &str = "write,delete,rename_from,rename_to";

fn frozen(folder: &str) -> Value {
    plain(folder, &format!("deny {MODIFY} tree repo://{folder}/**"))
}

fn with_policy(policy: Value) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write(POLICY, policy)
        .write("codegen.sh", CODEGEN)
        .write("names", "a b");
    for name in [
        "web/gen/a",
        "web/gen/b",
        "vendor/lib",
        "db/migrations/1",
        "src/main",
    ] {
        scratch.write(name, format!("{}\n", name.rsplit('/').next().unwrap()));
    }
    scratch.commit();
    scratch
}

fn team_rules() -> Vec<Value> {
    let unmerged = json!({"requires": [{"kind": "not_merged"}]});
    vec![
        frozen("vendor"),
        rule(
            "new",
            &format!("allow {MODIFY} tree repo://db/migrations/**"),
            unmerged,
        ),
    ]
}

fn team() -> Scratch {
    with_policy(generating("tree", "web/gen/**", team_rules()))
}

/// Commits what a script does, on a new branch from `main`.
fn change<'s>(scratch: &'s Scratch, script: &str) -> &'s Scratch {
    change_from(scratch, "main", script)
}

fn change_from<'s>(scratch: &'s Scratch, start: &str, script: &str) -> &'s Scratch {
    scratch
        .sh(&format!("git checkout -qB work {start} && {script}"))
        .ok();
    scratch.commit();
    scratch
}

/// Commits what a script does on `main`.
fn advance(scratch: &Scratch, script: &str) {
    scratch
        .sh(&format!("git checkout -q main && {script}"))
        .ok();
    scratch.commit();
}

/// A script that writes a file. It is kept outside the project until then.
fn saving(scratch: &Scratch, path: &str, content: impl ToString) -> String {
    scratch.write("../saved", content);
    format!("cp ../saved {path}")
}

fn gate(scratch: &Scratch, flags: &str) -> Done {
    scratch.run(&format!("gate --base main {flags}"))
}

/// Each finding, as "PATH CHANGE WAY".
fn findings(done: Done) -> Vec<String> {
    let line = |found: &Value| {
        ["path", "change", "passed_by"]
            .map(|key| found[key].as_str().unwrap_or("-"))
            .join(" ")
    };
    done.json()["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect()
}

#[test]
fn every_kind_of_change_is_judged_and_an_approval_passes_it() {
    let scratch = team();
    gate(&scratch, "").ok().says("0 paths changed");
    gate(
        change(
            &scratch,
            "echo x >> src/main && ln -s main src/link && touch vendored",
        ),
        "",
    )
    .ok();
    for (script, finding) in [
        ("echo x >> vendor/lib", "vendor/lib modified"),
        ("mkdir vendor/a && touch vendor/a/b", "vendor/a/b added"),
        ("rm vendor/lib", "vendor/lib deleted"),
        ("chmod +x vendor/lib", "vendor/lib re-moded"),
        ("mv vendor/lib src", "vendor/lib deleted"),
        ("mv src/main vendor", "vendor/main added"),
        ("ln -sf ../src/main vendor/lib", "vendor/lib modified"),
        ("touch 'vendor/é \"q\" *%\\'", "vendor/é \"q\" *%\\ added"),
    ] {
        change(&scratch, script);
        assert_eq!(
            findings(gate(&scratch, "--json").exits(1)),
            [format!("{finding} -")]
        );
        assert_eq!(
            findings(gate(&scratch, "--json --approved-by ada").ok()),
            [format!("{finding} approved")]
        );
    }
    scratch
        .sh("interlock gate --base main --approved-by ' '")
        .exits(1)
        .says("to pass: revert it");
    scratch
        .sh("git checkout -q main && cd src && interlock gate --base main --head work")
        .exits(1);
}

#[test]
fn a_link_cannot_take_the_place_of_a_protected_folder() {
    let scratch = with_policy(restricting(vec![frozen("later/on")]));
    let submodule =
        "mkdir later && git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),later";
    for script in [
        "ln -s src later",
        "mkdir later && ln -s ../src later/on",
        submodule,
    ] {
        gate(change(&scratch, script), "")
            .exits(1)
            .says("rule `later/on`");
    }
}

#[test]
fn a_rule_on_renames_alone_stops_renames_alone() {
    let scratch = with_policy(restricting(vec![plain(
        "stay",
        "deny rename_from tree repo://src/**",
    )]));
    gate(change(&scratch, "rm src/main"), "").ok();
    assert_eq!(
        findings(gate(change(&scratch, "mv src/main ."), "--json").exits(1)),
        ["src/main renamed-away -"]
    );
}

#[test]
fn only_what_is_not_on_the_base_passes_as_not_merged() {
    let scratch = team();
    let added = change(&scratch, "echo 2 > db/migrations/2");
    assert_eq!(
        findings(gate(added, "--json").ok()),
        ["db/migrations/2 added not-merged"]
    );
    for script in [
        "echo x >> 1",
        "rm 1",
        "mv 1 0",
        "chmod +x 1",
        "ln -s ../../src/main 2",
    ] {
        gate(
            change(&scratch, &format!("cd db/migrations && {script}")),
            "",
        )
        .exits(1);
    }
    advance(&scratch, "echo applied > db/migrations/2");
    gate(
        change_from(&scratch, "main~", "echo other > db/migrations/2"),
        "",
    )
    .exits(1)
    .says("add a new one");
}

#[test]
fn another_actor_has_its_own_rules() {
    let bot = rule(
        "update",
        &format!("allow {MODIFY} tree repo://vendor/**"),
        json!({"actor": "bot"}),
    );
    let scratch = with_policy(restricting(vec![frozen("vendor"), bot]));
    gate(change(&scratch, "echo x >> vendor/lib"), "").exits(1);
    gate(&scratch, "--actor bot").ok();
    gate(&scratch, "--actor bott").exits(3).says("`bot`");
    gate(change(&scratch, "echo x >> src/main"), "--actor bot")
        .exits(1)
        .says("no rule matches");
}

mod published {
    use super::*;

    fn ship(path: &str) -> Value {
        rule(
            "ship",
            &format!("allow publish tree repo://{path}/**"),
            json!({"actor": "bot"}),
        )
    }

    fn editable() -> Value {
        plain("edit", "allow modify file repo://web/gen/b")
    }

    #[test]
    fn what_only_the_broker_may_write_in_a_run_is_stopped_without_a_deny() {
        let scratch = with_policy(restricting(vec![editable(), ship("web"), frozen("vendor")]));
        for script in [
            "echo x >> web/gen/a",
            "touch web/new",
            "rm web/gen/a",
            "rm -r web && ln -s src web",
        ] {
            gate(change(&scratch, script), "")
                .exits(1)
                .says("rule `ship`: only the broker");
            gate(&scratch, "--approved-by ada").ok();
        }
        gate(
            change(&scratch, "echo x >> web/gen/b && echo x >> src/main"),
            "",
        )
        .ok();
        #[cfg(target_os = "linux")]
        crate::confinement::inside(
            &scratch,
            &[],
            "! touch web/gen/a && ! touch web/new && touch web/gen/b",
        )
        .ok();
    }

    #[test]
    fn opening_it_to_hand_edits_is_a_loosening() {
        let scratch = with_policy(restricting(vec![editable(), ship("web")]));
        let becomes = |rules| {
            gate(
                change(&scratch, &saving(&scratch, POLICY, restricting(rules))),
                "",
            )
        };
        let wider = plain("edit", "allow modify tree repo://web/gen/**");
        for rules in [
            vec![],
            vec![ship("web/gen")],
            vec![frozen("web/gen")],
            vec![wider, ship("web")],
        ] {
            becomes(rules).exits(1).says("Could be edited by hand");
        }
        for rules in [
            vec![frozen("web")],
            vec![ship("web")],
            vec![editable(), ship("web"), frozen("src")],
        ] {
            becomes(rules).ok();
        }
    }
}

mod signed {
    use super::*;

    fn project() -> Scratch {
        let scratch = with_policy(restricting(vec![]));
        scratch
            .sh("for key in key other; do ssh-keygen -q -t ed25519 -N '' -C '' -f ../$key; done")
            .ok();
        let policy = |key: &str| {
            let requires = json!([{"kind": "signed_by", "keys": [scratch.read(&format!("../{key}.pub")).trim()]}]);
            let ship = rule(
                "ship",
                "allow publish tree repo://out/**",
                json!({"actor": "bot", "requires": requires}),
            );
            restricting(vec![frozen("out"), ship])
        };
        scratch
            .write("../key.json", policy("key"))
            .write("../other.json", policy("other"));
        scratch
            .write(".gitignore", "candidate*")
            .write(TARGET, "one");
        advance(&scratch, &format!("cp ../key.json {POLICY}"));
        scratch
    }

    fn publishing(scratch: &Scratch, name: &str, [old, new]: [&str; 2], key: &str) -> String {
        stage(
            scratch,
            name,
            new,
            merged(replacing(old), json!({"upstream": []})),
        );
        format!("interlock publish ../{key}.json {name}.json --sign ../{key}")
    }

    #[test]
    fn a_record_passes_exactly_the_bytes_that_were_published() {
        let scratch = project();
        let publish = publishing(&scratch, "candidate", ["one", "two"], "key");
        assert_eq!(
            findings(gate(change(&scratch, &publish), "--json").ok()),
            [format!("{TARGET} modified signed")]
        );
        let again = publishing(&scratch, "candidate2", ["two", "three"], "key");
        gate(change(&scratch, &format!("{publish} && {again}")), "").ok();

        let forge = "for f in .interlock/published/*; do sed s/false/true/ $f > ../t && mv ../t $f; done; chmod +x $T";
        for after in [
            "echo x >> $T",
            "chmod +x $T",
            "cp $T out/b",
            "rm $T && ln -s two $T",
            "rm -r .interlock/published",
            forge,
        ] {
            gate(
                change(&scratch, &format!("T={TARGET} && {publish} && {after}")),
                "",
            )
            .exits(1)
            .says("--sign KEY");
        }
        gate(
            change(&scratch, &format!("printf two > {TARGET} && {again}")),
            "",
        )
        .exits(1);
        gate(
            change(
                &scratch,
                &publishing(&scratch, "candidate", ["one", "two"], "other"),
            ),
            "",
        )
        .exits(1);
    }

    #[test]
    fn a_record_counts_once() {
        let scratch = project();
        let publish = publishing(&scratch, "candidate", ["one", "two"], "key");
        advance(
            &scratch,
            &format!("{publish} && cp -r .interlock/published ../records"),
        );
        advance(
            &scratch,
            &publishing(&scratch, "candidate", ["two", "one"], "key"),
        );
        let replay = format!(
            "printf two > {TARGET} && mkdir -p .interlock/published && cp ../records/* .interlock/published/"
        );
        gate(change(&scratch, &replay), "").exits(1);
        gate(change(&scratch, &format!("{replay}copy.json")), "").exits(1);
        gate(
            change_from(&scratch, "main~2", &format!("{replay} && touch src/a")),
            "",
        )
        .exits(1);
        gate(change(&scratch, "rm -r .interlock/published"), "")
            .exits(1)
            .says("cannot be used again");
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn run_signs_what_it_generates() {
        let scratch = project();
        let signed_by = json!({"kind": "signed_by", "keys": [scratch.read("../key.pub").trim()]});
        let requires = json!([{"kind": "generated_by", "command": "sh codegen.sh"}, signed_by]);
        let make = rule(
            "make",
            "allow publish tree repo://web/gen/**",
            json!({"actor": "bot", "requires": requires}),
        );
        advance(
            &scratch,
            &saving(&scratch, POLICY, restricting(vec![frozen("web/gen"), make])),
        );
        change(
            &scratch,
            "echo a c > names && interlock run --sign ../key -- interlock generate",
        );
        assert_eq!(
            findings(gate(&scratch, "--json").ok()),
            ["web/gen/b deleted signed", "web/gen/c added signed"]
        );
    }
}

#[test]
fn nothing_is_regenerated_unasked_or_unconfined() {
    let scratch = team();
    change(
        &scratch,
        "echo 'touch ~/ran' > codegen.sh && echo x > web/gen/a",
    );
    gate(&scratch, "").exits(1).says("--regenerate");
    without_bubblewrap(&scratch, "gate --base main --regenerate")
        .exits(1)
        .says("confine");
    gate(&scratch, "--regenerate").exits(1);
    assert!(!scratch.has("../ran"));
}

#[cfg(target_os = "linux")]
mod regenerated {
    use super::*;
    use crate::generating::add_generator;
    use crate::scratch::finish;

    #[test]
    fn what_the_command_makes_from_the_heads_sources_passes() {
        let scratch = team();
        change(
            &scratch,
            "echo a c > names && echo ' && chmod +x web/gen/a' >> codegen.sh && interlock generate",
        );
        // Neither the work tree nor the repository has a part in it.
        scratch
            .sh("git checkout -q main && echo dirty > names")
            .ok();
        let state = || {
            scratch
                .sh("git status --porcelain --ignored; git count-objects; ls ~/.interlock/work")
                .out
        };
        let before = state();
        let expected = [
            "web/gen/a re-moded regenerated",
            "web/gen/b deleted regenerated",
            "web/gen/c added regenerated",
        ];
        assert_eq!(
            findings(gate(&scratch, "--head work --regenerate --json").ok()),
            expected
        );
        assert_eq!(state(), before);
    }

    #[test]
    fn nothing_else_passes_even_if_the_command_leaves_it_alone() {
        let scratch = team();
        advance(
            &scratch,
            "echo 'for name in $(cat names); do [ -e web/gen/$name ] || echo $name > web/gen/$name; done' > codegen.sh",
        );
        gate(change(&scratch, "echo edited > web/gen/a"), "--regenerate")
            .exits(1)
            .says("| -a")
            .says("| +edited");
        for script in [
            "touch web/gen/extra",
            "rm web/gen/a",
            "chmod +x web/gen/a",
            "mv web/gen/a web/gen/c",
            "ln -sf ../../src/main web/gen/a",
            "rm web/gen/a && mkdir web/gen/a && touch web/gen/a/b",
            "mv web/gen web/real && ln -s real web/gen",
            "mv web real && ln -s real web",
            "touch web/gen/$(printf '\\377')",
            "mkdir web/gen/node_modules && touch web/gen/node_modules/a",
        ] {
            gate(change(&scratch, script), "--regenerate")
                .exits(1)
                .says("RESULT: FAIL");
            gate(&scratch, "--regenerate --approved-by ada").ok();
        }
    }

    #[test]
    fn a_file_may_become_a_folder() {
        let scratch = team();
        let script = "echo 'cd web/gen && mv a old && mkdir a && mv old a' > codegen.sh && interlock generate";
        gate(change(&scratch, script), "--regenerate")
            .ok()
            .says("2 protected");
    }

    #[test]
    fn the_command_may_set_git_up_in_its_own_checkout() {
        let scratch = team();
        change(
            &scratch,
            "echo 'git config core.hooksPath hooks; echo c > web/gen/c' > codegen.sh; echo c > web/gen/c",
        );
        gate(&scratch, "--regenerate").ok();
    }

    #[test]
    fn the_command_is_the_bases_and_has_to_work_in_a_clean_checkout() {
        let scratch = team();
        let own = "sed -i 's,sh codegen.sh,touch web/gen/c,' .interlock/policy.json && interlock generate";
        assert_eq!(
            findings(gate(change(&scratch, own), "--regenerate --json").exits(1)),
            ["web/gen/c added -"]
        );
        change(
            &scratch,
            "echo x > tool && echo tool > .gitignore && echo 'cp tool web/gen/c' > codegen.sh && interlock generate",
        );
        gate(&scratch, "--regenerate")
            .exits(1)
            .says("work in a clean checkout")
            .says("cannot stat");
    }

    #[test]
    fn files_globs_and_editable_files_in_the_tree_work_too() {
        let mut policy = generating(
            "tree",
            "web/gen/**",
            vec![plain("config", "allow write file repo://web/gen/b")],
        );
        add_generator(
            &mut policy,
            "version",
            "file",
            "VERSION",
            "cp web/gen/a VERSION",
        );
        add_generator(
            &mut policy,
            "types",
            "glob",
            "**/*.pb",
            "cp names src/names.pb",
        );
        let scratch = with_policy(policy);
        change(
            &scratch,
            "echo new > web/gen/b && echo 'cp web/gen/b web/gen/a' > codegen.sh && interlock generate",
        );
        assert_eq!(
            findings(gate(&scratch, "--regenerate --json").ok()).len(),
            3
        );
        change_from(&scratch, "work", "touch src/mine.pb && echo x > VERSION");
        assert_eq!(
            findings(gate(&scratch, "--regenerate --json").exits(1))[..2],
            ["VERSION added -", "src/mine.pb added -"]
        );
    }

    #[test]
    fn a_teams_everyday_policy_works_end_to_end() {
        let mut policy = restricting(vec![
            team_rules().remove(1),
            rule(
                "lockfile",
                &format!("deny {MODIFY} file repo://Cargo.lock"),
                json!({"hook_only": true}),
            ),
            rule(
                "push-main",
                "ask push,force_push branch repo://branch/main",
                json!({}),
            ),
            plain("keep-infra", "deny execute command terraform ** destroy"),
        ]);
        add_generator(&mut policy, "client", "tree", "web/gen/**", "pnpm codegen");
        let scratch = with_policy(policy);
        scratch
            .write("../bin/pnpm", "#!/bin/sh\nsh $1.sh\n")
            .sh("chmod +x ../bin/pnpm")
            .ok();
        let agent = "set -e; git checkout -qb work
            for file in web/gen/a db/migrations/1; do if echo x >> $file; then exit 9; fi; done
            echo a b c > names; interlock generate client
            echo 2 > db/migrations/2; echo lock > Cargo.lock
            git add -A; git commit -qm work";
        let with_pnpm =
            |command: &str| scratch.sh(&format!("PATH=~/bin:$PATH interlock {command}"));
        scratch.write("../agent.sh", agent);
        with_pnpm("run -- sh ../agent.sh").ok();
        let found = findings(with_pnpm("gate --base main --regenerate --json").ok());
        assert_eq!(
            found,
            [
                "db/migrations/2 added not-merged",
                "web/gen/c added regenerated"
            ]
        );
    }

    #[test]
    fn the_example_tells_its_story() {
        let demo = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../examples/generated-files/demo.sh"
        );
        finish(&mut Scratch::new().command(demo), String::new())
            .ok()
            .says("RESULT: PASS")
            .says("RESULT: FAIL");
    }
}

mod policy {
    use super::*;

    fn freezing(folders: &[&str]) -> Value {
        restricting(folders.iter().map(|folder| frozen(folder)).collect())
    }

    #[test]
    fn only_a_tightening_passes_without_approval() {
        let scratch = with_policy(freezing(&["vendor"]));
        let tighten = saving(&scratch, POLICY, freezing(&["vendor", "src"]));
        gate(
            change(&scratch, &format!("{tighten} && echo x >> src/main")),
            "",
        )
        .ok()
        .says("lets nothing more through");
        gate(change(&scratch, &format!("echo >> {POLICY}")), "")
            .ok()
            .lacks("policy");
        for (script, why) in [
            (
                saving(&scratch, POLICY, freezing(&["src"])),
                "Newly allowed",
            ),
            (format!("rm {POLICY}"), "removes the policy"),
            (format!("echo x >> {POLICY}"), "breaks the policy"),
            (
                format!("ln -sf ../../saved {POLICY}"),
                "leads out of the repository",
            ),
        ] {
            change(&scratch, &script);
            for format in ["text", "markdown", "github"] {
                gate(&scratch, &format!("--format {format}"))
                    .exits(1)
                    .says("To pass, have someone");
            }
            gate(&scratch, "--approved-by ada").ok().says(why);
        }
    }

    #[test]
    fn the_change_that_adds_it_passes_if_it_loads() {
        let scratch = with_policy(json!({}));
        advance(&scratch, &format!("git rm -q {POLICY}"));
        gate(change(&scratch, "touch a"), "").ok().says("no policy");
        gate(&scratch, "--policy polciy.json")
            .exits(3)
            .says("has no polciy.json");
        let add = saving(&scratch, POLICY, spec(vec![frozen("vendor")], json!({})));
        gate(
            change(
                &scratch,
                &format!("mkdir .interlock && {add} && touch vendor/a"),
            ),
            "",
        )
        .ok()
        .says("adds the policy");
        gate(&scratch, &format!("--policy {POLICY} --generated only")).ok();
        gate(
            change(&scratch, &format!("mkdir .interlock && echo x > {POLICY}")),
            "",
        )
        .exits(1);
    }

    #[test]
    fn the_default_deny_does_not_stop_a_tightening() {
        let allowing = |uri| {
            spec(
                vec![plain("edit", &format!("allow write tree repo://{uri}"))],
                json!({}),
            )
        };
        let scratch = with_policy(allowing("src/**"));
        gate(
            change(&scratch, &saving(&scratch, POLICY, allowing("src/app/**"))),
            "",
        )
        .ok();
        gate(change(&scratch, "touch other"), "").exits(1);
    }

    #[test]
    fn a_broken_base_passes_only_what_is_approved() {
        let scratch = with_policy(json!({}));
        gate(
            change(&scratch, &saving(&scratch, POLICY, freezing(&[]))),
            "",
        )
        .exits(3)
        .says("approve");
        gate(&scratch, "--approved-by ada")
            .ok()
            .says("nothing was judged");
    }

    #[test]
    fn parents_and_links_are_read_from_the_base_and_their_edits_count() {
        let child = spec(vec![], json!({"extends": ["../common.json"]}));
        for link in [
            format!("cp ../child {POLICY}"),
            format!("ln -sf ../common.json {POLICY}"),
        ] {
            let scratch = with_policy(freezing(&["vendor"]));
            advance(&scratch, &format!("cp {POLICY} common.json"));
            advance(scratch.write("../child", &child), &link);
            let loosen = saving(&scratch, "common.json", freezing(&[]));
            let done = gate(change(&scratch, &format!("{loosen} && touch vendor/a")), "");
            done.exits(1).says("loosens").says("FAIL vendor/a");
            gate(change(&scratch, "rm common.json"), "").exits(1);
            // The branch left before the file had a part in the policy.
            gate(change_from(&scratch, "main~", &loosen), "")
                .exits(1)
                .says("loosens");
        }
    }

    #[test]
    fn being_behind_is_no_loosening_and_no_shelter() {
        let scratch = with_policy(freezing(&["vendor"]));
        advance(
            &scratch,
            &format!(
                "touch vendor/new && {}",
                saving(&scratch, POLICY, freezing(&["vendor", "db"]))
            ),
        );
        gate(change_from(&scratch, "main~", "touch src/a"), "")
            .ok()
            .says("1 path changed");
        gate(change_from(&scratch, "main~", "touch db/a"), "").exits(1);
        gate(
            change_from(
                &scratch,
                "main~",
                &saving(&scratch, POLICY, freezing(&["vendor", "web"])),
            ),
            "",
        )
        .ok();
    }

    #[test]
    fn an_edit_is_judged_by_what_the_merge_would_leave() {
        let (open, close) = (
            plain("open", "allow write tree repo://web/gen/**"),
            frozen("web"),
        );
        let text = |rules| format!("{:#}", restricting(rules));
        let scratch = with_policy(json!({}));
        advance(
            &scratch,
            &saving(&scratch, POLICY, text(vec![frozen("vendor")])),
        );
        advance(
            &scratch,
            &saving(&scratch, POLICY, text(vec![frozen("vendor"), close])),
        );
        change_from(
            &scratch,
            "main~",
            &saving(&scratch, POLICY, text(vec![open, frozen("vendor")])),
        );
        scratch.run("gate --base main~").ok();
        gate(&scratch, "").exits(1).says("loosens").says("web/gen");
    }
}

#[test]
fn a_second_merge_base_hides_nothing() {
    for (older, newer) in [("vendor/lib", "src/main"), ("src/main", "vendor/lib")] {
        let scratch = team();
        let script = format!(
            "set -e; git tag start
            git checkout -qb side; echo x >> {older}; GIT_COMMITTER_DATE='2001-01-01 0:00Z' git commit -qam side
            git checkout -q main; echo x >> {newer}; git commit -qam main
            git checkout -qb work; git merge -q side -m work
            git checkout -q main; git merge -q side -m again; git checkout -q work"
        );
        scratch.sh(&script).ok();
        gate(&scratch, "").ok().says("0 paths changed");
        gate(
            change_from(&scratch, "work", "git checkout -q start vendor"),
            "",
        )
        .exits(1)
        .says("vendor/lib");
    }
}

#[test]
fn a_shallow_clone_is_told_what_to_fetch() {
    let scratch = team();
    change(&scratch, "touch a");
    let clone = |flags: &str| {
        let gate = "interlock gate --base refs/remotes/origin/main";
        scratch
            .sh(&format!(
                "rm -rf ../c; git clone -q --depth 1 {flags} file://$PWD ../c && cd ../c && {gate}"
            ))
            .exits(3)
    };
    clone("--no-single-branch").says("`git fetch --unshallow`");
    let fetch = "git fetch --unshallow origin main:refs/remotes/origin/main";
    clone("").says(fetch);
    scratch
        .sh(&format!(
            "cd ../c && {fetch} && interlock gate --base origin/main"
        ))
        .ok();
    scratch
        .sh("cd .. && interlock gate --base main")
        .exits(3)
        .says("not in a git repository");
}

#[test]
fn hostile_text_is_only_text_in_every_format() {
    let hostile = "\u{1b}[2J\r\n::stop-commands::x,`|<b>@team %0A\u{202e}";
    let scratch = with_policy(restricting(vec![merged(
        frozen("vendor"),
        json!({"reason": hostile}),
    )]));
    let path = format!("vendor/{hostile}");
    scratch.sh("git checkout -qb work").ok();
    scratch.write(&path, "").commit();
    let report = |format| {
        let done = gate(&scratch, &format!("--format {format}")).exits(1);
        done.lacks("\u{1b}")
            .lacks("\r")
            .lacks("\u{202e}")
            .lacks("\n::stop")
    };
    assert_eq!(report("json").json()["findings"][0]["path"], path);
    assert_eq!(report("text").out.lines().count(), 3);
    let shown = r"\u{1b}[2J\r\n::stop-commands::x,`\|<b>@team %0A\u{202e}";
    let why = shown.replace('`', "\"");
    report("markdown").says(&format!(
        "| FAIL | `` vendor/{shown} `` | added | `rule \"vendor\": {why}` |"
    ));
    let file = r"vendor/\u{1b}[2J\r\n%3A%3Astop-commands%3A%3Ax%2C`|<b>@team %250A\u{202e}";
    assert_eq!(
        report("github")
            .says(&format!("::error file={file},title=Interlock::"))
            .out
            .lines()
            .count(),
        2
    );
}
