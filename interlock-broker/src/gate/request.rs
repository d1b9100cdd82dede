//! What the gate is asked.

use std::path::Path;

/// What to judge.
pub struct GateRequest<'a> {
    /// The commit whose policy decides.
    pub base: &'a str,
    /// The commit to judge.
    pub head: &'a str,
    /// Who is taken to have made the change.
    pub actor: &'a str,
    /// The policy's file, from the root.
    pub policy: &'a Path,
    /// Whether to run the base's generators on the head.
    pub regenerate: bool,
    /// The person who, CI vouches, approved this head.
    pub approved_by: Option<&'a str>,
    /// Which findings count.
    pub scope: JobScope,
    /// What tells which variables a generator does not get.
    pub find_secrets: crate::credentials::FindSecrets,
}

/// Which findings count, where two jobs share the work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobScope {
    /// All of them.
    All,
    /// Only those about generated files.
    Generated,
    /// All but those, which another job has reproduced.
    NotGenerated,
}
