//! A copy of the DSL's sources in a policy crate, so that it builds wherever it is cloned.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_host::files::{self, IoContext};
use interlock_ir::VERSION;
use toml_edit::{DocumentMut, Table};

use super::create::{Files, create};

/// The folder of the copy, in the policy crate.
pub(crate) const DIR: &str = "vendor";

/// The vendored files, by their paths from [`DIR`].
pub(crate) fn files() -> Files {
    let crates: DocumentMut = interlock_templates::VENDOR_DEPENDENCIES
        .parse()
        .expect("the template is TOML");
    let mut files = Files::new();
    for (name, tables) in crates.iter() {
        let tables = tables
            .as_table()
            .expect("the template has a table for each crate");
        let dir = Path::new(name);
        files.push((dir.join("Cargo.toml"), manifest(name, tables).into()));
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
fn manifest(name: &str, tables: &Table) -> String {
    let mut tables = DocumentMut::from(tables.clone());
    for (_, item) in tables.iter_mut() {
        if let Some(table) = item.as_table_mut() {
            table.decor_mut().set_prefix("\n");
        }
    }
    let rust_version = env!("CARGO_PKG_RUST_VERSION");
    format!(
        r#"# Written by `interlock init`. `interlock init --update` replaces this folder.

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

/// The vendored folder of a policy crate, if it has one.
pub(crate) fn dir_of(policy_crate: &Path) -> Option<PathBuf> {
    let dir = policy_crate.join(DIR);
    dir.join("interlock-dsl").is_dir().then_some(dir)
}

/// Whether the copy is this program's, line endings aside.
pub(crate) fn is_current(dir: &Path) -> bool {
    files().iter().all(|(path, ours)| {
        files::read_text(&dir.join(path))
            .is_ok_and(|theirs| theirs.lines().eq(String::from_utf8_lossy(ours).lines()))
    })
}

/// Replaces the vendored crates, and leaves anything else in the folder alone.
pub(crate) fn refresh(dir: &Path) -> Result<()> {
    let staging = tempfile::Builder::new()
        .prefix(".interlock-")
        .tempdir_in(dir)
        .doing("write", dir)?;
    let new = staging.path().join("new");
    let old = staging.path().join("old");
    create(&new, &files())?;
    fs::create_dir(&old).doing("write", dir)?;
    for entry in fs::read_dir(&new).doing("read", &new)? {
        let name = entry.doing("read", &new)?.file_name();
        let place = dir.join(&name);
        files::if_there(fs::rename(&place, old.join(&name))).doing("replace", &place)?;
        fs::rename(new.join(&name), &place).doing("replace", &place)?;
    }
    Ok(())
}
