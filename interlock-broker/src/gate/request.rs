//! What the gate is asked.

use std::path::Path;

/// How to judge.
pub struct GateRequest<'a> {
    /// Who is taken to have made the change: the first of these that the policy declares.
    pub actors: &'a [String],
    /// The policy's file, from the root.
    pub policy: &'a Path,
    /// Whether to run the base's generators on the head.
    pub regenerate: bool,
    /// The people who, CI vouches, approved this head, and the teams that they are in.
    pub approved_by: &'a [String],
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
    /// All of them, and another job has failed to reproduce the generated files.
    Unreproduced,
}
