//! A policy that is edited while a run goes on.

use super::asks::hook_line;
use super::checks::SUPERVISOR;
use crate::scratch::{plain, restricting};
use crate::support::confined::{POLICY, Running, project};
use crate::support::hooking::bash;

/// The supervisor looks at the policies' files once in a millisecond at most.
const START: &str = "echo ready; read go; sleep 0.01";

#[test]
fn a_tightened_policy_applies_at_once() {
    for file in [POLICY, "../.interlock/policy.json"] {
        let scratch = project(vec![], &["a"]);
        let script = format!(
            "touch a; {START}; {}; ! touch a && ! uname && touch b",
            hook_line(&bash("rm a"))
        );
        let running = Running::start(&scratch, SUPERVISOR, &script);
        let rules = vec![
            plain("new", "deny modify file repo://a"),
            plain("quiet", "deny execute command uname"),
        ];
        scratch.write(file, restricting(rules));
        running
            .resume()
            .ok()
            .says("Rule `new`")
            .complains("Rule `new`")
            .complains("Rule `quiet`");
    }
}

#[test]
fn a_loosened_broken_or_missing_policy_lifts_nothing() {
    let loose = restricting(vec![]).to_string();
    for file in [POLICY, "../.interlock/policy.json"] {
        for text in [Some(&*loose), Some("{"), None] {
            let scratch = project(vec![], &["a"]);
            scratch.write(
                file,
                restricting(vec![plain("old", "deny modify file repo://a")]),
            );
            let script = format!(
                "{START}; {}; ! touch a && touch b",
                hook_line(&bash("rm a"))
            );
            let running = Running::start(&scratch, SUPERVISOR, &script);
            match text {
                Some(text) => _ = scratch.write(file, text),
                None => std::fs::remove_file(scratch.path(file)).unwrap(),
            }
            running
                .resume()
                .ok()
                .says("Rule `old`")
                .complains("Rule `old`");
        }
    }
}
