//! The JSON Schema of specs, generated from their types.

use serde_json::{Value, json};

use crate::Spec;

/// The schema, as a document.
pub fn document() -> Value {
    let mut schema = schemars::schema_for!(Spec).to_value();
    // The types take a missing key as blank, so that the validator can word the error.
    schema["required"] = json!(["protocol", "policy_id"]);
    let types = &mut schema["$defs"];
    types["ResourceSpec"]["required"] = json!(["id", "kind", "uri"]);
    types["RequirementSpec"]["required"] = json!(["kind"]);
    let rule = &mut types["RuleSpec"];
    rule["properties"]["resources"] = rule["properties"]["resource"].clone();
    rule["oneOf"] = json!([
        {"required": ["id", "effect", "actor", "operations", "resource"]},
        {"required": ["id", "effect", "actor", "operations", "resources"]},
        {"required": ["generated", "by"]},
    ]);
    schema
}
