//! Expansion: variables, substitutions, braces, `~`, splitting and globs.

use std::path::{Component, Path, PathBuf};

use super::Shell;
use super::braces::expand_braces;
use super::markers::{UNKNOWN, is_marker};
use super::syntax::{Part, Word};

/// Where an unquoted expansion splits a word.
const SPLIT: char = '\0';
pub(super) const MOST_FIELDS: usize = 1_024;

/// One argument of a command.
#[derive(Clone, Debug, Default)]
pub(super) struct Field {
    pub text: String,
    /// The text with its literal characters escaped, if the shell would match it against files.
    pub glob: Option<String>,
}

impl Field {
    pub fn literal(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            glob: None,
        }
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains(is_marker)
    }

    fn from_escaped(escaped: &str) -> Self {
        let (mut text, mut glob, mut is_glob) = (String::new(), String::new(), false);
        let mut chars = escaped.chars();
        while let Some(c) = chars.next() {
            let literal = if c == '\\' { chars.next() } else { None };
            text.push(literal.unwrap_or(c));
            match literal {
                Some(c @ ('*' | '?' | '[' | ']')) => glob.extend(['[', c, ']']),
                _ if c == '*' && glob.ends_with('*') => {}
                _ => glob.push(literal.unwrap_or(c)),
            }
            is_glob |= matches!(c, '*' | '?') || c == '[' && chars.as_str().contains(']');
        }
        Self {
            text,
            glob: is_glob.then_some(glob),
        }
    }
}

fn escape(text: &str, keeps_globs: bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars().filter(|c| *c != SPLIT) {
        if keeps_globs && c.is_ascii_whitespace() {
            escaped.push(SPLIT);
            continue;
        } else if "\\{},~".contains(c) || !keeps_globs && "*?[]".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Reads the escapes of `$'…'`, `printf` and `echo -e`.
pub(super) fn unescape_c(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        plain.push_str(before);
        let Some(c) = after.chars().next() else {
            return plain;
        };
        let (skip, radix, most) = match c {
            'x' => (1, 16, 2),
            'u' => (1, 16, 4),
            'U' => (1, 16, 8),
            _ => (0, 8, 3),
        };
        let digits = after[skip..]
            .chars()
            .take(most)
            .take_while(|digit| digit.is_digit(radix))
            .count();
        let coded = u32::from_str_radix(&after[skip..skip + digits], radix)
            .ok()
            .and_then(char::from_u32);
        plain.push(coded.unwrap_or(match c {
            'n' => '\n',
            't' => '\t',
            'r' => '\r',
            other => other,
        }));
        rest = &after[if coded.is_some() {
            skip + digits
        } else {
            c.len_utf8()
        }..];
    }
    plain + rest
}

/// `${value%glob}` and its kind: `%` trims the end and `#` the start, as much as can be if doubled.
fn trim<'v>(value: &'v str, operator: &str, glob: &str) -> &'v str {
    let pattern = glob::Pattern::new(glob).unwrap_or_default();
    let mut cuts = (0..=value.len().min(4096)).filter_map(|at| value.split_at_checked(at));
    let kept = match operator {
        "%" => cuts
            .rfind(|(_, end)| pattern.matches(end))
            .map(|(start, _)| start),
        "%%" => cuts
            .find(|(_, end)| pattern.matches(end))
            .map(|(start, _)| start),
        "#" => cuts
            .find(|(start, _)| pattern.matches(start))
            .map(|(_, end)| end),
        _ => cuts
            .rfind(|(start, _)| pattern.matches(start))
            .map(|(_, end)| end),
    };
    kept.unwrap_or(value)
}

/// `${value/old/new}`, where `old` is plain text and the result cannot be huge.
fn substitute(value: &str, operator: &str, argument: &str) -> Option<String> {
    let (old, new) = argument.split_once('/').unwrap_or((argument, ""));
    let is_plain = !old.is_empty()
        && !old.contains(['*', '?', '[', '\\', '#', '%'])
        && !old.contains(is_marker);
    let count = if operator == "//" { usize::MAX } else { 1 };
    (is_plain && value.len() * new.len() < 1 << 16).then(|| value.replacen(old, new, count))
}

impl Shell<'_, '_> {
    /// The words that a list becomes, with its globs matched.
    pub(super) fn expand_list(&mut self, words: &[Word]) -> Vec<String> {
        let fields: Vec<_> = words.iter().flat_map(|word| self.expand(word)).collect();
        fields
            .iter()
            .flat_map(|field| self.matches(field))
            .collect()
    }

    /// The arguments that a word becomes. Where a variable may have several values, they all appear.
    pub(super) fn expand(&mut self, word: &Word) -> Vec<Field> {
        let is_quoted = word.iter().any(|part| matches!(part, Part::Quoted(_)));
        let spellings = self
            .spellings(word, true)
            .into_iter()
            .map(expand_braces)
            .collect::<Option<Vec<_>>>();
        let Some(spellings) =
            spellings.filter(|all| self.spend(all.iter().map(Vec::len).sum::<usize>() / 16))
        else {
            self.give_up();
            return vec![Field::literal(UNKNOWN)];
        };
        let spellings: Vec<_> = spellings
            .into_iter()
            .flatten()
            .map(|spelling| self.expand_tilde(spelling))
            .collect();
        let pieces = spellings.iter().flat_map(|spelling| {
            spelling
                .split(SPLIT)
                .filter(move |piece| !piece.is_empty() || is_quoted && spelling.is_empty())
        });
        pieces.map(Field::from_escaped).collect()
    }

    /// The values that a word has where it is not split, as in an assignment or a here-document.
    pub(super) fn values(&mut self, word: &Word) -> Vec<String> {
        self.spellings(word, false)
            .into_iter()
            .map(|spelling| Field::from_escaped(&self.expand_tilde(spelling)).text)
            .collect()
    }

    fn expand_tilde(&self, word: String) -> String {
        // Programs get `of=~/x` expanded too.
        let start = word
            .find("=~")
            .filter(|at| word[..*at].chars().all(char::is_alphanumeric))
            .map_or(0, |at| at + 1);
        let Some(rest) = word[start..].strip_prefix('~') else {
            return word;
        };
        let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let home = &self.effects.site.home.user;
        let folder = match user {
            "" => self.first_value("HOME"),
            "+" => self.first_value("PWD"),
            "root" if cfg!(target_os = "linux") => "/root".into(),
            _ if user
                .chars()
                .all(|c| c.is_alphanumeric() || "._".contains(c)) =>
            {
                home.with_file_name(user).to_string_lossy().into()
            }
            _ => UNKNOWN.into(),
        };
        [&word[..start], &escape(&folder, false), rest].concat()
    }

    fn spellings(&mut self, word: &Word, splits: bool) -> Vec<String> {
        let mut spellings = vec![String::new()];
        for part in word {
            let escaped = |values: Vec<String>, is_quoted: bool| {
                values
                    .iter()
                    .map(|value| escape(value, splits && !is_quoted))
                    .collect()
            };
            let choices: Vec<String> = match part {
                Part::Bare(text) => vec![text.clone()],
                Part::Quoted(text) => vec![escape(text, false)],
                Part::Variable {
                    name,
                    operation,
                    is_quoted,
                } => escaped(self.operate(name, operation.as_ref()), *is_quoted),
                Part::Output { script, is_quoted } => {
                    escaped(self.output_of(|shell| shell.run(script, "")), *is_quoted)
                }
                Part::Source { script, is_quoted } => {
                    escaped(self.output_of(|shell| shell.script(script, "")), *is_quoted)
                }
                Part::Process { script, is_sink } => {
                    vec![self.process_substitution(script, *is_sink)]
                }
                Part::Arithmetic(script) => {
                    self.run(script, "");
                    vec!["1".into()]
                }
            };
            let size = spellings.len()
                * choices.len()
                * (spellings[0].len() + choices.first().map_or(0, String::len));
            match choices.as_slice() {
                [] => {}
                [only] if self.spend(only.len() / 256) => spellings
                    .iter_mut()
                    .for_each(|spelling| spelling.push_str(only)),
                _ if spellings.len() * choices.len() <= MOST_FIELDS && self.spend(size / 256) => {
                    spellings = spellings
                        .iter()
                        .flat_map(|start| choices.iter().map(move |end| format!("{start}{end}")))
                        .collect();
                }
                _ => spellings
                    .iter_mut()
                    .for_each(|spelling| spelling.push(UNKNOWN)),
            }
        }
        spellings
    }

    /// The one value of a command substitution.
    fn output_of(&mut self, follow: impl FnOnce(&mut Self) -> String) -> Vec<String> {
        vec![
            self.subshell(|shell| shell.captured(follow))
                .trim_end_matches('\n')
                .into(),
        ]
    }

    fn operate(&mut self, name: &str, operation: Option<&(String, Word)>) -> Vec<String> {
        let values = self.variable(name);
        let Some((operator, argument)) = operation else {
            return values;
        };
        let arguments = self.values(argument);
        let argument = arguments.first().map_or("", String::as_str);
        let operate = |value: String| match operator.as_str() {
            // An unset variable is the usual case where a default is given.
            ":-" | ":=" | "-" | "=" if value.is_empty() || value == UNKNOWN.to_string() => {
                arguments.clone()
            }
            ":-" | ":=" | "-" | "=" | ":?" | "?" => vec![value],
            ":+" | "+" => arguments.clone(),
            "%" | "%%" | "#" | "##" => vec![trim(&value, operator, argument).into()],
            "/" | "//" => vec![substitute(&value, operator, argument).unwrap_or(UNKNOWN.into())],
            _ => vec![UNKNOWN.into()],
        };
        let values: Vec<_> = values.into_iter().flat_map(operate).collect();
        if matches!(operator.as_str(), ":=" | "=") {
            self.scope.variables.insert(name.into(), values.clone());
        }
        values
    }

    /// An empty array has no value at all, which reads as empty text.
    pub(super) fn first_value(&self, name: &str) -> String {
        self.variable(name).into_iter().next().unwrap_or_default()
    }

    /// The values that a variable may have. Only those of the script, and a few that every shell has, are known.
    pub(super) fn variable(&self, name: &str) -> Vec<String> {
        let site = self.effects.site;
        let path = |path: Option<&PathBuf>| {
            vec![path.map_or(UNKNOWN.into(), |path| path.to_string_lossy().into())]
        };
        match (name, &self.scope.arguments) {
            _ if self.scope.variables.contains_key(name) => self.scope.variables[name].clone(),
            ("HOME" | "USERPROFILE", _) => path(Some(&site.home.user)),
            ("USER" | "LOGNAME", _) => path(site.home.user.file_name().map(PathBuf::from).as_ref()),
            ("PWD", _) => path(self.scope.cwd.as_ref()),
            ("TMPDIR" | "TMP" | "TEMP", _) => path(Some(&std::env::temp_dir())),
            ("CLAUDE_PROJECT_DIR" | "GEMINI_PROJECT_DIR", _) => path(site.places.repos.last()),
            ("SHELL" | "BASH", _) => vec!["bash".into()],
            // `$$` has lost its name to its own sign.
            ("" | "!" | "?" | "#" | "RANDOM" | "PPID" | "BASHPID" | "UID" | "SECONDS", _) => {
                vec!["1".into()]
            }
            ("@" | "*", Some(arguments)) => arguments.iter().skip(1).cloned().collect(),
            (_, Some(arguments)) if name.parse::<usize>().is_ok() => {
                vec![
                    name.parse()
                        .ok()
                        .and_then(|at: usize| arguments.get(at))
                        .cloned()
                        .unwrap_or_default(),
                ]
            }
            _ => vec![UNKNOWN.into()],
        }
    }

    /// The paths that a glob matches, from this folder.
    pub(super) fn glob(&mut self, folder: &Path, glob: &str) -> Vec<PathBuf> {
        let options = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        let mut found = vec![folder.to_owned()];
        for part in Path::new(glob).components() {
            let name = part.as_os_str().to_string_lossy();
            let pattern = Some(&name).filter(|name| {
                matches!(part, Component::Normal(_)) && name.contains(['*', '?', '['])
            });
            let Some(pattern) =
                pattern.and_then(|name| glob::Pattern::new(&name.replace("[^", "[!")).ok())
            else {
                found.iter_mut().for_each(|path| path.push(part));
                continue;
            };
            let entries = found
                .iter()
                .flat_map(|folder| std::fs::read_dir(folder).into_iter().flatten().flatten());
            let entries: Vec<_> = entries.take_while(|_| self.spend(1)).collect();
            found = entries
                .iter()
                .filter(|entry| pattern.matches_with(&entry.file_name().to_string_lossy(), options))
                .map(|entry| entry.path())
                .collect();
        }
        found.retain(|path| {
            if glob.ends_with('/') {
                path.is_dir()
            } else {
                path.symlink_metadata().is_ok()
            }
        });
        found.sort_unstable();
        found
    }
}
