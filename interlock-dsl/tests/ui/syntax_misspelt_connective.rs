fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        allow "edit": agent to write on source requires not_merged; // wrong
        allow "read": agent can read on source; // wrong
    };
}
