fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        test "edits": agent to write on source => ask; // wrong
    };
}
