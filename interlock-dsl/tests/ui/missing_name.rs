fn main() {
    let _ = interlock_dsl::policy! { // wrong
        actor agent;
        tree source = "repo://src/**";
        allow "edit": agent to write on source;
    };
}
