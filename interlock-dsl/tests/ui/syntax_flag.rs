fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        locked file lockfile = "repo://Cargo.lock"; // wrong
        deny locked "keep": agent to delete on source; // wrong
    };
}
