fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        file a = "Cargo.lock"; // wrong
        tree b = "repo://src/../keys/**"; // wrong
        host c = "net://example.org/docs"; // wrong
        deny "keep": agent to write on a, b;
    };
}
