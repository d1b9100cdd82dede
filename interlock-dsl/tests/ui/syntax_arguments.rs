fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        allow "a": agent to write on source requiring human_approval(release); // wrong
        allow "b": agent to read on source requiring receipt_status("ci" "passed"); // wrong
        detector "call-rate" with seconds = 1.5; // wrong
    };
}
