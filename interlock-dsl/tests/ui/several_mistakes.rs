fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        file lockfile = "Cargo.lock"; // wrong
        allow "edit" agent to write on source; // wrong
        allow "read": agnet to read on source; // wrong
        /// A doc comment is no mistake.
        deny "keep": agent to dlete on source; // wrong
        never agent to write on sorce; // wrong
    };
}
