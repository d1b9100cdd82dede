//! Sets of operations, and the verbs that say them.

use std::ops::{BitAnd, BitOr};

use serde::Serialize;

use crate::{Domain, Operation};

/// A set of operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operations(pub(crate) u16);

impl Operations {
    /// No operation.
    pub const NONE: Self = Self(0);
    /// Every operation.
    pub const ALL: Self = Self::of(Operation::ALL);
    /// What the verb `modify` stands for.
    pub const MODIFY: Self = Self::of(&[
        Operation::Write,
        Operation::Delete,
        Operation::RenameFrom,
        Operation::RenameTo,
    ]);
    /// What the sandbox and the gate judge.
    pub const FILESYSTEM: Self = Self(Self::MODIFY.0 | Self::of(&[Operation::Read]).0);

    /// The set of these operations.
    #[inline]
    pub const fn of(operations: &[Operation]) -> Self {
        match operations {
            [] => Self::NONE,
            [first, rest @ ..] => Self(1 << *first as u16 | Self::of(rest).0),
        }
    }

    /// Reads a verb, `modify` included, or an operation's full name.
    pub fn from_word(word: &str) -> Option<Self> {
        if word == "modify" {
            return Some(Self::MODIFY);
        }
        let is_meant = |operation: &Operation| operation.verb() == word;
        let found = match Operation::from_name(word) {
            Some(operation) => operation,
            None => Operation::ALL.iter().copied().find(is_meant)?,
        };
        Some(found.into())
    }

    /// Every verb that [`Self::from_word`] reads.
    pub fn all_verbs() -> impl Iterator<Item = &'static str> + Clone {
        Operation::ALL
            .iter()
            .map(|operation| operation.verb())
            .chain(["modify"])
    }

    /// The fewest verbs that say this set.
    pub fn verbs(self) -> Vec<&'static str> {
        let has_modify = self & Self::MODIFY == Self::MODIFY;
        let rest = if has_modify {
            self.without(Self::MODIFY)
        } else {
            self
        };
        let mut rest: Vec<_> = rest.iter().collect();
        rest.sort_by_key(|operation| match operation {
            Operation::Read | Operation::Push => 0,
            Operation::Write => 1,
            Operation::Publish => 3,
            _ => 2,
        });
        let mut verbs: Vec<_> = rest.iter().map(|operation| operation.verb()).collect();
        if has_modify {
            verbs.insert(usize::from(self.contains(Operation::Read)), "modify");
        }
        verbs
    }

    /// Whether the set holds this operation.
    #[inline]
    pub fn contains(self, operation: Operation) -> bool {
        self.0 & 1 << operation as u16 != 0
    }

    /// Whether the set holds nothing.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// The set less those in `other`.
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The members, in canonical order.
    pub fn iter(self) -> impl Iterator<Item = Operation> + Clone {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let next = Operation::ALL.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(*next)
        })
    }
}

impl Domain {
    /// The operations that act on it.
    pub fn operations(self) -> Operations {
        Operation::ALL
            .iter()
            .copied()
            .filter(|operation| operation.domain() == self)
            .collect()
    }
}

impl Serialize for Operations {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl From<Operation> for Operations {
    fn from(operation: Operation) -> Self {
        Self(1 << operation as u16)
    }
}

impl FromIterator<Operation> for Operations {
    fn from_iter<I: IntoIterator<Item = Operation>>(operations: I) -> Self {
        operations
            .into_iter()
            .fold(Self::NONE, |set, operation| set | operation.into())
    }
}

impl BitOr for Operations {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Operations {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
