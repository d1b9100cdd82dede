//! Learns the real secrets, anew for each result or command. None is ever written anywhere.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;
use std::{env, fmt};

use interlock_host::files::{FileError, IoContext};
use interlock_host::paths::RealPath;
use interlock_host::secrets::looks::is_generated;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::encoding::Decoded;
use super::formats::secrets_in;
use super::kept::Kept;
use super::search::{if_within_reach, secret_files};
use super::values::{Origin, Values};
use crate::detect::secrets::KnownValues;
use crate::gate::{Subject, is_open_at};

const MAX_FILES: usize = 128;
const MAX_FILE_BYTES: u64 = 128 << 10;
const MAX_TOTAL_BYTES: usize = 1 << 20;
const MAX_VALUES: usize = 4_096;
const TEMPLATE_ENDINGS: [&str; 4] = ["example", "sample", "template", "dist"];

/// The variables that an agent runs with. A server is sent them, since its own are others.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Environment(pub(super) Vec<(String, String)>);

impl Environment {
    /// Those of this process.
    pub fn of_process() -> Self {
        let mut variables = Vec::new();
        for (name, value) in env::vars_os() {
            if value.len() >= KnownValues::MIN_BYTES {
                variables.push((
                    name.to_string_lossy().into(),
                    value.to_string_lossy().into(),
                ));
            }
        }
        Self(variables)
    }

    /// The values that are secrets, each with its kind.
    pub(super) fn secrets(&self) -> Vec<(String, String)> {
        let mut variables = Values::new(Origin::Environment);
        for (name, value) in &self.0 {
            variables.add(name, value);
        }
        variables.into_secrets()
    }

    /// Each name, with its value.
    pub(crate) fn variables(&self) -> &[(String, String)] {
        &self.0
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.0.iter().map(|(name, _)| name))
            .finish()
    }
}

/// The secrets in an environment, and in the files that the policies keep from the actor.
pub(crate) fn learn(
    subject: Subject<'_>,
    environment: &Environment,
) -> Result<KnownValues, FileError> {
    let mut learnt = Vec::new();
    let mut from_environment = environment.secrets();

    let files = secret_files(subject.site, &Kept::new(subject), SystemTime::now())?;
    let mut total_bytes = 0;
    for file in files.iter().take(MAX_FILES) {
        let Some(decoded) = read(subject, file)? else {
            continue;
        };
        let mut secrets = secrets_in(file, &decoded.text);
        if secrets.iter().any(|(value, _)| !is_generated(value)) {
            let defaults = defaults_beside(subject, file)?;
            for list in [&mut secrets, &mut from_environment] {
                list.retain(|(value, _)| !defaults.contains(value));
            }
        }
        for (value, kind) in secrets {
            for spelling in decoded.as_saved(&value) {
                learnt.push((spelling, kind.clone()));
            }
            learnt.push((value.into_bytes(), kind));
        }
        total_bytes += decoded.text.len();
        if total_bytes > MAX_TOTAL_BYTES {
            break;
        }
    }
    let from_environment = from_environment
        .into_iter()
        .map(|(value, kind)| (value.into_bytes(), kind));
    let mut distinct = FxHashSet::default();
    let values = from_environment
        .chain(learnt)
        .filter(|(value, _)| distinct.insert(value.clone()));
    Ok(KnownValues::new(values.take(MAX_VALUES)))
}

/// The values that a dotenv file's templates set. One that looks generated is no default, but a leak.
fn defaults_beside(subject: Subject<'_>, file: &Path) -> Result<Vec<String>, FileError> {
    let mut defaults = Vec::new();
    if !file
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
    {
        return Ok(defaults);
    }
    for ending in TEMPLATE_ENDINGS {
        let template = file.with_file_name(format!(".env.{ending}"));
        if template != file
            && let Some(decoded) = read(subject, &template)?
        {
            let values = secrets_in(&template, &decoded.text).into_iter();
            defaults.extend(
                values
                    .map(|(value, _)| value)
                    .filter(|value| !is_generated(value)),
            );
        }
    }
    Ok(defaults)
}

/// The start of a text file, unless a sandbox hides it.
///
/// A sandbox may send the broker any number of made-up results. Were they masked by a hidden value,
/// the answers would confirm guesses, and the time that they take would show how near a guess came.
fn read(subject: Subject<'_>, file: &Path) -> Result<Option<Decoded>, FileError> {
    let real = subject.hidden.map(|_| RealPath::resolve(file));
    // Opening a pipe would wait for a writer, and some password managers serve `.env` through one.
    if real.as_ref().is_some_and(|real| subject.is_hidden(real)) || !file.is_file() {
        return Ok(None);
    }
    let Some(opened) = if_within_reach(File::open(file)).doing("read", file)? else {
        return Ok(None);
    };
    if real.is_some_and(|real| !is_open_at(&opened, &real)) {
        return Ok(None);
    }
    let mut bytes = Vec::with_capacity(4 << 10);
    opened
        .take(MAX_FILE_BYTES)
        .read_to_end(&mut bytes)
        .doing("read", file)?;
    if bytes.len() as u64 == MAX_FILE_BYTES {
        // The last line may be cut in a character, or in a value.
        bytes.truncate(memchr::memrchr(b'\n', &bytes).unwrap_or(bytes.len()));
    }
    let decoded = Decoded::new(&bytes);
    Ok((!decoded.text.contains('\0')).then_some(decoded))
}
