//! What a confined command reads in the place of a hidden file that programs load.
//!
//! A stand-in is written anew from keys and values that have passed a test. No other byte of the
//! hidden file gets into it.

#[cfg(target_os = "linux")]
mod content;
mod dotenv;
#[cfg(target_os = "linux")]
mod files;
mod npmrc;
#[cfg(test)]
mod tests;
mod value;

use std::path::Path;

#[cfg(target_os = "linux")]
pub(crate) use self::files::StandIns;

/// Names such as `.env.json` are of another format.
const OTHER_ENDINGS: &str = "age asc enc gpg js json php py rb swp toml ts xml yaml yml";

/// A kind of file that can have a stand-in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Dotenv,
    Npmrc,
}

impl Format {
    /// The format that a file's name stands for.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        if name == ".npmrc" {
            return Some(Self::Npmrc);
        }
        let starts_with = |start| {
            let rest = name.strip_prefix(start);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_']))
        };
        let (_, ending) = name.rsplit_once('.')?;
        let is_dotenv = ending == "env"
            || [".env", ".flaskenv", ".dev.vars"]
                .into_iter()
                .any(starts_with);
        let is_other = OTHER_ENDINGS.split(' ').any(|other| other == ending);
        (is_dotenv && !is_other).then_some(Self::Dotenv)
    }

    /// The stand-in for a file with this text.
    fn mask(self, text: &str) -> String {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        match self {
            Self::Dotenv => dotenv::mask(&text),
            Self::Npmrc => npmrc::mask(&text),
        }
    }
}
