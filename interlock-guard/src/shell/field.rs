//! A command's arguments, after expansion.

use std::borrow::Cow;

use interlock_shell::getopt::{self, Argument};

use super::markers::is_marker;

pub(super) type Arguments = getopt::Arguments<Field>;

/// One argument of a command.
#[derive(Clone, Debug)]
pub(super) struct Field {
    pub text: String,
    /// The text with its literal characters escaped, if the shell would match it against files.
    pub glob: Option<String>,
}

impl Field {
    pub(super) fn literal(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            glob: None,
        }
    }

    /// Reads a word in which a backslash makes the next character literal.
    pub(super) fn from_escaped(escaped: &str) -> Self {
        let mut text = String::new();
        let mut glob = String::new();
        let mut is_glob = false;
        let mut chars = escaped.chars();
        while let Some(c) = chars.next() {
            let literal = if c == '\\' { chars.next() } else { None };
            text.push(literal.unwrap_or(c));
            match literal {
                Some(c @ ('*' | '?' | '[' | ']')) => glob.extend(['[', c, ']']),
                // The shell reads `**` as `*`, unless `globstar` is set.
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

    pub(super) fn is_known(&self) -> bool {
        !self.text.contains(is_marker)
    }

    /// This argument with a placeholder, such as the `{}` of `find -exec`, filled in.
    pub(super) fn filled(&self, placeholder: &str, value: &str) -> Self {
        Self::literal(self.text.replace(placeholder, value))
    }
}

impl Argument for Field {
    fn text(&self) -> &str {
        &self.text
    }

    fn from_text(text: &str) -> Self {
        Self::literal(text)
    }
}

/// The paths that a program is given, or the working directory if there are none.
pub(super) fn or_here(paths: &[Field]) -> Cow<'_, [Field]> {
    if paths.is_empty() {
        vec![Field::literal(".")].into()
    } else {
        paths.into()
    }
}

/// The arguments that follow the first one with this text.
pub(super) fn after<'f>(fields: &'f [Field], text: &str) -> Option<&'f [Field]> {
    let at = fields.iter().position(|field| field.text == text)?;
    Some(&fields[at + 1..])
}
