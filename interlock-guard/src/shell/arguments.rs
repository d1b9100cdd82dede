//! A command's words, sorted into options and operands as `getopt` would.

use std::borrow::Cow;

use super::words::Field;
use crate::lower::Filter;

/// Whether a list of names, with spaces between them, has this one.
pub(super) fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name) && !name.is_empty()
}

/// The paths that a program is given, or the working directory if there are none.
pub(super) fn or_here(paths: &[Field]) -> Cow<'_, [Field]> {
    if paths.is_empty() {
        vec![Field::literal(".")].into()
    } else {
        paths.into()
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Arguments {
    /// `-rf` is here as `-r` and `-f`.
    pub options: Vec<(String, Option<Field>)>,
    pub operands: Vec<Field>,
    /// How many operands come before `--`, if it is there.
    pub separator: Option<usize>,
}

impl Arguments {
    /// `takes_value` says which options do. With `stops`, all from the first operand on is an operand.
    pub fn parse(fields: &[Field], takes_value: impl Fn(&str) -> bool, stops: bool) -> Self {
        let mut parsed = Self::default();
        let mut fields = fields.iter();
        while let Some(field) = fields.next() {
            let text = field.text.as_str();
            let is_operand = parsed.separator.is_some()
                || stops && !parsed.operands.is_empty()
                || !text.starts_with('-')
                || text == "-";
            if is_operand {
                parsed.operands.push(field.clone());
            } else if text == "--" {
                parsed.separator = Some(parsed.operands.len());
            } else if let Some((name, value)) = text
                .split_once('=')
                .filter(|(name, _)| name.starts_with("--") || name.len() > 2 && takes_value(name))
            {
                parsed
                    .options
                    .push((name.into(), Some(Field::literal(value))));
            } else if takes_value(text) || text.starts_with("--") {
                parsed.options.push((
                    text.into(),
                    takes_value(text).then(|| fields.next().cloned()).flatten(),
                ));
            } else {
                for (at, letter) in text.char_indices().skip(1) {
                    let (name, rest) = (format!("-{letter}"), &text[at + letter.len_utf8()..]);
                    if takes_value(&name) {
                        parsed.options.push((
                            name,
                            if rest.is_empty() {
                                fields.next().cloned()
                            } else {
                                Some(Field::literal(rest))
                            },
                        ));
                        break;
                    }
                    parsed.options.push((name, None));
                }
                // Go's programs spell long options with one dash.
                parsed.options.extend(
                    (text.len() > 2).then(|| (text.split('=').next().unwrap_or(text).into(), None)),
                );
            }
        }
        parsed
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| lists(names, name))
    }

    /// GNU programs and git take any start of a long option that is not ambiguous.
    pub fn has_abbreviated(&self, long: &str) -> bool {
        self.options
            .iter()
            .any(|(name, _)| name.len() > 3 && long.starts_with(name.as_str()))
    }

    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Field> {
        self.options
            .iter()
            .filter(move |(name, _)| lists(names, name))
            .filter_map(|(_, value)| value.as_ref())
    }

    pub fn value<'a>(&'a self, names: &'a str) -> Option<&'a Field> {
        self.values(names).last()
    }

    pub fn operand(&self, at: usize) -> &str {
        self.operands.get(at).map_or("", |field| &field.text)
    }

    pub fn operands_from(&self, at: usize) -> &[Field] {
        self.operands.get(at..).unwrap_or_default()
    }

    /// Leaves out the globs that these options give.
    pub fn excluding(&self, names: &str) -> Filter {
        Filter {
            excluded: self.values(names).map(|glob| glob.text.clone()).collect(),
            ..Filter::default()
        }
    }

    /// In a shape, `a|b` is either word, `*` in a word is any text, `**` skips operands, and a word
    /// that starts with `-` is an option anywhere, or `-option=value`.
    /// The other words are the first operands, in order.
    pub fn fits(&self, shape: &str) -> bool {
        let is = |choices: &str, word: &str| {
            choices
                .split('|')
                .any(|choice| glob::Pattern::new(choice).is_ok_and(|pattern| pattern.matches(word)))
        };
        // `cargo +nightly publish`
        let mut operands = self
            .operands
            .iter()
            .map(|field| field.text.as_str())
            .filter(|word| !word.starts_with('+'));
        let mut skips = false;
        shape.split_whitespace().all(|choices| match choices {
            "**" => {
                skips = true;
                true
            }
            _ if choices.starts_with('-') => self.options.iter().any(|(name, value)| {
                is(choices, name)
                    || value
                        .as_ref()
                        .is_some_and(|value| is(choices, &format!("{name}={}", value.text)))
            }),
            _ if std::mem::take(&mut skips) => operands.any(|word| is(choices, word)),
            _ => operands.next().is_some_and(|word| is(choices, word)),
        })
    }
}
