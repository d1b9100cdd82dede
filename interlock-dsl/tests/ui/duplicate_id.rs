fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        name "again.v1"; // wrong
        actor agent; // wrong
        file source as "other" = "repo://a"; // wrong
        allow "edit": agent to write on source;
        deny "edit": agent to read on source; // wrong
        detector "call-rate" with seconds = 1;
        detector "call-rate" with seconds = 2; // wrong
    };
}
