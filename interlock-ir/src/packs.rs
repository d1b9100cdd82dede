//! The built-in packs. Each is a policy crate under `packs/`, whose committed IR is embedded here.

use crate::{Code, ParentError, Requirement, Rule, suggest};

/// What a pack's name starts with in `extends`.
pub const PREFIX: &str = "builtin:";

/// A policy that ships with Interlock.
#[derive(Debug)]
pub struct Pack {
    /// Its name, without [`PREFIX`].
    pub name: &'static str,
    /// Its canonical IR.
    pub ir: &'static str,
    /// Its test vectors.
    pub tests: &'static str,
}

macro_rules! pack {
    ($name:literal) => {
        Pack {
            name: $name,
            ir: include_str!(concat!("packs/", $name, "/policy.json")),
            tests: include_str!(concat!("packs/", $name, "/tests.jsonl")),
        }
    };
}

/// Allows the agent whatever was not decided before, except to publish. Its rule always comes last.
pub const ALLOW_REST: Pack = pack!("allow-rest");

/// What the hook stops by default. It allows the rest.
pub const CODING_AGENT: Pack = pack!("coding-agent");

/// Allows the agents' own hosts, the forges and the package registries, and denies every other host.
pub const ONLY_KNOWN_HOSTS: Pack = pack!("only-known-hosts");

/// Every pack.
pub const ALL: &[Pack] = &[ALLOW_REST, CODING_AGENT, ONLY_KNOWN_HOSTS];

/// The pack called `builtin:NAME`.
pub fn find(name: &str) -> Result<&'static Pack, ParentError> {
    let bare = name.strip_prefix(PREFIX);
    if let Some(pack) = ALL.iter().find(|pack| bare == Some(pack.name)) {
        return Ok(pack);
    }
    let known: Vec<_> = ALL
        .iter()
        .map(|pack| format!("{PREFIX}{}", pack.name))
        .collect();
    Err(ParentError {
        code: Code::BadParent,
        message: format!("unknown pack `{name}`"),
        help: suggest("pack", name, known.iter().map(String::as_str)),
    })
}

/// Whether a rule is the default pack's ask about `.env` and its kind. It is there for their values alone.
pub fn is_ask_about_env_files(rule: &Rule) -> bool {
    rule.id == "env-files"
        && !rule.locked
        && matches!(rule.requires[..], [Requirement::HumanApproval(_)])
}
