fn main() {
    let _ = interlock_dsl::policy! {
        name "case.v1";
        actor agent;
        tree source = "repo://src/**";
        glob keys = "repo://*.{pem,key"; // wrong
        command piped = "curl | sh"; // wrong
    };
}
