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
use super::vendor::Storage;
use super::{manifest, rust_source, template};
use crate::exit::Exit;
use crate::ui;

/// The lines of a crate's `.gitignore` that keep its committed copy, where `vendor` is ignored above.
pub(super) const KEEP_COMMITTED: &str = "!/vendor/\n!/vendor/**\n";

/// Where a policy crate gets the DSL from.
pub(crate) enum Dependency {
    Copy(Storage),
    Git {
        url: String,
        revision: Option<String>,
    },
    Path(PathBuf),
}

fn file(dir: impl AsRef<Path>, name: &str, content: impl Into<Vec<u8>>) -> (PathBuf, Vec<u8>) {
    (dir.as_ref().join(name), content.into())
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

/// A policy crate in `dir`, a folder from the root.
pub(crate) fn rust(
    root: &AbsPath,
    dir: &Path,
    draft: &Draft,
    mut dependency: &Dependency,
) -> Result<Files> {
    template::check(draft)?;
    let place = root.locate(dir);
    let mut manifest: DocumentMut = interlock_templates::POLICY_MANIFEST.parse()?;
    if let Some(workspace) = claiming_workspace(&place)? {
        if matches!(dependency, Dependency::Copy(Storage::Ignored)) {
            note!(
                "the `members` of {} take in this crate, so the DSL's sources are to be committed, or a clone \
                 would not build. To avoid that, add it to `exclude` and start again",
                ui::short(&workspace).display()
            );
            dependency = &Dependency::Copy(Storage::Committed);
        }
        manifest::depend_on_dsl(&mut manifest, source(&place, dependency)?);
        manifest.remove("workspace");
        manifest.remove("profile");
    } else {
        manifest::patch_dsl(&mut manifest, source(&place, dependency)?)?;
    }
    let to_root = "../".repeat(dir.components().count());
    manifest["package"]["metadata"]["interlock"]["output"] = value(to_root + project::DIR);
    let folder = paths::slashed(dir);
    let readme = interlock_templates::CRATE_README.replace("`policy/", &format!("`{folder}/"));
    let mut files = vec![
        file(dir, manifest::FILE, manifest.to_string()),
        file(dir, "src/main.rs", rust_source::main_rs(draft)),
        file(dir, "README.md", readme),
    ];
    if folder != project::CRATE {
        files.push(file(project::DIR, project::CRATE_POINTER, folder + "\n"));
    }
    files.extend(support_files(dir, dependency));
    Ok(files)
}

/// A library of policies that is named after its folder, with paths from that folder.
pub(crate) fn library(dir: &AbsPath, dependency: &Dependency) -> Result<Files> {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    let is_package_name = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if !is_package_name || project::DSL_CRATES.contains(&name.as_ref()) {
        return Err(Exit::USAGE.because(format!(
            "a library is named after its folder, and cannot be called `{name}`; use a name such as `acme-policy`"
        )));
    }
    if name == project::CRATE && dir.with_file_name(".git").exists() {
        return Err(Exit::USAGE.because(format!(
            "`{name}` is the folder of a project's own policy; use a name such as `acme-policy`"
        )));
    }
    if let Some(workspace) = claiming_workspace(dir)? {
        return Err(Exit::NO.because(format!(
            "a library is a workspace of its own, but the `members` of {} take it in; add it to `exclude` there",
            ui::short(&workspace).display()
        )));
    }
    let mut manifest: DocumentMut = interlock_templates::POLICY_MANIFEST.parse()?;
    manifest::patch_dsl(&mut manifest, source(dir, dependency)?)?;
    manifest::test_with_dsl(&mut manifest);
    let package = manifest["package"]
        .as_table_mut()
        .expect("the template has a package");
    package["name"] = value(name.as_ref());
    package["version"] = value("0.1.0");
    package.remove("publish");
    let metadata = package["metadata"]["interlock"]
        .as_table_mut()
        .expect("the template has metadata");
    metadata.clear();
    metadata["library"] = value(true);

    let fill = |text: &str| {
        text.replace("{name}", &name)
            .replace("{crate}", &name.replace('-', "_"))
    };
    let mut files = vec![
        file("", manifest::FILE, manifest.to_string()),
        file("", "src/lib.rs", fill(interlock_templates::library::SOURCE)),
        file("", "README.md", fill(interlock_templates::library::README)),
    ];
    files.extend(support_files("".as_ref(), dependency));
    Ok(files)
}

/// A crate's `.gitignore`, and its copy of the DSL if it has one.
fn support_files(dir: &Path, dependency: &Dependency) -> Files {
    let mut gitignore = interlock_templates::POLICY_GITIGNORE.to_owned();
    let mut copy = Files::new();
    if let Dependency::Copy(storage) = dependency {
        copy = storage.files();
        if *storage == Storage::Committed {
            gitignore += KEEP_COMMITTED;
        }
    }
    let mut files = vec![file(dir, ".gitignore", gitignore)];
    files.extend(
        copy.into_iter()
            .map(|(path, content)| (dir.join(path), content)),
    );
    files
}

/// Where the crate in this folder gets the DSL from, as a manifest says it.
fn source(crate_dir: &AbsPath, dependency: &Dependency) -> Result<InlineTable> {
    Ok(match dependency {
        Dependency::Copy(storage) => manifest::copy_source(*storage),
        Dependency::Git { url, revision } => {
            let mut fields = InlineTable::from_iter([("git", url)]);
            fields.extend(revision.iter().map(|revision| ("rev", revision)));
            fields
        }
        Dependency::Path(path) => InlineTable::from_iter([("path", dsl_path(crate_dir, path)?)]),
    })
}

/// The DSL's folder in a checkout, as the policy crate reaches it. A relative path stays relative.
fn dsl_path(crate_dir: &AbsPath, given: &Path) -> Result<String> {
    let inner = given.join("interlock-dsl");
    let dsl = if inner.is_dir() { inner } else { given.into() };
    dsl.join("Cargo.toml")
        .metadata()
        .doing("find the DSL in", &dsl)?;
    let dsl = RealPath::resolve_from_cwd(&dsl)?;
    if given.is_relative() {
        for (ups, above) in crate_dir.ancestors().enumerate() {
            if let Ok(rest) = dsl.strip_prefix(above) {
                return Ok("../".repeat(ups) + &paths::slashed(rest));
            }
        }
    }
    Ok(dsl.to_string_lossy().into())
}

/// The manifest of a workspace above that lists this folder. Cargo refuses a member that is a
/// workspace root too.
fn claiming_workspace(crate_dir: &AbsPath) -> Result<Option<PathBuf>> {
    for above in crate_dir.ancestors().skip(1) {
        let path = above.join(manifest::FILE);
        let text = files::read_text_if_there(&path)?;
        // Cargo says what is wrong with a manifest that does not parse.
        let Some(Ok(manifest)) = text.map(|text| text.parse::<DocumentMut>()) else {
            continue;
        };
        let folder = paths::slashed(crate_dir.strip_prefix(above)?);
        let lists = |key: &str| {
            let list = manifest
                .get("workspace")
                .and_then(|table| table.get(key)?.as_array());
            let mut globs = list.into_iter().flatten().filter_map(|item| item.as_str());
            globs.any(|entry| names_folder(entry, &folder))
        };
        if lists("members") && !lists("exclude") {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Whether an entry of a workspace's `members` or `exclude` matches a folder.
fn names_folder(entry: &str, folder: &str) -> bool {
    let glob = Uri::under(
        uri::REPO,
        entry.trim_start_matches("./").trim_end_matches('/'),
    );
    let Ok(patterns) = Pattern::parse(Kind::Glob, &glob) else {
        return false;
    };
    let folder = Uri::under(uri::REPO, folder);
    patterns.iter().any(|pattern| pattern.matches(&folder))
}
