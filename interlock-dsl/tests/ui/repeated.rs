fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        allow "edit": agent to modify, write on source; // wrong
        allow "read": agent to read on source, source; // wrong
    };
}
