fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        allow "edit": agent to write on source;
        test "edits": agent to write on source => allow by "edti"; // wrong
    };
}
