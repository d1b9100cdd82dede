//! Bash's grammar, reduced to what the analysis follows. The depth is checked before anything recurses.

mod lookahead;
mod respell;
mod statements;
mod words;

use std::ops::ControlFlow;
use std::rc::Rc;

use tree_sitter::{Node as Cst, ParseOptions, ParseState, Parser};

/// The most bytes in a script.
const LONGEST: usize = 1 << 20;
/// The deepest nesting, not counting chains of `&&`, `||` and `|`.
const DEEPEST: usize = 96;
/// The parser reports progress about every hundred steps.
const MOST_PARSER_ROUNDS: usize = 20_000;
/// More openings than any script has nested, and few enough to parse quickly if they are.
const MOST_UNCLOSED: usize = 500;

pub(super) type Word = Vec<Part>;

#[derive(Clone, Debug)]
pub(super) enum Part {
    /// Unquoted text, with its backslashes.
    Bare(String),
    /// Text that stands as it is.
    Quoted(String),
    /// `$name`, or `${name OPERATOR argument}`.
    Variable {
        name: String,
        operation: Option<(String, Word)>,
        is_quoted: bool,
    },
    /// `$(…)`
    Output { script: Node, is_quoted: bool },
    /// Backticks, or a substitution that the grammar left as text.
    Source { script: String, is_quoted: bool },
    /// `<(…)`, or `>(…)`, which reads what the command writes.
    Process { script: Node, is_sink: bool },
    /// A number, with the substitutions that go into it.
    Arithmetic(Node),
}

#[derive(Clone, Debug)]
pub(super) enum Redirect {
    Read(Word),
    /// The flags say whether it takes standard output, and whether it appends.
    Write {
        target: Word,
        is_output: bool,
        appends: bool,
    },
    Text(Word),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Command {
    pub assignments: Vec<(String, Vec<Word>)>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Command(Command),
    Redirected(Box<Node>, Vec<Redirect>),
    Sequence(Vec<Node>),
    /// Each with whether it follows `||`.
    List(Vec<(bool, Node)>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    /// It may or may not run.
    Branch(Box<Node>),
    For {
        name: String,
        values: Option<Vec<Word>>,
        body: Box<Node>,
    },
    Function(String, Rc<Node>),
    /// A word that is expanded and not run.
    Expand(Word),
}

/// The script, with whether all of it was understood, or `None` if it is past a limit.
pub(super) fn parse(source: &str) -> Option<(Node, bool)> {
    if source.len() > LONGEST {
        return None;
    }
    let respell::Respelt { source, lifted } = respell::respell(source);
    if most_unclosed(&source) > MOST_UNCLOSED {
        return None;
    }
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .ok()?;
    let mut rounds = 0;
    let mut progress = |_: &ParseState| {
        rounds += 1;
        if rounds > MOST_PARSER_ROUNDS {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut progress)),
    )?;
    let root = tree.root_node();
    if !is_shallow(root) {
        return None;
    }
    let (script, agrees) = statements::read(root, &source, lifted);
    Some((script, agrees && !root.has_error()))
}

/// The most brackets that are open at once on any line.
fn most_unclosed(source: &str) -> usize {
    let (mut open, mut most) = (0_usize, 0);
    for byte in source.bytes() {
        open = match byte {
            b'(' | b'{' => open + 1,
            b')' | b'}' => open.saturating_sub(1),
            b'\n' => 0,
            _ => open,
        };
        most = most.max(open);
    }
    most
}

fn is_shallow(root: Cst<'_>) -> bool {
    let mut pending = vec![(root, 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > DEEPEST {
            return false;
        }
        let is_chain = |inner: &Cst<'_>| {
            inner.kind() == node.kind() && matches!(node.kind(), "list" | "pipeline")
                || is_redirected_chain(*inner)
        };
        pending.extend(named(node).into_iter().map(|inner| {
            (
                inner,
                depth + usize::from(!is_chain(&inner) && !is_redirected_chain(node)),
            )
        }));
    }
    true
}

/// The grammar hangs the redirect of `a && b > f` on the whole list.
fn is_redirected_chain(node: Cst<'_>) -> bool {
    node.kind() == "redirected_statement" && node.child(0).is_some_and(|body| body.kind() == "list")
}

pub(super) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn named(node: Cst<'_>) -> Vec<Cst<'_>> {
    node.named_children(&mut node.walk())
        .filter(|child| child.kind() != "comment")
        .collect()
}

fn children(node: Cst<'_>) -> Vec<Cst<'_>> {
    node.children(&mut node.walk()).collect()
}

fn field<'t>(node: Cst<'t>, name: &str) -> Vec<Cst<'t>> {
    node.children_by_field_name(name, &mut node.walk())
        .collect()
}
