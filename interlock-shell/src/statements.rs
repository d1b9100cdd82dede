//! From the grammar's nodes to commands, lists and redirects.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;
use tree_sitter::Node as Cst;

use super::respell::Lifted;
use super::{
    Command, Node, Part, Redirect, Word, children, field, is_redirected_chain, named, words,
};

/// What a statement's redirects bring: themselves, and the arguments that follow them.
#[derive(Default)]
struct Attached {
    redirects: Vec<Redirect>,
    words: Vec<Word>,
}

impl Node {
    fn attach(self, attached: Attached) -> Self {
        match self {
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
        }
    }
}

pub(super) struct Reader<'s> {
    pub source: &'s str,
    /// What the respelling lifted out, and no node has claimed yet.
    lifted: RefCell<FxHashMap<usize, Lifted>>,
    is_lost: Cell<bool>,
}

/// The script, with whether the grammar and the respelling agree on how it is built.
pub(super) fn read(root: Cst<'_>, source: &str, lifted: FxHashMap<usize, Lifted>) -> (Node, bool) {
    let reader = Reader {
        source,
        lifted: lifted.into(),
        is_lost: false.into(),
    };
    let script = reader.statement(root);
    (
        script,
        !reader.is_lost.get() && reader.lifted.into_inner().is_empty(),
    )
}

impl Reader<'_> {
    pub fn text(&self, node: Cst<'_>) -> &str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    /// What the respelling lifted out at this offset.
    pub fn claim(&self, offset: usize) -> Option<Lifted> {
        self.lifted.borrow_mut().remove(&offset)
    }

    pub fn sequence(&self, nodes: Vec<Cst<'_>>) -> Node {
        Node::Sequence(nodes.into_iter().map(|node| self.statement(node)).collect())
    }

    pub fn statement(&self, node: Cst<'_>) -> Node {
        match node.kind() {
            "command" | "declaration_command" | "unset_command" => self.command(node),
            "variable_assignment" => Node::Command(Command {
                assignments: vec![self.assignment(node)],
                ..Command::default()
            }),
            "list" => self.list(node),
            "redirected_statement" if is_redirected_chain(node) => self.list(node),
            "redirected_statement" => {
                let body = node
                    .child_by_field_name("body")
                    .map_or(Node::Command(Command::default()), |body| {
                        self.statement(body)
                    });
                body.attach(self.attached(node))
            }
            "file_redirect" => {
                let mut attached = Attached::default();
                self.redirect(node, &mut attached);
                Node::Command(Command::default()).attach(attached)
            }
            "pipeline" => self.pipeline(node),
            "subshell" => Node::Subshell(self.sequence(named(node)).into()),
            "if_statement" => self.conditional(node),
            "elif_clause" | "else_clause" | "case_item" => {
                Node::Branch(self.sequence(named(node)).into())
            }
            "for_statement" => Node::For {
                name: node
                    .child_by_field_name("variable")
                    .map(|name| self.text(name).into())
                    .unwrap_or_default(),
                values: Some(self.words(field(node, "value"))).filter(|values| !values.is_empty()),
                body: self.sequence(field(node, "body")).into(),
            },
            "function_definition" => {
                let name = node
                    .child_by_field_name("name")
                    .map(|name| self.text(name).into())
                    .unwrap_or_default();
                Node::Function(
                    name,
                    self.sequence(field(node, "body"))
                        .attach(self.attached(node))
                        .into(),
                )
            }
            "command_substitution" | "process_substitution" | "expansion" | "string" => {
                Node::Expand(self.word(node))
            }
            _ => self.sequence(named(node)),
        }
    }

    fn pipeline(&self, node: Cst<'_>) -> Node {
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

    fn conditional(&self, node: Cst<'_>) -> Node {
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

    /// A long chain is a deep tree, so it is flattened without recursion.
    fn list(&self, mut node: Cst<'_>) -> Node {
        let (mut items, mut attached) = (Vec::new(), None);
        loop {
            let parts = children(node);
            let rest = named(node);
            let (Some(&first), Some(&last)) = (rest.first(), rest.last()) else {
                break;
            };
            if is_redirected_chain(node) {
                attached = Some(self.attached(node));
            } else if node.kind() == "list" {
                let is_or = parts.iter().any(|part| part.kind() == "||");
                items.push((
                    is_or,
                    attached
                        .take()
                        .into_iter()
                        .fold(self.statement(last), Node::attach),
                ));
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
        let mut end = node.start_byte();
        for child in children(node) {
            // A command that runs on past the end of its line has swallowed the next one.
            if self
                .source
                .get(end..child.start_byte())
                .is_some_and(|gap| gap.contains('\n'))
            {
                self.is_lost.set(true);
            }
            end = child.end_byte();
            match child.kind() {
                "variable_assignment" => command.assignments.push(self.assignment(child)),
                "subshell" => inner.push(self.statement(child)),
                "comment" | "file_redirect" | "herestring_redirect" => {}
                _ => words.push(child),
            }
        }
        command.words = self.words(words);
        let command = Node::Command(command).attach(self.attached(node));
        if inner.is_empty() {
            command
        } else {
            Node::Sequence([command].into_iter().chain(inner).collect())
        }
    }

    fn assignment(&self, node: Cst<'_>) -> (String, Vec<Word>) {
        let name = node
            .child_by_field_name("name")
            .map(|name| self.text(name))
            .unwrap_or_default();
        let name = name.split('[').next().unwrap_or(name);
        let mut values = match node.child_by_field_name("value") {
            Some(array) if array.kind() == "array" => self.words(named(array)),
            value => vec![value.map(|value| self.word(value)).unwrap_or_default()],
        };
        if children(node).iter().any(|child| child.kind() == "+=") {
            let earlier = Part::Variable {
                name: name.into(),
                operation: None,
                is_quoted: true,
            };
            if let [only] = values.as_mut_slice() {
                only.insert(0, earlier)
            } else {
                values.insert(0, vec![earlier])
            }
        }
        (name.into(), values)
    }

    fn attached(&self, node: Cst<'_>) -> Attached {
        let mut attached = Attached::default();
        named(node)
            .into_iter()
            .for_each(|child| self.redirect(child, &mut attached));
        attached
    }

    fn redirect(&self, node: Cst<'_>, attached: &mut Attached) {
        // One of these is left only where the respelling lost its way.
        if matches!(node.kind(), "heredoc_redirect" | "herestring_redirect") {
            self.is_lost.set(true);
        }
        let operator = children(node).into_iter().find(|child| !child.is_named());
        let Some(operator) = operator.filter(|_| node.kind() == "file_redirect") else {
            return;
        };
        let lifted = self.claim(operator.start_byte());
        let operator = self.text(operator);
        let is_output = node
            .child_by_field_name("descriptor")
            .is_none_or(|number| self.text(number) == "1");
        let destinations = field(node, "destination");
        let copies_descriptor = operator.ends_with('&')
            && destinations
                .first()
                .is_some_and(|first| first.kind() == "number" || self.text(*first) == "-");
        let goes_to_errors = copies_descriptor && is_output && self.text(destinations[0]) == "2";
        // The grammar takes the arguments after a redirect's target as more targets.
        let mut words = self.words(destinations).into_iter();
        let target = if operator.ends_with('-') {
            None
        } else {
            words.next()
        };
        attached.words.extend(words);
        let target = match target {
            Some(_) if goes_to_errors => vec![Part::Quoted("/dev/stderr".into())],
            Some(target) if !copies_descriptor => target,
            _ => return,
        };
        attached.redirects.push(match lifted {
            Some(Lifted::Document {
                body,
                is_literal: true,
            }) => Redirect::Text(vec![Part::Quoted(body)]),
            Some(Lifted::Document { body, .. }) => Redirect::Text(words::expansions_in(&body)),
            Some(Lifted::HereString) => Redirect::Text(target),
            _ if operator.starts_with('<') => Redirect::Read(target),
            _ => Redirect::Write {
                target,
                is_output,
                appends: operator.ends_with(">>"),
            },
        });
    }
}
