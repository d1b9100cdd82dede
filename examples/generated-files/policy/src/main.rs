//! A loop gives each language's generated code the same protection.

use interlock_dsl::{Outcome, Policy, Verb, generated, test};

const LANGUAGES: [&str; 2] = ["python", "cpp"];

fn main() -> std::process::ExitCode {
    let mut policy = Policy::new("orders-api.v1");
    policy.extends("allow-rest");
    let agent = policy.actor("agent");

    for language in LANGUAGES {
        let dir = format!("gen/{language}");
        let code = policy.tree(language, format!("repo://{dir}/**"));
        let protoc = format!("protoc -I proto --{language}_out={dir} proto/*.proto");
        // protoc neither makes its folder nor removes the code of a schema that is gone.
        policy.rule(generated(
            &code,
            format!("rm -rf {dir} && mkdir -p {dir} && {protoc}"),
        ));
        policy.test(test(
            format!("{language} is not edited"),
            &agent,
            Verb::Write,
            format!("{dir}/orders"),
            Outcome::Deny,
        ));
        policy.never(&agent, Verb::Modify, &code);
    }
    policy.test(test(
        "the schema is edited",
        &agent,
        Verb::Write,
        "proto/orders.proto",
        Outcome::Allow,
    ));
    policy.emit()
}
