//! From the text of a policy file, in JSON or YAML, to its spec.

use std::path::Path;

use interlock_ir::{Code, Diagnostic, Protocol, Spec};

use crate::files;

const CONFLICT_HELP: &str = "this is a merge conflict; resolve it in the policy's source, and `interlock compile` writes the IR anew";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    Json,
    Yaml,
}

impl Syntax {
    pub(super) fn of(path: &Path) -> Self {
        let is_yaml = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"));
        if is_yaml { Self::Yaml } else { Self::Json }
    }
}

pub(super) fn yaml_options() -> serde_saphyr::Options {
    // In YAML 1.1 an actor called `no` would be a boolean.
    serde_saphyr::options! {
        strict_booleans: true,
        budget: serde_saphyr::budget! { max_nodes: 5_000_000, max_events: 10_000_000, },
    }
}

/// What a parser could not read. The line and column count from 1.
struct SyntaxError {
    line: usize,
    column: usize,
    message: String,
    help: &'static str,
}

/// The spec, or a problem with its byte offset.
pub(super) fn read_spec(syntax: Syntax, text: &str) -> Result<Spec, (usize, Diagnostic)> {
    let parsed = match syntax {
        Syntax::Json => read_json(text),
        Syntax::Yaml => read_yaml(text),
    };
    let error = match parsed {
        Ok(spec) => return Ok(spec),
        Err(error) => error,
    };
    // A later protocol may have changed any shape, so the validator should name the protocol.
    if let Some(protocol) = unknown_protocol(text) {
        return Ok(Spec {
            protocol,
            policy_id: "unread".into(),
            ..Spec::default()
        });
    }
    let has_conflict = text.lines().any(|line| line.starts_with("<<<<<<< "));
    let help = if has_conflict {
        CONFLICT_HELP
    } else {
        error.help
    };
    let earlier_lines = text
        .split_inclusive('\n')
        .take(error.line.saturating_sub(1));
    let line_start: usize = earlier_lines.map(str::len).sum();
    let offset = text.floor_char_boundary(line_start + error.column.saturating_sub(1));
    Err((
        offset,
        Diagnostic::new(Code::Syntax, "", error.message, help),
    ))
}

fn read_json(text: &str) -> Result<Spec, SyntaxError> {
    files::from_json(text).map_err(|error| SyntaxError {
        line: error.line(),
        column: error.column(),
        message: files::without_position(&error),
        help: if error.is_data() {
            "correct this value"
        } else {
            "JSON has no comments or trailing commas; a `.yaml` spec can have both"
        },
    })
}

fn read_yaml(text: &str) -> Result<Spec, SyntaxError> {
    serde_saphyr::from_str_with_options(text, yaml_options()).map_err(|error| SyntaxError {
        line: error.location().map_or(1, |at| at.line() as usize),
        column: error.location().map_or(1, |at| at.column() as usize),
        message: error.without_snippet().to_string(),
        help: "correct the YAML here",
    })
}

/// The protocol that a JSON document names, if this version does not know it.
fn unknown_protocol(text: &str) -> Option<String> {
    #[derive(serde::Deserialize)]
    struct Header {
        protocol: String,
    }
    let Header { protocol } = serde_json::from_str(text).ok()?;
    match Protocol::from_name(&protocol) {
        Some(_) => None,
        None => Some(protocol),
    }
}
