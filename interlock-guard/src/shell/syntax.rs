//! Bash's grammar, reduced to what the analysis follows. The depth is checked before anything recurses.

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
    Variable { name: String, operation: Option<(String, Word)>, is_quoted: bool },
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
    let unclosed = source.bytes().scan(0usize, |open, b| {
        *open = match b {
            b'(' | b'{' => *open + 1,
            b')' | b'}' => open.saturating_sub(1),
            b'\n' => 0,
            _ => *open,
        };
        Some(*open)
    });
    if source.len() > LONGEST || unclosed.max().unwrap_or(0) > MOST_UNCLOSED {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut rounds = 0;
    let mut progress = |_: &ParseState| {
        rounds += 1;
        if rounds > MOST_PARSER_ROUNDS { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let mut read = |offset: usize, _| source.as_bytes().get(offset..).unwrap_or_default();
    let tree =
        parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)))?;
    let root = tree.root_node();
    is_shallow(root).then(|| (Reader { source }.statement(root), !root.has_error()))
}

fn is_shallow(root: Cst<'_>) -> bool {
    let mut pending = vec![(root, 0)];
    while let Some((node, depth)) = pending.pop() {
        if depth > DEEPEST {
            return false;
        }
        let is_chain = |inner: &Cst<'_>| {
            inner.kind() == node.kind() && matches!(node.kind(), "list" | "pipeline") || is_redirected_chain(*inner)
        };
        pending.extend(
            named(node)
                .into_iter()
                .map(|inner| (inner, depth + usize::from(!is_chain(&inner) && !is_redirected_chain(node)))),
        );
    }
    true
}

/// The grammar hangs the redirect of `a && b > f` on the whole list.
fn is_redirected_chain(node: Cst<'_>) -> bool {
    node.kind() == "redirected_statement" && node.child(0).is_some_and(|body| body.kind() == "list")
}

fn named(node: Cst<'_>) -> Vec<Cst<'_>> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

fn children(node: Cst<'_>) -> Vec<Cst<'_>> {
    node.children(&mut node.walk()).collect()
}

fn field<'t>(node: Cst<'t>, name: &str) -> Vec<Cst<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// What a statement's redirects bring: themselves, stray arguments, and the rest of a here-document's line.
#[derive(Default)]
struct Attached {
    redirects: Vec<Redirect>,
    words: Vec<Word>,
    piped_to: Option<Node>,
    followed_by: Option<(bool, Node)>,
}

impl Node {
    fn attach(self, mut attached: Attached) -> Self {
        let (piped_to, followed_by) = (attached.piped_to.take(), attached.followed_by.take());
        let node = match self {
            Self::Command(mut command) => {
                command.words.extend(attached.words);
                command.redirects.extend(attached.redirects);
                Self::Command(command)
            }
            Self::Pipeline(mut stages) => {
                let last = stages.pop().map(|last| last.attach(attached));
                Self::Pipeline(stages.into_iter().chain(last).collect())
            }
            other => Self::Redirected(other.into(), attached.redirects),
        };
        let node = piped_to.into_iter().fold(node, Self::piped_into);
        followed_by.into_iter().fold(node, |node, next| Self::List(vec![(false, node), next]))
    }

    /// In `cat <<E | a && b` the grammar puts the whole list after the pipe.
    fn piped_into(self, next: Self) -> Self {
        match next {
            Self::List(mut items) if !items.is_empty() => {
                let (is_or, first) = items.remove(0);
                items.insert(0, (is_or, self.piped_into(first)));
                Self::List(items)
            }
            next => Self::Pipeline(vec![self, next]),
        }
    }
}

struct Reader<'s> {
    source: &'s str,
}

impl Reader<'_> {
    fn text(&self, node: Cst<'_>) -> &str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn sequence(&self, nodes: Vec<Cst<'_>>) -> Node {
        Node::Sequence(nodes.into_iter().map(|node| self.statement(node)).collect())
    }

    fn statement(&self, node: Cst<'_>) -> Node {
        match node.kind() {
            "command" | "declaration_command" | "unset_command" => self.command(node),
            "variable_assignment" => {
                Node::Command(Command { assignments: vec![self.assignment(node)], ..Command::default() })
            }
            "list" => self.list(node),
            "redirected_statement" if is_redirected_chain(node) => self.list(node),
            "redirected_statement" => {
                let body = node
                    .child_by_field_name("body")
                    .map_or(Node::Command(Command::default()), |body| self.statement(body));
                body.attach(self.attached(node))
            }
            "file_redirect" => {
                let mut attached = Attached::default();
                self.redirect(node, &mut attached);
                Node::Command(Command::default()).attach(attached)
            }
            "pipeline" => {
                let (mut stages, mut pending) = (Vec::new(), vec![node]);
                while let Some(next) = pending.pop() {
                    if next.kind() == "pipeline" {
                        pending.extend(named(next).into_iter().rev())
                    } else {
                        stages.push(self.statement(next))
                    }
                }
                // The grammar reads `a && b > f | c` with the list as the first stage.
                if let Some(Node::List(items)) = stages.first_mut()
                    && let Some((is_or, last)) = items.pop()
                {
                    let mut items = std::mem::take(items);
                    stages[0] = last;
                    items.push((is_or, Node::Pipeline(stages)));
                    return Node::List(items);
                }
                Node::Pipeline(stages)
            }
            "subshell" => Node::Subshell(self.sequence(named(node)).into()),
            "if_statement" => {
                let conditions = field(node, "condition");
                let (rest, then): (Vec<_>, Vec<_>) = named(node)
                    .into_iter()
                    .filter(|n| !conditions.contains(n))
                    .partition(|n| n.kind().ends_with("_clause"));
                let conditions = conditions.into_iter().filter(Cst::is_named).collect();
                Node::Sequence(vec![
                    self.sequence(conditions),
                    Node::Branch(self.sequence(then).into()),
                    self.sequence(rest),
                ])
            }
            "elif_clause" | "else_clause" | "case_item" => Node::Branch(self.sequence(named(node)).into()),
            "for_statement" => Node::For {
                name: node.child_by_field_name("variable").map(|name| self.text(name).into()).unwrap_or_default(),
                values: Some(self.words(field(node, "value"))).filter(|values| !values.is_empty()),
                body: self.sequence(field(node, "body")).into(),
            },
            "function_definition" => {
                let name = node.child_by_field_name("name").map(|name| self.text(name).into()).unwrap_or_default();
                Node::Function(name, self.sequence(field(node, "body")).attach(self.attached(node)).into())
            }
            "command_substitution" | "process_substitution" | "expansion" | "string" => Node::Expand(self.word(node)),
            _ => self.sequence(named(node)),
        }
    }

    /// A long chain is a deep tree, so it is flattened without recursion.
    fn list(&self, mut node: Cst<'_>) -> Node {
        let (mut items, mut attached) = (Vec::new(), None);
        loop {
            let parts = children(node);
            let rest = named(node);
            let (Some(&first), Some(&last)) = (rest.first(), rest.last()) else { break };
            if is_redirected_chain(node) {
                attached = Some(self.attached(node));
            } else if node.kind() == "list" {
                let is_or = parts.iter().any(|part| part.kind() == "||");
                items.push((is_or, attached.take().into_iter().fold(self.statement(last), Node::attach)));
            } else {
                items.push((false, self.statement(node)));
                break;
            }
            node = first;
        }
        items.reverse();
        Node::List(items)
    }

    fn command(&self, node: Cst<'_>) -> Node {
        let (mut command, mut words, mut inner) = (Command::default(), Vec::new(), Vec::new());
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => command.assignments.push(self.assignment(child)),
                "subshell" => inner.push(self.statement(child)),
                "comment" | "file_redirect" | "herestring_redirect" => {}
                _ => words.push(child),
            }
        }
        command.words = self.words(words);
        let command = Node::Command(command).attach(self.attached(node));
        if inner.is_empty() { command } else { Node::Sequence([command].into_iter().chain(inner).collect()) }
    }

    fn assignment(&self, node: Cst<'_>) -> (String, Vec<Word>) {
        let name = node.child_by_field_name("name").map(|name| self.text(name)).unwrap_or_default();
        let name = name.split('[').next().unwrap_or(name);
        let mut values = match node.child_by_field_name("value") {
            Some(array) if array.kind() == "array" => self.words(named(array)),
            value => vec![value.map(|value| self.word(value)).unwrap_or_default()],
        };
        if children(node).iter().any(|child| child.kind() == "+=") {
            let earlier = Part::Variable { name: name.into(), operation: None, is_quoted: true };
            if let [only] = values.as_mut_slice() { only.insert(0, earlier) } else { values.insert(0, vec![earlier]) }
        }
        (name.into(), values)
    }

    fn attached(&self, node: Cst<'_>) -> Attached {
        let mut attached = Attached::default();
        named(node).into_iter().for_each(|child| self.redirect(child, &mut attached));
        attached
    }

    fn redirect(&self, node: Cst<'_>, attached: &mut Attached) {
        match node.kind() {
            "file_redirect" => {
                let operator = children(node)
                    .into_iter()
                    .find(|child| !child.is_named())
                    .map_or("", |operator| self.text(operator));
                let descriptor = node.child_by_field_name("descriptor").map(|number| self.text(number));
                let destinations = field(node, "destination");
                let is_descriptor =
                    destinations.first().is_some_and(|first| first.kind() == "number" || self.text(*first) == "-");
                // The grammar takes the arguments after a redirect's target as more targets.
                let mut words = self.words(destinations).into_iter();
                let target = if operator.ends_with('-') { None } else { words.next() };
                attached.words.extend(words);
                attached.redirects.extend(target.filter(|_| !(operator.ends_with('&') && is_descriptor)).map(
                    |target| match operator {
                        "<" | "<&" => Redirect::Read(target),
                        _ => Redirect::Write {
                            target,
                            is_output: descriptor.is_none_or(|number| number == "1"),
                            appends: operator.ends_with(">>"),
                        },
                    },
                ));
            }
            "herestring_redirect" => {
                attached.redirects.extend(named(node).last().map(|word| Redirect::Text(self.word(*word))))
            }
            "heredoc_redirect" => {
                let parts = named(node);
                let is_literal = parts
                    .iter()
                    .any(|part| part.kind() == "heredoc_start" && self.text(*part).contains(['\'', '"', '\\']));
                let body = parts.iter().find(|part| part.kind() == "heredoc_body").map(|body| match is_literal {
                    true => vec![Part::Quoted(self.text(*body).into())],
                    false => self.interpolated(*body, body.byte_range()),
                });
                attached.redirects.push(Redirect::Text(body.unwrap_or_default()));
                parts.iter().for_each(|part| self.redirect(*part, attached));
                attached.words.extend(self.words(field(node, "argument")));
                let pipe = parts
                    .iter()
                    .find(|part| part.kind() == "pipeline" && node.child_by_field_name("right") != Some(**part));
                attached.piped_to = pipe.and_then(|pipe| named(*pipe).first().map(|next| self.statement(*next)));
                let is_or = node.child_by_field_name("operator").is_some_and(|operator| operator.kind() == "||");
                attached.followed_by = node.child_by_field_name("right").map(|next| (is_or, self.statement(next)));
            }
            _ => {}
        }
    }

    /// The grammar splits a word at a line continuation, and at some characters where the shell does not.
    fn words(&self, nodes: Vec<Cst<'_>>) -> Vec<Word> {
        let (mut words, mut end): (Vec<Word>, _) = (Vec::new(), 0);
        for node in nodes {
            match words.last_mut() {
                Some(last) if matches!(self.source.get(end..node.start_byte()), Some("" | "\\\n")) => {
                    last.extend(self.word(node))
                }
                _ => words.push(self.word(node)),
            }
            end = node.end_byte();
        }
        words
    }

    fn word(&self, node: Cst<'_>) -> Word {
        let text = self.text(node);
        match node.kind() {
            "command_name" | "concatenation" | "translated_string" => {
                children(node).into_iter().flat_map(|part| self.word(part)).collect()
            }
            "raw_string" => vec![Part::Quoted(text.get(1..text.len().saturating_sub(1)).unwrap_or_default().into())],
            "ansi_c_string" => vec![Part::Quoted(super::words::unescape_c(
                text.get(2..text.len().saturating_sub(1)).unwrap_or_default(),
            ))],
            "string" => self.interpolated(node, node.start_byte() + 1..node.end_byte().saturating_sub(1)),
            _ => vec![self.expansion(node, false).unwrap_or_else(|| Part::Bare(text.into()))],
        }
    }

    fn expansion(&self, node: Cst<'_>, is_quoted: bool) -> Option<Part> {
        let text = self.text(node).trim_start();
        Some(match node.kind() {
            "simple_expansion" => {
                Part::Variable { name: text.trim_start_matches('$').into(), operation: None, is_quoted }
            }
            "expansion" => {
                let inside = text.strip_prefix("${")?.strip_suffix('}')?;
                let length = inside
                    .find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                    .unwrap_or(inside.len())
                    .max(usize::from(inside.starts_with(['@', '*'])));
                let (name, rest) = inside.split_at(length);
                let rest = rest.trim_start_matches("[@]").trim_start_matches("[*]");
                let operator = [":-", ":=", ":?", ":+", "%%", "##", "-", "=", "?", "+", "%", "#"]
                    .into_iter()
                    .find(|operator| rest.starts_with(operator));
                let start = node.end_byte() - 1 - rest.len() + operator.map_or(0, str::len);
                let argument = self.interpolated(node, start..node.end_byte() - 1);
                Part::Variable {
                    name: name.into(),
                    operation: (!rest.is_empty()).then(|| (operator.unwrap_or("other").into(), argument)),
                    is_quoted,
                }
            }
            "command_substitution" if text.starts_with('`') => {
                Part::Source { script: unquote(text.trim_matches('`')), is_quoted }
            }
            "command_substitution" => Part::Output { script: self.sequence(named(node)), is_quoted },
            "process_substitution" => {
                Part::Process { script: self.sequence(named(node)), is_sink: text.starts_with('>') }
            }
            "arithmetic_expansion" => Part::Arithmetic(self.sequence(named(node))),
            _ => return None,
        })
    }

    /// Text in which only expansions are special: a string, a here-document, or an expansion's argument.
    fn interpolated(&self, node: Cst<'_>, range: std::ops::Range<usize>) -> Word {
        let (mut parts, mut at) = (vec![Part::Quoted(String::new())], range.start);
        for child in
            named(node).into_iter().filter(|child| child.start_byte() >= range.start && child.end_byte() <= range.end)
        {
            let is_word =
                node.kind() == "expansion" && matches!(child.kind(), "string" | "raw_string" | "concatenation");
            let Some(inner) =
                (if is_word { Some(self.word(child)) } else { self.expansion(child, true).map(|part| vec![part]) })
            else {
                continue;
            };
            // The grammar counts the spaces before an expansion as part of it.
            let start = child.end_byte() - self.text(child).trim_start().len();
            parts.extend(leftover(self.source.get(at..start).unwrap_or_default()));
            parts.extend(inner);
            at = child.end_byte();
        }
        parts.extend(leftover(self.source.get(at..range.end).unwrap_or_default()));
        parts
    }
}

/// Removes the backslashes that are special between double quotes.
fn unquote(text: &str) -> String {
    let mut chars = text.chars().peekable();
    let mut plain = String::with_capacity(text.len());
    while let Some(c) = chars.next() {
        match chars.next_if(|next| c == '\\' && "$`\"\\\n".contains(*next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

/// The grammar leaves backticks in a here-document, and some other expansions, as text. The shell runs them.
fn leftover(text: &str) -> Word {
    let (mut parts, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(found) = text.get(at..).and_then(|rest| rest.find(['\\', '`', '$'])) {
        at += found;
        let rest = &text[at + 1..];
        let name = rest
            .trim_start_matches('{')
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default();
        let (part, length) = match text.as_bytes()[at] {
            b'`' => (
                rest.find('`').map(|end| Part::Source { script: unquote(&rest[..end]), is_quoted: true }),
                rest.find('`').map_or(1, |end| end + 2),
            ),
            b'$' if rest.starts_with('(') && !rest.starts_with("((") => {
                let mut depths = rest.bytes().scan(0, |depth, b| {
                    *depth += i32::from(b == b'(') - i32::from(b == b')');
                    Some(*depth)
                });
                let end = depths.position(|depth| depth == 0).unwrap_or(rest.len());
                (Some(Part::Source { script: rest[1..end].into(), is_quoted: true }), end + 2)
            }
            b'$' if !name.is_empty() => {
                let braces = if rest.starts_with('{') && rest[1 + name.len()..].starts_with('}') { 2 } else { 0 };
                (Some(Part::Variable { name: name.into(), operation: None, is_quoted: true }), 1 + name.len() + braces)
            }
            b'\\' => (None, 1 + rest.chars().next().map_or(0, char::len_utf8)),
            _ => (None, 1),
        };
        let end = text.ceil_char_boundary(at + length);
        if let Some(part) = part {
            parts.extend([Part::Quoted(unquote(&text[start..at])), part]);
            start = end;
        }
        at = end;
    }
    parts.push(Part::Quoted(unquote(&text[start..])));
    parts
}
