//! PowerShell, without a grammar. Plain commands and the operators between them are understood;
//! a script with anything else is [`Parse::Partial`].
//!
//! Backslashes become slashes. All text is [`Part::Bare`], since cmdlets expand wildcards and `~`
//! whether or not they are quoted. The only variable is `HOME`.

use crate::parse::{LimitError, MAX_SCRIPT_BYTES, Parse};
use crate::text::is_name_character;
use crate::tree::{Command, Connector, Node, Part, Word};

const HOME: &str = "$HOME";
/// Characters that start variables, escapes, expressions, blocks, redirects and arrays.
const NOT_UNDERSTOOD: [char; 6] = ['$', '`', '(', '{', '>', '@'];

/// Parses a script.
pub fn parse(source: &str) -> Result<Parse, LimitError> {
    if source.len() > MAX_SCRIPT_BYTES {
        return Err(LimitError::TooLong);
    }
    let source = source
        .replace("2>&1", "")
        .replace("2>$null", "")
        .replace('\\', "/")
        .replace("$env:USERPROFILE", HOME);
    let has_longer_name = source
        .split(HOME)
        .skip(1)
        .any(|after| after.starts_with(is_name_character));
    let mut splitter = Splitter {
        is_complete: !has_longer_name && !source.replace(HOME, "").contains(NOT_UNDERSTOOD),
    };
    let statements = pieces(&source, &[';', '\n']).map(|text| splitter.and_or(text));
    let script = Node::Sequence(statements.collect());
    Ok(match splitter.is_complete {
        true => Parse::Complete(script),
        false => Parse::Partial(script),
    })
}

fn pieces<'t>(text: &'t str, separators: &'t [char]) -> impl Iterator<Item = &'t str> {
    text.split(separators)
        .filter(|piece| !piece.trim().is_empty())
}

struct Splitter {
    is_complete: bool,
}

impl Splitter {
    fn and_or(&mut self, text: &str) -> Node {
        let (first, mut following) = split_at_connector(text);
        let first = self.jobs(first);
        let mut rest = Vec::new();
        while let Some((connector, text)) = following {
            let (next, after) = split_at_connector(text);
            rest.push((connector, self.jobs(next)));
            following = after;
        }
        if rest.is_empty() {
            return first;
        }
        Node::AndOr {
            first: first.into(),
            rest,
        }
    }

    /// An `&` after a pipeline starts a job. One before a command only calls it.
    fn jobs(&mut self, text: &str) -> Node {
        let mut nodes = Vec::new();
        for piece in text.split_inclusive('&') {
            match piece.strip_suffix('&') {
                Some(before) if before.trim().is_empty() => {}
                Some(job) => nodes.push(Node::Background(self.pipeline(job).into())),
                None if piece.trim().is_empty() => {}
                None => nodes.push(self.pipeline(piece)),
            }
        }
        only_or(nodes, Node::Sequence)
    }

    fn pipeline(&mut self, text: &str) -> Node {
        let stages = pieces(text, &['|']).filter_map(|stage| self.command(stage));
        only_or(stages.collect(), Node::Pipeline)
    }

    fn command(&mut self, text: &str) -> Option<Node> {
        match shlex::split(text) {
            Some(words) if !words.is_empty() => Some(Node::Command(Command {
                words: words.iter().map(|text| word(text)).collect(),
                ..Command::default()
            })),
            // The text is a comment, or a separator between quotes has cut it short.
            _ => {
                self.is_complete = false;
                None
            }
        }
    }
}

fn only_or(nodes: Vec<Node>, group: fn(Vec<Node>) -> Node) -> Node {
    match <[Node; 1]>::try_from(nodes) {
        Ok([only]) => only,
        Err(nodes) => group(nodes),
    }
}

/// The text before the first `&&` or `||`, and that operator with the text after it.
fn split_at_connector(text: &str) -> (&str, Option<(Connector, &str)>) {
    for (at, pair) in text.as_bytes().windows(2).enumerate() {
        let connector = match pair {
            b"&&" => Connector::And,
            b"||" => Connector::Or,
            _ => continue,
        };
        return (&text[..at], Some((connector, &text[at + 2..])));
    }
    (text, None)
}

fn word(text: &str) -> Word {
    let mut parts = Vec::new();
    for (at, piece) in text.split(HOME).enumerate() {
        if at > 0 {
            parts.push(Part::Variable {
                name: "HOME".into(),
                operation: None,
                is_quoted: true,
            });
        }
        if !piece.is_empty() {
            parts.push(Part::Bare(piece.into()));
        }
    }
    parts
}
