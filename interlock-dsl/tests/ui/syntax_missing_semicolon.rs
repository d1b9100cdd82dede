fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent // wrong
        tree source = "repo://src/**" // wrong
        allow "edit": agent to write on source // wrong
        test "edits": agent to write on source => allow by "edit";
    };
}
