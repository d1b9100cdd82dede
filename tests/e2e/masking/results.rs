//! Results of odd shapes, and what an agent does with the masks that it was shown.

use std::fs;

use serde_json::{Value, json};

use crate::scratch::{Scratch, merged};
use crate::support::hooking::{
    SECRET, USER_POLICY, bash, call, decision, guarded, hook, mentions, result,
};
use crate::support::ledger::records;

const PASSWORD: &str = "plum-Orchard-71";

fn write(scratch: &Scratch, file: &str, content: &str) -> Value {
    let input = json!({"file_path": file, "content": content});
    hook(scratch, "claude-code", call("Write", input))
}

#[test]
fn a_lone_surrogate_or_a_key_does_not_keep_a_secret_from_being_masked() {
    let scratch = guarded();
    let shown = |payload: String| {
        hook(&scratch, "claude-code", payload)["hookSpecificOutput"]["updatedToolOutput"].clone()
    };
    let cut_short = result(json!({"stdout": format!("{SECRET} HALF")})).to_string();
    assert_eq!(
        shown(cut_short.replace("HALF", r"\ud83d")),
        json!({"stdout": "[masked:github-token] \u{fffd}"})
    );
    let other = SECRET.replace("u7", "v8");
    assert_eq!(
        shown(result(json!({SECRET: 1, other: 2})).to_string()),
        json!({"[masked:github-token]": 1, "[masked:github-token] (2)": 2})
    );
}

#[test]
fn a_result_that_cannot_be_read_is_withheld() {
    let scratch = guarded();
    let whole = result(json!({"stdout": SECRET, "stderr": "END"})).to_string();
    let too_many = result(json!({"stdout": SECRET, "rows": vec![0; 600_000]})).to_string();
    for payload in [&whole[..whole.find("END").unwrap()], &too_many] {
        let answer = hook(&scratch, "claude-code", payload);
        let output = &answer["hookSpecificOutput"];
        assert_eq!(output["hookEventName"], "PostToolUse");
        mentions(
            &output["updatedToolOutput"]["stdout"],
            "could not judge this result",
        );
        assert!(!answer.to_string().contains(SECRET));
    }
}

#[test]
fn a_result_that_cannot_be_judged_is_withheld() {
    let scratch = guarded();
    scratch
        .write(".env", format!("DB_PASSWORD={PASSWORD}\n"))
        .write(USER_POLICY, "{");
    let leak = result(json!({"stdout": PASSWORD}));
    let answer = hook(&scratch, "claude-code", &leak);
    let shown = &answer["hookSpecificOutput"]["updatedToolOutput"];
    mentions(&shown["stdout"], "could not judge this result");
    assert!(!answer.to_string().contains(PASSWORD));
    assert_eq!(decision(&hook(&scratch, "codex", &leak)), "block");
}

#[test]
fn a_field_is_a_secret_by_its_name() {
    let scratch = guarded();
    let settings = |value: &str| json!({"API_TOKEN": value, "env": [{"name": "API_TOKEN", "value": value}], "region": "eu-central-1"});
    let leak = result(settings(concat!("k3Zq9Lw4", "Rt6Yb1Nc8Vd3Hs5J")));
    let shown = &hook(&scratch, "claude-code", leak)["hookSpecificOutput"]["updatedToolOutput"];
    let mask = shown["API_TOKEN"].as_str().unwrap();
    assert!(mask.starts_with("[masked:"), "{shown}");
    assert_eq!(*shown, settings(mask));
}

#[test]
fn what_has_been_masked_passes_in_silence_and_is_recorded() {
    let scratch = guarded();
    scratch.write(".env", format!("DB_PASSWORD={PASSWORD}\n"));
    let output = format!(
        "DB_PASSWORD={PASSWORD}\npostgres://app:{PASSWORD}@db\ntoken: \"{SECRET}\"\n({PASSWORD})"
    );
    let answer = hook(&scratch, "claude-code", result(json!({"stdout": output})));
    let masked = answer["hookSpecificOutput"]["updatedToolOutput"].clone();
    assert_eq!(
        masked.to_string().matches("[masked:").count(),
        4,
        "{masked}"
    );
    assert_eq!(hook(&scratch, "claude-code", result(masked)), Value::Null);
    let record = records(&scratch).pop().unwrap();
    assert_eq!(record["enforced"], "pass");
    mentions(&record["effects"], "hazard://secret-in-result");
}

#[test]
fn a_mask_is_explained_with_the_read_and_with_an_edit_that_quotes_it() {
    let scratch = guarded();
    let text = format!("DEBUG = False\nKEY = '{SECRET}'\n");
    scratch.write("settings.py", &text);
    let read = merged(
        call("Read", json!({"file_path": "settings.py"})),
        json!({"hook_event_name": "PostToolUse", "tool_response": {"type": "text", "file": {"content": text}}}),
    );
    let answer = &hook(&scratch, "claude-code", read)["hookSpecificOutput"];
    mentions(
        &answer["updatedToolOutput"],
        "KEY = '[masked:github-token]'",
    );
    mentions(
        &answer["additionalContext"],
        "which start with `[masked:`, in place of secrets",
    );

    let edit = |old: &str| {
        let input = json!({"file_path": "settings.py", "old_string": old, "new_string": ""});
        hook(&scratch, "claude-code", call("Edit", input))
    };
    let quoting = edit("KEY = '[masked:github-token]'");
    assert_eq!(decision(&quoting), "deny");
    mentions(&quoting, "in place of a secret on line 2");
    assert_eq!(decision(&edit("DEBUG = False")), "pass");
}

#[test]
fn a_mask_overwrites_no_secret_in_any_encoding() {
    let scratch = guarded();
    scratch.write(".env", format!("DB_PASSWORD={PASSWORD}\n"));
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| text.chars().map(|c| u8::try_from(c).unwrap()).collect(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (line, secret) in [
        ("connect('VALUE')", PASSWORD),
        ("connect('VALUE')", SECRET),
        ("API_TOKEN=VALUE", concat!("k3Zq9Lw4", "Rt6Yb1Nc8Vd3Hs5J")),
    ] {
        let text = format!("# café, shown as [masked:it]\n{line}\n");
        for encode in encodings {
            fs::write(
                scratch.path("app.cfg"),
                encode(&text.replace("VALUE", secret)),
            )
            .unwrap();
            let written = |value| write(&scratch, "app.cfg", &text.replace("VALUE", value));
            assert_eq!(decision(&written("[masked:it]")), "deny", "{secret}");
            assert_eq!(decision(&written("$KEY")), "pass", "{secret}");
        }
    }
}

#[test]
fn a_masked_copy_does_not_take_the_place_of_its_original() {
    let scratch = guarded();
    let masked = "KEY = '[masked:github-token]'\n";
    scratch.write("settings.py", format!("KEY = '{SECRET}'\n"));
    let copy = write(&scratch, "settings_new.py", masked);
    assert_eq!(decision(&copy), "deny");
    mentions(&copy, "in settings.py, which this copies");
    assert_eq!(
        decision(&write(
            &scratch,
            "notes.py",
            "# It shows as [masked:github-token]."
        )),
        "pass"
    );

    scratch.write("drafts/settings.py", masked);
    for (command, expected) in [
        ("mv drafts/settings.py settings.py", "deny"),
        ("cp drafts/settings.py .", "deny"),
        ("cp drafts/settings.py src/app.ts", "pass"),
    ] {
        assert_eq!(
            decision(&hook(&scratch, "claude-code", bash(command))),
            expected,
            "{command}"
        );
    }
}
