//! Follows secrets from files, variables and programs to a script's output.
//!
//! This is a pass of its own, made only where output cannot be masked. So its markers cannot change
//! what the script is otherwise taken to do. Outside that pass, each function here does nothing.

use std::path::{Path, PathBuf};

use interlock_ir::Hazard;

use super::field::Field;
use super::listing::Listing;
use super::markers::UNKNOWN;
use super::state::Shell;
use super::tracer::Tracer;
use crate::effects::{
    Effects, Exposure, Filter, SecretFinder, Source, files_to_check, searched_files,
};

/// Follows a script, and gives what it exposes. Of its other effects, only a limit is noted.
pub(super) fn trace(
    effects: &mut Effects<'_>,
    dir: PathBuf,
    find: SecretFinder<'_>,
    follow: impl FnOnce(&mut Shell<'_, '_>),
) -> Vec<Exposure> {
    let mut unused = Effects::new(effects.site, effects.gate());
    let mut shell = Shell::new(&mut unused, dir);
    shell.tracer = Some(Tracer::new(find));
    follow(&mut shell);
    if shell.has_reached_limit {
        effects.hazard(Hazard::UnreadableCommand);
    }
    shell.tracer.map_or_else(Vec::new, |tracer| tracer.shown)
}

fn is_environment(path: &Path) -> bool {
    path.starts_with("/proc") && path.ends_with("environ")
}

/// Whether a file that cannot be looked at is named like one that holds secrets.
fn is_named_as_secret(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_template = [".example", ".sample", ".template"]
        .iter()
        .any(|end| name.ends_with(end));
    let is_secret = name.starts_with(".env")
        || [".env", ".key", "credentials", "id_rsa", "id_ed25519"]
            .iter()
            .any(|end| name.ends_with(end))
        || path.contains("/run/secrets/");
    is_secret && !is_template
}

impl Shell<'_, '_> {
    /// The text that stands for those of these exposures that still hold a secret.
    pub(super) fn mark(&mut self, exposures: impl IntoIterator<Item = Exposure>) -> String {
        let mut markers = String::new();
        for exposure in exposures.into_iter().filter(Exposure::holds_secret) {
            self.spend(exposure.line_count() / 256);
            match self
                .tracer
                .as_mut()
                .and_then(|tracer| tracer.mark(exposure))
            {
                Some(marker) => markers.push(marker),
                None => self.note_limit(),
            }
        }
        markers
    }

    /// Notes the secrets in text that reaches the transcript. One is enough to stop the call.
    pub(super) fn show(&mut self, text: &str) {
        if let Some(tracer) = &mut self.tracer
            && tracer.shown.is_empty()
        {
            tracer.shown = tracer.in_text(text);
        }
    }

    /// The values that a variable may have, with a marker if the script has inherited a secret in it.
    pub(super) fn traced_variable(&mut self, name: &str) -> Vec<String> {
        let values = self.variable(name);
        if let Some(tracer) = &self.tracer
            && !self.scope.variables.contains_key(name)
            && values == [UNKNOWN.to_string()]
            && let Some(exposure) = Exposure::variable(name, tracer.find)
        {
            return vec![self.mark([exposure])];
        }
        values
    }

    /// The marker of a file on disk, if it holds a secret.
    pub(super) fn trace_file(&mut self, path: &Path) -> String {
        let Some(tracer) = &self.tracer else {
            return String::new();
        };
        if let Some(marker) = tracer.files.get(path) {
            return marker.clone();
        }
        let exposure = if is_environment(path) {
            Some(Exposure::environment(tracer.find))
        } else if tracer.is_elsewhere {
            return self.trace_by_name(&path.to_string_lossy());
        } else {
            self.effects.gate().exposure(path, tracer.find)
        };
        let marker = self.mark(exposure);
        if let Some(tracer) = &mut self.tracer {
            tracer.files.insert(path.into(), marker.clone());
        }
        marker
    }

    /// The marker of a file whose place is not known, if its name is that of a secret.
    pub(super) fn trace_by_name(&mut self, written: &str) -> String {
        if self.tracer.is_none() || !is_named_as_secret(written) {
            return String::new();
        }
        let name = written.rsplit('/').next().unwrap_or(written);
        self.mark([Exposure::opaque(Source::UncheckedFile(name.into()))])
    }

    /// The markers of the files that a search of these paths reads.
    pub(super) fn trace_search(&mut self, roots: &[Field], filter: &Filter) -> String {
        let mut markers = String::new();
        if self
            .tracer
            .as_ref()
            .is_none_or(|tracer| tracer.is_elsewhere)
        {
            return markers;
        }
        for root in roots {
            if let Some((listing, _)) = self.listing(&root.text) {
                markers += &self.trace_listing(&listing);
                continue;
            }
            for path in self.paths(root).into_iter().flatten() {
                markers += &match searched_files(self.effects.site, &path, filter) {
                    Ok(files) => self.trace_files(&files),
                    Err(_) => self.mark([Exposure::opaque(Source::UncheckedFile(path))]),
                };
            }
        }
        markers
    }

    /// The markers of the files in a list.
    pub(super) fn trace_listing(&mut self, listing: &Listing) -> String {
        if self
            .tracer
            .as_ref()
            .is_none_or(|tracer| tracer.is_elsewhere)
        {
            return String::new();
        }
        match listing.files_read(self.effects) {
            Ok(files) => self.trace_files(&files_to_check(files)),
            Err(_) => self.mark([Exposure::opaque(Source::UncheckedFile(
                "a listed file".into(),
            ))]),
        }
    }

    fn trace_files(&mut self, files: &[PathBuf]) -> String {
        files.iter().map(|file| self.trace_file(file)).collect()
    }
}
