//! A copy of the DSL's sources in a policy crate, so that it builds wherever it is cloned.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use interlock_broker::{IoContext, files};
use interlock_ir::VERSION;
use toml_edit::DocumentMut;

use super::Files;

pub const FOLDER: &str = "vendor";

const DEPENDENCIES: &str = include_str!("../../templates/vendor.toml");

/// The vendored files, by their paths from [`FOLDER`].
pub fn files() -> Files {
    let crates: DocumentMut = DEPENDENCIES.parse().expect("the template is TOML");
    let manifests = crates.iter().filter_map(|(name, tables)| {
        let mut rest = DocumentMut::from(tables.as_table()?.clone());
        rest.iter_mut().filter_map(|(_, table)| table.as_table_mut()).for_each(|table| table.decor_mut().set_prefix("\n"));
        let text = format!(
            "# Written by `interlock init`. `interlock init --update` replaces this folder.\n\n[package]\nname = \"{name}\"\n\
             version = \"{VERSION}\"\nedition = \"2024\"\nrust-version = \"{}\"\nlicense = \"Apache-2.0\"\npublish = false\n{rest}\n\
             [lints.rust]\nwarnings = \"allow\"\n",
            env!("CARGO_PKG_RUST_VERSION"),
        );
        Some((Path::new(name).join("Cargo.toml"), text.into_bytes()))
    });
    // `cargo fmt --all` follows path dependencies.
    let unformatted = crates.iter().map(|(name, _)| {
        (
            Path::new(name).join("rustfmt.toml"),
            "disable_all_formatting = true\n".into(),
        )
    });
    let sources = interlock_dsl::sources()
        .into_iter()
        .map(|(path, content)| (path, content.to_vec()));
    manifests.chain(unformatted).chain(sources).collect()
}

/// The vendored folder of a policy crate, if it has one.
pub fn folder_of(policy_crate: &Path) -> Option<PathBuf> {
    Some(policy_crate.join(FOLDER)).filter(|folder| folder.join("interlock-dsl").is_dir())
}

/// Whether the copy is this program's, line endings aside.
pub fn is_current(folder: &Path) -> bool {
    files().iter().all(|(path, ours)| {
        files::read_text(&folder.join(path))
            .is_ok_and(|theirs| theirs.lines().eq(String::from_utf8_lossy(ours).lines()))
    })
}

/// Replaces the vendored crates, and leaves anything else in the folder alone.
pub fn refresh(folder: &Path) -> Result<()> {
    let staging = tempfile::Builder::new()
        .prefix(".interlock-")
        .tempdir_in(folder)
        .doing("write", folder)?;
    let (new, old) = (staging.path().join("new"), staging.path().join("old"));
    super::create(&new, &files())?;
    fs::create_dir(&old).doing("write", folder)?;
    for entry in fs::read_dir(&new).doing("read", &new)? {
        let name = entry.doing("read", &new)?.file_name();
        let place = folder.join(&name);
        files::if_there(fs::rename(&place, old.join(&name)))
            .and_then(|_| fs::rename(new.join(&name), &place))
            .doing("replace", &place)?;
    }
    Ok(())
}
