fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        glob keys = "repo://*.{pem,key}";
        glob pem = "**/*.pem";
        glob key = "**/*.key";
        allow "pem": agent to read on pem;
        allow "key": agent to read on key;
        deny "keys": agent to read on keys; // wrong
    };
}
