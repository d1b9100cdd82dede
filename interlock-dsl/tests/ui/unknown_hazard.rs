fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        hazard piped = "hazard://fetch-and-exec"; // wrong
        detector "hazard://call-rate" with seconds = 1; // wrong
    };
}
