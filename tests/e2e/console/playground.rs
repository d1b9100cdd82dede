//! The playground, and the catalogue's examples in it.

use interlock_guard::detect::catalogue::{self, Example};
use serde_json::json;

use super::{guarded, unlocked};
use crate::support::console::Console;

#[test]
fn every_example_of_the_catalogue_does_as_its_label_says() {
    let scratch = guarded();
    let console = Console::start(&scratch, &[]);
    let mut wrong = Vec::new();
    for detector in catalogue::all() {
        for (nth, example) in detector.fires.iter().chain(detector.passes).enumerate() {
            let (input, result) = match example {
                Example::Command(command) => ((*command).into(), ""),
                Example::Session(commands) => (commands.join("\n---\n"), ""),
                Example::Result(text) => ("make".into(), *text),
            };
            let fields = json!({"tool": "Bash", "input": input, "result": result, "detector": detector.name, "in_example": "on"});
            let cards = console.post("playground", fields).exits(200).out;
            let last = cards.rsplit("<article").next().unwrap();
            if last.contains(">Fires<") != (nth < detector.fires.len()) || last.contains(">Passed<")
            {
                wrong.push(format!("{}: {example:?}", detector.name));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    console
        .view("playground?detector=discard-files&example=0")
        .says("name=\"in_example\" checked");
}

#[test]
fn what_cannot_be_judged_whole_gets_no_verdict() {
    let scratch = guarded();
    let console = Console::start(&scratch, &[]);
    let judge =
        |tool: &str, input: &str| console.post("playground", json!({"tool": tool, "input": input}));
    for (tool, input) in [
        ("WebFetch", "https://example.org/"),
        ("WebFetch", r#"{"url": "https://example.org/",}"#),
        ("Bash", r#"{"command": "rm -rf ~",}"#),
    ] {
        judge(tool, input).exits(409).says("must be a JSON object");
    }
    judge("Bash", &["ls"; 61].join("\n---\n"))
        .exits(409)
        .says("61 calls");
    judge("Bash", "{ ls; }").says("Passed");
    judge("WebFetch", r#"{"url": "https://example.org/"}"#).says("example.org");
}

#[test]
fn a_real_call_is_judged_after_the_earlier_ones_of_its_session() {
    let scratch = guarded();
    let detector = catalogue::entry(interlock_ir::Hazard::ForbiddenOrder);
    let Example::Session(commands) = detector.fires[0] else {
        panic!("an order takes several calls");
    };
    let mut rows = String::new();
    for (nth, command) in commands.iter().enumerate() {
        let content = json!([{"type": "tool_use", "id": format!("t{nth}"), "name": "Bash", "input": {"command": command}}]);
        let row = json!({"type": "assistant", "sessionId": "s", "cwd": scratch.project, "timestamp": jiff::Timestamp::now(), "message": {"content": content}});
        rows += &format!("{row}\n");
    }
    let console = unlocked(scratch.write("../.claude/projects/p/s.jsonl", rows));
    let last = json!({"call": format!("t{}", commands.len() - 1), "detector": detector.name});
    console.post("playground", last).says(">Fires<");
}
