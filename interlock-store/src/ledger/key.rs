//! The secret behind the ledger's MACs and digests.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use interlock_host::files::{IoContext, bytes_from, if_there};
use interlock_host::random::random_hex;
use interlock_host::sys;
use sha2::Sha256;

use super::error::LedgerError;

const SECRET_BYTES: usize = 32;
const MIN_SECRET_BYTES: usize = 16;
const DIGEST_DIGITS: usize = 32;

/// What a MAC is of, so that one made for one purpose is useless for another.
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
    pub fn read(path: &Path) -> Result<Self, LedgerError> {
        let key = Self::read_if_there(path)?.ok_or(io::ErrorKind::NotFound);
        Ok(key.doing("read the key", path)?)
    }

    /// As [`Self::read`], with `None` for a file that does not exist.
    pub fn read_if_there(path: &Path) -> Result<Option<Self>, LedgerError> {
        let read = if_there(File::open(path).and_then(bytes_from));
        let Some(bytes) = read.doing("read the key", path)? else {
            return Ok(None);
        };
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let mut decoded = [0; SECRET_BYTES];
        let secret = match base16ct::mixed::decode(text.trim_ascii(), &mut decoded) {
            Ok(secret) if secret.len() == SECRET_BYTES => secret,
            _ => &bytes,
        };
        if secret.len() < MIN_SECRET_BYTES {
            return Err(LedgerError::KeyTooShort { path: path.into() });
        }
        let hmac = Hmac::new_from_slice(secret).expect("HMAC takes a key of any length");
        Ok(Some(Self(hmac)))
    }

    /// Makes a key file. If several processes race to make it, all get the winner's key.
    pub(super) fn create(path: &Path) -> Result<Self, LedgerError> {
        let secret = random_hex::<SECRET_BYTES>()?;
        let absolute = std::path::absolute(path).doing("write", path)?;
        let dir = absolute.with_file_name("");
        sys::private_dir().create(&dir).doing("make", &dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir).doing("write", path)?;
        writeln!(file, "{secret}").doing("write", path)?;
        file.as_file().sync_all().doing("write", path)?;
        match file.persist_noclobber(path) {
            Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => {}
            persisted => drop(persisted.doing("write", path)?),
        }
        Self::read(path)
    }

    pub(super) fn mac(&self, purpose: Purpose, bytes: &[u8]) -> String {
        let mut hmac = self.0.clone();
        hmac.update(&[purpose as u8]);
        hmac.update(bytes);
        base16ct::lower::encode_string(&hmac.finalize().into_bytes())
    }

    /// A fingerprint from which nobody without the key can learn or test the bytes.
    pub fn digest(&self, bytes: &[u8]) -> String {
        let mut digest = self.mac(Purpose::Digest, bytes);
        digest.truncate(DIGEST_DIGITS);
        digest
    }
}
