//! What a review's card shows, and what its buttons do.

use interlock_store::reviews::{Question, Queue};
use serde_json::json;

use super::{POLICY, call, guarded, unlocked};
use crate::scratch::{merged, plain, restricting};
use crate::support::console::value_of;

fn card_ids(page: &str) -> Vec<&str> {
    let cards = page.split("<article").skip(1);
    cards
        .map(|card| &card.split_once("id=\"").unwrap().1[..10])
        .collect()
}

#[test]
fn a_card_shows_the_whole_call_and_approves_only_that() {
    let scratch = guarded();
    let notes = "x".repeat(4_900);
    call(
        &scratch,
        &format!("gh release create v5 --notes '{notes}' && git push origin HEAD:main"),
    );
    let console = unlocked(&scratch);
    console
        .view("reviews")
        .says("git push origin HEAD:main")
        .says("publish")
        .says("push-main");
    let first = console.first_review();
    console.post("reviews/reject", first.clone()).exits(200);

    call(&scratch, "terraform destroy");
    let second = console.first_review();
    let crossed = merged(second.clone(), json!({"shown": first["shown"]}));
    console
        .post("reviews/approve", crossed)
        .exits(409)
        .says("Nothing was approved");
    console.post("reviews/approve", second).says("approved");
}

#[test]
fn a_settled_card_keeps_its_place_while_the_screen_is_open() {
    let scratch = guarded();
    call(&scratch, "terraform destroy");
    call(&scratch, "npm publish");
    let console = unlocked(&scratch);
    let before = console.view("reviews").out;
    let pinned = before
        .split_once("data-pin=\"")
        .unwrap()
        .1
        .split('"')
        .next()
        .unwrap();
    scratch
        .run(&format!("reviews reject {}", card_ids(&before)[0]))
        .ok();
    call(&scratch, "git push origin main");
    let after = console.view(&format!("reviews?{pinned}")).out;
    assert_eq!(
        (&card_ids(&after)[..2], card_ids(&after).len()),
        (&card_ids(&before)[..], 3)
    );
    assert_eq!(
        card_ids(&console.view("reviews").out)[0],
        card_ids(&before)[1]
    );
}

#[test]
fn a_long_queue_is_counted_whole_and_listed_from_the_oldest() {
    let scratch = guarded();
    let question = Question::default();
    let mut ids = Vec::new();
    for nth in 0..205 {
        let filed = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(205 - nth);
        let queue = Queue::open(&scratch.path("../.interlock/reviews.db"))
            .unwrap()
            .at(filed);
        ids.push(
            queue
                .file(question.fingerprint(&nth), &question)
                .unwrap()
                .id,
        );
    }
    let console = unlocked(&scratch);
    console.view("activity").says("205 waiting");
    assert_eq!(
        card_ids(&console.view("reviews").says("And 5 newer").out),
        ids[..200]
    );
}

#[test]
fn an_approval_is_voided_once_and_then_listed_as_void() {
    let scratch = guarded();
    call(&scratch, "terraform destroy");
    let console = unlocked(&scratch);
    console
        .post("reviews/approve", console.first_review())
        .exits(200);
    let ask_to_save = |dir: &str| {
        let text = restricting(vec![plain(
            "keep",
            &format!("deny write tree repo://{dir}/**"),
        )])
        .to_string();
        let version = value_of("version", &console.view("policy?tab=edit"));
        (
            console.post("policy/save", json!({"text": text, "version": version})),
            text,
        )
    };
    let (asked, text) = ask_to_save("gen");
    asked.says("1 approval");
    scratch.write(POLICY, text);
    console.view("reviews").says(">void<").lacks(">approved<");
    ask_to_save("docs").0.says("0 approvals");
}

#[test]
fn a_held_call_of_an_mcp_tool_is_the_hooks_and_is_outdated_like_any_other() {
    let scratch = guarded();
    let payload = json!({"hook_event_name": "PreToolUse", "cwd": scratch.project, "tool_name": "mcp__forge__delete_repository", "tool_input": {}});
    scratch
        .feed("hook --agent claude-code --reviews always", payload)
        .ok();
    let console = unlocked(&scratch);
    console
        .view("reviews")
        .says("held by the hook")
        .says(">pending<");
    scratch.write(
        POLICY,
        restricting(vec![plain("keep", "deny write tree repo://gen/**")]),
    );
    console.view("reviews").says(">outdated<");
}
