//! Which files a new policy has, and what is in them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_engine::draft::Draft;
use interlock_host::files::{self, IoContext};
use interlock_host::paths::{self, AbsPath, RealPath};
use interlock_host::project;
use interlock_ir::{Kind, Pattern, Uri, canonical, uri};
use toml_edit::{DocumentMut, InlineTable, value};

use super::create::Files;
use super::{rust_source, template, vendor};

/// Where a policy crate gets the DSL from.
pub(crate) enum Dependency {
    Vendored,
    Git {
        url: String,
        revision: Option<String>,
    },
    Path(PathBuf),
}

fn file(dir: &str, name: &str, content: impl Into<Vec<u8>>) -> (PathBuf, Vec<u8>) {
    (Path::new(dir).join(name), content.into())
}

pub(crate) fn json(draft: &Draft) -> Result<Files> {
    let tests: String = template::check(draft)?
        .vectors
        .iter()
        .map(canonical::to_line)
        .collect();
    Ok(vec![
        file(
            project::DIR,
            project::POLICY,
            serde_json::to_string_pretty(&draft.spec)? + "\n",
        ),
        file(project::DIR, project::TESTS, tests),
        file(project::DIR, "README.md", interlock_templates::JSON_README),
    ])
}

pub(crate) fn rust(root: &AbsPath, draft: &Draft, dependency: &Dependency) -> Result<Files> {
    template::check(draft)?;
    let mut manifest: DocumentMut = interlock_templates::POLICY_MANIFEST.parse()?;
    let source = match dependency {
        Dependency::Vendored => None,
        Dependency::Git {
            url,
            revision: Some(revision),
        } => Some(vec![("git", url.clone()), ("rev", revision.clone())]),
        Dependency::Git {
            url,
            revision: None,
        } => Some(vec![("git", url.clone())]),
        Dependency::Path(path) => Some(vec![("path", dsl_path(root, path)?)]),
    };
    if let Some(fields) = source {
        manifest["dependencies"]["interlock-dsl"] = value(InlineTable::from_iter(fields));
    }
    if is_claimed_by_workspace(root)? {
        manifest.remove("workspace");
        manifest.remove("profile");
    }
    let mut files = vec![
        file(project::CRATE, "Cargo.toml", manifest.to_string()),
        file(project::CRATE, "src/main.rs", rust_source::main_rs(draft)),
        file(
            project::CRATE,
            "README.md",
            interlock_templates::CRATE_README,
        ),
        file(
            project::CRATE,
            ".gitattributes",
            "vendor/** linguist-vendored linguist-generated\n",
        ),
        file(
            project::CRATE,
            ".gitignore",
            interlock_templates::POLICY_GITIGNORE,
        ),
    ];
    if matches!(dependency, Dependency::Vendored) {
        let dir = Path::new(project::CRATE).join(vendor::DIR);
        files.extend(
            vendor::files()
                .into_iter()
                .map(|(path, content)| (dir.join(path), content)),
        );
    }
    Ok(files)
}

/// The DSL's folder in a checkout, as the policy crate reaches it. A relative path stays relative.
fn dsl_path(root: &AbsPath, given: &Path) -> Result<String> {
    let inner = given.join("interlock-dsl");
    let dsl = if inner.is_dir() { inner } else { given.into() };
    dsl.join("Cargo.toml")
        .metadata()
        .doing("find the DSL in", &dsl)?;
    let dsl = RealPath::resolve_from_cwd(&dsl)?;
    if given.is_relative() {
        for (ups, above) in root.join(project::CRATE).ancestors().enumerate() {
            if let Ok(rest) = dsl.strip_prefix(above) {
                return Ok("../".repeat(ups) + &paths::slashed(rest));
            }
        }
    }
    Ok(dsl.to_string_lossy().into())
}

/// Whether the project's own workspace lists the policy crate. Cargo refuses a member that is a
/// workspace root too.
fn is_claimed_by_workspace(root: &AbsPath) -> Result<bool> {
    let Some(text) = files::read_text_if_there(&root.join("Cargo.toml"))? else {
        return Ok(false);
    };
    // Cargo says what is wrong with a manifest that does not parse.
    let Ok(manifest) = text.parse::<DocumentMut>() else {
        return Ok(false);
    };
    let lists = |key: &str| {
        let list = manifest
            .get("workspace")
            .and_then(|table| table.get(key)?.as_array());
        let mut globs = list.into_iter().flatten().filter_map(|item| item.as_str());
        globs.any(names_policy_crate)
    };
    Ok(lists("members") && !lists("exclude"))
}

/// Whether an entry of a workspace's `members` or `exclude` matches the policy crate's folder.
fn names_policy_crate(entry: &str) -> bool {
    let glob = Uri::under(
        uri::REPO,
        entry.trim_start_matches("./").trim_end_matches('/'),
    );
    let Ok(patterns) = Pattern::parse(Kind::Glob, &glob) else {
        return false;
    };
    let policy_crate = Uri::under(uri::REPO, project::CRATE);
    patterns
        .iter()
        .any(|pattern| pattern.matches(&policy_crate))
}

pub(crate) fn workflow(dependency: &Dependency) -> (PathBuf, Vec<u8>) {
    let git = match dependency {
        Dependency::Git { url, .. } => serde_json::Value::from(url.as_str()).to_string(),
        _ => "${{ vars.INTERLOCK_GIT }}".into(),
    };
    // The workflow installs before it checks out, so that no cargo configuration in a change can affect the install.
    let install = r#"cargo install --locked --git "${INTERLOCK_GIT:?set this repository variable}" --tag "v$INTERLOCK_VERSION" cargo-interlock"#;
    let text = interlock_templates::WORKFLOW
        .replace("{install}", install)
        .replace("{version}", interlock_ir::VERSION)
        .replace("{git}", &git);
    file(".github/workflows", "interlock.yml", text)
}
