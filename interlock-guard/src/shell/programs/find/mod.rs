//! `find`. Its results are worked out only when something would change them.

mod expression;

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::path::PathBuf;

use self::expression::{Entry, Expression};
use super::Invocation;
use crate::lower::selection::MOST_ENTRIES;
use crate::lower::{Effects, Filter, Sieve};
use crate::shell::Shell;
use crate::shell::arguments::{Arguments, lists, or_here};
use crate::shell::listing::Listing;
use crate::shell::markers::is_marker;
use crate::shell::words::Field;

/// A path, with how `find` prints it.
#[derive(Clone)]
pub(in crate::shell) struct Found {
    pub shown: String,
    pub path: PathBuf,
}

impl Found {
    fn join(&self, name: impl AsRef<std::ffi::OsStr>) -> Self {
        let shown = format!(
            "{}/{}",
            self.shown.trim_end_matches('/'),
            name.as_ref().display()
        );
        Self {
            shown,
            path: self.path.join(name.as_ref()),
        }
    }
}

pub(in crate::shell) struct Find {
    /// `None` if one cannot be known.
    roots: Option<Vec<Found>>,
    expression: Expression,
    results: OnceCell<Option<Vec<Found>>>,
}

pub(super) fn follow(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let fields: Vec<_> = call
        .fields
        .iter()
        .skip_while(|field| lists("-L -H -P -E -x", &field.text))
        .cloned()
        .collect();
    let first_test = fields
        .iter()
        .position(|field| field.text.starts_with(['-', '(', '!']));
    let (roots, words) = fields.split_at(first_test.unwrap_or(fields.len()));
    let roots = or_here(roots);
    roots.iter().for_each(|root| shell.glance(root));
    let shown: Vec<_> = roots.iter().flat_map(|root| shell.matches(root)).collect();
    let locate = |shown: String| {
        Some(Found {
            path: shell
                .locate(&shown)
                .filter(|_| !shown.contains(is_marker))?,
            shown,
        })
    };
    let roots = shown.into_iter().map(locate).collect();

    let (expression, actions) = expression::read(words);
    let find = Find {
        roots,
        expression,
        results: OnceCell::new(),
    };
    let stand_in = shell.stand_in(Listing::Found(find.into(), Sieve::default()));
    shell.write_all(&actions.written);
    if actions.deletes {
        shell.delete(&Field::literal(&stand_in), false);
    }
    let mut output = if actions.prints {
        format!("{stand_in}\n")
    } else {
        String::new()
    };
    for command in actions.commands {
        let filled: Vec<_> = command
            .iter()
            .map(|word| Field::literal(word.text.replace("{}", &stand_in)))
            .collect();
        output += &shell.subshell(|shell| shell.wrap(&filled, ""));
    }
    output
}

/// `fd` is followed as the `find` that takes in all that it could match.
pub(super) fn fd(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let exec = call
        .fields
        .iter()
        .position(|field| lists("-x -X --exec --exec-batch", &field.text));
    let (own, command) = call.fields.split_at(exec.unwrap_or(call.fields.len()));
    let arguments = Arguments::parse(own, |option| call.arguments.value(option).is_some(), false);
    let mut tests = Vec::new();
    if !arguments.has("-H --hidden -u --unrestricted") {
        tests.extend(["-name", ".?*", "!", "-name", "..", "-prune", "-o"].map(String::from));
    }
    let pattern = arguments.operand(0);
    if arguments.has("-g --glob") && !pattern.contains(['/', '{']) {
        tests.extend(["-iname".into(), pattern.into()]);
    } else if !pattern.is_empty()
        && pattern
            .chars()
            .all(|c| c.is_alphanumeric() || "_-".contains(c))
    {
        tests.extend(["-iname".into(), format!("*{pattern}*")]);
    }
    if let [extension] = arguments.values("-e --extension").collect::<Vec<_>>()[..] {
        tests.extend(["-iname".into(), format!("*{}", extension.text)]);
    }
    tests.extend(
        [
            "-mindepth",
            "1",
            if command.is_empty() {
                "-print"
            } else {
                "-exec"
            },
        ]
        .map(String::from),
    );

    let mut fields = arguments.operands_from(1).to_vec();
    fields.extend(tests.into_iter().map(Field::literal));
    fields.extend(command.iter().skip(1).cloned());
    if !command.is_empty() && !command.iter().any(|word| word.text.contains("{}")) {
        fields.push(Field::literal("{}"));
    }
    follow(
        shell,
        &Invocation {
            fields: &fields,
            arguments,
            ..*call
        },
    )
}

impl Find {
    /// Notes that its results are read, without working them out.
    pub fn note_search(&self, effects: &mut Effects<'_>) {
        for root in self.roots.iter().flatten() {
            let mut filter = Filter {
                excluded: self.expression.avoided(),
                ..Filter::default()
            };
            for name in &self.expression.wanted().unwrap_or_default() {
                super::add_search_glob(effects, &mut filter, &root.path, name);
            }
            effects.search(root.path.clone(), filter);
        }
    }

    /// All that it may find, or `None` if that cannot be known.
    pub fn results(&self, effects: &mut Effects<'_>) -> Option<&[Found]> {
        self.results.get_or_init(|| self.walk(effects)).as_deref()
    }

    /// A test that holds for a name that nobody has holds for everything.
    fn takes_everything(&self, root: &Found) -> bool {
        let stranger = root.join("\u{a4}");
        let mut entry = Entry::new(&stranger, false);
        self.expression.apply(&mut entry) == Some(true)
            && entry.is_result
            && self.expression.max_depth > 1
    }

    fn walk(&self, effects: &mut Effects<'_>) -> Option<Vec<Found>> {
        let (roots, expression) = (self.roots.as_ref()?, &self.expression);
        for root in roots.iter().filter(|root| self.takes_everything(root)) {
            effects.note_destruction(&root.path.join("."), true);
        }
        // A file that is not there yet stands for those that the walk does not reach.
        let mut results: Vec<_> = roots.iter().map(|root| root.join("_")).collect();
        let mut pending: VecDeque<_> = roots
            .iter()
            .map(|root| (root.clone(), root.path.is_dir(), 0))
            .collect();
        let mut seen = 0;
        while let Some((found, is_folder, depth)) = pending.pop_front() {
            let mut entry = Entry::new(&found, is_folder);
            if depth >= expression.min_depth {
                expression.apply(&mut entry);
            }
            if is_folder && !entry.is_pruned && depth < expression.max_depth && seen < MOST_ENTRIES
            {
                for inner in found.path.read_dir().into_iter().flatten().flatten() {
                    seen += 1;
                    let is_folder = inner.file_type().is_ok_and(|kind| kind.is_dir());
                    pending.push_back((found.join(inner.file_name()), is_folder, depth + 1));
                }
            }
            if entry.is_result {
                results.push(found);
            }
        }
        // Past the limit only a search by name is narrow enough to pass on what was seen.
        (seen < MOST_ENTRIES || expression.wanted().is_some()).then_some(results)
    }
}
