//! SSH signatures, in the form that `ssh-keygen -Y verify` checks.

use std::path::{Path, PathBuf};

use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use crate::{Error, Result, files};

/// What a signature is for. One made for one purpose counts for no other.
#[derive(Clone, Copy, Debug)]
pub enum Namespace {
    /// An evidence envelope.
    Envelope,
    /// The record of a publish.
    Record,
}

impl Namespace {
    /// The name that `ssh-keygen -n` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Envelope => "interlock",
            Self::Record => "interlock-publish",
        }
    }
}

/// A private key.
pub struct Signer {
    key: PrivateKey,
    /// Its file.
    pub path: PathBuf,
}

impl Signer {
    /// Reads an OpenSSH private key, asking for its passphrase if it has one.
    pub fn open(path: &Path, passphrase: impl FnOnce() -> Option<String>) -> Result<Self> {
        let unusable = |why: &dyn std::fmt::Display| {
            Error::Unavailable(format!("cannot use the SSH key {}: {why}", path.display()))
        };
        let text = files::read_text(path)?;
        let mut key = PrivateKey::from_openssh(text.trim())
            .map_err(|error| unusable(&format!("it is no OpenSSH private key ({error})")))?;
        if key.is_encrypted() {
            let passphrase = passphrase().ok_or_else(|| {
                unusable(&"it has a passphrase, and there is no terminal to ask on")
            })?;
            key = key
                .decrypt(passphrase)
                .map_err(|_| unusable(&"the passphrase is wrong"))?;
        }
        Ok(Self {
            key,
            path: path.into(),
        })
    }

    /// The public key, as `signed_by` names it.
    pub fn public(&self) -> String {
        public_half(&self.key)
    }

    /// An armoured signature of these bytes.
    pub fn sign(&self, namespace: Namespace, bytes: &[u8]) -> Result<String> {
        let signature = self
            .key
            .sign(namespace.name(), HashAlg::Sha512, bytes)
            .and_then(|made| made.to_pem(LineEnding::LF));
        signature.map_err(|error| {
            Error::Unavailable(format!("cannot sign with {}: {error}", self.path.display()))
        })
    }
}

/// The public key that made this armoured signature of these bytes, if it is one.
pub fn signer_of(namespace: Namespace, bytes: &[u8], signature: &str) -> Option<String> {
    let signature = SshSig::from_pem(signature.trim()).ok()?;
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(namespace.name(), bytes, &signature)
        .ok()
        .map(|()| key.to_string())
}

/// The files in a folder that hold the private half of one of these keys.
pub(crate) fn private_keys_in(folder: &Path, public: &[&String]) -> Vec<PathBuf> {
    if public.is_empty() {
        return Vec::new();
    }
    // The public half can be read without the passphrase.
    let is_wanted = |path: &PathBuf| {
        let key = files::read_text(path)
            .ok()
            .and_then(|text| PrivateKey::from_openssh(text.trim()).ok());
        key.is_some_and(|key| public.contains(&&public_half(&key)))
    };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .map(|entry| entry.path())
        .filter(|path| path.is_file() && is_wanted(path))
        .collect()
}

fn public_half(key: &PrivateKey) -> String {
    PublicKey::from(key.public_key().key_data().clone()).to_string()
}
