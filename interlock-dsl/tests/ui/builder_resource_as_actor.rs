use interlock_dsl::{Policy, Verb, allow};

fn main() {
    let mut policy = Policy::new("case.v1");
    let source = policy.tree("source", "repo://src/**");
    policy.rule(allow("edit").by(&source).to(Verb::Write).on(&source)); // wrong
}
