fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        allow "a": agent to write on source requiring receipt_status("ci.tests.v1"); // wrong
        allow "b": agent to read on source requiring snapshot("now"); // wrong
        allow "c": agent to delete on source requiring signed_by("alice"); // wrong
        generated source by ""; // wrong
    };
}
