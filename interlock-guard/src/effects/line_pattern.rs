//! The patterns of `grep` and its kind, respelt for the `regex` crate.

use std::cell::OnceCell;
use std::hash::{Hash, Hasher};
use std::rc::Rc;
use std::str::Chars;

use regex::bytes::{Regex, RegexBuilder};

/// Any one character outside ASCII.
const NOT_ASCII: &str = r"(?u-i:[^\x00-\x7F])";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Fixed,
    /// `|`, `(`, `)`, `?`, `+` and `{` are operators only after a backslash.
    Basic,
    /// What `grep -E`, `grep -P` and ripgrep agree on.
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
    pub(crate) syntax: Syntax,
    pub(crate) span: Span,
    pub(crate) ignores_case: bool,
}

/// How closely a regex follows the program's own matching. The closest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Accuracy {
    Exact,
    /// Outside ASCII, the locale says what a letter or a word is. The regex errs towards a match.
    ExactOnAscii,
    /// The programs differ, and the regex matches what any of them would.
    Wider,
}

/// A test of a text's lines. Where it cannot tell, it says that the text passes the test.
#[derive(Clone, Debug)]
pub(crate) struct LinePattern {
    source: String,
    accuracy: Accuracy,
    is_inverted: bool,
    /// Compiling costs more than the rest of a call, and most patterns are never tried.
    compiled: Rc<OnceCell<Option<Regex>>>,
}

impl PartialEq for LinePattern {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for LinePattern {}

impl Hash for LinePattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl LinePattern {
    /// What any of these patterns matches, or `None` if one cannot be respelt.
    pub(crate) fn new(patterns: &[&str], dialect: Dialect) -> Option<Self> {
        let (before, after, mut accuracy) = match dialect.span {
            Span::Anything => ("", "", Accuracy::Exact),
            Span::Words => (r"(?:^|\W)", r"(?:\W|$)", Accuracy::ExactOnAscii),
            Span::Line => ("^", "$", Accuracy::Exact),
        };
        let mut alternatives = Vec::new();
        // Each line of a pattern is a pattern of its own.
        for pattern in patterns.iter().flat_map(|pattern| pattern.split('\n')) {
            let (source, own) = respell(pattern, dialect.syntax)?;
            if !pattern.is_ascii() && (dialect.ignores_case || own != Accuracy::Exact) {
                return None;
            }
            accuracy = accuracy.max(own);
            alternatives.push(source);
        }
        let flags = if dialect.ignores_case { "(?i)" } else { "" };
        Some(Self {
            source: format!("{flags}{before}(?:{}){after}", alternatives.join("|")),
            accuracy,
            is_inverted: false,
            compiled: Rc::default(),
        })
    }

    fn identity(&self) -> (&str, Accuracy, bool) {
        (&self.source, self.accuracy, self.is_inverted)
    }

    /// Its opposite.
    pub(crate) fn inverted(self) -> Self {
        Self {
            is_inverted: !self.is_inverted,
            ..self
        }
    }

    pub(crate) fn is_inverted(&self) -> bool {
        self.is_inverted
    }

    /// Whether it matches no line that the program would not.
    pub(crate) fn is_exact(&self) -> bool {
        self.accuracy == Accuracy::Exact
    }

    /// Whether any line of the text matches, or none does if it is inverted.
    pub(crate) fn matches(&self, text: &str) -> bool {
        let compile = || RegexBuilder::new(&self.source).unicode(false).build().ok();
        let Some(regex) = self.compiled.get_or_init(compile) else {
            return true;
        };
        let mut matching = text
            .split_terminator('\n')
            .filter(|line| regex.is_match(line.as_bytes()));
        if !self.is_inverted {
            return matching.next().is_some();
        }
        let is_sure = |line: &str| match self.accuracy {
            Accuracy::Exact => true,
            Accuracy::ExactOnAscii => line.is_ascii(),
            Accuracy::Wider => false,
        };
        !matching.any(is_sure)
    }
}

/// What came before a place in a pattern, which says whether a repeat or `^` can stand there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Previous {
    /// The start of the pattern, of a group or of an alternative.
    Nothing,
    Atom,
    /// A repeat or an anchor. The programs differ on what repeating one means.
    Unrepeatable,
}

fn respell(pattern: &str, syntax: Syntax) -> Option<(String, Accuracy)> {
    use Previous::{Atom, Nothing, Unrepeatable};
    if syntax == Syntax::Fixed {
        return Some((regex::escape(pattern), Accuracy::Exact));
    }
    let is_basic = syntax == Syntax::Basic;
    let mut source = String::new();
    let mut accuracy = Accuracy::Exact;
    let mut previous = Nothing;
    let mut depth = 0_usize;
    let mut chars = pattern.chars();
    while let Some(first) = chars.next() {
        let is_escaped = first == '\\';
        let c = if is_escaped { chars.next()? } else { first };
        let is_operator = match c {
            '(' | ')' | '|' | '?' | '+' | '{' => is_escaped == is_basic,
            '*' | '.' | '[' => !is_escaped,
            '^' => !is_escaped && (!is_basic || previous == Nothing),
            '$' => !is_escaped && (!is_basic || ends_alternative(chars.as_str())),
            '<' | '>' | '`' | '\'' => is_escaped,
            _ => is_escaped && c.is_alphanumeric(),
        };
        let (piece, kind) = match c {
            _ if !is_operator => (regex::escape(&c.to_string()), Atom),
            '(' => {
                depth += 1;
                ("(?:".into(), Nothing)
            }
            ')' => {
                depth = depth.checked_sub(1)?;
                (")".into(), Atom)
            }
            '|' => ("|".into(), Nothing),
            '*' | '+' | '?' if previous == Atom => (c.into(), Unrepeatable),
            '{' if previous == Atom => (count(&mut chars, syntax)?, Unrepeatable),
            '^' | '$' => (c.into(), Unrepeatable),
            '.' => ("(?u:.)".into(), Atom),
            '[' => (class(&mut chars)?, Atom),
            'b' | '<' | '>' => {
                accuracy = accuracy.max(Accuracy::ExactOnAscii);
                (format!(r"\{c}"), Unrepeatable)
            }
            'w' | 'W' | 's' | 'S' => {
                accuracy = accuracy.max(Accuracy::ExactOnAscii);
                (format!(r"(?:\{c}|{NOT_ASCII})"), Atom)
            }
            // GNU grep reads `\d` as the letter, and the others as a digit.
            'd' => {
                accuracy = Accuracy::Wider;
                ("[0-9d]".into(), Atom)
            }
            _ => return None,
        };
        source += &piece;
        previous = kind;
    }
    (depth == 0).then_some((source, accuracy))
}

fn ends_alternative(rest: &str) -> bool {
    rest.is_empty() || rest.starts_with(r"\|") || rest.starts_with(r"\)")
}

/// The rest of a `{2,3}`.
fn count(chars: &mut Chars<'_>, syntax: Syntax) -> Option<String> {
    let end = if syntax == Syntax::Basic { r"\}" } else { "}" };
    let (bounds, rest) = chars.as_str().split_once(end)?;
    *chars = rest.chars();
    let is_plain = bounds.starts_with(|c: char| c.is_ascii_digit())
        && bounds.chars().all(|c| c.is_ascii_digit() || c == ',');
    is_plain.then(|| format!("{{{bounds}}}"))
}

/// The rest of a `[…]` that holds only ASCII characters and ranges.
fn class(chars: &mut Chars<'_>) -> Option<String> {
    let (inside, rest) = chars.as_str().split_once(']')?;
    *chars = rest.chars();
    let members = inside.strip_prefix('^').unwrap_or(inside);
    // The programs differ on backslashes and brackets here, and only some have operators on sets.
    let is_plain = !members.is_empty()
        && members.is_ascii()
        && !["[", "\\", "&&", "--", "~~"]
            .iter()
            .any(|odd| members.contains(odd));
    if !is_plain {
        None
    } else if members == inside {
        Some(format!("[{members}]"))
    } else {
        Some(format!(r"(?:[[^{members}]&&[\x00-\x7F]]|{NOT_ASCII})"))
    }
}

#[cfg(test)]
mod tests {
    use super::Syntax::{Basic, Extended, Fixed};
    use super::*;

    fn read(pattern: &str, syntax: Syntax) -> Option<LinePattern> {
        let dialect = Dialect {
            syntax,
            span: Span::Anything,
            ignores_case: false,
        };
        LinePattern::new(&[pattern], dialect)
    }

    #[test]
    fn patterns_and_their_opposites_match_as_grep_would() {
        for (pattern, syntax, matching, other) in [
            ("a.*b", Fixed, "xa.*b", "a.b"),
            ("old(", Basic, "old(1)", "old"),
            (r"one\|two", Basic, "zero\ntwo", "three"),
            ("one\ntwo", Basic, "two", "three"),
            (r"\.(tsx?|js)$", Extended, "a.tsx", "a.json"),
            (r"^gen/", Basic, "gen/a", "src/gen/a"),
            (r"\bold\b", Extended, "old", "folder"),
            (r"\<old\>", Basic, "an old one", "folder"),
            (r"v[0-9]\s+a.*z", Extended, "v1  abz", "vx  abz"),
            (r"a\*\*", Basic, "a**", "a*b"),
            ("$name", Basic, "a $name", "name"),
            ("a^b", Basic, "a^b", "ab"),
            ("ab*c", Basic, "abbc", "axc"),
            ("^a{2}$", Extended, "aa", "aaa"),
            (r"^a\{2,3\}$", Basic, "aaa", "a"),
            ("^.$", Basic, "é", "ab"),
            ("^é+$", Extended, "éé", "e"),
            ("^[^a-c]$", Basic, "é", "b"),
        ] {
            let pattern = read(pattern, syntax).unwrap();
            assert!(
                pattern.matches(matching) && !pattern.matches(other),
                "{pattern:?}"
            );
            let opposite = pattern.inverted();
            assert!(
                !opposite.matches(matching) && opposite.matches(other),
                "{opposite:?}"
            );
        }
    }

    #[test]
    fn what_cannot_be_respelt_is_not_guessed() {
        for pattern in [
            r"(a)\1",
            "[[:space:]]",
            r"[\w]",
            "(?i)a",
            "a+?",
            "a\\",
            "a)(b",
            "(a",
        ] {
            assert_eq!(read(pattern, Extended), None, "{pattern}");
        }
    }

    #[test]
    fn a_text_passes_both_tests_where_the_programs_differ() {
        for (pattern, text) in [
            (r"v\d", "v1"),
            (r"v\d", "vd"),
            (r"^\w$", "é"),
            ("a{3,2}", "b"),
        ] {
            let pattern = read(pattern, Extended).unwrap();
            assert!(pattern.matches(text), "{pattern:?}");
            assert!(pattern.inverted().matches(text), "{text}");
        }
    }
}
