//! The texts with secrets that a script has come upon, each under its marker.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::markers::EXPOSURES;
use crate::effects::{Exposure, SecretFinder};

pub(super) struct Tracer<'f> {
    pub find: SecretFinder<'f>,
    /// Whether the script runs on another host, whose files cannot be looked at.
    pub is_elsewhere: bool,
    /// The markers of the files that have been looked at. One with no secret has none.
    pub files: FxHashMap<PathBuf, String>,
    /// What a command on another host has just printed.
    pub from_elsewhere: Vec<Exposure>,
    /// What has reached the transcript.
    pub shown: Vec<Exposure>,
    marked: Vec<Exposure>,
}

impl<'f> Tracer<'f> {
    pub(super) fn new(find: SecretFinder<'f>) -> Self {
        Self {
            find,
            is_elsewhere: false,
            files: FxHashMap::default(),
            from_elsewhere: Vec::new(),
            shown: Vec::new(),
            marked: Vec::new(),
        }
    }

    pub(super) fn for_another_host(&self) -> Self {
        Self {
            is_elsewhere: true,
            ..Self::new(self.find)
        }
    }

    /// The character that stands for an exposure from now on, unless none is left.
    pub(super) fn mark(&mut self, exposure: Exposure) -> Option<char> {
        let marker = EXPOSURES.clone().nth(self.marked.len())?;
        self.marked.push(exposure);
        Some(marker)
    }

    /// The exposures whose markers are in a text, each once.
    pub(super) fn in_text(&self, text: &str) -> Vec<Exposure> {
        let mut numbers = Vec::new();
        for marker in text.chars().filter(|c| EXPOSURES.contains(c)) {
            numbers.push(marker as usize - *EXPOSURES.start() as usize);
        }
        numbers.sort_unstable();
        numbers.dedup();
        let known = numbers
            .into_iter()
            .filter_map(|number| self.marked.get(number));
        known.cloned().collect()
    }
}
