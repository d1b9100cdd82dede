//! The plainer patterns of `grep`, as globs. Compiling a real expression would cost more than the rest of a call.

use std::str::Chars;

const LONGEST_PATTERN: usize = 512;
const MOST_ALTERNATIVES: usize = 64;
/// A line is matched with this on both sides, so that its ends are characters like any other.
const EDGE: &str = "\n";
const NOT_IN_WORD: &str = "[!0-9A-Za-z_]";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Fixed,
    /// `|`, `(`, `)`, `?`, `+` and `{` are operators only after a backslash.
    Basic,
    Extended,
}

/// What a match must cover.
#[derive(Clone, Copy)]
pub(crate) enum Span {
    Anything,
    Words,
    Line,
}

#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub syntax: Syntax,
    pub span: Span,
    pub ignores_case: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LinePattern {
    globs: Vec<glob::Pattern>,
    ignores_case: bool,
    /// A repeat is read as any text, so a pattern with one matches more than it should.
    is_exact: bool,
    is_inverted: bool,
}

enum Token {
    /// A glob for one character.
    Atom(String),
    Open,
    Close,
    Or,
    ZeroOrOne,
    ZeroOrMore,
    OneOrMore,
}

impl LinePattern {
    /// What any of these patterns matches, or `None` if one is beyond a glob.
    pub fn new(patterns: &[&str], dialect: Dialect) -> Option<Self> {
        let edge = match dialect.span {
            Span::Anything => "",
            Span::Words => NOT_IN_WORD,
            Span::Line => EDGE,
        };
        let (mut globs, mut is_exact) = (Vec::new(), true);
        for pattern in patterns {
            for body in alternatives(
                &mut tokens(pattern, dialect.syntax)?.into_iter(),
                &mut is_exact,
            )? {
                let glob = format!("*{edge}{body}{edge}*");
                let pieces: Vec<_> = glob
                    .split('*')
                    .filter(|piece| !piece.is_empty())
                    .chain([""])
                    .collect();
                globs.push(glob::Pattern::new(&format!("*{}", pieces.join("*"))).ok()?);
            }
        }
        Some(Self {
            globs,
            ignores_case: dialect.ignores_case,
            is_exact,
            is_inverted: false,
        })
    }

    /// Its opposite, unless that would miss something.
    pub fn inverted(self) -> Option<Self> {
        self.is_exact.then_some(Self {
            is_inverted: !self.is_inverted,
            ..self
        })
    }

    pub fn is_inverted(&self) -> bool {
        self.is_inverted
    }

    /// Whether any line of the text matches, or none does if it is inverted.
    pub fn matches(&self, text: &str) -> bool {
        let options = glob::MatchOptions {
            case_sensitive: !self.ignores_case,
            ..glob::MatchOptions::new()
        };
        let mut lines = text.lines().map(|line| [EDGE, line, EDGE].concat());
        lines.any(|line| {
            self.globs
                .iter()
                .any(|glob| glob.matches_with(&line, options))
        }) != self.is_inverted
    }
}

fn tokens(pattern: &str, syntax: Syntax) -> Option<Vec<Token>> {
    let literal = |c: char| Token::Atom(glob::Pattern::escape(&c.to_string()));
    if pattern.len() > LONGEST_PATTERN || pattern.contains('\n') {
        return None;
    } else if syntax == Syntax::Fixed {
        return Some(pattern.chars().map(literal).collect());
    }
    let (mut tokens, mut chars) = (Vec::new(), pattern.chars());
    while let Some(first) = chars.next() {
        let is_escaped = first == '\\';
        let c = if is_escaped { chars.next()? } else { first };
        let is_operator = is_escaped == (syntax == Syntax::Basic);
        let is_last = chars.as_str().is_empty()
            || chars
                .as_str()
                .trim_start_matches('\\')
                .starts_with(['|', ')']);
        tokens.push(match (c, is_escaped) {
            ('(', _) if is_operator => Token::Open,
            (')', _) if is_operator => Token::Close,
            ('|', _) if is_operator => Token::Or,
            ('?', _) if is_operator => Token::ZeroOrOne,
            ('+', _) if is_operator => Token::OneOrMore,
            ('{', _) if is_operator => return None,
            ('*', false) => Token::ZeroOrMore,
            ('.', false) => Token::Atom("?".into()),
            ('^', false) => Token::Atom(EDGE.into()),
            ('$', false) if is_last => Token::Atom(EDGE.into()),
            ('[', false) => Token::Atom(class(&mut chars)?),
            ('b' | '<' | '>', true) => Token::Atom(NOT_IN_WORD.into()),
            ('w', true) => Token::Atom("[0-9A-Za-z_]".into()),
            ('d', true) => Token::Atom("[0-9]".into()),
            ('s', true) => Token::Atom("[ \t]".into()),
            (_, true) if c.is_alphanumeric() => return None,
            _ => literal(c),
        });
    }
    Some(tokens)
}

/// The rest of a `[…]`, as a glob.
fn class(chars: &mut Chars<'_>) -> Option<String> {
    let (members, rest) = chars.as_str().split_once(']')?;
    *chars = rest.chars();
    let is_plain =
        !matches!(members, "" | "^") && !members.starts_with('!') && !members.contains(['[', '\\']);
    is_plain.then(|| {
        members
            .strip_prefix('^')
            .map_or(format!("[{members}]"), |others| format!("[!{others}]"))
    })
}

/// The globs that the tokens stand for, up to the end of their group.
fn alternatives(
    tokens: &mut impl Iterator<Item = Token>,
    is_exact: &mut bool,
) -> Option<Vec<String>> {
    // Each alternative is a row of items, and each item is a choice of globs.
    let (mut done, mut row): (Vec<String>, Vec<Vec<String>>) = Default::default();
    while let Some(token) = tokens.next() {
        match token {
            Token::Atom(glob) => row.push(vec![glob]),
            Token::Open => row.push(alternatives(tokens, is_exact)?),
            Token::Close => break,
            Token::Or => done.extend(spellings(&std::mem::take(&mut row))?),
            Token::ZeroOrOne => row.last_mut()?.push(String::new()),
            Token::ZeroOrMore | Token::OneOrMore => {
                let repeated = row.pop()?;
                *is_exact &= repeated == ["?"];
                row.extend(matches!(token, Token::OneOrMore).then_some(repeated));
                row.push(vec!["*".into()]);
            }
        }
    }
    done.extend(spellings(&row)?);
    Some(done)
}

fn spellings(row: &[Vec<String>]) -> Option<Vec<String>> {
    row.iter().try_fold(vec![String::new()], |starts, choices| {
        let joined = starts
            .iter()
            .flat_map(|start| choices.iter().map(move |choice| format!("{start}{choice}")));
        (starts.len() * choices.len() <= MOST_ALTERNATIVES).then(|| joined.collect())
    })
}

#[cfg(test)]
mod tests {
    use super::Syntax::{Basic, Extended, Fixed};
    use super::*;

    fn read(pattern: &str, syntax: Syntax) -> Option<LinePattern> {
        LinePattern::new(
            &[pattern],
            Dialect {
                syntax,
                span: Span::Anything,
                ignores_case: false,
            },
        )
    }

    #[test]
    fn plain_patterns_match_as_grep_would() {
        for (pattern, syntax, matching, other) in [
            ("a.*b", Fixed, "xa.*b", "a.b"),
            ("old(", Basic, "old(1)", "old"),
            (r"one\|two", Basic, "zero\ntwo", "three"),
            (r"\.(tsx?|js)$", Extended, "a.tsx", "a.json"),
            (r"^gen/", Basic, "gen/a", "src/gen/a"),
            (r"\bold\b", Extended, "old", "folder"),
            (r"v[0-9]\s+a.*z", Extended, "v1  abz", "vx  abz"),
            (r"a\*\*", Basic, "a**", "a*b"),
            ("$name", Basic, "a $name", "name"),
        ] {
            let read = read(pattern, syntax).unwrap();
            assert!(read.matches(matching) && !read.matches(other), "{pattern}");
        }
    }

    #[test]
    fn what_a_glob_cannot_say_is_not_guessed() {
        for pattern in [
            "a{2}",
            r"(a)\1",
            "[[:space:]]",
            "(?i)a",
            "a\\",
            &"(a|b)".repeat(7),
        ] {
            assert_eq!(read(pattern, Extended), None, "{pattern}");
        }
        assert_eq!(read("ab*c", Basic).unwrap().inverted(), None);
    }
}
