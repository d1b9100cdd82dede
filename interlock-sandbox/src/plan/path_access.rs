//! The plan's answer for one path.

use interlock_host::paths::PathKind;
use interlock_ir::Rule;

use crate::access::Access;

/// Why a path has the access that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause<'p> {
    /// Nothing protects it: it is writable, or lies outside every writable place.
    Location,
    /// No rule allows writing it.
    DefaultDeny,
    /// It is a folder that cannot be listed or entered, and may hold what a rule protects.
    Unlistable,
    /// It is protected whatever the policies say.
    BuiltIn,
    /// This rule stops the actor, or lets only the broker publish it.
    Rule(&'p Rule),
}

impl Cause<'_> {
    /// Whether Interlock or a rule names the path in particular.
    pub(crate) fn is_specific(self) -> bool {
        matches!(self, Self::BuiltIn | Self::Rule(_))
    }
}

/// What one path may have. For a folder, that is what a new file in it may have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PathAccess<'p> {
    pub access: Access,
    pub cause: Cause<'p>,
    pub kind: PathKind,
    /// Whether the broker may replace it while a command runs.
    pub is_published: bool,
}

impl<'p> PathAccess<'p> {
    /// The access of a path that the broker does not publish.
    pub(crate) fn new(access: Access, cause: Cause<'p>, kind: PathKind) -> Self {
        Self {
            access,
            cause,
            kind,
            is_published: false,
        }
    }

    /// Takes a stricter access, or a more specific cause for the same one.
    pub(super) fn tighten(&mut self, access: Access, cause: Cause<'p>) {
        let is_more_specific = cause.is_specific() && !self.cause.is_specific();
        if access > self.access || access == self.access && is_more_specific {
            self.access = access;
            self.cause = cause;
        }
    }

    /// Takes another answer for the same path, if that one is stricter.
    pub(crate) fn keep_stricter(&mut self, other: Self) {
        if other.access > self.access {
            *self = Self {
                kind: self.kind,
                ..other
            };
        }
    }
}
