//! SSH signatures, in the form that `ssh-keygen -Y verify` checks.

use std::path::{Path, PathBuf};

use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

use crate::files::{self, FileError};

/// Why a key cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SigningError {
    /// Its file cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// The file holds something else.
    #[error("cannot use the SSH key {}: it is no OpenSSH private key ({detail})", path.display())]
    NotAKey {
        /// The file.
        path: PathBuf,
        /// What the parser said.
        detail: String,
    },
    /// Nobody gave its passphrase.
    #[error("cannot use the SSH key {}: it has a passphrase, and there is no terminal to ask on", .0.display())]
    NoPassphrase(PathBuf),
    /// The passphrase does not decrypt it.
    #[error("cannot use the SSH key {}: the passphrase is wrong", .0.display())]
    WrongPassphrase(PathBuf),
    /// It made no signature, as with a key that is kept on a hardware token.
    #[error("cannot sign with {}: {detail}", path.display())]
    CannotSign {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        detail: String,
    },
}

/// What a signature is for. One made for one purpose counts for no other.
#[derive(Clone, Copy, Debug)]
pub enum Namespace {
    /// An evidence envelope.
    Envelope,
    /// The record of a publish.
    Record,
    /// A version of a project's policy.
    Policy,
}

impl Namespace {
    /// The name that `ssh-keygen -n` takes.
    pub fn name(self) -> &'static str {
        match self {
            Self::Envelope => "interlock",
            Self::Record => "interlock-publish",
            Self::Policy => "interlock-policy",
        }
    }
}

/// A private key.
pub struct Signer {
    key: PrivateKey,
    path: PathBuf,
}

impl Signer {
    /// Reads an OpenSSH private key, asking for its passphrase if it has one.
    pub fn open(
        path: &Path,
        passphrase: impl FnOnce() -> Option<String>,
    ) -> Result<Self, SigningError> {
        let text = files::read_text(path)?;
        let mut key =
            PrivateKey::from_openssh(text.trim()).map_err(|error| SigningError::NotAKey {
                path: path.into(),
                detail: error.to_string(),
            })?;
        if key.is_encrypted() {
            let passphrase = passphrase().ok_or_else(|| SigningError::NoPassphrase(path.into()))?;
            key = key
                .decrypt(passphrase)
                .map_err(|_| SigningError::WrongPassphrase(path.into()))?;
        }
        Ok(Self {
            key,
            path: path.into(),
        })
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The public key, as `signed_by` names it.
    pub fn public(&self) -> String {
        // This leaves the key's comment out.
        PublicKey::from(self.key.public_key().key_data().clone()).to_string()
    }

    /// An armoured signature of these bytes.
    pub fn sign(&self, namespace: Namespace, bytes: &[u8]) -> Result<String, SigningError> {
        self.key
            .sign(namespace.name(), HashAlg::Sha512, bytes)
            .and_then(|signature| signature.to_pem(LineEnding::LF))
            .map_err(|error| SigningError::CannotSign {
                path: self.path.clone(),
                detail: error.to_string(),
            })
    }
}

/// The public key that made this armoured signature of these bytes, if it is one.
pub fn signer_of(namespace: Namespace, bytes: &[u8], signature: &str) -> Option<String> {
    let signature = SshSig::from_pem(signature.trim()).ok()?;
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(namespace.name(), bytes, &signature).ok()?;
    Some(key.to_string())
}

/// A line of a `.pub` file in the form that [`signer_of`] gives, if it holds a key.
pub fn public_key(line: &str) -> Option<String> {
    let key = PublicKey::from_openssh(line.trim()).ok()?;
    Some(PublicKey::from(key.key_data().clone()).to_string())
}

/// What `ssh-keygen -l` calls a public key.
pub fn fingerprint(key: &str) -> String {
    match PublicKey::from_openssh(key) {
        Ok(key) => key.fingerprint(HashAlg::Sha256).to_string(),
        Err(_) => key.into(),
    }
}
