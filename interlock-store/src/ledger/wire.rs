//! A record's fields as version 1 stores them. Their names and order must not change.

use std::borrow::Cow;

use interlock_engine::Outcome;
use interlock_ir::named_enum;
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};

use super::decided::{Enforced, RecordedEffect};

named_enum! {
    /// What a record is about.
    pub enum Kind {
        /// An agent's tool call.
        Call = "call",
        /// The result of a tool call.
        Result = "result",
        /// A request to the server.
        Request = "request",
        /// A decision of the broker.
        Publish = "publish",
        /// Work that was saved before a discard.
        Snapshot = "snapshot",
        /// A person settled a review.
        Review = "review",
        /// A person suspended or resumed a rule.
        Pause = "pause",
        /// What is trusted changed.
        Trust = "trust",
        /// A run hid a path that had come into sight.
        Hide = "hide",
        /// A torn line was removed.
        Repair = "repair",
        /// Records are or may be missing.
        Loss = "loss",
        /// A new file was begun.
        Rotation = "rotation",
    }
}

/// The fields of every kind of record. Those that are empty are left out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Wire<'a> {
    pub(super) time: Timestamp,
    pub(super) kind: Kind,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) repo: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) agent: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) session: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) call: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) tool: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) epoch: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) digest: Cow<'a, str>,
    #[serde(borrow, default, skip_serializing_if = "List::is_empty")]
    pub(super) effects: List<'a, RecordedEffect<'a>>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) rule: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) said: Option<Outcome>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) enforced: Option<Enforced>,
    #[serde(borrow, default, skip_serializing_if = "List::is_empty")]
    pub(super) monitored: List<'a, Cow<'a, str>>,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) review: Cow<'a, str>,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) micros: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(super) lost: u64,
    #[serde(borrow, default, skip_serializing_if = "str::is_empty")]
    pub(super) note: Cow<'a, str>,
}

/// A list that is lent for writing and owned after reading. A `Cow` of a slice would do the same,
/// but would keep the compiler from shortening the lifetime of an entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(super) enum List<'a, T> {
    Lent(&'a [T]),
    Owned(Vec<T>),
}

impl<T: Clone> List<'_, T> {
    fn as_slice(&self) -> &[T] {
        match self {
            Self::Lent(items) => items,
            Self::Owned(items) => items,
        }
    }

    fn is_empty(&self) -> bool {
        self.as_slice().is_empty()
    }

    pub(super) fn into_vec(self) -> Vec<T> {
        match self {
            Self::Lent(items) => items.to_vec(),
            Self::Owned(items) => items,
        }
    }
}

impl<T> Default for List<'_, T> {
    fn default() -> Self {
        Self::Owned(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<'_, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::Owned)
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A record whose fields are not those of its kind. It is kept whole, and still verifies.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unrecognised<'a>(pub(super) Box<Wire<'a>>);
