//! Edits JSON settings in place, so that order, spacing and comments stay.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{HookCommand, TIMEOUT, events};
use interlock_agents::Agent;

fn parse(text: &str, options: &ParseOptions) -> Result<CstRootNode, String> {
    interlock_host::files::check_values(text).map_err(|error| error.to_string())?;
    CstRootNode::parse(text, options).map_err(|error| error.to_string())
}

pub(super) fn to_json(text: &str) -> Result<Value, String> {
    let root = parse(text, &ParseOptions::default())?;
    Ok(root.to_serde_value().unwrap_or_default())
}

/// An agent ignores, or refuses, the whole of a file that is not in its syntax.
pub(super) fn check_syntax(agent: Agent, text: &str) -> Result<(), String> {
    let options = ParseOptions {
        allow_comments: matches!(agent, Agent::Gemini | Agent::Cursor),
        allow_loose_object_property_names: false,
        allow_trailing_commas: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    parse(text, &options)
        .map(drop)
        .map_err(|error| format!("it is not JSON ({error})"))
}

fn object(fields: Vec<(&str, CstInputValue)>) -> CstInputValue {
    CstInputValue::Object(
        fields
            .into_iter()
            .map(|(key, value)| (key.into(), value))
            .collect(),
    )
}

fn handler(agent: Agent, command: &HookCommand) -> CstInputValue {
    let (line, blocks) = (("command", command.line().into()), !command.only_monitors());
    object(match agent {
        Agent::Cursor => vec![
            line,
            ("timeout", TIMEOUT.into()),
            ("failClosed", blocks.into()),
        ],
        Agent::Gemini => {
            vec![
                ("name", "interlock".into()),
                ("type", "command".into()),
                line,
                ("timeout", (TIMEOUT * 1000).into()),
            ]
        }
        _ => [
            ("type", "command".into()),
            line,
            ("timeout", TIMEOUT.into()),
        ]
        .into_iter()
        .chain(blocks.then(|| ("onFailure", "block".into())))
        .collect(),
    })
}

fn as_ours(node: &CstNode) -> Option<CstObject> {
    node.as_object().filter(|_| {
        node.to_serde_value().is_some_and(|value| {
            value["command"]
                .as_str()
                .and_then(HookCommand::parse)
                .is_some()
        })
    })
}

/// Removes our handlers from an event, but for one that `replacement` takes the place of. Says whether any was there.
fn sweep(groups: &CstArray, replacement: &mut Option<CstInputValue>) -> bool {
    let mut found = false;
    for group in groups.elements() {
        let inner = group
            .as_object()
            .and_then(|group| group.array_value("hooks"));
        let matches_all = group
            .to_serde_value()
            .is_some_and(|value| matches!(value["matcher"].as_str(), None | Some("*")));
        let ours: Vec<_> = inner
            .as_ref()
            .map_or_else(|| vec![group.clone()], CstArray::elements)
            .iter()
            .filter_map(as_ours)
            .collect();
        found |= !ours.is_empty();
        let was_ours = !ours.is_empty();
        for handler in ours {
            // Codex's trust in a hook is tied to its position, so ours is replaced where it stands.
            match replacement.take_if(|_| matches_all) {
                Some(new) => drop(handler.replace_with(new)),
                None => handler.remove(),
            }
        }
        if was_ours && inner.is_some_and(|handlers| handlers.elements().is_empty()) {
            group.remove();
        }
    }
    found
}

pub(super) fn edit(
    agent: Agent,
    text: &str,
    command: Option<&HookCommand>,
    is_managed: bool,
) -> Result<String, String> {
    check_syntax(agent, text)?;
    let root = parse(
        if text.trim().is_empty() { "{}\n" } else { text },
        &ParseOptions::default(),
    )?;
    let before = root.to_serde_value();
    let top = root
        .object_value_or_create()
        .ok_or("it is not a JSON object")?;
    if command.is_some() && agent == Agent::Cursor && top.get("version").is_none() {
        top.append("version", 1.into());
    } else if command.is_none() && top.object_value("hooks").is_none() {
        return Ok(text.into());
    }
    if command.is_some() && agent == Agent::Gemini && is_managed {
        // Unless this is set here, a project can turn all hooks off.
        let config = top
            .object_value_or_create("hooksConfig")
            .ok_or("its `hooksConfig` is not an object")?;
        match config.get("enabled") {
            Some(enabled) => enabled.set_value(true.into()),
            None => drop(config.append("enabled", true.into())),
        }
    }
    let hooks = top
        .object_value_or_create("hooks")
        .ok_or("its `hooks` is not an object")?;
    let mut removed_event = false;
    for event in events(agent)
        .iter()
        .filter(|event| command.is_some() || hooks.array_value(event).is_some())
    {
        let groups = hooks
            .array_value_or_create(event)
            .ok_or_else(|| format!("its `hooks.{event}` is not a list"))?;
        let mut replacement = command.map(|command| handler(agent, command));
        let had_ours = sweep(&groups, &mut replacement);
        match replacement {
            Some(handler) if agent == Agent::Cursor => drop(groups.append(handler)),
            Some(handler) => drop(groups.append(object(vec![
                ("matcher", "*".into()),
                ("hooks", CstInputValue::Array(vec![handler])),
            ]))),
            None if had_ours && groups.elements().is_empty() => {
                hooks
                    .get(event)
                    .into_iter()
                    .for_each(|property| property.remove());
                removed_event = true;
            }
            None => {}
        }
    }
    if removed_event && hooks.properties().is_empty() {
        top.get("hooks")
            .into_iter()
            .for_each(|property| property.remove());
    }
    Ok(if root.to_serde_value() == before {
        text.into()
    } else {
        root.to_string()
    })
}
