fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        detector "call-rate" with second = 1; // wrong
        detector "canary" with strings = 3; // wrong
    };
}
