//! The name of a git object.

use std::fmt;

use git2::{ObjectType, Oid};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The id of a git object, in either hash. Reading or comparing one does not start libgit2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(Digest);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Digest {
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

impl ObjectId {
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let digest = bytes
            .try_into()
            .map(Digest::Sha1)
            .or_else(|_| bytes.try_into().map(Digest::Sha256));
        digest.ok().map(Self)
    }

    /// The id with these hexadecimal digits, in either case.
    pub fn from_hex(digits: &[u8]) -> Option<Self> {
        Self::from_bytes(base16ct::mixed::decode(digits, &mut [0; 32]).ok()?)
    }

    fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Digest::Sha1(bytes) => bytes,
            Digest::Sha256(bytes) => bytes,
        }
    }

    pub(super) fn oid(self) -> Oid {
        Oid::from_bytes(self.as_bytes()).expect("it has the length of one of git's hashes")
    }

    /// Whether it is the id of a file with exactly these bytes.
    pub fn is_id_of_blob(self, bytes: &[u8]) -> bool {
        let oid = self.oid();
        Oid::hash_object_ext(ObjectType::Blob, bytes, oid.object_format())
            .is_ok_and(|found| found == oid)
    }
}

impl From<Oid> for ObjectId {
    fn from(oid: Oid) -> Self {
        Self::from_bytes(oid.as_bytes()).expect("git has two hashes")
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}", base16ct::HexDisplay(self.as_bytes()))
    }
}

impl Serialize for ObjectId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() {
            serializer.collect_str(self)
        } else {
            serializer.serialize_bytes(self.as_bytes())
        }
    }
}

impl<'de> Deserialize<'de> for ObjectId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = if deserializer.is_human_readable() {
            let bytes = base16ct::lower::decode_vec(String::deserialize(deserializer)?);
            bytes.ok().as_deref().and_then(Self::from_bytes)
        } else {
            Self::from_bytes(<&[u8]>::deserialize(deserializer)?)
        };
        id.ok_or_else(|| D::Error::custom("that is no id of a git object"))
    }
}
