fn main() {
    let _ = interlock_dsl::policy! {
        name case; // wrong
        actor agent;
        tree source = "repo://src/**";
        allow edit: agent to write on source; // wrong
    };
}
