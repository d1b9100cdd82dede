//! Bash, through tree-sitter's grammar.
//!
//! A script is respelt where the grammar would misread it, then parsed, then checked for depth,
//! and only then read by code that recurses.

mod cst;
mod interpolation;
mod lookahead;
mod reader;
mod respell;
mod statements;
mod words;

use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use self::reader::Reader;
use self::respell::Respelt;
use crate::parse::{LimitError, MAX_SCRIPT_BYTES, Parse};

/// The deepest nesting, not counting chains of `&&`, `||` and `|`.
const MAX_DEPTH: usize = 96;
/// The parser reports progress about every hundred steps.
const MAX_PROGRESS_REPORTS: usize = 20_000;
/// The grammar is slow on unclosed brackets. No real script has this many open on one line.
const MAX_OPEN_BRACKETS: usize = 500;

/// Parses a script.
pub fn parse(source: &str) -> Result<Parse, LimitError> {
    if source.len() > MAX_SCRIPT_BYTES {
        return Err(LimitError::TooLong);
    }
    let Respelt { source, lifted } = respell::respell(source);
    if has_too_many_open_brackets(&source) {
        return Err(LimitError::TooDeep);
    }
    let tree = concrete_tree(&source).ok_or(LimitError::TooSlow)?;
    let root = tree.root_node();
    if cst::is_deeper_than(root, MAX_DEPTH) {
        return Err(LimitError::TooDeep);
    }
    let mut reader = Reader::new(&source, lifted);
    let script = reader.statement(root);
    if root.has_error() || !reader.agrees_with_respelling() {
        return Ok(Parse::Partial(script));
    }
    Ok(Parse::Complete(script))
}

/// Gives `None` if the parser takes too many steps.
fn concrete_tree(source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .expect("the grammar is built for this version of tree-sitter");
    let mut reports = 0;
    let mut progress = |_: &ParseState| {
        reports += 1;
        if reports > MAX_PROGRESS_REPORTS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut read, None, Some(options))
}

fn has_too_many_open_brackets(source: &str) -> bool {
    let mut open = 0_usize;
    for byte in source.bytes() {
        match byte {
            b'(' | b'{' => open += 1,
            b')' | b'}' => open = open.saturating_sub(1),
            b'\n' => open = 0,
            _ => {}
        }
        if open > MAX_OPEN_BRACKETS {
            return true;
        }
    }
    false
}
