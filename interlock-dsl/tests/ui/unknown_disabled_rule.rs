fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        extends allow_rest;
        disable "allow_rest"; // wrong
    };
}
