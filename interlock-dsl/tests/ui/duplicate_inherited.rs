fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        extends allow_rest;
        deny "allow-rest": agent to write on source; // wrong
    };
}
