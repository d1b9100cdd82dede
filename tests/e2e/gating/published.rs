//! Paths that only the broker publishes.

use serde_json::{Value, json};

use super::project::{change, frozen, gate, saving, with_policy};
use crate::scratch::{plain, restricting, rule};
use crate::support::generating::POLICY;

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
    crate::support::confined::inside(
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
