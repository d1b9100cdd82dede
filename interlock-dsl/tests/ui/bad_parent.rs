fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        extends allow_rst; // wrong
        tree source = "repo://src/**";
        deny "keep": agent to write on source;
    };
}
