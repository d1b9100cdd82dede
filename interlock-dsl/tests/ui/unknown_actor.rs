fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        allow "edit": agnet to write on source; // wrong
    };
}
