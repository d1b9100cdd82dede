//! From a JSON Pointer to the place in the text. A pointer to something absent finds its container.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_saphyr::Spanned;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Syntax {
    Json,
    Yaml,
}

impl Syntax {
    pub(super) fn of(path: &Path) -> Self {
        let is_yaml = path
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"));
        if is_yaml { Self::Yaml } else { Self::Json }
    }
}

/// A value's byte range, with those of the values inside it by key or position.
#[derive(Default)]
pub(super) struct Outline {
    range: Range<usize>,
    inner: HashMap<String, Outline>,
}

/// How deep the pointers of diagnostics go.
const DEPTH: usize = 5;

pub(super) fn yaml_options() -> serde_saphyr::Options {
    // In YAML 1.1 an actor called `no` would be a boolean.
    serde_saphyr::options! {
        strict_booleans: true,
        budget: serde_saphyr::budget! { max_nodes: 5_000_000, max_events: 10_000_000, },
    }
}

impl Outline {
    pub(super) fn new(syntax: Syntax, text: &str) -> Self {
        match syntax {
            Syntax::Json => Self::of_json(text, text.trim(), DEPTH),
            Syntax::Yaml => serde_saphyr::from_str_with_options(text, yaml_options())
                .map(Self::of_yaml)
                .unwrap_or_default(),
        }
    }

    fn of_json(whole: &str, value: &str, depth: usize) -> Self {
        let start = value.as_ptr().addr() - whole.as_ptr().addr();
        let has_inner = depth > 0 && value.starts_with(['{', '[']);
        let inner: Option<Inner<&RawValue>> = has_inner
            .then(|| serde_json::from_str(value).ok())
            .flatten();
        let inner = inner
            .into_iter()
            .flat_map(|inner| inner.0)
            .map(|(key, raw)| (key, Self::of_json(whole, raw.get(), depth - 1)));
        Self {
            range: start..start + value.len(),
            inner: inner.collect(),
        }
    }

    fn of_yaml(node: Spanned<Yaml>) -> Self {
        let span = node.referenced.span();
        let (start, length) = (
            span.byte_offset().unwrap_or(0) as usize,
            span.byte_len().unwrap_or(0) as usize,
        );
        Self {
            range: start..start + length,
            inner: node
                .value
                .0
                .0
                .into_iter()
                .map(|(key, n)| (key, Self::of_yaml(n)))
                .collect(),
        }
    }

    pub(super) fn find(&self, pointer: &str) -> Range<usize> {
        let mut outline = self;
        for key in pointer
            .split('/')
            .skip(1)
            .map(|key| key.replace("~1", "/").replace("~0", "~"))
        {
            let alias = || outline.inner.get("resources").filter(|_| key == "resource");
            let Some(inner) = outline.inner.get(&key).or_else(alias) else {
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
struct Yaml(Inner<Spanned<Yaml>>);

/// The members of an object or a list. Any other value has none.
struct Inner<T>(Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Inner<T> {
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

impl<'de, T: Deserialize<'de>> Visitor<'de> for Inner<T> {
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
