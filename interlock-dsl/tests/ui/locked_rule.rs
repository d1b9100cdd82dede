fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        extends coding_agent;
        disable "guard-files"; // wrong
    };
}
