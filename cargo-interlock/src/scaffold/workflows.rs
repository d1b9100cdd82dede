//! The GitHub workflows that run the gate.

use std::path::Path;

use anyhow::Result;
use interlock_host::git::Repo;
use interlock_host::paths::{AbsPath, RealPath};
use interlock_templates::github;
use serde_json::Value;

use super::create::Files;
use super::layout::Dependency;

/// The repository that this program was released from. The release workflow sets it.
const RELEASED_FROM: Option<&str> = option_env!("INTERLOCK_RELEASED_FROM");

pub(crate) fn workflows(root: &AbsPath, dependency: &Dependency) -> Result<Files> {
    let (url, revision) = match dependency {
        Dependency::Git { url, revision } => (Some(url.as_str()), revision.clone()),
        _ => (RELEASED_FROM, None),
    };
    let git = match url {
        Some(url) => quoted(url),
        None => {
            note!(
                "this build does not know its git URL, so the workflows read the variable INTERLOCK_GIT. A fork's pull request gets no variables: write the URL into both files, or give --git URL"
            );
            "${{ vars.INTERLOCK_GIT }}".into()
        }
    };
    let revision = revision.unwrap_or_else(|| format!("v{}", interlock_ir::VERSION));
    let trunk = match Repo::discover(&RealPath::resolve(root))? {
        Some(repo) => repo.trunk()?,
        None => None,
    };
    let templates = [
        ("interlock.yml", github::CHECKS),
        ("interlock-gate.yml", github::GATE),
    ];
    let files = templates.map(|(name, template)| {
        let text = template
            .replace("{install}\n", github::INSTALL)
            .replace("{trunk}", &quoted(trunk.as_deref().unwrap_or("main")))
            .replace("{revision}", &quoted(&revision))
            .replace("{git}", &git);
        (Path::new(".github/workflows").join(name), text.into_bytes())
    });
    Ok(files.into())
}

/// JSON's strings are YAML's too.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
