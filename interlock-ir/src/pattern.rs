//! The sets of URIs that resources stand for.

use std::fmt;
use std::sync::Arc;

#[cfg(feature = "runtime")]
use serde::Deserialize;
use serde::Serialize;

use crate::glob::{self, Token, Wildcard};
use crate::{Code, Domain, Hazard, Kind, Operations, suggest, uri};

/// The longest URI in a policy, in bytes.
pub(crate) const MAX_URI_BYTES: usize = 4096;

/// A set of URIs: literal text, then nothing, anything, or a wildcard.
#[derive(Clone, Debug)]
pub struct Pattern {
    /// A root and some of a body. It ends at a `/` unless the tail is [`Tail::End`].
    literal: String,
    /// Where the body starts in `literal`, or `None` if the pattern holds under every root.
    root_length: Option<usize>,
    pub(crate) tail: Tail,
    /// The operations that can act on what it names.
    pub(crate) operations: Operations,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(serde::Serialize, serde::Deserialize))]
pub(crate) enum Tail {
    End,
    Anything,
    Wild(
        #[cfg_attr(
            feature = "runtime",
            serde(serialize_with = "write_shared", deserialize_with = "read_shared")
        )]
        Arc<Wildcard>,
    ),
}

#[cfg(feature = "runtime")]
fn write_shared<S: serde::Serializer>(
    wildcard: &Arc<Wildcard>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    Wildcard::serialize(wildcard, serializer)
}

#[cfg(feature = "runtime")]
fn read_shared<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Arc<Wildcard>, D::Error> {
    Wildcard::deserialize(deserializer).map(Arc::new)
}

/// A [`Pattern`] in an image. The pattern itself can only be parsed, never read from data.
#[cfg(feature = "runtime")]
#[derive(Serialize, Deserialize)]
pub(crate) struct PatternImage(String, Option<usize>, Tail, u16);

#[cfg(feature = "runtime")]
impl From<&Pattern> for PatternImage {
    fn from(
        Pattern {
            literal,
            root_length,
            tail,
            operations,
        }: &Pattern,
    ) -> Self {
        Self(literal.clone(), *root_length, tail.clone(), operations.0)
    }
}

#[cfg(feature = "runtime")]
impl From<PatternImage> for Pattern {
    fn from(PatternImage(literal, root_length, tail, operations): PatternImage) -> Self {
        Self {
            literal,
            root_length,
            tail,
            operations: Operations(operations),
        }
    }
}

/// Why a resource's URI stands for nothing.
#[derive(Debug)]
pub struct PatternError {
    /// The kind of problem.
    pub code: Code,
    /// What is wrong.
    pub message: String,
    /// How to fix it.
    pub help: String,
}

fn error<T>(
    code: Code,
    message: impl Into<String>,
    help: impl Into<String>,
) -> Result<T, PatternError> {
    Err(PatternError {
        code,
        message: message.into(),
        help: help.into(),
    })
}

impl Pattern {
    /// The patterns whose union is this resource.
    pub fn parse(kind: Kind, text: &str) -> Result<Vec<Self>, PatternError> {
        let mut patterns = Self::parse_as_written(kind, text)?;
        for at in 0..patterns.len() {
            patterns.extend(patterns[at].with_any_port()?);
        }
        Ok(patterns)
    }

    /// A host that is named without a port stands for each of its ports too.
    fn with_any_port(&self) -> Result<Option<Self>, PatternError> {
        if self.root() != Some(uri::NET) {
            return Ok(None);
        }
        let text = self.to_string();
        let host = &text[uri::NET.len()..];
        if host.ends_with('*') || uri::split_port(host).1.is_some() {
            return Ok(None);
        }
        let wildcard =
            Wildcard::parse(&format!("{host}:*")).or_else(|why| bad_glob(&text, &why))?;
        Ok(Some(Self {
            literal: uri::NET.into(),
            tail: Tail::Wild(wildcard.into()),
            ..self.clone()
        }))
    }

    fn parse_as_written(kind: Kind, text: &str) -> Result<Vec<Self>, PatternError> {
        if text.len() > MAX_URI_BYTES {
            return error(
                Code::BadUri,
                format!("the URI is longer than {MAX_URI_BYTES} bytes"),
                "shorten it",
            );
        }
        if text.trim() != text {
            return error(
                Code::BadUri,
                format!("`{text}` starts or ends with white space"),
                "remove it",
            );
        }
        let Some(domain) = kind.domain() else {
            let alternatives = glob::expand_braces(text).or_else(|why| bad_glob(text, &why))?;
            return alternatives
                .iter()
                .map(|alternative| Self::parse_glob(alternative))
                .collect();
        };
        let literal = text
            .strip_suffix("**")
            .filter(|rest| kind == Kind::Tree && rest.ends_with('/'))
            .unwrap_or(text);
        if literal.contains('*') {
            let help = if domain == Domain::Process {
                "`command` or `glob`"
            } else {
                "`glob`"
            };
            let message = format!("the `*` in `{text}` is no wildcard in a {kind}");
            return error(
                Code::StrayWildcard,
                message,
                format!("declare it as a {help}"),
            );
        }
        check_spelling(domain, literal, text)?;
        let pattern = |literal: String, tail| Self {
            root_length: Some(uri::split(&literal).0.len()),
            literal,
            tail,
            operations: domain.operations(),
        };
        let patterns = match kind {
            Kind::Tree if literal.ends_with('/') => vec![pattern(literal.into(), Tail::Anything)],
            Kind::Tree => vec![
                pattern(format!("{literal}/"), Tail::Anything),
                pattern(literal.into(), Tail::End),
            ],
            _ => vec![pattern(literal.into(), Tail::End)],
        };
        patterns[0].check_reachable(text)?;
        Ok(patterns)
    }

    fn parse_glob(text: &str) -> Result<Self, PatternError> {
        let (root, _) = uri::split(text);
        let (literal, tail) = split_glob(text)?;
        let under_any_root = text == "**" || text.starts_with("**/");
        let domain = [Domain::Process, Domain::Host, Domain::Tool, Domain::Hazard]
            .into_iter()
            .find(|domain| domain.roots().contains(&root))
            .unwrap_or(Domain::Path);
        let names_branches = root == uri::REPO
            && (literal.starts_with(uri::BRANCH)
                || !matches!(tail, Tail::End) && uri::BRANCH.starts_with(literal));
        let operations = match text {
            "**" => Operations::ALL,
            _ if names_branches => domain.operations() | Domain::Branch.operations(),
            _ => domain.operations(),
        };
        let root_length = (!under_any_root).then_some(root.len());
        let pattern = Self {
            literal: literal.into(),
            root_length,
            tail,
            operations,
        };
        check_spelling(domain, &pattern.example(domain, 'x'), text)?;
        pattern.check_reachable(text)?;
        Ok(pattern)
    }

    /// Refuses well-formed spellings that nothing real has.
    fn check_reachable(&self, text: &str) -> Result<(), PatternError> {
        match self.root() {
            Some("hazard://") if !Hazard::ALL.iter().any(|hazard| self.matches(&hazard.uri())) => {
                let name = uri::split(text).1;
                let help = suggest("hazard", name, Hazard::names());
                error(
                    Code::UnknownHazard,
                    format!("unknown hazard `{name}`"),
                    help,
                )
            }
            Some(uri::NET) if uri::split(text).1.contains('/') => error(
                Code::BadUri,
                format!("`{text}` has a path"),
                "name the host alone, as in `net://example.org`",
            ),
            _ => Ok(()),
        }
    }

    /// The root that it holds under, or `None` for every root.
    pub fn root(&self) -> Option<&str> {
        self.root_length.map(|length| &self.literal[..length])
    }

    /// The literal start of the body.
    pub fn body(&self) -> &str {
        &self.literal[self.root_length.unwrap_or(0)..]
    }

    /// Whether it names one URI.
    pub fn is_exact(&self) -> bool {
        matches!(self.tail, Tail::End)
    }

    /// Whether it names everything beneath its literal text.
    pub fn is_tree(&self) -> bool {
        matches!(self.tail, Tail::Anything)
    }

    /// The operations that can act on what it names.
    pub fn operations(&self) -> Operations {
        self.operations
    }

    /// Whether it names things of this sort. Paths and branches share a root, so a URI does not say.
    pub fn acts_in(&self, domain: Domain) -> bool {
        !(self.operations & domain.operations()).is_empty()
    }

    /// Whether it names all of a root, or of every root.
    pub fn is_whole_root(&self) -> bool {
        self.is_tree() && self.body().is_empty()
    }

    /// Whether it has `[-*]`.
    pub(crate) fn skips_options(&self) -> bool {
        self.identity().2.contains(&Token::Options)
    }

    /// Whether the set holds this URI.
    pub fn matches(&self, uri: &str) -> bool {
        self.matches_parts(uri::split(uri))
    }

    /// Whether the set holds the URI that has this root and this body.
    pub(crate) fn matches_parts(&self, (root, body): (&str, &str)) -> bool {
        self.root().is_none_or(|own| own == root)
            && body
                .strip_prefix(self.body())
                .is_some_and(|rest| match &self.tail {
                    Tail::End => rest.is_empty(),
                    Tail::Anything => true,
                    Tail::Wild(wildcard) => wildcard.matches(rest),
                })
    }

    /// Whether the two could share a URI, judged by their literal text alone.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let reaches = |a: &Self, b: &Self| {
            if a.is_exact() {
                a.body() == b.body()
            } else {
                b.body().starts_with(a.body())
            }
        };
        self.root().zip(other.root()).is_none_or(|(a, b)| a == b)
            && (reaches(self, other) || reaches(other, self))
    }

    /// A member of the set, with `fill` in place of each wildcard.
    pub fn example(&self, domain: Domain, fill: char) -> String {
        // Validation makes one for each rule, so there is room for a root and a short tail from the start.
        let mut example = String::with_capacity(self.literal.len() + 16);
        example.extend([self.root().unwrap_or(domain.roots()[0]), self.body()]);
        match &self.tail {
            Tail::End => {}
            Tail::Anything => example.push(fill),
            Tail::Wild(wildcard) => {
                example.extend(wildcard.tokens.iter().filter_map(|token| match token {
                    Token::Literal(c) => Some(*c),
                    Token::Segments | Token::Options => None,
                    Token::One | Token::Star | Token::Any => Some(fill),
                }))
            }
        }
        example
    }

    /// What makes two patterns the same set.
    pub(crate) fn identity(&self) -> (Option<&str>, &str, &[Token]) {
        let tokens: &[Token] = match &self.tail {
            Tail::End => &[],
            Tail::Anything => &[Token::Any],
            Tail::Wild(wildcard) => &wildcard.tokens,
        };
        (self.root(), self.body(), tokens)
    }
}

/// As a glob with no braces.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.literal)?;
        self.identity().2.iter().try_for_each(|token| match token {
            Token::Literal(c) => write!(f, "{c}"),
            Token::One => f.write_str("?"),
            Token::Star => f.write_str("*"),
            Token::Any => f.write_str("**"),
            Token::Segments => f.write_str("**/"),
            Token::Options => write!(f, "{}/", glob::OPTIONS),
        })
    }
}

impl Serialize for Pattern {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Pattern {}

impl std::hash::Hash for Pattern {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

/// Splits a glob with no braces before the segment that has its first wildcard.
fn split_glob(text: &str) -> Result<(&str, Tail), PatternError> {
    let Some(first) = text.find(['*', '?']) else {
        return Ok((text, Tail::End));
    };
    let segment_start = text[..first].rfind('/').map_or(0, |slash| slash + 1);
    let (literal, rest) = text.split_at(segment_start);
    if rest == "**" {
        return Ok((literal, Tail::Anything));
    }
    let is_command = text.starts_with(uri::EXEC);
    for part in rest.split_inclusive('/') {
        let is_options = is_command && part.strip_suffix('/') == Some(glob::OPTIONS);
        if !is_options && part.contains(['*', '?']) && has_class(part) {
            return bad_glob(text, "`[…]` is literal text, not a class of characters");
        }
    }
    match Wildcard::parse(rest) {
        Ok(wildcard) => Ok((literal, Tail::Wild(wildcard.into()))),
        Err(why) => bad_glob(text, &why),
    }
}

/// Whether a segment has `[…]`. That is refused only beside a wildcard:
/// `*.[ch]` is a habit from other globs, while `[id]/*` is a real folder in some web frameworks.
fn has_class(segment: &str) -> bool {
    segment
        .split_once('[')
        .is_some_and(|(_, rest)| rest.contains(']'))
}

fn bad_glob<T>(text: &str, why: &str) -> Result<T, PatternError> {
    error(
        Code::BadPattern,
        format!("`{text}` is no glob: {why}"),
        "a glob has `*`, `?`, `**` and `{a,b}`",
    )
}

/// Checks `example` as a request's URI would be, and words the error for `text`.
fn check_spelling(domain: Domain, example: &str, text: &str) -> Result<(), PatternError> {
    let Err(flaw) = uri::check(domain, example) else {
        return Ok(());
    };
    let usual_root = domain.roots()[0];
    let help = match (flaw, uri::split(text)) {
        (uri::Flaw::Empty, _) => format!("write one that starts with `{usual_root}`"),
        (uri::Flaw::Scheme, _) if text.starts_with('!') => {
            "a pattern has no `!`; drop it, and name this resource after `except` in the rule"
                .into()
        }
        (uri::Flaw::Scheme, ("", _)) => format!(
            "did you mean `{usual_root}{}`?",
            text.trim_start_matches(['.', '/'])
        ),
        (uri::Flaw::Scheme, (root, _)) => suggest("scheme", root, domain.roots().iter().copied()),
        (uri::Flaw::Segment, _) => {
            "write the path from its root, with one `/` between names".into()
        }
        (uri::Flaw::Case, _) => format!("write `{}`", text.to_ascii_lowercase()),
    };
    error(
        Code::BadUri,
        format!("no request can name `{text}`: {flaw}"),
        help,
    )
}
