//! The secret behind the ledger's MACs and digests.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use interlock_host::files::{bytes_from, if_there};
use interlock_host::home::{hex, random_hex};
use crate::{Error, IoContext, Result, sys};

/// What a MAC is of, so that none can stand in for another.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Record = 1,
    Head = 2,
    Digest = 3,
}

/// A MAC key. Its file holds 64 hex digits, or at least 16 raw bytes.
#[derive(Clone)]
pub struct Key(Hmac<Sha256>);

impl Key {
    /// Reads a key file.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_if_there(path)?
            .ok_or(std::io::ErrorKind::NotFound)
            .doing("read the key", path)
    }

    pub(super) fn read_if_there(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) =
            if_there(File::open(path).and_then(bytes_from)).doing("read the key", path)?
        else {
            return Ok(None);
        };
        let mut decoded = [0; 32];
        let digits = bytes
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&bytes)
            .trim_ascii();
        let secret = base16ct::mixed::decode(digits, &mut decoded)
            .ok()
            .filter(|secret| secret.len() == 32)
            .unwrap_or(&bytes);
        if secret.len() < 16 {
            return Err(Error::Unavailable(format!(
                "{} is too short to be a key",
                path.display()
            )));
        }
        Ok(Some(Self(
            Hmac::new_from_slice(secret).expect("HMAC takes a key of any length"),
        )))
    }

    /// Makes a key file. Of racing makers one wins, and all get its key.
    pub(super) fn create(path: &Path) -> Result<Self> {
        let (secret, folder) = (
            random_hex::<32>()?,
            std::path::absolute(path)
                .doing("write", path)?
                .with_file_name(""),
        );
        sys::private_folder()
            .create(&folder)
            .doing("make", &folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder).doing("write", path)?;
        writeln!(file, "{secret}")
            .and_then(|()| file.as_file().sync_all())
            .doing("write", path)?;
        match file.persist_noclobber(path) {
            Err(failed) if failed.error.kind() != std::io::ErrorKind::AlreadyExists => {
                Err(failed).doing("write", path)
            }
            _ => Self::read(path),
        }
    }

    pub(super) fn mac(&self, purpose: Purpose, bytes: &[u8]) -> String {
        hex(&self
            .0
            .clone()
            .chain_update([purpose as u8])
            .chain_update(bytes)
            .finalize()
            .into_bytes())
    }

    /// A fingerprint from which nobody without the key can learn or test the bytes.
    pub fn digest(&self, bytes: &[u8]) -> String {
        let mut digest = self.mac(Purpose::Digest, bytes);
        digest.truncate(32);
        digest
    }
}
