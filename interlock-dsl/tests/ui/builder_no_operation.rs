use interlock_dsl::{Policy, allow};

fn main() {
    let mut policy = Policy::new("case.v1");
    let agent = policy.actor("agent");
    let source = policy.tree("source", "repo://src/**");
    policy.rule(allow("edit").by(&agent).on(&source)); // wrong
}
