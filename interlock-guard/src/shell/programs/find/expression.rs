//! The tests and actions that follow the folders of a `find`.

use super::Found;
use crate::shell::arguments::lists;
use crate::shell::markers::is_marker;
use crate::shell::words::Field;

const DEEPEST_GROUP: usize = 32;

const VALUED: &str = "-mtime -mmin -atime -amin -ctime -cmin -size -newer -newermt -user -group -perm -links -inum -regex -iregex -regextype -printf -fstype -samefile -uid -gid -lname";

pub(super) struct Expression {
    test: Test,
    pub min_depth: usize,
    pub max_depth: usize,
}

/// What is done with each result.
#[derive(Default)]
pub(super) struct Actions {
    pub prints: bool,
    pub deletes: bool,
    pub commands: Vec<Vec<Field>>,
    /// The files that names are printed to.
    pub written: Vec<Field>,
}

pub(super) fn read(words: &[Field]) -> (Expression, Actions) {
    let mut reading = Reading {
        words,
        ..Reading::default()
    };
    let mut test = reading.any();
    let Reading {
        min_depth,
        max_depth,
        mut actions,
        ..
    } = reading;
    if !actions.prints && !actions.deletes && actions.commands.is_empty() {
        actions.prints = true;
        test = Test::All(vec![test, Test::Action]);
    }
    (
        Expression {
            test,
            min_depth: min_depth.unwrap_or(0),
            max_depth: max_depth.unwrap_or(usize::MAX),
        },
        actions,
    )
}

impl Expression {
    /// Whether it holds for the entry, or `None` for "perhaps".
    pub fn apply(&self, entry: &mut Entry<'_>) -> Option<bool> {
        self.test.holds(entry, true)
    }

    /// Globs of names, one of which each file that it finds must have. `None` if it may find any.
    pub fn wanted(&self) -> Option<Vec<String>> {
        self.test.wanted()
    }

    /// Globs of what it stays out of.
    pub fn avoided(&self) -> Vec<String> {
        self.test.avoided()
    }
}

enum Test {
    Name {
        pattern: glob::Pattern,
        case_sensitive: bool,
    },
    Path(glob::Pattern),
    IsFolder(bool),
    Empty,
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
    Prune,
    /// Where a path becomes a result.
    Action,
    True,
    /// It is not followed, so it may go either way.
    Unknown,
}

/// A path, and what the expression has decided about it.
pub(super) struct Entry<'e> {
    found: &'e Found,
    is_folder: bool,
    pub is_result: bool,
    pub is_pruned: bool,
}

impl<'e> Entry<'e> {
    pub fn new(found: &'e Found, is_folder: bool) -> Self {
        Self {
            found,
            is_folder,
            is_result: false,
            is_pruned: false,
        }
    }
}

impl Test {
    /// `None` for "perhaps". `is_sure` says that nothing on the way here was a perhaps.
    fn holds(&self, entry: &mut Entry<'_>, is_sure: bool) -> Option<bool> {
        let Found { shown, path } = entry.found;
        match self {
            &Self::Name {
                ref pattern,
                case_sensitive,
            } => {
                let name = shown
                    .trim_end_matches('/')
                    .rsplit('/')
                    .next()
                    .unwrap_or_default();
                Some(pattern.matches_with(
                    name,
                    glob::MatchOptions {
                        case_sensitive,
                        ..glob::MatchOptions::new()
                    },
                ))
            }
            Self::Path(pattern) => Some(pattern.matches(shown)),
            Self::IsFolder(wanted) => Some(entry.is_folder == *wanted),
            Self::Empty if entry.is_folder => Some(
                path.read_dir()
                    .is_ok_and(|mut inner| inner.next().is_none()),
            ),
            Self::Empty => Some(path.metadata().is_ok_and(|found| found.len() == 0)),
            Self::Not(test) => test.holds(entry, is_sure).map(|holds| !holds),
            Self::All(tests) | Self::Any(tests) => {
                let decisive = matches!(self, Self::Any(_));
                let mut result = Some(!decisive);
                for test in tests {
                    match test.holds(entry, is_sure && result.is_some()) {
                        Some(holds) if holds == decisive => return Some(decisive),
                        Some(_) => {}
                        None => result = None,
                    }
                }
                result
            }
            Self::Prune | Self::Action | Self::True => {
                entry.is_pruned |= matches!(self, Self::Prune) && is_sure;
                entry.is_result |= matches!(self, Self::Action);
                Some(true)
            }
            Self::Unknown => None,
        }
    }

    /// The tests before the `-prune` of an alternative that does nothing else.
    fn pruned(&self) -> Option<&[Self]> {
        let Self::All(tests) = self else { return None };
        tests
            .split_last()
            .filter(|(last, _)| matches!(last, Self::Prune))
            .map(|(_, before)| before)
    }

    fn wanted(&self) -> Option<Vec<String>> {
        match self {
            _ if self.pruned().is_some() => Some(Vec::new()),
            Self::Name { pattern, .. } => Some(vec![pattern.to_string()]),
            Self::All(tests) => tests.iter().find_map(Self::wanted),
            Self::Any(tests) => Some(
                tests
                    .iter()
                    .map(Self::wanted)
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            ),
            _ => None,
        }
    }

    fn avoided(&self) -> Vec<String> {
        match self {
            Self::Not(test) => test.sufficient(),
            Self::All(tests) => self.pruned().map_or_else(
                || tests.iter().flat_map(Self::avoided).collect(),
                sufficient_for_all,
            ),
            // What one alternative avoids, another may find.
            Self::Any(tests)
                if tests.iter().filter(|test| test.pruned().is_none()).count() == 1 =>
            {
                tests.iter().flat_map(Self::avoided).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Globs, any of which is enough for it to hold.
    fn sufficient(&self) -> Vec<String> {
        match self {
            Self::Name { pattern, .. } | Self::Path(pattern) => {
                vec![pattern.as_str().trim_start_matches("*/").into()]
            }
            Self::Any(tests) => tests.iter().flat_map(Self::sufficient).collect(),
            Self::All(tests) => sufficient_for_all(tests),
            _ => Vec::new(),
        }
    }
}

fn sufficient_for_all(tests: &[Test]) -> Vec<String> {
    match tests {
        [only] | [Test::IsFolder(true), only] | [only, Test::IsFolder(true)] => only.sufficient(),
        _ => Vec::new(),
    }
}

#[derive(Default)]
struct Reading<'f> {
    words: &'f [Field],
    min_depth: Option<usize>,
    max_depth: Option<usize>,
    actions: Actions,
    nesting: usize,
}

impl<'f> Reading<'f> {
    fn next(&mut self) -> Option<&'f Field> {
        self.words.split_off_first()
    }

    fn skips(&mut self, names: &str) -> bool {
        self.words
            .first()
            .is_some_and(|word| lists(names, &word.text))
            && self.next().is_some()
    }

    fn any(&mut self) -> Test {
        let mut alternatives = vec![Vec::new()];
        while !self.words.is_empty() && !self.skips(")") {
            if self.skips("-o -or ,") {
                alternatives.push(Vec::new());
            } else {
                let last = alternatives.len() - 1;
                alternatives[last].push(self.one());
            }
        }
        Test::Any(alternatives.into_iter().map(Test::All).collect())
    }

    fn one(&mut self) -> Test {
        let word = self.next().map_or("", |word| &word.text);
        let mut value = || self.next().map_or("", |word| &word.text);
        let pattern = |text: &str| {
            glob::Pattern::new(&text.replace("**", "*"))
                .ok()
                .filter(|_| !text.contains(is_marker))
        };
        match word {
            "-name" | "-iname" => pattern(value()).map_or(Test::Unknown, |pattern| Test::Name {
                pattern,
                case_sensitive: word == "-name",
            }),
            "-path" | "-wholename" => pattern(value()).map_or(Test::Unknown, Test::Path),
            "-type" => match value() {
                "d" => Test::IsFolder(true),
                "f" => Test::IsFolder(false),
                _ => Test::Unknown,
            },
            "-mindepth" => {
                self.min_depth = value().parse().ok();
                Test::True
            }
            "-maxdepth" => {
                self.max_depth = value().parse().ok();
                Test::True
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                self.actions
                    .written
                    .extend(self.words.split_off_first().cloned());
                Test::True
            }
            _ if lists(VALUED, word) => {
                value();
                Test::Unknown
            }
            "!" | "-not" | "(" if self.nesting < DEEPEST_GROUP => {
                self.nesting += 1;
                let test = if word == "(" {
                    self.any()
                } else {
                    Test::Not(self.one().into())
                };
                self.nesting -= 1;
                test
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let command =
                    std::iter::from_fn(|| self.next()).take_while(|word| !lists("; +", &word.text));
                let command = command.cloned().collect();
                self.actions.commands.push(command);
                Test::Action
            }
            "-delete" | "-print" | "-print0" => {
                self.actions.deletes |= word == "-delete";
                self.actions.prints |= word != "-delete";
                Test::Action
            }
            "-empty" => Test::Empty,
            "-prune" => Test::Prune,
            "-a" | "-and" | "-depth" | "-xdev" | "-mount" | "-true" => Test::True,
            _ => Test::Unknown,
        }
    }
}
