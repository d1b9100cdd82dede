//! The files that `init` writes.

pub(crate) mod rust_source;
pub mod template;
pub mod vendor;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_broker::{IoContext, files, project};
use interlock_engine::draft::Draft;
use interlock_ir::canonical;
use toml_edit::{DocumentMut, InlineTable, value};

use crate::exit::Exit;

/// Files by their paths from the project's root.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

/// Where a policy crate gets the DSL from.
pub enum Dependency {
    Vendored,
    Git {
        url: String,
        revision: Option<String>,
    },
    Path(PathBuf),
}

fn file(folder: &str, name: &str, content: impl Into<Vec<u8>>) -> (PathBuf, Vec<u8>) {
    (Path::new(folder).join(name), content.into())
}

pub fn json(draft: &Draft) -> Result<Files> {
    let tests: String = template::check(draft)?
        .vectors
        .iter()
        .map(canonical::to_line)
        .collect();
    Ok(vec![
        file(
            project::FOLDER,
            project::POLICY,
            serde_json::to_string_pretty(&draft.spec)? + "\n",
        ),
        file(project::FOLDER, project::TESTS, tests),
        file(
            project::FOLDER,
            "README.md",
            include_str!("../../templates/README.json.md"),
        ),
    ])
}

pub fn rust(root: &Path, draft: &Draft, dependency: &Dependency) -> Result<Files> {
    template::check(draft)?;
    let mut manifest: DocumentMut = include_str!("../../templates/policy.toml").parse()?;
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
            include_str!("../../templates/README.crate.md"),
        ),
        file(
            project::CRATE,
            ".gitattributes",
            "vendor/** linguist-vendored linguist-generated\n",
        ),
        file(
            project::CRATE,
            ".gitignore",
            include_str!("../../templates/policy.gitignore"),
        ),
    ];
    if matches!(dependency, Dependency::Vendored) {
        let folder = Path::new(project::CRATE).join(vendor::FOLDER);
        files.extend(
            vendor::files()
                .into_iter()
                .map(|(path, content)| (folder.join(path), content)),
        );
    }
    Ok(files)
}

/// The DSL's folder in a checkout, as the policy crate reaches it. A relative path stays relative.
fn dsl_path(root: &Path, given: &Path) -> Result<String> {
    let inner = given.join("interlock-dsl");
    let folder = if inner.is_dir() { inner } else { given.into() };
    folder
        .join("Cargo.toml")
        .metadata()
        .doing("find the DSL in", &folder)?;
    let absolute = folder.canonicalize().doing("open", &folder)?;
    if given.is_absolute() {
        return Ok(absolute.to_string_lossy().into());
    }
    let from = root.join(project::CRATE);
    let (ups, shared) = from
        .ancestors()
        .enumerate()
        .find(|(_, above)| absolute.starts_with(above))
        .unwrap_or((0, Path::new("")));
    Ok("../".repeat(ups) + &project::uri_body(absolute.strip_prefix(shared)?))
}

/// Cargo refuses a workspace root that another workspace lists as a member.
fn is_claimed_by_workspace(root: &Path) -> Result<bool> {
    let manifest = files::read_text_if_there(&root.join("Cargo.toml"))?
        .and_then(|text| text.parse::<DocumentMut>().ok());
    let lists = |key: &str| {
        let patterns = manifest
            .as_ref()
            .and_then(|manifest| manifest.get("workspace")?.get(key)?.as_array());
        patterns
            .into_iter()
            .flatten()
            .filter_map(|pattern| pattern.as_str())
            .any(|pattern| {
                let glob = format!(
                    "repo://{}",
                    pattern.trim_start_matches("./").trim_end_matches('/')
                );
                let patterns = interlock_ir::Pattern::parse(interlock_ir::Kind::Glob, &glob)
                    .unwrap_or_default();
                patterns
                    .iter()
                    .any(|pattern| pattern.matches(&format!("repo://{}", project::CRATE)))
            })
    };
    Ok(lists("members") && !lists("exclude"))
}

pub fn workflow(dependency: &Dependency) -> (PathBuf, Vec<u8>) {
    let git = match dependency {
        Dependency::Git { url, .. } => serde_json::Value::from(url.as_str()).to_string(),
        _ => "${{ vars.INTERLOCK_GIT }}".into(),
    };
    // It comes before the checkout, so that no cargo configuration in the change can bear on it.
    let install = r#"cargo install --locked --git "${INTERLOCK_GIT:?set this repository variable}" --tag "v$INTERLOCK_VERSION" cargo-interlock"#;
    let text = include_str!("../../templates/workflow.yml")
        .replace("{install}", install)
        .replace("{version}", interlock_ir::VERSION)
        .replace("{git}", &git);
    file(".github/workflows", "interlock.yml", text)
}

/// Writes all of the files or none, and replaces nothing.
pub fn create(root: &Path, files: &Files) -> Result<()> {
    if let Some((taken, _)) = files
        .iter()
        .find(|(path, _)| root.join(path).symlink_metadata().is_ok())
    {
        return Err(Exit::NO.because(format!(
            "{} exists, and `init` never overwrites",
            crate::ui::short(&root.join(taken)).display()
        )));
    }
    let mut written = Vec::new();
    let result = files.iter().try_for_each(|(path, content)| {
        let path = root.join(path);
        let mut file = fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| File::create_new(&path))
            .doing("write", &path)?;
        written.push(path.clone());
        file.write_all(content).doing("write", &path)
    });
    if result.is_err() {
        written.iter().for_each(|path| _ = fs::remove_file(path));
    }
    Ok(result?)
}
