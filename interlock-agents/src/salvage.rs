//! The shape of JSON text that a parser refuses, because it is cut short, malformed or too large.
//!
//! What comes out serves only to choose the form of a refusal. Nothing is allowed on its strength.

use serde_json::{Map, Value};

const MAX_DEPTH: usize = 6;
/// The most fields that are kept of each inner object. The outermost keeps all that a payload has.
const MAX_INNER_FIELDS: usize = 16;
const MAX_OUTER_FIELDS: usize = 256;
const MAX_STRING_BYTES: usize = 256;

/// The first object in the text, with only the first item of each array and the start of each
/// string. Escapes are left as they are written.
pub(crate) fn shape(text: &[u8]) -> Value {
    match memchr::memchr(b'{', text) {
        Some(start) => Scanner(&text[start..]).value(0),
        None => Value::Null,
    }
}

/// The text that is left to read.
struct Scanner<'t>(&'t [u8]);

impl<'t> Scanner<'t> {
    /// The first byte of the next token. Commas and colons count as spaces.
    fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| byte.is_ascii_whitespace() || b",:".contains(&byte));
        self.0.first().copied()
    }

    fn take(&mut self, count: usize) -> &'t [u8] {
        let (taken, rest) = self.0.split_at(count.min(self.0.len()));
        self.0 = rest;
        taken
    }

    fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'t [u8] {
        self.take(self.0.iter().take_while(|byte| is_taken(**byte)).count())
    }

    /// Takes a string, quotes and all, and gives what was between them.
    fn string(&mut self) -> &'t [u8] {
        self.take(1);
        let mut end = 0;
        while let Some(rest) = self.0.get(end..) {
            end += memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len());
            if self.0.get(end) != Some(&b'\\') {
                break;
            }
            end += 2;
        }
        let content = self.take(end);
        self.take(1);
        content
    }

    /// Takes a number or another bare word.
    fn word(&mut self) -> &'t [u8] {
        self.take_while(|byte| !byte.is_ascii_whitespace() && !b"{}[],:\"".contains(&byte))
    }

    /// Takes all that is left of the object or array that is open.
    fn close(&mut self) {
        let mut open = 1_usize;
        while open > 0 {
            self.take_while(|byte| !b"{}[]\"".contains(&byte));
            match self.0.first() {
                None => return,
                Some(b'"') => {
                    self.string();
                    continue;
                }
                Some(b'{' | b'[') => open += 1,
                Some(_) => open -= 1,
            }
            self.take(1);
        }
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.peek() {
            None | Some(b'}' | b']') => Value::Null,
            Some(b'"') => start_of(self.string()).into(),
            Some(opener @ (b'{' | b'[')) => {
                self.take(1);
                let value = match opener {
                    b'{' => Value::Object(self.fields(depth)),
                    _ => Value::Array(self.first_item(depth).into_iter().collect()),
                };
                self.close();
                value
            }
            // A word that is no JSON tells nothing about the shape.
            Some(_) => serde_json::from_slice(self.word()).unwrap_or_default(),
        }
    }

    fn fields(&mut self, depth: usize) -> Map<String, Value> {
        let limit = match depth {
            0 => MAX_OUTER_FIELDS,
            MAX_DEPTH.. => 0,
            _ => MAX_INNER_FIELDS,
        };
        let mut fields = Map::new();
        while fields.len() < limit && self.peek() == Some(b'"') {
            let key = start_of(self.string());
            fields.insert(key, self.value(depth + 1));
        }
        fields
    }

    fn first_item(&mut self, depth: usize) -> Option<Value> {
        let has_item = !matches!(self.peek(), None | Some(b'}' | b']'));
        (has_item && depth < MAX_DEPTH).then(|| self.value(depth + 1))
    }
}

fn start_of(string: &[u8]) -> String {
    String::from_utf8_lossy(&string[..string.len().min(MAX_STRING_BYTES)]).into()
}
