use interlock_dsl::{Policy, Requirement, Verb, deny};

fn main() {
    let mut policy = Policy::new("case.v1");
    let agent = policy.actor("agent");
    let source = policy.tree("source", "repo://src/**");
    policy.rule(deny("keep").by(&agent).to(Verb::Write).on(&source).requiring(Requirement::NotMerged)); // wrong
}
