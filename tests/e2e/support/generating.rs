//! A project with a generator.

use serde_json::{Value, json};

use crate::scratch::{Scratch, restricting};

pub(crate) const POLICY: &str = ".interlock/policy.json";
/// Like many generators, it starts by removing its folder.
pub(crate) const CODEGEN: &str = "rm -rf web/gen && mkdir -p web/gen && for name in $(cat names); do echo $name > web/gen/$name; done";

/// A policy with these rules, and then one resource, `code`, that `sh codegen.sh` makes.
pub(crate) fn generating(kind: &str, path: &str, rules: Vec<Value>) -> Value {
    let mut policy = restricting(rules);
    add_generator(&mut policy, "code", kind, path, "sh codegen.sh");
    policy
}

pub(crate) fn add_generator(policy: &mut Value, id: &str, kind: &str, path: &str, command: &str) {
    policy["resources"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": id, "kind": kind, "uri": format!("repo://{path}")}));
    policy["rules"]
        .as_array_mut()
        .unwrap()
        .push(json!({"generated": id, "by": command}));
}

pub(crate) fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write(POLICY, generating("tree", "web/gen/**", vec![]))
        .write("codegen.sh", CODEGEN);
    scratch
        .write("names", "a b")
        .write("web/gen/a", "a\n")
        .write("web/gen/b", "b\n")
        .write("web/app", "app\n");
    scratch
}

/// Runs `interlock` where a shell and the generator's tools can be found, and bubblewrap cannot.
#[cfg(unix)]
pub(crate) fn without_bubblewrap(scratch: &Scratch, arguments: &str) -> crate::scratch::Done {
    use crate::scratch::{INTERLOCK, finish};
    scratch.sh("mkdir -p ../bin && for tool in sh rm mkdir cat; do ln -sf $(command -v $tool) ../bin; done").ok();
    finish(
        scratch
            .command(INTERLOCK)
            .args(arguments.split(' '))
            .env("PATH", scratch.path("../bin")),
        String::new(),
    )
}
