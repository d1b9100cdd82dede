//! Goes through a script's tree. Each step is given its standard input, and gives its output.

use std::path::PathBuf;
use std::rc::Rc;

use interlock_host::paths::normalize;
use interlock_shell::getopt::lists;
use interlock_shell::{
    Command, Connector, LimitError, Node, Parse, Part, Redirect, Stream, Word, WriteMode, bash,
};

use super::field::Field;
use super::held_reads::HeldReads;
use super::key_filters;
use super::markers::{DOWNLOAD, UNKNOWN, holds_exposure, holds_token, is_on_disk};
use super::state::Shell;

/// Commands whose assignments outlast them.
const DECLARATIONS: &str = "export declare local readonly typeset";

/// Files that are the transcript, wherever standard output goes.
const TERMINAL_FILES: &str = "/dev/stderr /dev/tty";

/// A redirect that takes a command's standard output.
struct Output {
    paths: Vec<PathBuf>,
    is_discarded: bool,
    is_shown: bool,
    mode: WriteMode,
}

/// Whether a command stands for a whole script on disk, as in `eval "$(cat setup.sh)"`.
///
/// Such a script is as opaque as any program. A file's text that is only the start of a command,
/// or that a substitution turns into a program's name, is not this.
fn is_script_on_disk(command: &Command) -> bool {
    let is_file = |part: &Part| matches!(part, Part::Bare(text) if is_on_disk(text));
    !command.words.is_empty() && command.words.iter().flatten().all(is_file)
}

impl Shell<'_, '_> {
    pub(super) fn script(&mut self, source: &str, input: &str) -> String {
        self.nested(|shell| match shell.parse(source, bash::parse) {
            Some(node) => shell.run(&node, input),
            None => UNKNOWN.into(),
        })
    }

    /// As much of a script's tree as there is. What is missing is noted.
    pub(super) fn parse(
        &mut self,
        source: &str,
        parser: fn(&str) -> Result<Parse, LimitError>,
    ) -> Option<Node> {
        if !self.spend(16 + source.len() / 64) {
            return None;
        }
        match parser(source) {
            Ok(Parse::Complete(node)) => Some(node),
            Ok(Parse::Partial(node)) => {
                self.note_unreadable();
                Some(node)
            }
            Err(_) => {
                self.note_limit();
                None
            }
        }
    }

    pub(super) fn subshell(&mut self, follow: impl FnOnce(&mut Self) -> String) -> String {
        self.spend((self.scope.variables.len() + self.scope.traps.len()) / 8);
        let outer = self.scope.clone();
        self.scope.traps.clear();
        let held = self.held.take();
        let output = follow(self);
        for trap in std::mem::take(&mut self.scope.traps) {
            self.script(&trap, "");
        }
        self.scope = outer;
        self.held = held;
        output
    }

    pub(super) fn run(&mut self, node: &Node, input: &str) -> String {
        if !self.spend(1 + input.len() / 1024) {
            return UNKNOWN.into();
        }
        match node {
            Node::Command(command) => self.command(command, input),
            Node::Redirected(body, redirects) => {
                self.redirected(redirects, input, |shell, input| shell.run(body, input))
            }
            Node::Sequence(nodes) => self.sequence(nodes, input),
            Node::Background(body) | Node::Negated(body) | Node::Loop(body) => {
                self.run(body, input)
            }
            Node::AndOr { first, rest } => self.and_or(first, rest, input),
            Node::Pipeline(stages) => self.pipeline(stages, input),
            Node::Subshell(body) => self.subshell(|shell| shell.run(body, input)),
            Node::Branch(body) => self.branch(body, input),
            Node::For { name, values, body } => self.for_loop(name, values.as_deref(), body, input),
            Node::Function(name, body) => {
                self.scope.functions.insert(name.clone(), Rc::clone(body));
                String::new()
            }
            Node::Expand(word) => {
                self.values(word);
                String::new()
            }
        }
    }

    fn sequence(&mut self, nodes: &[Node], input: &str) -> String {
        // This is the form of an `if`.
        if let [condition, then @ Node::Branch(_), otherwise] = nodes
            && let Some(test) = self.file_test(condition)
        {
            return self.run(condition, input)
                + &self.after_test(&test, Connector::And, |shell| shell.run(then, input))
                + &self.after_test(&test, Connector::Or, |shell| shell.run(otherwise, input));
        }
        nodes.iter().map(|node| self.run(node, input)).collect()
    }

    fn pipeline(&mut self, stages: &[Node], input: &str) -> String {
        let Some((last, earlier)) = stages.split_last() else {
            return String::new();
        };
        let mut piped = input.to_owned();
        let mut held = HeldReads::default();
        for stage in earlier {
            piped = self.captured(|shell| shell.stage(stage, &piped, &mut held));
        }
        let output = self.stage(last, &piped, &mut held);
        self.release(&mut held);
        output
    }

    /// Follows one stage of a pipeline. `held` has the files whose lines are in its input, and
    /// afterwards those whose lines are in its output.
    fn stage(&mut self, node: &Node, input: &str, held: &mut HeldReads) -> String {
        self.subshell(|shell| match node {
            Node::Command(command) if shell.spend(1 + input.len() / 1024) => {
                shell.piped_command(command, input, held)
            }
            _ => {
                shell.release(held);
                shell.run(node, input)
            }
        })
    }

    fn and_or(&mut self, first: &Node, rest: &[(Connector, Node)], input: &str) -> String {
        let mut test = self.file_test(first);
        let mut output = self.run(first, input);
        for (connector, node) in rest {
            // In `a || b && c`, `c` runs whatever `a` has found.
            test.take_if(|_| *connector != rest[0].0);
            let follow = |shell: &mut Self| match connector {
                Connector::And => shell.run(node, input),
                Connector::Or => shell.branch(node, input),
            };
            // Whatever follows `&&` or `||` has looked at whether a `cd` worked.
            self.scope.left_behind = None;
            let printed = match &test {
                Some(test) => self.after_test(test, *connector, follow),
                None => follow(self),
            };
            if *connector == Connector::And
                || output.is_empty()
                || printed.contains(DOWNLOAD)
                || holds_token(&printed)
                || holds_exposure(&printed)
            {
                output += &printed;
            }
        }
        output
    }

    /// Afterwards a variable may have the value from before the branch, or the one from inside it.
    fn branch(&mut self, body: &Node, input: &str) -> String {
        self.spend(self.scope.variables.len() / 8);
        let variables = self.scope.variables.clone();
        let git = self.git.clone();
        let output = self.run(body, input);
        for (name, earlier) in variables {
            let values = self.scope.variables.entry(name).or_default();
            if *values == earlier {
                continue;
            }
            for value in earlier {
                if !values.contains(&value) {
                    values.push(value);
                }
            }
        }
        self.git.may_also_be(&git);
        output
    }

    /// Follows the body once for each value. Only the budget of work limits their number.
    fn for_loop(&mut self, name: &str, words: Option<&[Word]>, body: &Node, input: &str) -> String {
        let values = match words {
            None => self.variable("@"),
            Some(words) => self.expand_list(words),
        };
        let mut output = String::new();
        for value in values {
            self.scope.variables.insert(name.into(), vec![value]);
            output += &self.run(body, input);
        }
        output
    }

    fn command(&mut self, command: &Command, input: &str) -> String {
        let mut held = HeldReads::default();
        let output = self.piped_command(command, input, &mut held);
        self.release(&mut held);
        output
    }

    fn piped_command(&mut self, command: &Command, input: &str, held: &mut HeldReads) -> String {
        let fields = self.expand_all(&command.words);
        let mut shadowed = Vec::new();
        for assignment in &command.assignments {
            let values = match assignment.values.as_slice() {
                [only] => self.values(only),
                array => self.expand_list(array),
            };
            let earlier = self.scope.variables.insert(assignment.name.clone(), values);
            shadowed.push((&assignment.name, earlier));
        }
        let is_filter = fields.first().is_some_and(|name| {
            key_filters::is_filter(&name.text) && !self.scope.functions.contains_key(&name.text)
        });
        let outer = std::mem::replace(&mut self.held, is_filter.then(Vec::new));
        let output = self.redirected(&command.redirects, input, |shell, input| {
            match fields.first() {
                // `$(<file)` prints the file.
                None if !command.redirects.is_empty() => input.into(),
                None => String::new(),
                Some(_) if is_script_on_disk(command) => UNKNOWN.into(),
                // The words of `export NAME=value` are gone, and it is not `export` alone.
                Some(name)
                    if shell.tracer.is_some()
                        && !command.assignments.is_empty()
                        && lists(DECLARATIONS, &name.text) =>
                {
                    String::new()
                }
                Some(name) => match shell.scope.functions.get(&name.text).cloned() {
                    Some(body) => shell.call_function(&body, &fields, input),
                    None => shell.start(&fields, input),
                },
            }
        });
        match std::mem::replace(&mut self.held, outer) {
            Some(read) => self.pass_through(held, read, &fields, &command.redirects),
            None => self.release(held),
        }
        // An assignment before a program holds for that program only.
        if fields
            .first()
            .is_some_and(|name| !lists(DECLARATIONS, &name.text))
        {
            for (name, earlier) in shadowed.into_iter().rev() {
                match earlier {
                    Some(values) => self.scope.variables.insert(name.clone(), values),
                    None => self.scope.variables.remove(name),
                };
            }
        }
        output
    }

    fn call_function(&mut self, body: &Node, fields: &[Field], input: &str) -> String {
        let arguments = self.match_all(fields);
        let outer = self.scope.arguments.replace(arguments);
        let output = self.nested(|shell| shell.run(body, input));
        self.scope.arguments = outer;
        output
    }

    /// Opens the redirects, and then follows the command, which may change the directory.
    fn redirected(
        &mut self,
        redirects: &[Redirect],
        input: &str,
        follow: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let mut new_input = None;
        let mut outputs = Vec::new();
        for redirect in redirects {
            match redirect {
                Redirect::Text(word) => new_input = Some(self.values(word).join("\n")),
                Redirect::Read(word) => {
                    let files = self.expand(word);
                    new_input = Some(files.iter().map(|file| self.read(file)).collect());
                }
                Redirect::Write {
                    target,
                    stream,
                    mode,
                } => {
                    for file in self.expand(target) {
                        let paths = self.write(&file);
                        if *stream == Stream::Output {
                            outputs.push(Output {
                                paths,
                                is_discarded: file.text == "/dev/null",
                                is_shown: lists(TERMINAL_FILES, &file.text)
                                    || file.text == "/dev/stdout" && !self.is_captured,
                                mode: *mode,
                            });
                        }
                    }
                }
            }
        }
        let input = new_input.as_deref().unwrap_or(input);
        if outputs.is_empty() {
            return follow(self, input);
        }
        let mut printed = self.captured(|shell| follow(shell, input));
        for output in outputs {
            let text = std::mem::take(&mut printed);
            if !output.is_discarded {
                self.reveal(&text);
            }
            if output.is_shown {
                self.show(&text);
            }
            for path in output.paths {
                self.store(path, &text, output.mode);
            }
        }
        String::new()
    }

    /// Remembers what the call puts in a file, in case it goes on to run it.
    pub(super) fn store(&mut self, path: PathBuf, text: &str, mode: WriteMode) {
        if let Some(sink) = self.sinks.remove(&path) {
            self.subshell(|shell| shell.run(&sink, text));
        } else if self.spend(text.len() / 1024) {
            let content = self.written.entry(normalize(&path)).or_default();
            if mode == WriteMode::Truncate {
                content.clear();
            }
            content.push_str(text);
        }
    }
}
