fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        deny "a": to write on source; // wrong
        deny "b": agent to on source; // wrong
        deny "c": agent to write on; // wrong
    };
}
