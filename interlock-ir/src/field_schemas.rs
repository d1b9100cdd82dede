//! The JSON Schemas of the fields whose Rust types are looser than their vocabulary.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Map, json};

use crate::hazard::Preset;
use crate::vocabulary::REQUIREMENT_KINDS;
use crate::{Effect, Hazard, Kind, Operation, Operations, Protocol};

fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> Schema {
    json_schema!({"enum": names.collect::<Vec<_>>()})
}

pub(crate) fn protocol(_: &mut SchemaGenerator) -> Schema {
    one_of(Protocol::names())
}

pub(crate) fn kind(_: &mut SchemaGenerator) -> Schema {
    one_of(Kind::names().chain(["command"]))
}

pub(crate) fn effect(_: &mut SchemaGenerator) -> Schema {
    one_of(Effect::names().chain(["ask"]))
}

pub(crate) fn requirement(_: &mut SchemaGenerator) -> Schema {
    one_of(REQUIREMENT_KINDS.iter().map(|(kind, _)| *kind))
}

pub(crate) fn operations(_: &mut SchemaGenerator) -> Schema {
    let items = one_of(Operation::names().chain(Operations::all_verbs()));
    json_schema!({"type": "array", "items": items, "minItems": 1, "uniqueItems": true})
}

pub(crate) fn names(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1, "uniqueItems": true})
}

pub(crate) fn detectors(_: &mut SchemaGenerator) -> Schema {
    let closed = |properties: Map<_, _>| json!({"type": "object", "properties": properties, "additionalProperties": false});
    let hazards = Hazard::ALL
        .iter()
        .filter(|hazard| !hazard.parameters().is_empty())
        .map(|hazard| {
            let parameters = hazard.parameters().iter().map(|parameter| {
                let mut schema = match parameter.default {
                    Preset::Count(_) => json!({"type": "integer", "minimum": 1}),
                    Preset::Texts(_) => json!({"type": "array", "items": {"type": "string"}}),
                };
                schema["description"] = json!(parameter.about);
                schema["default"] = json!(parameter.default);
                (parameter.name.to_owned(), schema)
            });
            (hazard.name().to_owned(), closed(parameters.collect()))
        });
    closed(hazards.collect())
        .try_into()
        .expect("an object is a schema")
}
