//! Signed records of publishes.

use serde_json::{Value, json};

use super::project::{advance, change, change_from, findings, frozen, gate, saving, with_policy};
use crate::scratch::{Scratch, merged, restricting, rule, spec};
use crate::support::generating::POLICY;
use crate::support::publishing::{TARGET, replacing, stage};

fn project() -> Scratch {
    let scratch = with_policy(restricting(vec![]));
    scratch
        .sh("for key in key other; do ssh-keygen -q -t ed25519 -N '' -C '' -f ../$key; done")
        .ok();
    let policy = |key: &str| {
        let requires =
            json!([{"kind": "signed_by", "keys": [scratch.read(&format!("../{key}.pub")).trim()]}]);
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

#[test]
fn only_an_authentic_record_may_be_added_among_the_records() {
    let scratch = project();
    let mut policy: Value = serde_json::from_str(&scratch.read("../key.json")).unwrap();
    let keep = restricting(vec![merged(frozen(".interlock"), json!({"id": "keep"}))]);
    for list in ["rules", "resources"] {
        policy[list]
            .as_array_mut()
            .unwrap()
            .push(keep[list][0].clone());
    }
    advance(
        &scratch,
        &saving(
            &scratch,
            POLICY,
            policy.to_string().replace("\".interlock\"", "\"own\""),
        ),
    );
    let publish = publishing(&scratch, "candidate", ["one", "two"], "key");
    gate(change(&scratch, &publish), "").ok();
    for stray in [
        "echo junk > junk.json",
        "echo junk > abc.json",
        "cp *.json abc.json",
        "ln -s *.json abc.json",
        "mkdir in && cp *.json in",
    ] {
        let script = format!("{publish} && cd .interlock/published && {stray}");
        gate(change(&scratch, &script), "")
            .exits(1)
            .says("rule `keep`")
            .says("1 stopped");
    }
}

#[test]
fn any_other_file_among_the_records_gets_the_policys_default() {
    let junk = "mkdir .interlock/published && echo junk > .interlock/published/abc.json";
    gate(change(&with_policy(restricting(vec![])), junk), "").ok();
    let closed = with_policy(spec(vec![frozen("vendor")], json!({})));
    gate(change(&closed, junk), "")
        .exits(1)
        .says("no rule matches");
}
