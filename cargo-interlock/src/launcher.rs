//! The name that the program was started under.

/// How the program was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launcher {
    /// As `cargo interlock`.
    Cargo,
    /// As `interlock`.
    Direct,
}

impl Launcher {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Cargo => "cargo interlock",
            Self::Direct => "interlock",
        }
    }
}
