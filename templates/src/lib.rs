//! The files that `init` and `demo` write. This crate is internal to Interlock.
//!
//! It is a crate so that `templates/` can stay at the repository's root and still be packaged.

/// The README beside a policy that is written in Rust.
pub const CRATE_README: &str = include_str!("../README.crate.md");
/// The README beside a policy that is written in JSON.
pub const JSON_README: &str = include_str!("../README.json.md");
/// A policy crate's `Cargo.toml`.
pub const POLICY_MANIFEST: &str = include_str!("../policy.toml");
/// A policy crate's `.gitignore`.
pub const POLICY_GITIGNORE: &str = include_str!("../policy.gitignore");
/// The tables of each vendored crate's `Cargo.toml`, under that crate's name.
pub const VENDOR_DEPENDENCIES: &str = include_str!("../vendor.toml");

/// The GitHub workflows, with blanks in braces.
pub mod github {
    /// The one that runs the change's code.
    pub const CHECKS: &str = include_str!("../github/checks.yml");
    /// The one that gives the verdict.
    pub const GATE: &str = include_str!("../github/gate.yml");
    /// The steps with which each job gets Interlock.
    pub const INSTALL: &str = include_str!("../github/install.yml");
}

/// A library of policies, with blanks in braces.
pub mod library {
    /// Its README.
    pub const README: &str = include_str!("../library/README.md");
    /// Its `src/lib.rs`.
    pub const SOURCE: &str = include_str!("../library/lib.rs");
}

/// The starting policies. Each is a draft in JSON, with blanks in braces.
pub mod policies {
    /// A folder that the agent may read but not change.
    pub const CUSTOM: &str = include_str!("../policies/custom.json");
    /// No rules.
    pub const EMPTY: &str = include_str!("../policies/empty.json");
    /// Code that only its generator may change.
    pub const GENERATED: &str = include_str!("../policies/generated.json");
    /// Lock files that only the package manager writes.
    pub const LOCKFILES: &str = include_str!("../policies/lockfiles.json");
    /// A branch that takes no force push.
    pub const MAIN_BRANCH: &str = include_str!("../policies/main-branch.json");
    /// Migrations that are frozen once merged.
    pub const MIGRATIONS: &str = include_str!("../policies/migrations.json");
    /// An artifact that only the broker publishes.
    pub const RELEASE_ARTIFACT: &str = include_str!("../policies/release-artifact.json");
    /// A file that the agent may not read.
    pub const SECRETS: &str = include_str!("../policies/secrets.json");
}

/// The sample project of `interlock demo`.
pub mod demo {
    /// The tool calls that fill its ledger, one a line.
    pub const CALLS: &str = include_str!("../demo/calls.jsonl");
    /// Its MCP servers.
    pub const MCP: &str = include_str!("../demo/mcp.json");
    /// Its policy.
    pub const POLICY: &str = include_str!("../demo/policy.json");
    /// A script that tries forbidden things in its sandbox.
    pub const SANDBOXED: &str = include_str!("../demo/sandboxed.sh");
}
