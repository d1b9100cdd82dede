//! The built-in packs. Each is a policy crate under `packs/`, whose committed IR is embedded here.

use crate::{Code, Compiled, ParentError, Spec, suggest};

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

/// Every pack.
pub const ALL: &[Pack] = &[ALLOW_REST, CODING_AGENT];

/// The pack called `builtin:NAME`.
pub fn find(name: &str) -> Result<&'static Pack, ParentError> {
    ALL.iter()
        .find(|pack| name.strip_prefix(PREFIX) == Some(pack.name))
        .ok_or_else(|| {
            let known: Vec<_> = ALL
                .iter()
                .map(|pack| format!("{PREFIX}{}", pack.name))
                .collect();
            let help = suggest("pack", name, known.iter().map(String::as_str));
            ParentError {
                code: Code::BadParent,
                message: format!("unknown pack `{name}`"),
                help,
            }
        })
}

impl Pack {
    /// The pack as a policy.
    pub fn compile(&self) -> Compiled {
        let spec: Spec = serde_json::from_str(self.ir).expect("the release proof reads every pack");
        crate::compile(&spec, &mut crate::builtin_parent)
            .expect("the release proof validates every pack")
    }
}
