use interlock_dsl::{Policy, allow};

fn main() {
    let mut policy = Policy::new("case.v1");
    let source = policy.tree("source", "repo://src/**");
    policy.rule(allow("edit").on(&source)); // wrong
}
