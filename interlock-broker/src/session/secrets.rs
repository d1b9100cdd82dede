//! The ledgers and keys with which a confined command could forge what the broker vouches for.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use interlock_engine::publishers::signing_keys;
use interlock_host::files::{self, FileError, IoContext};
use interlock_host::home::Home;
use interlock_host::paths::RealPath;
use interlock_host::settings::LedgerSetting;
use interlock_ir::Policy;
use interlock_store::ledger::{LedgerError, head_path, segments};
use ssh_key::{PrivateKey, PublicKey};

/// A ledger's files, whether or not they exist, less those in `~/.interlock`, which is hidden whole.
pub(super) fn ledger_files(
    ledger: &LedgerSetting,
    home: &Home,
) -> Result<Vec<RealPath>, LedgerError> {
    let Some(files) = ledger.files() else {
        return Ok(Vec::new());
    };
    let mut paths = vec![
        files.key.clone(),
        files.records.clone(),
        head_path(&files.records),
    ];
    if matches!(ledger, LedgerSetting::Chosen(_)) {
        paths.extend(segments(&files.records)?);
    }
    let own_dir = RealPath::resolve(&home.dir);
    let mut outside = Vec::new();
    for path in paths {
        let real = RealPath::resolve_from_cwd(&path)?;
        if !real.starts_with(&own_dir) {
            outside.push(real);
        }
    }
    Ok(outside)
}

/// The files in `~/.ssh` that may hold the private half of a key that a `signed_by` names.
pub(super) fn named_private_keys(
    policies: &[&Policy],
    home: &Home,
) -> Result<Vec<RealPath>, FileError> {
    let rules = policies.iter().flat_map(|policy| policy.rules());
    let named: Vec<_> = rules.flat_map(signing_keys).collect();
    let mut keys = Vec::new();
    if named.is_empty() {
        return Ok(keys);
    }
    let dir = home.user.join(".ssh");
    let Some(entries) = files::if_there(fs::read_dir(&dir)).doing("list", &dir)? else {
        return Ok(keys);
    };
    for entry in entries {
        let path = entry.doing("list", &dir)?.path();
        if path.is_file() && may_hold_one_of(&path, &named) {
            keys.push(RealPath::resolve(&path));
        }
    }
    Ok(keys)
}

fn may_hold_one_of(path: &Path, named: &[&String]) -> bool {
    let text = match files::read_text(path) {
        Ok(text) => text,
        // A key is text. A file that cannot be read for any other reason may be one.
        Err(error) => return error.io_kind() != Some(ErrorKind::InvalidData),
    };
    // The public half can be read without the passphrase.
    PrivateKey::from_openssh(text.trim()).is_ok_and(|key| {
        let public = PublicKey::from(key.public_key().key_data().clone());
        named.contains(&&public.to_string())
    })
}
