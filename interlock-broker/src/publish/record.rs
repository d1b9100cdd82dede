//! The signed record of a publish, which is committed beside the change for the gate to check.

use std::path::Path;

use interlock_host::files;
use interlock_ir::{Hash, Uri, canonical};
use serde::{Deserialize, Serialize};

use super::error::PublishError;
use super::target::ReadyChange;
use crate::signing::{self, Namespace, Signer};

/// The folder of the records, from the project's root.
pub const FOLDER: &str = ".interlock/published";

const SCHEMA: &str = "interlock.publish-record.v1";

/// One change to one file. The fields are in canonical order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PublishRecord {
    /// Whether the new file is executable.
    pub executable: bool,
    /// The new bytes, or `None` if the file was removed.
    pub new_sha256: Option<Hash>,
    /// The old bytes, or `None` if the file is new.
    pub old_sha256: Option<Hash>,
    /// The file.
    pub resource_uri: Uri,
    schema: String,
    /// When it was made, which sets it apart from an earlier record of the same change.
    time: jiff::Timestamp,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Signed {
    record: PublishRecord,
    /// Over the record's canonical bytes, so that line endings in a checkout do not matter.
    signature: String,
}

impl PublishRecord {
    pub(super) fn new(uri: &Uri, old_sha256: Option<Hash>, change: &ReadyChange<'_>) -> Self {
        // The time decides nothing, so a clock that is out of range need not stop the publish.
        let time = jiff::Timestamp::try_from(std::time::SystemTime::now()).unwrap_or_default();
        Self {
            executable: change.is_executable(),
            new_sha256: change.new_hash(),
            old_sha256,
            resource_uri: uri.clone(),
            schema: SCHEMA.into(),
            time,
        }
    }

    /// The name of its file. A record counts under no other, so one that is merged cannot be added again.
    pub fn file_name(&self) -> String {
        let hash = Hash::of(canonical::to_line(self).as_bytes());
        format!("{}.json", &hash.digits()[..24])
    }

    pub(super) fn sign_and_save(self, signer: &Signer, root: &Path) -> Result<(), PublishError> {
        let signature = signer.sign(Namespace::Record, canonical::to_line(&self).as_bytes())?;
        let path = root.join(FOLDER).join(self.file_name());
        let signed = Signed {
            record: self,
            signature,
        };
        Ok(files::write(&path, canonical::to_line(&signed))?)
    }

    /// The record in a file's bytes, with the key that signed it.
    pub fn verified(bytes: &[u8]) -> Option<(Self, String)> {
        let Signed { record, signature } = serde_json::from_slice(bytes).ok()?;
        let key = signing::signer_of(
            Namespace::Record,
            canonical::to_line(&record).as_bytes(),
            &signature,
        )?;
        (record.schema == SCHEMA).then_some((record, key))
    }
}
