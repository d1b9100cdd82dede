//! From a JSON Pointer to the place in the text. A pointer to something absent finds its container.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_saphyr::Spanned;

use super::syntax::{Syntax, yaml_options};

/// A value's byte range, with those of the values inside it by key or position.
#[derive(Default)]
pub(super) struct Outline {
    range: Range<usize>,
    inner: HashMap<String, Outline>,
}

/// How deep the pointers of diagnostics go.
const MAX_DEPTH: usize = 5;

impl Outline {
    pub(super) fn new(syntax: Syntax, text: &str) -> Self {
        match syntax {
            Syntax::Json => Self::of_json(text, text.trim(), MAX_DEPTH),
            Syntax::Yaml => serde_saphyr::from_str_with_options(text, yaml_options())
                .map(Self::of_yaml)
                .unwrap_or_default(),
        }
    }

    fn of_json(whole: &str, value: &str, depth: usize) -> Self {
        let start = value.as_ptr().addr() - whole.as_ptr().addr();
        let mut inner = HashMap::new();
        if depth > 0
            && value.starts_with(['{', '['])
            && let Ok(Members(members)) = serde_json::from_str::<Members<&RawValue>>(value)
        {
            for (key, raw) in members {
                inner.insert(key, Self::of_json(whole, raw.get(), depth - 1));
            }
        }
        Self {
            range: start..start + value.len(),
            inner,
        }
    }

    fn of_yaml(node: Spanned<Yaml>) -> Self {
        let span = node.referenced.span();
        let start = span.byte_offset().unwrap_or(0) as usize;
        let length = span.byte_len().unwrap_or(0) as usize;
        let Yaml(Members(members)) = node.value;
        let mut inner = HashMap::new();
        for (key, member) in members {
            inner.insert(key, Self::of_yaml(member));
        }
        Self {
            range: start..start + length,
            inner,
        }
    }

    pub(super) fn find(&self, pointer: &str) -> Range<usize> {
        let mut outline = self;
        for escaped in pointer.split('/').skip(1) {
            let mut key = escaped.replace("~1", "/").replace("~0", "~");
            // A rule may spell this key either way, and the validator gives the first.
            if key == "resource" && !outline.inner.contains_key(&key) {
                key = "resources".into();
            }
            let Some(inner) = outline.inner.get(&key) else {
                break;
            };
            outline = inner;
        }
        // Underlining a whole object would bury the message.
        if outline.inner.is_empty() {
            outline.range.clone()
        } else {
            outline.range.start..outline.range.start + 1
        }
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Yaml(Members<Spanned<Yaml>>);

/// The members of an object or a list. Any other value has none.
struct Members<T>(Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Members<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

macro_rules! no_members {
    ($($method:ident($($type:ty)?),)+) => {$(
        fn $method<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )+};
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.push((self.0.len().to_string(), item));
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(entry) = entries.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }

    no_members! { visit_str(&str), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_unit(), visit_none(), }
}
