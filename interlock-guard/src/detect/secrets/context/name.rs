//! A secret's name, where it stands in a line.

use crate::detect::secrets::name::Class;

/// The word in the mask of a value that was found by its name.
pub(super) const ASSIGNED: &str = "assigned-secret";

/// A name that holds a keyword, in its line.
#[derive(Clone, Copy)]
pub(super) struct Name<'t> {
    pub(super) line: &'t [u8],
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) class: Class,
}

impl<'t> Name<'t> {
    pub(super) fn text(self) -> &'t [u8] {
        &self.line[self.start..self.end]
    }

    pub(super) fn before(self) -> &'t [u8] {
        &self.line[..self.start]
    }
}
