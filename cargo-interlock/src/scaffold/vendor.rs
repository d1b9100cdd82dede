//! The copy of the DSL's sources that a policy crate builds with.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use interlock_host::files::{self, IoContext};
use interlock_host::paths::{self, RealPath};
use interlock_host::project;
use interlock_ir::{Hash, VERSION};
use toml_edit::{DocumentMut, Table};

use super::create::Files;
use super::manifest::{self, DSL};
use crate::ui;

/// The [`digest`] of each earlier release's copy, which tells an old copy from an edited one.
const EARLIER_RELEASES: &[&str] = &[
    "sha256:f4ec9fa251b148207daef0e0d2c009eeaf06bb4d2886e8d4bc4d5cb76ea7408c",
    "sha256:8d5370d4d634e6d53e483a60fbc8af4544b2186b80c702fef430e97d83672d55",
    "sha256:c1999c7af59d6bb87113e5ef8c6f73babe5be4db0d4f7ce5c4ba90e6fa789af9",
];

/// How git treats a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// It is laid down again whenever it differs from this program's.
    Ignored,
    /// Only `init --update` changes it.
    Committed,
}

impl Storage {
    /// The copy's folder, in the crate.
    pub(crate) fn dir(self) -> &'static str {
        match self {
            Self::Ignored => project::IGNORED_DSL,
            Self::Committed => project::COMMITTED_DSL,
        }
    }

    /// The file in that folder that tells git what it is.
    fn marker(self) -> (&'static str, &'static str) {
        match self {
            Self::Ignored => (".gitignore", "*\n"),
            Self::Committed => (
                ".gitattributes",
                "interlock-*/** linguist-vendored linguist-generated\n",
            ),
        }
    }

    /// The files of a new copy, by their paths from the crate.
    pub(super) fn files(self) -> Files {
        let (name, text) = self.marker();
        let mut all = files();
        all.push((name.into(), text.into()));
        for (path, _) in &mut all {
            *path = Path::new(self.dir()).join(&path);
        }
        all
    }
}

/// How a copy compares with this program's.
pub(crate) enum State {
    Current,
    /// It is exactly what an earlier release wrote.
    Earlier,
    /// It is neither, and this file is the first that differs.
    Differs(PathBuf),
}

/// Files by their paths from a copy's folder, with LF line endings. What is no text file has no text.
type Contents = BTreeMap<PathBuf, Option<String>>;

/// A copy that a manifest names. It may not exist yet.
pub(crate) struct DslCopy {
    pub dir: PathBuf,
    pub storage: Storage,
}

impl DslCopy {
    /// The copy that the manifest in this folder builds with.
    pub(crate) fn of(crate_dir: &Path) -> Result<Option<Self>> {
        let text = files::read_text_if_there(&crate_dir.join(manifest::FILE))?;
        // Cargo says what is wrong with a manifest that does not parse.
        let Some(Ok(manifest)) = text.map(|text| text.parse::<DocumentMut>()) else {
            return Ok(None);
        };
        let Some(path) = manifest::dsl_path(&manifest) else {
            return Ok(None);
        };
        for storage in [Storage::Ignored, Storage::Committed] {
            if !path.ends_with(Path::new(storage.dir()).join(DSL)) {
                continue;
            }
            let holder =
                RealPath::resolve(&crate_dir.join(path.ancestors().nth(2).unwrap_or(path)));
            // A manifest may be a stranger's, so it cannot direct a write out of its own folder.
            if holder.starts_with(RealPath::resolve(crate_dir)) {
                let dir = holder.join(storage.dir());
                return Ok(Some(Self { dir, storage }));
            }
        }
        Ok(None)
    }

    /// The folder of the `interlock-dsl` crate.
    pub(crate) fn dsl_dir(&self) -> PathBuf {
        self.dir.join(DSL)
    }

    pub(crate) fn state(&self) -> Result<State> {
        let found = self.read()?;
        let Some(path) = differing(&found, &ours()).into_iter().next() else {
            return Ok(State::Current);
        };
        if EARLIER_RELEASES.contains(&digest(&found).as_str()) {
            return Ok(State::Earlier);
        }
        Ok(State::Differs(self.dir.join(path)))
    }

    /// Makes the copy this program's, and gives the first file that it replaced or removed.
    /// A file that is right is not touched, so cargo does not build it again.
    pub(crate) fn lay_down(&self) -> Result<Option<PathBuf>> {
        ensure!(
            !self.dir.is_symlink(),
            "{} is a symlink; remove it",
            ui::short(&self.dir).display()
        );
        fs::create_dir_all(&self.dir).doing("write", &self.dir)?;
        let (name, text) = self.storage.marker();
        let marker = self.dir.join(name);
        if marker.symlink_metadata().is_err() {
            files::write(&marker, text)?;
        }
        let found = self.read()?;
        let ours = ours();
        let mut replaced = None;
        // A symlink in a folder's place sorts before the folder's files, so no write goes through it.
        for name in differing(&found, &ours) {
            let path = self.dir.join(&name);
            if found.contains_key(&name) {
                files::if_there(fs::remove_file(&path)).doing("replace", &path)?;
                replaced.get_or_insert(path.clone());
            }
            if let Some(Some(text)) = ours.get(&name) {
                fs::create_dir_all(path.with_file_name("")).doing("write", &path)?;
                files::write(&path, text)?;
            }
        }
        Ok(replaced)
    }

    /// All that is in the crates' folders, since a new `build.rs` is an edit too.
    fn read(&self) -> Result<Contents> {
        let mut found = Contents::new();
        let mut pending = Vec::from(project::DSL_CRATES.map(PathBuf::from));
        while let Some(name) = pending.pop() {
            let path = self.dir.join(&name);
            match files::if_there(path.symlink_metadata()).doing("read", &path)? {
                None => {}
                Some(metadata) if metadata.is_dir() => {
                    for entry in fs::read_dir(&path).doing("read", &path)? {
                        let inner = entry.doing("read", &path)?.file_name();
                        if !is_litter(&inner.to_string_lossy()) {
                            pending.push(name.join(inner));
                        }
                    }
                }
                Some(metadata) if metadata.is_file() => {
                    found.insert(name, files::read_text(&path).ok().as_deref().map(with_lf));
                }
                Some(_) => _ = found.insert(name, None),
            }
        }
        Ok(found)
    }
}

/// The state of the committed copy that a crate builds with, if it has one.
pub(crate) fn committed_state(crate_dir: &Path, workspace: &Path) -> Result<Option<State>> {
    for dir in [crate_dir, workspace] {
        if let Some(copy) = DslCopy::of(dir)?
            && copy.storage == Storage::Committed
        {
            return copy.state().map(Some);
        }
    }
    Ok(None)
}

/// What to say of a file at which a committed copy differs.
pub(crate) fn edit_help(file: &Path) -> String {
    format!(
        "{} was edited, or is from a version that this program does not know; `cargo interlock init --update` writes it again",
        ui::short(file).display()
    )
}

/// Whether cargo, an editor or a file manager leaves this name behind, and no build reads it.
fn is_litter(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~') || matches!(name, "target" | "Cargo.lock")
}

fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

fn ours() -> Contents {
    files()
        .into_iter()
        .map(|(path, bytes)| (path, Some(with_lf(&String::from_utf8_lossy(&bytes)))))
        .collect()
}

/// The paths at which two copies differ, in order.
fn differing(found: &Contents, ours: &Contents) -> Vec<PathBuf> {
    let mut paths: Vec<_> = found.keys().chain(ours.keys()).cloned().collect();
    paths.sort();
    paths.dedup();
    paths.retain(|path| found.get(path) != ours.get(path));
    paths
}

/// The hash of each file's path and text, with a NUL after each.
fn digest(contents: &Contents) -> Hash {
    let mut all = String::new();
    for (path, text) in contents {
        all += &format!(
            "{}\0{}\0",
            paths::slashed(path),
            text.as_deref().unwrap_or_default()
        );
    }
    Hash::of(all.as_bytes())
}

/// The files of a copy, by their paths from its folder.
fn files() -> Files {
    let crates: DocumentMut = interlock_templates::VENDOR_DEPENDENCIES
        .parse()
        .expect("the template is TOML");
    let mut files = Files::new();
    for (name, tables) in crates.iter() {
        let tables = tables
            .as_table()
            .expect("the template has a table for each crate");
        let dir = Path::new(name);
        files.push((dir.join("Cargo.toml"), crate_manifest(name, tables).into()));
        // `cargo fmt --all` follows path dependencies.
        files.push((
            dir.join("rustfmt.toml"),
            "disable_all_formatting = true\n".into(),
        ));
    }
    for (path, content) in interlock_dsl::sources() {
        files.push((path, content.to_vec()));
    }
    files
}

/// The `Cargo.toml` of one vendored crate, around its tables from the template.
fn crate_manifest(name: &str, tables: &Table) -> String {
    let mut tables = DocumentMut::from(tables.clone());
    for (_, item) in tables.iter_mut() {
        if let Some(table) = item.as_table_mut() {
            table.decor_mut().set_prefix("\n");
        }
    }
    let rust_version = env!("CARGO_PKG_RUST_VERSION");
    format!(
        r#"# Written by Interlock, which replaces this folder. Do not edit it.

[package]
name = "{name}"
version = "{VERSION}"
edition = "2024"
rust-version = "{rust_version}"
license = "Apache-2.0"
publish = false
{tables}
[lints.rust]
warnings = "allow"
"#
    )
}
