//! The closed sets of names that policies and requests are written in.

use std::ops::{BitAnd, BitOr};

/// The actor that the hook, the sandbox and the gate speak for by default.
pub const AGENT: &str = "agent";

/// Declares an enum whose variants each have one spelling on the wire.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(::serde::Serialize, ::serde::Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Every value, in order.
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            /// The spelling on the wire.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }

            /// The value with this exact spelling.
            #[inline]
            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)+ _ => None }
            }

            /// Every spelling, in order.
            pub fn names() -> impl Iterator<Item = &'static str> + Clone {
                Self::ALL.iter().map(|value| value.name())
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}

named_enum! {
    /// The stamp on a policy document.
    pub enum Protocol {
        /// An authored policy in the first language.
        SpecV1 = "interlock.spec.v1",
        /// An authored policy in the whole language.
        SpecV2 = "interlock.spec.v2",
        /// Compiled IR that the first language can say.
        PolicyV1 = "interlock.policy.v1",
        /// Any other compiled IR.
        PolicyV2 = "interlock.policy.v2",
    }
}

impl Protocol {
    /// Whether a compiler wrote the document, so that it holds no shorthand.
    pub fn is_compiled(self) -> bool {
        matches!(self, Self::PolicyV1 | Self::PolicyV2)
    }

    pub(crate) fn is_v1(self) -> bool {
        matches!(self, Self::SpecV1 | Self::PolicyV1)
    }
}

named_enum! {
    /// What a rule does with the requests that it matches.
    pub enum Effect {
        /// Permits them, once the rule's requirements are met.
        Allow = "allow",
        /// Refuses them.
        Deny = "deny",
    }
}

named_enum! {
    /// Something an actor can do. The variants are in canonical order.
    pub enum Operation {
        /// Have the broker put a staged file in place.
        Publish = "artifact.publish",
        /// Remove a file or folder.
        Delete = "filesystem.delete",
        /// Read a file.
        Read = "filesystem.read",
        /// Move a path away.
        RenameFrom = "filesystem.rename_from",
        /// Move something onto a path.
        RenameTo = "filesystem.rename_to",
        /// Create or change a file.
        Write = "filesystem.write",
        /// Make a call in which a detector found a hazard.
        Risk = "hazard.risk",
        /// Reach a host.
        Connect = "network.connect",
        /// Start a program.
        Execute = "process.execute",
        /// Use one of the agent's tools.
        Call = "tool.call",
        /// Overwrite or delete a remote branch.
        ForcePush = "vcs.force_push",
        /// Add commits to a remote branch.
        Push = "vcs.push",
    }
}

impl Operation {
    /// The word for it in `policy!`.
    pub fn verb(self) -> &'static str {
        self.name().split_once('.').map_or(self.name(), |(_, verb)| verb)
    }

    /// The sort of thing that it acts on.
    #[inline]
    pub fn domain(self) -> Domain {
        match self {
            Self::Publish | Self::Delete | Self::Read | Self::RenameFrom | Self::RenameTo | Self::Write => Domain::Path,
            Self::ForcePush | Self::Push => Domain::Branch,
            Self::Execute => Domain::Process,
            Self::Connect => Domain::Host,
            Self::Call => Domain::Tool,
            Self::Risk => Domain::Hazard,
        }
    }
}

/// The sorts of thing that a request can name. Each operation acts on exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    /// Files and folders.
    Path,
    /// Remote branches.
    Branch,
    /// Commands.
    Process,
    /// Network hosts.
    Host,
    /// The agent's tools.
    Tool,
    /// Findings of detectors.
    Hazard,
}

impl Domain {
    /// The operations that act on it.
    pub fn operations(self) -> Operations {
        Operation::ALL.iter().copied().filter(|operation| operation.domain() == self).collect()
    }

    /// The kind that a request in this domain carries.
    pub fn kind(self) -> Kind {
        match self {
            Self::Path => Kind::File,
            Self::Branch => Kind::Branch,
            Self::Process => Kind::Process,
            Self::Host => Kind::Host,
            Self::Tool => Kind::Tool,
            Self::Hazard => Kind::Hazard,
        }
    }

    pub(crate) fn is_v1(self) -> bool {
        matches!(self, Self::Path | Self::Branch | Self::Process)
    }
}

named_enum! {
    /// How a resource's URI is read.
    pub enum Kind {
        /// Exactly one path.
        File = "file",
        /// A folder and all beneath it.
        Tree = "tree",
        /// Exactly one command.
        Process = "process",
        /// One remote branch.
        Branch = "branch",
        /// One network host.
        Host = "host",
        /// One tool.
        Tool = "tool",
        /// One hazard.
        Hazard = "hazard",
        /// Every URI that fits a pattern. Requests never have this kind.
        Glob = "glob",
    }
}

impl Kind {
    /// What it names. A glob's scheme says that instead.
    #[inline]
    pub fn domain(self) -> Option<Domain> {
        Some(match self {
            Self::File | Self::Tree => Domain::Path,
            Self::Process => Domain::Process,
            Self::Branch => Domain::Branch,
            Self::Host => Domain::Host,
            Self::Tool => Domain::Tool,
            Self::Hazard => Domain::Hazard,
            Self::Glob => return None,
        })
    }

    pub(crate) fn is_v1(self) -> bool {
        self.domain().is_some_and(Domain::is_v1)
    }
}

/// A set of operations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Operations(pub(crate) u16);

impl Operations {
    /// No operation.
    pub const NONE: Self = Self(0);
    /// Every operation.
    pub const ALL: Self = Self::of(Operation::ALL);
    /// What the verb `modify` stands for.
    pub const MODIFY: Self =
        Self::of(&[Operation::Write, Operation::Delete, Operation::RenameFrom, Operation::RenameTo]);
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
        Operation::from_name(word)
            .or_else(|| Operation::ALL.iter().copied().find(|operation| operation.verb() == word))
            .map(Self::from)
    }

    /// Every verb that [`Self::from_word`] reads.
    pub fn all_verbs() -> impl Iterator<Item = &'static str> + Clone {
        Operation::ALL.iter().map(|operation| operation.verb()).chain(["modify"])
    }

    /// The fewest verbs that say this set.
    pub fn verbs(self) -> Vec<&'static str> {
        let whole = self & Self::MODIFY == Self::MODIFY;
        let mut rest: Vec<_> = if whole { self.without(Self::MODIFY) } else { self }.iter().collect();
        rest.sort_by_key(|operation| match operation {
            Operation::Read | Operation::Push => 0,
            Operation::Write => 1,
            Operation::Publish => 3,
            _ => 2,
        });
        let mut verbs: Vec<_> = rest.iter().map(|operation| operation.verb()).collect();
        if whole {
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

impl From<Operation> for Operations {
    fn from(operation: Operation) -> Self {
        Self(1 << operation as u16)
    }
}

impl FromIterator<Operation> for Operations {
    fn from_iter<I: IntoIterator<Item = Operation>>(operations: I) -> Self {
        operations.into_iter().fold(Self::NONE, |set, operation| set | operation.into())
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
