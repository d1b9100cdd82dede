fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor "agent"; // wrong
        tree source = "repo://src/**";
        allow "edit": agent to write on source;
        deny "keys": agent to read on "repo://keys/**"; // wrong
    };
}
