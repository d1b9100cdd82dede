fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        file secret = "repo://src/secret.rs";
        allow "edit": agent to write on source;
        deny "keep": agent to write on secret; // wrong
    };
}
