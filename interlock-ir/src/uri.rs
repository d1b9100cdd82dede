//! How resources are spelt. A URI is a root, such as `repo://`, and a body.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::Domain;

/// The work tree that holds a path.
pub const REPO: &str = "repo://";
/// The user's home folder.
pub const HOME: &str = "home://";
/// A temporary folder.
pub const TMP: &str = "tmp://";
/// Any other absolute path.
pub const FILE: &str = "file:///";
/// A command, word by word.
pub const EXEC: &str = "exec://";
/// A host, or one of its ports.
pub const NET: &str = "net://";
/// A remote branch.
pub const BRANCH: &str = "repo://branch/";

/// The name of one resource, such as `repo://src/main.rs` or `net://example.org`.
///
/// Making one checks nothing. The engine answers a malformed URI with a fault.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Uri(String);

impl Uri {
    /// A URI as a person or a record spelt it.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// A body under a root such as [`REPO`].
    pub fn under(root: &str, body: &str) -> Self {
        Self([root, body].concat())
    }

    /// A program with its arguments.
    pub fn command<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> Self {
        Self(command(words))
    }

    /// A branch on a remote.
    pub fn branch(name: &str) -> Self {
        Self::under(BRANCH, name)
    }

    /// A host, whose name must be in lower case.
    pub fn host(name: &str) -> Self {
        Self::under(NET, name)
    }

    /// One port of a host.
    pub fn port(host: &str, port: u16) -> Self {
        Self(format!("{NET}{host}:{port}"))
    }

    /// One of an agent's own tools.
    pub fn tool(name: &str) -> Self {
        Self::under("tool://", name)
    }

    /// A tool of an MCP server.
    pub fn mcp_tool(server: &str, name: &str) -> Self {
        Self(format!("mcp://{server}/{name}"))
    }

    /// The whole text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its root, such as `repo://`. It is empty if the text has no scheme.
    pub fn root(&self) -> &str {
        split(&self.0).0
    }

    /// All that follows the root.
    pub fn body(&self) -> &str {
        split(&self.0).1
    }
}

/// The host and the port in the body of a [`NET`] URI. An IPv6 address is in brackets.
pub fn split_port(body: &str) -> (&str, Option<&str>) {
    match body.rsplit_once(':') {
        Some((host, port)) if !port.contains(']') => (host, Some(port)),
        _ => (body, None),
    }
}

impl Deref for Uri {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl From<Uri> for String {
    fn from(uri: Uri) -> Self {
        uri.0
    }
}

impl From<Uri> for Cow<'_, str> {
    fn from(uri: Uri) -> Self {
        Cow::Owned(uri.0)
    }
}

impl<'u> From<&'u Uri> for Cow<'u, str> {
    fn from(uri: &'u Uri) -> Self {
        Cow::Borrowed(&uri.0)
    }
}

/// Why a URI names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// There is no URI.
    Empty,
    /// The domain has no such root.
    Scheme,
    /// A segment is empty, `.` or `..`.
    Segment,
    /// A host has capitals, so one host would have two names.
    Case,
}

impl Flaw {
    /// The flaw, in words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Empty => "the URI is empty",
            Self::Scheme => "the URI does not start with a scheme of its kind",
            Self::Segment => "the URI has an empty, `.` or `..` segment",
            Self::Case => "a host must be in lower case",
        }
    }
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.describe())
    }
}

impl Domain {
    /// The roots that its URIs start with, the usual one first.
    pub fn roots(self) -> &'static [&'static str] {
        match self {
            Self::Path => &[REPO, HOME, TMP, FILE],
            Self::Branch => &[REPO],
            Self::Process => &[EXEC, "process://"],
            Self::Host => &[NET],
            Self::Tool => &["mcp://", "tool://"],
            Self::Hazard => &["hazard://"],
        }
    }

    /// Whether a URI may have any scheme, or none. The v1 format allows that for branches and processes.
    pub(crate) fn takes_any_root(self) -> bool {
        matches!(self, Self::Branch | Self::Process)
    }

    /// Whether the segments under this root must be well formed. A command's words are free.
    pub(crate) fn is_strict_under(self, root: &str) -> bool {
        self != Self::Process && self.roots().contains(&root)
    }
}

/// Splits a URI into its root, which is empty if it has no scheme, and its body.
#[inline]
pub fn split(uri: &str) -> (&str, &str) {
    let scheme = uri
        .bytes()
        .position(|b| !(b.is_ascii_alphanumeric() || matches!(b, b'+' | b'-' | b'.')));
    let length = match scheme {
        _ if uri.starts_with(FILE) => FILE.len(),
        Some(end) if uri.as_bytes()[end..].starts_with(b"://") => end + 3,
        _ => 0,
    };
    uri.split_at(length)
}

/// Splits a URI as [`split`] does, if a request in this domain can have it.
#[inline]
pub fn check(domain: Domain, uri: &str) -> Result<(&str, &str), Flaw> {
    // By far the most common root, and one that is checked without a loop.
    let (root, body) = if uri.starts_with(REPO) {
        uri.split_at(REPO.len())
    } else {
        split(uri)
    };
    if uri.is_empty() {
        Err(Flaw::Empty)
    } else if !domain.is_strict_under(root) {
        if domain.takes_any_root() {
            Ok((root, body))
        } else {
            Err(Flaw::Scheme)
        }
    } else if has_odd_segment(body) {
        Err(Flaw::Segment)
    } else if domain == Domain::Host && body.bytes().any(|b| b.is_ascii_uppercase()) {
        Err(Flaw::Case)
    } else {
        Ok((root, body))
    }
}

#[inline]
fn has_odd_segment(body: &str) -> bool {
    let bytes = body.as_bytes();
    let starts_oddly = |b: u8| b == b'/' || b == b'.';
    // A vectorised scan clears most paths: every odd segment starts with `/` or `.`.
    let suspect = bytes.first().is_some_and(|&b| starts_oddly(b))
        | bytes
            .iter()
            .zip(bytes.iter().skip(1))
            .fold(false, |found, (&a, &b)| {
                found | (a == b'/') & starts_oddly(b)
            });
    suspect
        && body
            .strip_suffix('/')
            .unwrap_or(body)
            .split('/')
            .any(|segment| matches!(segment, "" | "." | ".."))
}

/// The URI of a command: `exec://program/word/word/`.
pub fn command<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let mut uri = String::from(EXEC);
    for word in words {
        push_word(&mut uri, word.as_ref(), |c| {
            matches!(c, '*' | '?' | '{' | '}')
        });
        uri.push('/');
    }
    uri
}

/// The glob for every command that starts with these words. Wildcards keep their meaning.
pub fn command_glob(words: &str) -> String {
    let mut glob = String::from(EXEC);
    for word in words.split_whitespace() {
        push_word(&mut glob, word, |_| false);
        glob.push('/');
    }
    if glob.ends_with("/**/") {
        glob.pop();
    } else {
        glob.push_str("**");
    }
    glob
}

/// The words that [`command_glob`] would turn into this glob, if there are any.
pub fn command_words(glob: &str) -> Option<String> {
    let words = glob
        .strip_prefix(EXEC)?
        .strip_suffix("/**")?
        .replace('/', " ")
        .replace("%2F", "/")
        .replace("%25", "%");
    (command_glob(&words) == glob).then_some(words)
}

fn push_word(uri: &mut String, word: &str, is_special: impl Fn(char) -> bool) {
    for c in word.chars() {
        if c == '/' || c == '%' || c.is_ascii_control() || is_special(c) {
            write!(uri, "%{:02X}", u32::from(c)).expect("a string takes every write");
        } else {
            uri.push(c);
        }
    }
}

/// The URI that a person means by `text`, which may be a URI already or a plain name.
pub fn from_shorthand(domain: Domain, text: &str) -> String {
    match domain {
        _ if !split(text).0.is_empty() => text.into(),
        Domain::Process => command(text.split_whitespace()),
        Domain::Branch => format!("{BRANCH}{text}"),
        Domain::Tool if !text.contains('/') => format!("tool://{text}"),
        Domain::Path if text.starts_with("~/") => format!("{HOME}{}", &text[2..]),
        Domain::Path if text.starts_with('/') => format!("{FILE}{}", &text[1..]),
        _ => format!("{}{text}", domain.roots()[0]),
    }
}
