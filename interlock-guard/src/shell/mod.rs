//! Follows a shell command far enough to see what it would do. Nothing is ever run.

mod arguments;
mod braces;
mod listing;
mod markers;
mod operands;
mod powershell;
mod programs;
mod syntax;
mod words;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use interlock_host::project::normalize;
use interlock_ir::Hazard;
use rustc_hash::{FxHashMap, FxHashSet};

use self::listing::Listing;
use self::markers::{DOWNLOAD, ON_DISK, UNKNOWN, holds_token};
pub(crate) use self::powershell::lower as lower_powershell;
use self::programs::GitState;
pub(crate) use self::programs::{add_search_glob, by_file_type, has_subcommands, split_glob};
use self::syntax::{Command, Node, Redirect, Word};
use self::words::Field;
use crate::lower::Effects;

/// The commands, words and directory entries that one call may take to follow.
const WORK: usize = 100_000;
/// The deepest nesting of scripts, functions and wrappers.
const DEEPEST: usize = 16;
/// A loop over more values than this is followed once, with all of them at once.
const MOST_ROUNDS: usize = 32;

/// Adds the effects of a script that starts in this folder.
pub(crate) fn lower(effects: &mut Effects<'_>, folder: PathBuf, script: &str) {
    Shell::new(effects, folder).subshell(|shell| shell.script(script, ""));
}

/// What a subshell gets a copy of.
#[derive(Clone, Default)]
struct Scope {
    /// `None` once it cannot be known.
    cwd: Option<PathBuf>,
    /// Where the shell still is if the last `cd` failed and nothing checked.
    left_behind: Option<PathBuf>,
    pushed: Vec<Option<PathBuf>>,
    variables: FxHashMap<String, Vec<String>>,
    functions: FxHashMap<String, Rc<Node>>,
    /// `$0` and on.
    arguments: Option<Vec<String>>,
    exits_on_error: bool,
    /// The scripts that `trap` has set, which see the variables as they are at the end.
    traps: Vec<String>,
}

struct Shell<'e, 's> {
    effects: &'e mut Effects<'s>,
    scope: Scope,
    /// The text of each file that the call itself writes.
    written: FxHashMap<PathBuf, String>,
    /// The folders that the call itself makes.
    made: FxHashSet<PathBuf>,
    /// The scripts behind `>(…)`, by the paths that stand for them.
    sinks: FxHashMap<PathBuf, Node>,
    listings: Vec<Rc<Listing>>,
    /// Whether a command has printed an access token.
    has_token: bool,
    /// Whether output goes to a substitution, a pipe or a file, and not to the transcript.
    is_captured: bool,
    /// Whether the shell prints each command that it runs.
    is_traced: bool,
    /// For the repository that git was last used in.
    git: GitState,
    /// For the others, by their roots.
    git_elsewhere: FxHashMap<Option<PathBuf>, GitState>,
    work: usize,
    depth: usize,
}

impl<'e, 's> Shell<'e, 's> {
    fn new(effects: &'e mut Effects<'s>, folder: PathBuf) -> Self {
        let scope = Scope {
            cwd: Some(folder),
            ..Scope::default()
        };
        Self {
            effects,
            scope,
            written: FxHashMap::default(),
            made: FxHashSet::default(),
            sinks: FxHashMap::default(),
            listings: Vec::new(),
            has_token: false,
            is_captured: false,
            is_traced: false,
            git: GitState::default(),
            git_elsewhere: FxHashMap::default(),
            work: WORK,
            depth: 0,
        }
    }

    fn give_up(&mut self) {
        self.effects.hazard(Hazard::UnreadableCommand);
    }

    /// Whether there was this much work left to do.
    fn spend(&mut self, amount: usize) -> bool {
        let left = self.work.checked_sub(amount);
        self.work = left.unwrap_or(0);
        if left.is_none() {
            self.give_up();
        }
        left.is_some()
    }

    /// Follows something nested, unless that is too deep. Each step gives what it would print.
    fn nested(&mut self, follow: impl FnOnce(&mut Self) -> String) -> String {
        if self.depth >= DEEPEST {
            self.give_up();
            return UNKNOWN.into();
        }
        self.depth += 1;
        let output = follow(self);
        self.depth -= 1;
        output
    }

    fn subshell(&mut self, follow: impl FnOnce(&mut Self) -> String) -> String {
        self.spend((self.scope.variables.len() + self.scope.traps.len()) / 8);
        let outer = self.scope.clone();
        self.scope.traps.clear();
        let output = follow(self);
        for trap in std::mem::take(&mut self.scope.traps) {
            self.script(&trap, "");
        }
        self.scope = outer;
        output
    }

    fn captured(&mut self, follow: impl FnOnce(&mut Self) -> String) -> String {
        let was_captured = std::mem::replace(&mut self.is_captured, true);
        let output = follow(self);
        self.is_captured = was_captured;
        output
    }

    fn script(&mut self, source: &str, input: &str) -> String {
        self.nested(|shell| {
            let parsed = if shell.spend(16 + source.len() / 64) {
                syntax::parse(source)
            } else {
                None
            };
            if parsed.as_ref().is_none_or(|(_, is_whole)| !is_whole) {
                shell.give_up();
            }
            // What did parse is followed all the same, so that a deny in it still wins.
            parsed.map_or(UNKNOWN.into(), |(node, _)| shell.run(&node, input))
        })
    }

    fn run(&mut self, node: &Node, input: &str) -> String {
        if !self.spend(1 + input.len() / 1024) {
            return UNKNOWN.into();
        }
        match node {
            Node::Command(command) => self.command(command, input),
            Node::Redirected(body, redirects) => {
                self.redirected(redirects, input, |shell, input| shell.run(body, input))
            }
            Node::Sequence(nodes) => nodes.iter().map(|node| self.run(node, input)).collect(),
            Node::List(items) => self.list(items, input),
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

    fn pipeline(&mut self, stages: &[Node], input: &str) -> String {
        let Some((last, earlier)) = stages.split_last() else {
            return String::new();
        };
        let run =
            |shell: &mut Self, stage, input: &str| shell.subshell(|shell| shell.run(stage, input));
        let input = earlier.iter().fold(input.into(), |input: String, stage| {
            self.captured(|shell| run(shell, stage, &input))
        });
        run(self, last, &input)
    }

    fn list(&mut self, items: &[(bool, Node)], input: &str) -> String {
        let mut output = String::new();
        for (at, (is_or, node)) in items.iter().enumerate() {
            if at > 0 {
                // Whatever follows `&&` or `||` has looked at whether a `cd` worked.
                self.scope.left_behind = None;
            }
            let printed = if *is_or {
                self.branch(node, input)
            } else {
                self.run(node, input)
            };
            if !is_or || output.is_empty() || printed.contains(DOWNLOAD) || holds_token(&printed) {
                output += &printed;
            }
        }
        output
    }

    /// Afterwards a variable may have the value from before the branch, or the one from inside it.
    fn branch(&mut self, body: &Node, input: &str) -> String {
        self.spend(self.scope.variables.len() / 8);
        let (before, git) = (self.scope.variables.clone(), self.git.clone());
        let output = self.run(body, input);
        for (name, earlier) in before {
            let values = self.scope.variables.entry(name).or_default();
            let missing: Vec<_> = earlier
                .into_iter()
                .filter(|value| !values.contains(value))
                .collect();
            values.extend(missing);
        }
        self.git.may_also_be(&git);
        output
    }

    fn for_loop(&mut self, name: &str, words: Option<&[Word]>, body: &Node, input: &str) -> String {
        let values = match words {
            None => self.variable("@"),
            Some(words) => self.expand_list(words),
        };
        let rounds = if values.len() > MOST_ROUNDS {
            vec![values]
        } else {
            values.into_iter().map(|value| vec![value]).collect()
        };
        let each = rounds.into_iter().map(|values| {
            self.scope.variables.insert(name.into(), values);
            self.run(body, input)
        });
        each.collect()
    }

    fn command(&mut self, command: &Command, input: &str) -> String {
        let fields: Vec<_> = command
            .words
            .iter()
            .flat_map(|word| self.expand(word))
            .collect();
        // An assignment before any other command holds for that command only.
        let lasts = fields.first().is_none_or(|name| {
            matches!(
                name.text.as_str(),
                "export" | "declare" | "local" | "readonly" | "typeset"
            )
        });
        let mut shadowed = Vec::new();
        for (name, words) in &command.assignments {
            let values = match words.as_slice() {
                [only] => self.values(only),
                array => self.expand_list(array),
            };
            shadowed.push((name, self.scope.variables.insert(name.clone(), values)));
        }
        let output = self.redirected(&command.redirects, input, |shell, input| {
            match fields.first() {
                // `$(<file)` prints the file.
                None if !command.redirects.is_empty() => input.into(),
                None => String::new(),
                Some(name) => match shell.scope.functions.get(&name.text).cloned() {
                    Some(body) => shell.call_function(&body, &fields, input),
                    None => shell.start(&fields, input),
                },
            }
        });
        for (name, earlier) in shadowed.into_iter().rev().filter(|_| !lasts) {
            match earlier {
                Some(values) => self.scope.variables.insert(name.clone(), values),
                None => self.scope.variables.remove(name),
            };
        }
        output
    }

    fn call_function(&mut self, body: &Node, fields: &[Field], input: &str) -> String {
        let arguments = fields
            .iter()
            .flat_map(|field| self.matches(field))
            .collect();
        let outer = self.scope.arguments.replace(arguments);
        let output = self.nested(|shell| shell.run(body, input));
        self.scope.arguments = outer;
        output
    }

    fn redirected(
        &mut self,
        redirects: &[Redirect],
        input: &str,
        follow: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let (mut replaced, mut outputs) = (None, Vec::new());
        for redirect in redirects {
            match redirect {
                Redirect::Text(word) => replaced = Some(self.values(word).join("\n")),
                Redirect::Read(word) => {
                    replaced = Some(
                        self.expand(word)
                            .iter()
                            .map(|field| self.read(field))
                            .collect(),
                    )
                }
                Redirect::Write {
                    target,
                    is_output,
                    appends,
                } => outputs.extend(
                    self.expand(target)
                        .into_iter()
                        .map(|field| (field, *is_output, *appends)),
                ),
            }
        }
        // A redirect is opened before the command can change the directory.
        let opened = outputs
            .into_iter()
            .map(|(field, is_output, appends)| (self.write(&field), field, is_output, appends));
        let taking_output: Vec<_> = opened.filter(|(_, _, is_output, _)| *is_output).collect();
        let input = replaced.as_deref().unwrap_or(input);
        if taking_output.is_empty() {
            return follow(self, input);
        }
        let mut output = self.captured(|shell| follow(shell, input));
        for (paths, target, _, appends) in taking_output {
            let text = std::mem::take(&mut output);
            if target.text != "/dev/null" {
                self.reveal(&text);
            }
            paths
                .into_iter()
                .for_each(|path| self.store(path, &text, appends));
        }
        output
    }

    /// Remembers what the call puts in a file, in case it goes on to run it.
    fn store(&mut self, path: PathBuf, text: &str, appends: bool) {
        if let Some(sink) = self.sinks.remove(&path) {
            self.subshell(|shell| shell.run(&sink, text));
        } else if self.spend(text.len() / 1024) {
            let earlier = self.written.entry(normalize(&path)).or_default();
            if !appends {
                earlier.clear();
            }
            earlier.push_str(text);
        }
    }

    fn content(&self, path: &Path) -> String {
        self.written
            .get(&normalize(path))
            .cloned()
            .unwrap_or_else(|| format!("{ON_DISK}\n"))
    }

    fn process_substitution(&mut self, script: &Node, is_sink: bool) -> String {
        let path = format!("/dev/fd/{}", 100 + self.written.len() + self.sinks.len());
        let text = self.subshell(|shell| shell.run(script, ""));
        self.written.insert(path.clone().into(), text);
        self.sinks
            .extend(is_sink.then(|| (path.clone().into(), script.clone())));
        path
    }
}
