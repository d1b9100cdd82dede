//! Splits a verifier's command into simple commands, far enough to tell programs from data.

use std::iter::Peekable;
use std::str::Chars;

/// Stands in a word for what is known only once the command runs.
pub(super) const UNKNOWN: char = '\0';
/// Stands in a word for the candidate's path.
pub(super) const CANDIDATE: char = '\u{1}';

/// A program with its arguments, unquoted.
#[derive(Debug, Default)]
pub(super) struct Simple {
    pub words: Vec<String>,
    /// The file after `<`.
    pub input: Option<String>,
}

impl Simple {
    fn end_word(&mut self, word: &mut Option<String>, redirection: &mut Option<char>) {
        let Some(word) = word.take() else { return };
        match redirection.take() {
            None => self.words.push(word),
            Some('<') => self.input = Some(word),
            Some(_) => {}
        }
    }
}

/// Every simple command, those in substitutions too.
pub(super) fn simple_commands(script: &str) -> Vec<Simple> {
    let mut splitter = Splitter {
        script,
        rest: script.chars().peekable(),
        found: Vec::new(),
    };
    splitter.until(None);
    splitter.found
}

struct Splitter<'s> {
    script: &'s str,
    rest: Peekable<Chars<'s>>,
    found: Vec<Simple>,
}

impl Splitter<'_> {
    fn until(&mut self, end: Option<char>) {
        let (mut simple, mut word, mut redirection, mut is_quoted) =
            (Simple::default(), None::<String>, None, false);
        while let Some(next) = self
            .rest
            .next()
            .filter(|next| is_quoted || Some(*next) != end)
        {
            match next {
                '\\' => word
                    .get_or_insert_default()
                    .extend(self.rest.next().filter(|escaped| *escaped != '\n')),
                '"' => (is_quoted, _) = (!is_quoted, word.get_or_insert_default()),
                '`' => word.get_or_insert_default().push(self.substitution('`')),
                '$' if self.rest.next_if_eq(&'(').is_some() => {
                    word.get_or_insert_default().push(self.substitution(')'));
                }
                '$' => word.get_or_insert_default().push_str(&self.variable()),
                _ if is_quoted => word.get_or_insert_default().push(next),
                '\'' => word
                    .get_or_insert_default()
                    .extend(self.rest.by_ref().take_while(|inner| *inner != '\'')),
                '~' if word.is_none() => word = Some(self.value("HOME")),
                '*' | '?' => word.get_or_insert_default().push(UNKNOWN),
                ' ' | '\t' => simple.end_word(&mut word, &mut redirection),
                '<' | '>' => {
                    word.take_if(|descriptor| descriptor.parse::<u8>().is_ok());
                    simple.end_word(&mut word, &mut redirection);
                    redirection = Some(self.rest.next_if_eq(&'&').unwrap_or(next));
                }
                ';' | '|' | '&' | '\n' | '(' | ')' => {
                    simple.end_word(&mut word, &mut redirection);
                    self.found.push(std::mem::take(&mut simple));
                    if next == '(' {
                        self.until(Some(')'));
                    }
                }
                _ => word.get_or_insert_default().push(next),
            }
        }
        simple.end_word(&mut word, &mut redirection);
        self.found.push(simple);
    }

    fn substitution(&mut self, end: char) -> char {
        let (known, is_arithmetic) = (
            self.found.len(),
            end == ')' && self.rest.peek() == Some(&'('),
        );
        self.until(Some(end));
        if is_arithmetic {
            // Its operands are no programs, though a substitution among them has some.
            let inner = self.found.split_off(known).into_iter();
            let is_sum = |simple: &Simple| {
                simple
                    .words
                    .first()
                    .is_some_and(|first| first.contains(UNKNOWN))
            };
            self.found.extend(inner.filter(|simple| !is_sum(simple)));
        }
        UNKNOWN
    }

    fn variable(&mut self) -> String {
        let name: String = match self.rest.next_if_eq(&'{') {
            Some(_) => self.rest.by_ref().take_while(|next| *next != '}').collect(),
            None => std::iter::from_fn(|| {
                self.rest
                    .next_if(|next| next.is_alphanumeric() || *next == '_')
            })
            .collect(),
        };
        self.value(&name)
    }

    fn value(&self, name: &str) -> String {
        let is_set_here = ["=", " in "]
            .iter()
            .any(|after| self.script.contains(&format!("{name}{after}")));
        match name {
            _ if is_set_here || name.is_empty() => UNKNOWN.into(),
            "INTERLOCK_CANDIDATE" => CANDIDATE.into(),
            "PWD" => ".".into(),
            _ => std::env::var(name).unwrap_or_else(|_| UNKNOWN.into()),
        }
    }
}
