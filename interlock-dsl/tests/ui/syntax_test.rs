fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        test "a": agent to write on source -> deny; // wrong
        test "b": agent to write on source; // wrong
    };
}
