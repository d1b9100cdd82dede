//! `find`. Its results are worked out only when something would change them.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Invocation;
use crate::lower::{Effects, Filter};
use crate::shell::Shell;
use crate::shell::arguments::{Arguments, lists};
use crate::shell::words::{FOUND, Field, MOST_FINDS, UNKNOWN};

/// The most directory entries that one `find` is followed through.
const MOST_ENTRIES: usize = 30_000;
const DEEPEST_GROUP: usize = 32;

const VALUED: &str = "-mtime -mmin -atime -amin -ctime -cmin -size -newer -newermt -user -group -perm -links -inum -regex -iregex -regextype -printf -fstype -samefile -uid -gid -lname";

enum Test {
    Name(glob::Pattern, bool),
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

struct Entry<'e> {
    shown: &'e str,
    path: &'e Path,
    is_folder: bool,
    is_result: bool,
    is_pruned: bool,
}

impl Test {
    /// `None` for "perhaps". `is_sure` says that nothing on the way here was a perhaps.
    fn holds(&self, entry: &mut Entry<'_>, is_sure: bool) -> Option<bool> {
        match self {
            Self::Name(pattern, is_exact) => {
                let options = glob::MatchOptions { case_sensitive: *is_exact, ..glob::MatchOptions::new() };
                Some(
                    pattern.matches_with(
                        entry.shown.trim_end_matches('/').rsplit('/').next().unwrap_or_default(),
                        options,
                    ),
                )
            }
            Self::Path(pattern) => Some(pattern.matches(entry.shown)),
            Self::IsFolder(wanted) => Some(entry.is_folder == *wanted),
            Self::Empty if entry.is_folder => Some(entry.path.read_dir().is_ok_and(|mut inner| inner.next().is_none())),
            Self::Empty => Some(entry.path.metadata().is_ok_and(|found| found.len() == 0)),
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
}

pub(in crate::shell) struct Find {
    /// Each as it was written, and where it is. `None` if one cannot be known.
    roots: Option<Vec<(String, PathBuf)>>,
    test: Test,
    depths: (usize, usize),
    /// The globs that it looks for by name.
    names: Vec<String>,
    results: OnceCell<Option<Vec<PathBuf>>>,
}

#[derive(Default)]
struct Reading<'f> {
    words: &'f [Field],
    depths: (usize, Option<usize>),
    names: Vec<String>,
    deletes: bool,
    commands: Vec<Vec<Field>>,
    written: Vec<Field>,
    has_action: bool,
    nesting: usize,
}

impl<'f> Reading<'f> {
    fn next(&mut self) -> Option<&'f Field> {
        self.words.split_off_first()
    }

    fn skips(&mut self, names: &str) -> bool {
        self.words.first().is_some_and(|word| lists(names, &word.text)) && self.next().is_some()
    }

    fn any(&mut self, is_negated: bool) -> Test {
        let mut alternatives = vec![Vec::new()];
        while !self.words.is_empty() && !self.skips(")") {
            if self.skips("-o -or ,") {
                alternatives.push(Vec::new());
            } else {
                let last = alternatives.len() - 1;
                alternatives[last].push(self.one(is_negated));
            }
        }
        Test::Any(alternatives.into_iter().map(Test::All).collect())
    }

    fn one(&mut self, is_negated: bool) -> Test {
        let word = self.next().map_or("", |word| &word.text);
        let mut value = || self.next().map_or("", |word| &word.text);
        let pattern = |text: &str| {
            glob::Pattern::new(&text.replace("**", "*")).ok().filter(|_| !text.contains(crate::shell::words::is_marker))
        };
        match word {
            "-name" | "-iname" => {
                let text = value();
                self.names.extend((!is_negated).then(|| text.to_owned()));
                pattern(text).map_or(Test::Unknown, |pattern| Test::Name(pattern, word == "-name"))
            }
            "-path" | "-wholename" => pattern(value()).map_or(Test::Unknown, Test::Path),
            "-type" => match value() {
                "d" => Test::IsFolder(true),
                "f" => Test::IsFolder(false),
                _ => Test::Unknown,
            },
            "-maxdepth" | "-mindepth" => {
                let depth = value().parse().ok();
                self.depths =
                    if word == "-maxdepth" { (self.depths.0, depth) } else { (depth.unwrap_or(0), self.depths.1) };
                Test::True
            }
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                self.written.extend(self.words.split_off_first().cloned());
                Test::True
            }
            _ if lists(VALUED, word) => {
                value();
                Test::Unknown
            }
            "!" | "-not" | "(" if self.nesting < DEEPEST_GROUP => {
                self.nesting += 1;
                let test = if word == "(" { self.any(is_negated) } else { Test::Not(self.one(!is_negated).into()) };
                self.nesting -= 1;
                test
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" | "-delete" | "-print" | "-print0" => {
                self.has_action = true;
                self.deletes |= word == "-delete";
                if word.starts_with("-exec") || word.starts_with("-ok") {
                    let command = std::iter::from_fn(|| self.next())
                        .take_while(|word| !lists("; +", &word.text))
                        .cloned()
                        .collect();
                    self.commands.push(command);
                }
                Test::Action
            }
            "-empty" => Test::Empty,
            "-prune" => Test::Prune,
            "-a" | "-and" | "-depth" | "-xdev" | "-mount" | "-true" => Test::True,
            _ => Test::Unknown,
        }
    }
}

pub(super) fn follow(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let fields: Vec<_> = call.fields.iter().skip_while(|field| lists("-L -H -P -E -x", &field.text)).cloned().collect();
    let (roots, words) = fields
        .split_at(fields.iter().position(|field| field.text.starts_with(['-', '(', '!'])).unwrap_or(fields.len()));
    let here = [Field::literal(".")];
    let roots = if roots.is_empty() { &here[..] } else { roots };
    roots.iter().for_each(|root| shell.glance(root));
    let shown: Vec<_> = roots.iter().flat_map(|root| shell.matches(root)).collect();
    let roots = shown
        .into_iter()
        .map(|text| {
            Some((text.clone(), shell.locate(&text).filter(|_| !text.contains(crate::shell::words::is_marker))?))
        })
        .collect();

    let mut reading = Reading { words, ..Reading::default() };
    let test = reading.any(false);
    let Reading { depths, names, deletes, commands, written, has_action, .. } = reading;
    let test = if has_action { test } else { Test::All(vec![test, Test::Action]) };
    let stand_in = char::from_u32(FOUND + shell.finds.len() as u32)
        .filter(|_| shell.finds.len() < MOST_FINDS)
        .unwrap_or(UNKNOWN)
        .to_string();
    shell.finds.push(Rc::new(Find {
        roots,
        test,
        depths: (depths.0, depths.1.unwrap_or(usize::MAX)),
        names,
        results: OnceCell::new(),
    }));

    shell.write_all(written.iter());
    if deletes {
        shell.delete(&Field::literal(&stand_in), false);
    }
    for command in commands {
        let filled: Vec<_> = command.iter().map(|word| Field::literal(word.text.replace("{}", &stand_in))).collect();
        shell.subshell(|shell| shell.wrap(&filled, ""));
    }
    stand_in + "\n"
}

/// `fd` is followed as the `find` that takes in all that it could match.
pub(super) fn fd(shell: &mut Shell<'_, '_>, call: &Invocation<'_>) -> String {
    let exec = call.fields.iter().position(|field| lists("-x -X --exec --exec-batch", &field.text));
    let (own, command) = call.fields.split_at(exec.unwrap_or(call.fields.len()));
    let arguments = Arguments::parse(own, |option| call.arguments.value(option).is_some(), false);
    let mut tests = Vec::new();
    if !arguments.has("-H --hidden -u --unrestricted") {
        tests.extend(["-name", ".?*", "!", "-name", "..", "-prune", "-o"].map(String::from));
    }
    let pattern = arguments.operand(0);
    if arguments.has("-g --glob") && !pattern.contains(['/', '{']) {
        tests.extend(["-iname".into(), pattern.into()]);
    } else if !pattern.is_empty() && pattern.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
        tests.extend(["-iname".into(), format!("*{pattern}*")]);
    }
    if let [extension] = arguments.values("-e --extension").collect::<Vec<_>>()[..] {
        tests.extend(["-iname".into(), format!("*{}", extension.text)]);
    }
    tests.extend(["-mindepth", "1", if command.is_empty() { "-print" } else { "-exec" }].map(String::from));

    let mut fields = arguments.operands_from(1).to_vec();
    fields.extend(tests.into_iter().map(Field::literal));
    fields.extend(command.iter().skip(1).cloned());
    if !command.is_empty() && !command.iter().any(|word| word.text.contains("{}")) {
        fields.push(Field::literal("{}"));
    }
    follow(shell, &Invocation { fields: &fields, arguments, ..*call })
}

impl Find {
    /// Notes that its results are read, without working them out.
    pub fn note_search(&self, effects: &mut Effects<'_>) {
        for (_, root) in self.roots.iter().flatten() {
            let mut filter = Filter::default();
            self.names.iter().for_each(|name| super::add_search_glob(effects, &mut filter, root, name));
            effects.search(root.clone(), filter);
        }
    }

    /// Every path that it may find, or `None` if that cannot be known.
    pub fn results(&self, shell: &mut Shell<'_, '_>) -> Option<Vec<PathBuf>> {
        self.results.get_or_init(|| self.walk(shell.effects)).clone()
    }

    fn walk(&self, effects: &mut Effects<'_>) -> Option<Vec<PathBuf>> {
        let roots = self.roots.as_ref()?;
        // A file that is not there yet stands for those that the walk does not reach.
        let mut results: Vec<_> = roots.iter().map(|(_, root)| root.join("_")).collect();
        let mut pending: std::collections::VecDeque<_> =
            roots.iter().map(|(shown, path)| (shown.clone(), path.clone(), path.is_dir(), 0)).collect();
        // A test that holds for a name that nobody has holds for everything.
        for (shown, root) in roots {
            let any = root.join("\u{a4}");
            let mut entry = Entry {
                shown: &format!("{shown}/\u{a4}"),
                path: &any,
                is_folder: false,
                is_result: false,
                is_pruned: false,
            };
            if self.test.holds(&mut entry, true) == Some(true) && entry.is_result && self.depths.1 > 1 {
                effects.note_destruction(&root.join("."), true);
            }
        }
        let mut seen = 0;
        while let Some((shown, path, is_folder, depth)) = pending.pop_front() {
            let mut entry = Entry { shown: &shown, path: &path, is_folder, is_result: false, is_pruned: false };
            if depth >= self.depths.0 {
                self.test.holds(&mut entry, true);
            }
            let Entry { is_result, is_pruned, .. } = entry;
            if is_folder && !is_pruned && depth < self.depths.1 && seen < MOST_ENTRIES {
                for inner in path.read_dir().into_iter().flatten().flatten() {
                    seen += 1;
                    let shown = format!("{}/{}", shown.trim_end_matches('/'), inner.file_name().to_string_lossy());
                    pending.push_back((
                        shown,
                        inner.path(),
                        inner.file_type().is_ok_and(|kind| kind.is_dir()),
                        depth + 1,
                    ));
                }
            }
            results.extend(is_result.then_some(path));
        }
        // Past the limit only a search by name is narrow enough to pass on what was seen.
        (seen < MOST_ENTRIES || !self.names.is_empty()).then_some(results)
    }
}
