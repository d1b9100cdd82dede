fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        branch main = "repo://branch/main";
        allow "a": agent to write, push on source; // wrong
        allow "b": agent to read on source, main; // wrong
        generated main by "make"; // wrong
    };
}
