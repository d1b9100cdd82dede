use interlock_dsl::{Policy, Verb, allow};

fn main() {
    let mut policy = Policy::new("case.v1");
    let agent = policy.actor("agent");
    policy.rule(allow("edit").by(&agent).to(Verb::Write).on(&agent)); // wrong
}
