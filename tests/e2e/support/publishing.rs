//! A project with something to publish.

use interlock_ir::Hash;
use serde_json::{Value, json};

use crate::scratch::{Scratch, merged, rule, spec};

pub(crate) const TARGET: &str = "out/deep/app.bin";

pub(crate) fn project() -> Scratch {
    let scratch = Scratch::new();
    let needs = json!({"actor": "bot", "requires": [{"kind": "policy_hash_match"}, {"kind": "receipt_status", "receipt": "ci", "status": "ok"}]});
    scratch.write(
        "policy.json",
        spec(
            vec![rule("ship", "allow publish tree repo://out/**", needs)],
            json!({}),
        ),
    );
    scratch
}

/// Stages a candidate with its envelope, and gives the arguments that publish it.
pub(crate) fn stage(scratch: &Scratch, name: &str, content: &str, more: Value) -> String {
    let envelope = json!({"schema": "ci", "run_id": "run", "status": "ok", "artifact_sha256": Hash::of(content.as_bytes())});
    let request = json!({"run_id": "run", "request_id": name, "actor": "bot", "resource_uri": format!("repo://{TARGET}"), "kind": "file",
                         "staged_path": name, "target_path": TARGET, "upstream": [{"path": format!("{name}.envelope")}]});
    scratch
        .write(name, content)
        .write(&format!("{name}.envelope"), envelope)
        .write(&format!("{name}.json"), merged(request, more));
    format!("publish policy.json {name}.json")
}

pub(crate) fn replacing(old: &str) -> Value {
    json!({"expected_target_hash": Hash::of(old.as_bytes())})
}
