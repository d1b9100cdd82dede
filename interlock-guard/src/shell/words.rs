//! Expansion: variables, substitutions, braces, `~` and splitting.
//!
//! Until a word becomes fields it is held as escaped text, in which a backslash marks a character
//! that later steps must take literally.

use std::path::{Path, PathBuf};

use interlock_agents::Agent;
use interlock_shell::{Node, Part, Word};

use super::braces::expand_braces;
use super::field::Field;
use super::markers::{UNKNOWN, is_marker};
use super::state::Shell;

/// Marks where an unquoted expansion splits a word.
const SPLIT: char = '\0';

/// Whether the value of an expansion is split at white space and matched against files.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Splitting {
    On,
    Off,
}

fn escape(text: &str, splitting: Splitting) -> String {
    let special = match splitting {
        Splitting::On => r"\{},~",
        Splitting::Off => r"\{},~*?[]",
    };
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            SPLIT => {}
            _ if splitting == Splitting::On && c.is_ascii_whitespace() => escaped.push(SPLIT),
            _ if special.contains(c) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// `${value%glob}` and its kind: `%` trims the end and `#` the start, as much as can be if doubled.
fn trim<'v>(value: &'v str, operator: &str, glob: &str) -> Option<&'v str> {
    let pattern = glob::Pattern::new(glob).ok()?;
    let mut cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let matches_start = |(start, _): &(&str, &str)| pattern.matches(start);
    let matches_end = |(_, end): &(&str, &str)| pattern.matches(end);
    let kept = match operator {
        "%" => cuts.rfind(matches_end).map(|(start, _)| start),
        "%%" => cuts.find(matches_end).map(|(start, _)| start),
        "#" => cuts.find(matches_start).map(|(_, end)| end),
        _ => cuts.rfind(matches_start).map(|(_, end)| end),
    };
    Some(kept.unwrap_or(value))
}

fn total_length(texts: &[String]) -> usize {
    texts.iter().map(String::len).sum()
}

fn is_project_variable(name: &str) -> bool {
    Agent::clients().any(|(_, client)| client.project_variable == Some(name))
}

impl Shell<'_, '_> {
    /// The words that a list becomes, with its globs matched.
    pub(super) fn expand_list(&mut self, words: &[Word]) -> Vec<String> {
        let fields = self.expand_all(words);
        self.match_all(&fields)
    }

    pub(super) fn expand_all(&mut self, words: &[Word]) -> Vec<Field> {
        words.iter().flat_map(|word| self.expand(word)).collect()
    }

    /// The arguments that a word becomes. Where a variable may have several values, they all appear.
    pub(super) fn expand(&mut self, word: &Word) -> Vec<Field> {
        let is_quoted = word.iter().any(|part| matches!(part, Part::Quoted(_)));
        let mut fields = Vec::new();
        for spelling in self.spellings(word, Splitting::On) {
            let Some(spellings) = self.braces(&spelling) else {
                return vec![Field::literal(UNKNOWN)];
            };
            for spelling in spellings {
                if spelling.is_empty() && is_quoted {
                    fields.push(Field::literal(""));
                }
                let spelling = self.expand_tilde(spelling);
                let pieces = spelling.split(SPLIT).filter(|piece| !piece.is_empty());
                fields.extend(pieces.map(Field::from_escaped));
            }
        }
        fields
    }

    /// Expands a word's braces, or notes that they stand for too many words.
    pub(super) fn braces(&mut self, word: &str) -> Option<Vec<String>> {
        let Some(words) = expand_braces(word) else {
            self.note_limit();
            return None;
        };
        self.spend(words.len() / 16).then_some(words)
    }

    /// The values that a word has where it is not split, as in an assignment or a here-document.
    pub(super) fn values(&mut self, word: &Word) -> Vec<String> {
        self.spellings(word, Splitting::Off)
            .into_iter()
            .map(|spelling| Field::from_escaped(&self.expand_tilde(spelling)).text)
            .collect()
    }

    fn expand_tilde(&self, word: String) -> String {
        // Bash expands the `~` of `of=~/x` too.
        let start = match word.find("=~") {
            Some(at) if word[..at].chars().all(char::is_alphanumeric) => at + 1,
            _ => 0,
        };
        let Some(rest) = word[start..].strip_prefix('~') else {
            return word;
        };
        let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let home = &self.effects.site.home.user;
        let dir = match user {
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
        [&word[..start], &escape(&dir, Splitting::Off), rest].concat()
    }

    /// The word as escaped text, once for each combination of its parts' values.
    fn spellings(&mut self, word: &Word, splitting: Splitting) -> Vec<String> {
        let mut spellings = vec![String::new()];
        for part in word {
            let mut choices = self.choices(part, splitting);
            let mut work = total_length(&choices).saturating_mul(spellings.len()) / 256;
            if choices.len() > 1 {
                let copied = total_length(&spellings).saturating_mul(choices.len());
                work += copied / 256 + spellings.len().saturating_mul(choices.len()) / 8;
            }
            if !self.spend(work) {
                choices = vec![UNKNOWN.into()];
            }
            match choices.as_slice() {
                [] => {}
                [only] => {
                    for spelling in &mut spellings {
                        spelling.push_str(only);
                    }
                }
                _ => {
                    spellings = spellings
                        .iter()
                        .flat_map(|start| choices.iter().map(move |end| format!("{start}{end}")))
                        .collect();
                }
            }
        }
        spellings
    }

    /// The values that one part of a word may have, as escaped text.
    fn choices(&mut self, part: &Part, splitting: Splitting) -> Vec<String> {
        let (values, is_quoted) = match part {
            Part::Bare(text) => return vec![text.clone()],
            Part::Quoted(text) => (vec![text.clone()], true),
            Part::Variable {
                name,
                operation,
                is_quoted,
            } => match operation {
                Some((operator, argument)) => (self.operate(name, operator, argument), *is_quoted),
                None => (self.traced_variable(name), *is_quoted),
            },
            Part::Output { script, is_quoted } => (
                vec![self.output_of(|shell| shell.run(script, ""))],
                *is_quoted,
            ),
            Part::Source { script, is_quoted } => (
                vec![self.output_of(|shell| shell.script(script, ""))],
                *is_quoted,
            ),
            Part::Process { script, is_sink } => {
                let path = self.process_substitution(script);
                if *is_sink {
                    self.sinks.insert(PathBuf::from(&path), script.clone());
                }
                return vec![path];
            }
            Part::Arithmetic(script) => {
                self.run(script, "");
                return vec!["1".into()];
            }
        };
        let splitting = if is_quoted { Splitting::Off } else { splitting };
        values
            .iter()
            .map(|value| escape(value, splitting))
            .collect()
    }

    /// The value of a command substitution.
    fn output_of(&mut self, follow: impl FnOnce(&mut Self) -> String) -> String {
        let output = self.subshell(|shell| shell.captured(follow));
        output.trim_end_matches('\n').into()
    }

    /// The path that stands for a script's output.
    fn process_substitution(&mut self, script: &Node) -> String {
        let path = format!("/dev/fd/{}", 100 + self.written.len() + self.sinks.len());
        let run = |shell: &mut Self| shell.subshell(|shell| shell.run(script, ""));
        // A secret is followed from here to whatever reads the path. An access token is not.
        let text = match self.tracer {
            Some(_) => self.captured(run),
            None => run(self),
        };
        self.written.insert(path.clone().into(), text);
        path
    }

    /// The values of `${name OPERATOR argument}`.
    fn operate(&mut self, name: &str, operator: &str, argument: &Word) -> Vec<String> {
        let values = self.traced_variable(name);
        let arguments = self.values(argument);
        let argument = arguments.first().map_or("", String::as_str);
        let mut results = Vec::new();
        for value in values {
            // Where a default is given, a variable that is not known is most likely unset.
            let is_unset = value.is_empty() || value.chars().eq([UNKNOWN]);
            match operator {
                ":-" | ":=" | "-" | "=" if is_unset => results.extend(arguments.clone()),
                ":-" | ":=" | "-" | "=" | ":?" | "?" => results.push(value),
                ":+" | "+" => results.extend(arguments.clone()),
                _ => results.push(
                    self.edited(&value, operator, argument)
                        .unwrap_or(UNKNOWN.into()),
                ),
            }
        }
        if matches!(operator, ":=" | "=") {
            self.scope.variables.insert(name.into(), results.clone());
        }
        results
    }

    /// A value with part of it trimmed or replaced, if that can be worked out.
    fn edited(&mut self, value: &str, operator: &str, argument: &str) -> Option<String> {
        let count = match operator {
            "%" | "%%" | "#" | "##" if self.spend(value.len().saturating_pow(2) / 4096) => {
                return trim(value, operator, argument).map(String::from);
            }
            "/" => 1,
            "//" => usize::MAX,
            _ => return None,
        };
        let (old, new) = argument.split_once('/').unwrap_or((argument, ""));
        if old.is_empty()
            || old.contains(['*', '?', '[', '\\', '#', '%'])
            || old.contains(is_marker)
        {
            return None;
        }
        let added = value
            .matches(old)
            .take(count)
            .count()
            .saturating_mul(new.len());
        self.spend(added / 256)
            .then(|| value.replacen(old, new, count))
    }

    /// An empty array has no value at all, which reads as empty text.
    pub(super) fn first_value(&self, name: &str) -> String {
        self.variable(name).into_iter().next().unwrap_or_default()
    }

    /// The values that a variable may have. Only those of the script, and a few that every shell
    /// has, are known.
    pub(super) fn variable(&self, name: &str) -> Vec<String> {
        if let Some(values) = self.scope.variables.get(name) {
            return values.clone();
        }
        if let Some(arguments) = &self.scope.arguments {
            if matches!(name, "@" | "*") {
                return arguments.iter().skip(1).cloned().collect();
            }
            if let Ok(at) = name.parse::<usize>() {
                // An argument that was not given is empty.
                return vec![arguments.get(at).cloned().unwrap_or_default()];
            }
        }
        vec![self.usual_value(name).unwrap_or(UNKNOWN.into())]
    }

    fn usual_value(&self, name: &str) -> Option<String> {
        let site = self.effects.site;
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Some(match name {
            "HOME" | "USERPROFILE" => text(&site.home.user),
            "USER" | "LOGNAME" => text(site.home.user.file_name()?.as_ref()),
            "PWD" => text(self.scope.cwd.as_ref()?),
            "TMPDIR" | "TMP" | "TEMP" => text(&std::env::temp_dir()),
            "SHELL" | "BASH" => "bash".into(),
            // These are numbers, and any number serves. `${#name}` and `${!name}` have no name.
            "" | "$" | "!" | "?" | "#" | "RANDOM" | "PPID" | "BASHPID" | "UID" | "SECONDS" => {
                "1".into()
            }
            _ if is_project_variable(name) => text(site.places.repos.last()?),
            _ => return None,
        })
    }
}
