//! The data of a Kubernetes Secret, whatever its keys are called.
//!
//! `kubectl` prints `data` before `kind`, and a stream cannot wait. So while the kind is not known, a value is masked
//! if it is in base64, as those of a Secret are and those of a ConfigMap are not.

use base64ct::{Base64, Encoding};

use super::token::Token;
use crate::detect::secrets::Secret;
use crate::detect::secrets::randomness::{is_dense, is_hex};
use crate::detect::secrets::text::{
    contains, is_name_byte, is_quote, position, run_end, run_start, skip_blanks, up_to,
};
use crate::detect::secrets::value::{SAMPLE, is_placeholder};

const KIND: &str = "kubernetes-secret";

/// Metadata may come between `kind` and `data`.
const MAX_OTHER_LINES: u8 = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Values {
    Encoded,
    /// Those of `stringData`.
    Plain,
}

/// The lines of an object that may be a Secret.
#[derive(Clone, Copy, Default)]
pub(super) struct Manifest {
    /// The indent of the `data` that is being read.
    data: Option<(usize, Values)>,
    other_lines: u8,
}

/// A line with a key.
struct Entry<'t> {
    indent: usize,
    key: &'t [u8],
    value: usize,
}

impl Manifest {
    /// Starts at the `piVersion` of `apiVersion: v1`. An object in one line of JSON is read at once.
    pub(super) fn at_version(line: &[u8], at: usize, found: &mut Vec<Secret>) -> Option<Self> {
        let near = up_to(line, at + 24);
        let version = run_end(near, at + "piVersion".len(), |byte| {
            is_quote(byte) || b": \\".contains(&byte)
        });
        if !line[version..].starts_with(b"v1")
            || line
                .get(version + 2)
                .is_some_and(|byte| is_name_byte(*byte))
        {
            return None;
        }
        if line.len() <= version + 4 {
            return Some(Self::default());
        }
        let near = up_to(&line[version..], 2 * SAMPLE);
        for (key, values) in [("\"data", Values::Encoded), ("\"stringData", Values::Plain)] {
            if let Some(data) = position(near, key) {
                find_in_object(line, version + data + key.len(), values, found);
            }
        }
        None
    }

    /// Reads the next line. Returns the manifest, unless it has ended or is of another kind.
    pub(super) fn read(mut self, line: &[u8], found: &mut Vec<Secret>) -> Option<Self> {
        let entry = entry(line);
        if let (Some((indent, values)), Some(entry)) = (self.data, &entry) {
            if entry.indent > indent {
                found.extend(secret(line, Token::at(line, entry.value), values));
                return Some(self);
            }
            self.data = None;
        }
        if let Some(entry) = entry {
            if entry.key.ends_with(b"kind")
                && !contains(&line[entry.value..], "Secret")
                && entry.indent <= 4
            {
                return None;
            }
            if entry.key.ends_with(b"stringData") {
                self.data = Some((entry.indent, Values::Plain));
            } else if entry.key == b"data" || entry.key.ends_with(b"-data") {
                self.data = Some((entry.indent, Values::Encoded));
            }
        }
        self.other_lines += 1;
        (self.other_lines < MAX_OTHER_LINES).then_some(self)
    }
}

/// The indent is counted back from the key, so a prefix from grep, diff or `cat -n` does not matter.
fn entry(line: &[u8]) -> Option<Entry<'_>> {
    let mut entry: Option<Entry<'_>> = None;
    for colon in memchr::memchr_iter(b':', up_to(line, 4 * SAMPLE)) {
        if line.get(colon + 1).is_some_and(|byte| *byte != b' ') {
            continue;
        }
        let end = run_start(line, colon, 1, is_quote);
        let start = run_start(line, end, end, is_name_byte);
        let open = run_start(line, start, 1, is_quote);
        // What seemed to be a key was grep's prefix if another key follows it at once.
        if entry.as_ref().is_some_and(|prefix| prefix.value != open) {
            break;
        }
        entry = Some(Entry {
            indent: open - run_start(line, open, open, |byte| byte == b' '),
            key: &line[start..end],
            value: skip_blanks(line, colon + 1),
        });
    }
    entry
}

/// Reads `":{"key":"value",…}`.
fn find_in_object(line: &[u8], mut at: usize, values: Values, found: &mut Vec<Secret>) {
    const MAX_ENTRIES: usize = 256;
    let past = |from: usize, signs: &[u8]| {
        run_end(up_to(line, from + 16), from, |byte| signs.contains(&byte))
    };
    at = past(at, b"\\\": ");
    if line.get(at) != Some(&b'{') {
        return;
    }
    for _ in 0..MAX_ENTRIES {
        let key = past(at + 1, b"\\\" ");
        let colon = past(run_end(line, key, is_name_byte), b"\\\"");
        if line.get(colon) != Some(&b':') {
            return;
        }
        let token = Token::at(line, past(colon + 1, b" "));
        if !token.is_quoted() {
            return;
        }
        found.extend(secret(line, token, values));
        at = past(token.end(line), b"\\\"");
        if line.get(at) != Some(&b',') {
            return;
        }
    }
}

fn secret(line: &[u8], token: Token, values: Values) -> Option<Secret> {
    let range = token.start..token.end(line);
    let value = &line[range.clone()];
    let is_secret = match values {
        Values::Plain => value.len() >= 4 && !is_placeholder(value),
        Values::Encoded => is_encoded(value),
    };
    is_secret.then(|| Secret::new(range, KIND))
}

fn is_encoded(value: &[u8]) -> bool {
    let sample = up_to(value, SAMPLE);
    let mut buffer = [0; SAMPLE];
    let Ok(decoded) = Base64::decode(sample, &mut buffer) else {
        return false;
    };
    let is_text = decoded
        .iter()
        .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    decoded.len() >= 4 && is_text || decoded.len() >= 12 && is_dense(sample) && !is_hex(sample)
}
