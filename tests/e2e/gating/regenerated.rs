//! `gate --regenerate`.

use serde_json::json;

use super::project::{
    MODIFY, advance, change, change_from, findings, gate, team, team_rules, with_policy,
};
use crate::scratch::{Scratch, finish, plain, restricting, rule};
use crate::support::generating::{add_generator, generating};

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
    let script =
        "echo 'cd web/gen && mv a old && mkdir a && mv old a' > codegen.sh && interlock generate";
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
    let own =
        "sed -i 's,sh codegen.sh,touch web/gen/c,' .interlock/policy.json && interlock generate";
    assert_eq!(
        findings(gate(change(&scratch, own), "--regenerate --json").exits(1)),
        ["web/gen/c added -"]
    );
    change(
        &scratch,
        "echo x > tool && echo 'cp tool web/gen/c' > codegen.sh && interlock generate && rm tool",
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
    let with_pnpm = |command: &str| scratch.sh(&format!("PATH=~/bin:$PATH interlock {command}"));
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
