//! What a restore would do to one file as it is now.

use std::fmt;

use interlock_store::checkpoints::{
    CheckpointError, Checkpoints, FileAction, RestorePlan, Version,
};

/// How a file's saved version differs from the present one.
pub enum Difference {
    /// There was no such file.
    Removed,
    /// It was a symlink, to this.
    Link(String),
    /// The bytes are the same.
    Mode,
    /// It is gone now, and was empty.
    Empty,
    /// One of the two is no text.
    Binary,
    /// Both are text. Neither is masked.
    Text {
        /// It is empty if the file is gone.
        now: String,
        /// What would be written.
        saved: String,
    },
}

impl Difference {
    /// Reads both versions and compares them.
    pub fn of(
        store: &Checkpoints,
        plan: &RestorePlan,
        action: &FileAction,
    ) -> Result<Self, CheckpointError> {
        match &action.version {
            None => return Ok(Self::Removed),
            Some(Version::Link { target }) => {
                return Ok(Self::Link(String::from_utf8_lossy(target).into()));
            }
            Some(_) => {}
        }
        let [now, saved] = store.preview(plan, action)?;
        if now == saved {
            return Ok(Self::Mode);
        }
        let texts = [now, saved].map(|bytes| String::from_utf8(bytes.unwrap_or_default()));
        Ok(match texts {
            [Ok(now), Ok(saved)] if now == saved => Self::Empty,
            [Ok(now), Ok(saved)] => Self::Text { now, saved },
            _ => Self::Binary,
        })
    }
}

/// A clause that tells nothing of the content.
impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Removed => f.write_str("it is removed"),
            Self::Link(target) => write!(f, "it becomes a link to `{target}`"),
            Self::Mode => f.write_str("its mode differs"),
            Self::Empty => f.write_str("it comes back empty"),
            Self::Binary => f.write_str("its binary content differs"),
            Self::Text { .. } => f.write_str("its text differs"),
        }
    }
}
