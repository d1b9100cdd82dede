//! The encoding for regorus, on its virtual machine.

use std::collections::BTreeMap;

use anyhow::Result;
use interlock_engine::Request;
use regorus::languages::rego::compiler::Compiler;
use regorus::rvm::vm::RegoVM;
use regorus::{Engine, Value};
use serde_json::json;

use super::peers::{keys, slice};
use crate::support::policies::Rule;

const ENTRY: &str = "data.bench.allow";
const POLICY: &str = "
package bench

allow if {
    table := data.rules[input.slice]
    {table[key] | some key in input.keys} == {true}
}
";

/// The rules are data, indexed by actor and operation and then by resource.
pub fn indexed(
    rules: &[Rule],
    requests: &[Request<'_>],
) -> Result<impl FnMut(usize) -> Result<bool>> {
    let mut tables = BTreeMap::<_, BTreeMap<_, _>>::new();
    for rule in rules {
        tables
            .entry(slice(rule.actor, rule.operation.name()))
            .or_default()
            .insert(rule.uri(), rule.allows);
    }
    let mut engine = Engine::new();
    engine.add_policy("bench.rego".into(), POLICY.into())?;
    let mut machine = RegoVM::new();
    machine.load_program(Compiler::compile_from_policy(
        &engine.compile_with_entrypoint(&ENTRY.into())?,
        &[ENTRY],
    )?);
    machine.set_data(json!({"rules": tables}).into())?;

    let encode = |request: &Request<'_>| {
        json!({"slice": slice(&request.actor, &request.operation), "keys": keys(rules, &request.resource.uri)}).into()
    };
    let inputs: Vec<Value> = requests.iter().map(encode).collect();
    Ok(move |at: usize| {
        machine.set_input(inputs[at].clone());
        Ok(machine.execute()? == Value::Bool(true))
    })
}
