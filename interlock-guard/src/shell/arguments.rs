//! A command's words, sorted into options and operands as `getopt` would.

use super::words::Field;

/// Whether a list of names, with spaces between them, has this one.
pub(super) fn lists(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name) && !name.is_empty()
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
            } else if let Some((name, value)) =
                text.split_once('=').filter(|(name, _)| name.starts_with("--") || name.len() > 2 && takes_value(name))
            {
                parsed.options.push((name.into(), Some(Field::literal(value))));
            } else if takes_value(text) || text.starts_with("--") {
                parsed.options.push((text.into(), takes_value(text).then(|| fields.next().cloned()).flatten()));
            } else {
                for (at, letter) in text.char_indices().skip(1) {
                    let (name, rest) = (format!("-{letter}"), &text[at + letter.len_utf8()..]);
                    if takes_value(&name) {
                        parsed.options.push((
                            name,
                            if rest.is_empty() { fields.next().cloned() } else { Some(Field::literal(rest)) },
                        ));
                        break;
                    }
                    parsed.options.push((name, None));
                }
                // Go's programs spell long options with one dash.
                parsed.options.extend((text.len() > 2).then(|| (text.split('=').next().unwrap_or(text).into(), None)));
            }
        }
        parsed
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| lists(names, name))
    }

    /// GNU programs and git take any start of a long option that is not ambiguous.
    pub fn has_abbreviated(&self, long: &str) -> bool {
        self.options.iter().any(|(name, _)| name.len() > 3 && long.starts_with(name.as_str()))
    }

    pub fn values<'a>(&'a self, names: &'a str) -> impl Iterator<Item = &'a Field> {
        self.options.iter().filter(move |(name, _)| lists(names, name)).filter_map(|(_, value)| value.as_ref())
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
}
