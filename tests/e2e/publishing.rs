//! `publish`.

use std::fs;

use interlock_ir::Hash;
use serde_json::{Value, json};

use crate::scratch::{Done, INTERLOCK, Scratch, merged};
use crate::support::publishing::{TARGET, project, replacing, stage};

fn publish(scratch: &Scratch, content: &str, more: Value) -> Done {
    scratch.run(&stage(scratch, "candidate", content, more))
}

#[test]
fn content_of_any_size_is_published_exactly() {
    let scratch = project();
    let mut previous = json!({});
    for size in [0, 1, (512 << 10) - 1, 512 << 10, 1 << 20, 9_000_001] {
        let content: String = "abcdefg".chars().cycle().take(size).collect();
        let result = publish(&scratch, &content, previous).ok().json();
        assert!(scratch.read(TARGET) == content, "{size}");
        assert_eq!(
            result["published_hash"],
            json!(Hash::of(content.as_bytes()))
        );
        previous = replacing(&content);
    }
    assert_eq!(
        scratch.sh("find out | sort").out,
        "out\nout/deep\nout/deep/app.bin\n"
    );
}

#[test]
fn a_refusal_says_why_and_leaves_nothing() {
    let scratch = project();
    publish(&scratch, "x", json!({"upstream": []}))
        .exits(1)
        .complains("needs a `ci` envelope with status `ok`");
    publish(&scratch, "x", json!({"actor": "agent"}))
        .exits(1)
        .complains("no rule matches");
    publish(&scratch, "x", json!({"run_id": "other"}))
        .exits(1)
        .complains("is from run `run`");
    publish(&scratch, "x", json!({"staged_path": "policy.json"}))
        .exits(1)
        .complains("but the staged file is");
    publish(&scratch, "x", json!({"staged_path": "."}))
        .exits(1)
        .complains("not a regular file");
    publish(&scratch, "x", json!({"target_path": "../out/deep/app.bin"}))
        .exits(1)
        .complains("but the resource is");
    publish(
        &scratch,
        "x",
        json!({"resource_uri": "repo://out/../a", "target_path": "a"}),
    )
    .exits(1);
    publish(&scratch, "x", replacing("old"))
        .exits(1)
        .complains("expected to exist");
    assert!(!scratch.has("out"));
    scratch.write(TARGET, "old");
    publish(&scratch, "x", json!({}))
        .exits(1)
        .complains("exists");
    publish(&scratch, "x", replacing("older"))
        .exits(1)
        .complains("not the expected");
    assert_eq!(scratch.read(TARGET), "old");
}

#[cfg(unix)]
#[test]
fn no_symlink_is_followed_and_the_mode_stays() {
    let scratch = project();
    scratch
        .sh("mkdir -p out real && ln -s ../real out/deep")
        .ok();
    publish(&scratch, "x", json!({}))
        .exits(1)
        .complains("symlink");
    scratch.sh("rm out/deep && mkdir out/deep && printf old > real/a && ln -s ../../real/a out/deep/app.bin").ok();
    publish(&scratch, "x", replacing("old"))
        .exits(1)
        .complains("symlink");
    scratch
        .sh("rm out/deep/app.bin && printf old > out/deep/app.bin && chmod 751 out/deep/app.bin")
        .ok();
    publish(
        &scratch,
        "x",
        merged(
            replacing("old"),
            json!({"target_path": scratch.path(TARGET)}),
        ),
    )
    .ok();
    scratch.sh("ls -l out/deep/app.bin").says("-rwxr-x--x");
    assert_eq!(fs::read_dir(scratch.path("real")).unwrap().count(), 1);
    assert_eq!(scratch.read("real/a"), "old");
}

#[test]
fn of_racing_publishers_exactly_one_wins() {
    for exists in [false, true] {
        let scratch = project();
        let expectation = if exists {
            replacing(&scratch.write(TARGET, "old").read(TARGET))
        } else {
            json!({})
        };
        let calls: Vec<_> = (0..8)
            .map(|n| {
                stage(
                    &scratch,
                    &format!("c{n}"),
                    &n.to_string().repeat(600_000),
                    expectation.clone(),
                )
            })
            .collect();
        let racers: Vec<_> = calls
            .iter()
            .map(|call| {
                scratch
                    .command(INTERLOCK)
                    .args(call.split(' '))
                    .spawn()
                    .unwrap()
            })
            .collect();
        let results = racers
            .into_iter()
            .map(|racer| racer.wait_with_output().unwrap().status.success());
        let winners: Vec<_> = results
            .enumerate()
            .filter(|(_, won)| *won)
            .map(|(n, _)| n.to_string())
            .collect();
        assert_eq!(winners, [&scratch.read(TARGET)[..1]]);
    }
}
