fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        tree keys = "repo://**/*.pem"; // wrong
        deny "keys": agent to read on keys;
    };
}
