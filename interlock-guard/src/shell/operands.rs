//! From an argument to the paths that it names, and to what happens to them.

use std::path::{Path, PathBuf};

use interlock_host::project::normalize;
use interlock_ir::{Hazard, Operation};

use super::Shell;
use super::listing::{Listing, note_selected};
use super::markers::{UNKNOWN, is_marker};
use super::words::Field;
use crate::lower::{Certainty, Extent, Filter};

impl Shell<'_, '_> {
    /// A path as the shell would find it, if its start is known.
    pub(super) fn locate(&self, text: &str) -> Option<PathBuf> {
        match Path::new(text) {
            _ if text.is_empty() || text.starts_with(is_marker) || text.contains('\0') => None,
            path if path.has_root() => Some(path.into()),
            path => Some(self.scope.cwd.as_ref()?.join(path)),
        }
    }

    /// The words that a glob becomes.
    pub(super) fn matches(&mut self, field: &Field) -> Vec<String> {
        let folder = self.scope.cwd.clone().unwrap_or_default();
        let found = field
            .glob
            .as_ref()
            .filter(|_| self.locate(&field.text).is_some())
            .map(|glob| self.glob(&folder, glob))
            .unwrap_or_default();
        let is_relative = !Path::new(&field.text).has_root();
        let words = found.iter().map(|path| {
            path.strip_prefix(&folder)
                .ok()
                .filter(|_| is_relative)
                .unwrap_or(path)
                .to_string_lossy()
                .into()
        });
        if found.is_empty() {
            vec![field.text.clone()]
        } else {
            words.collect()
        }
    }

    /// Text from a program that expands `~` itself.
    pub(super) fn with_home(&self, text: &str) -> String {
        text.strip_prefix('~').map_or(text.into(), |rest| {
            format!("{}{rest}", self.effects.site.home.user.display())
        })
    }

    /// The paths that an argument names, or `None` if they could be anywhere.
    pub(super) fn paths(&mut self, field: &Field) -> Option<Vec<PathBuf>> {
        if let Some((listing, rest)) = self.listing(&field.text) {
            let with_rest = |path: PathBuf| PathBuf::from(format!("{}{rest}", path.display()));
            return Some(
                listing
                    .paths(self.effects)?
                    .into_iter()
                    .map(with_rest)
                    .collect(),
            );
        }
        let path = self.locate(&field.text)?;
        // What is not known may be any name.
        let glob = field
            .glob
            .clone()
            .or_else(|| (!field.is_known()).then(|| glob::Pattern::escape(&field.text)));
        let Some(glob) = glob.map(|glob| glob.replace(is_marker, "*").replace("**", "*")) else {
            return Some(vec![path]);
        };
        let mut found = self.glob(&self.scope.cwd.clone().unwrap_or_default(), &glob);
        if found.is_empty() || !field.is_known() {
            found.push(path.to_string_lossy().replace(is_marker, "_").into());
        }
        Some(found)
    }

    /// Gives the text that reading it yields.
    pub(super) fn read(&mut self, field: &Field) -> String {
        if let Some((listing, _)) = self.listing(&field.text) {
            listing.note_read(self.effects);
            return UNKNOWN.into();
        }
        let Some(paths) = self.paths(field) else {
            self.maybe_read(field);
            return UNKNOWN.into();
        };
        let text = paths
            .iter()
            .take(16)
            .map(|path| self.content(path))
            .collect();
        // A name that is not known in full is no reason to suspect each file that it could be.
        let paths = if field.is_known() {
            paths
        } else {
            paths.into_iter().next_back().into_iter().collect()
        };
        paths.into_iter().for_each(|path| self.effects.read(path));
        text
    }

    pub(super) fn read_all<'f>(&mut self, fields: impl IntoIterator<Item = &'f Field>) {
        for field in fields {
            self.read(field);
        }
    }

    pub(super) fn write_all<'f>(&mut self, fields: impl IntoIterator<Item = &'f Field>) {
        for field in fields {
            self.write(field);
        }
    }

    pub(super) fn search(&mut self, field: &Field, filter: &Filter) {
        match self.listing(&field.text) {
            Some((listing, _)) => listing.note_read(self.effects),
            None => self
                .paths(field)
                .into_iter()
                .flatten()
                .for_each(|path| self.effects.search(path, filter.clone())),
        }
    }

    pub(super) fn glance(&mut self, field: &Field) {
        if let Some(path) = self.locate(&field.text) {
            self.effects
                .path(Operation::Read, path, Extent::One, Certainty::Glance);
        }
    }

    /// A word that might be a path, or hold one after `=`, `@` or `:`.
    pub(super) fn maybe_read(&mut self, field: &Field) {
        let text = field.text.as_str();
        if text.len() > 1024 || text.contains('\n') || text.contains("://") {
            return;
        }
        let home = self.effects.site.home.user.to_string_lossy().into_owned();
        let pieces = text
            .split(['=', '@', ':', ','])
            .filter(|piece| piece.len() < text.len());
        for piece in [text].into_iter().chain(pieces).filter(|piece| {
            !piece.starts_with('-') && (!piece.contains(' ') || piece.starts_with('/'))
        }) {
            // An unknown start is often the project or the home folder.
            let spellings = match piece
                .strip_prefix(UNKNOWN)
                .or(piece.strip_prefix('~'))
                .and_then(|rest| rest.strip_prefix('/'))
            {
                Some(rest) => vec![format!("{home}/{rest}"), rest.into()],
                None if piece == text && field.glob.is_some() => self.matches(field),
                None => vec![piece.into()],
            };
            for spelling in spellings {
                self.locate(&spelling)
                    .into_iter()
                    .for_each(|path| self.effects.maybe_read(path, &spelling));
            }
        }
    }

    pub(super) fn write(&mut self, field: &Field) -> Vec<PathBuf> {
        self.change(field, Extent::One)
    }

    pub(super) fn change(&mut self, field: &Field, extent: Extent) -> Vec<PathBuf> {
        if let Some(Listing::Selected(roots)) = self.whole_listing(&field.text).as_deref() {
            note_selected(self.effects, roots, Operation::Write, Certainty::Sure);
            return Vec::new();
        }
        let mut paths = self.paths(field).unwrap_or_default();
        if !field.is_known() && self.listing(&field.text).is_none() {
            paths.drain(..paths.len().saturating_sub(1));
        }
        paths.iter().for_each(|path| {
            self.effects.path(
                Operation::Write,
                path.clone(),
                extent.clone(),
                Certainty::Sure,
            )
        });
        paths
    }

    pub(super) fn delete(&mut self, field: &Field, is_recursive: bool) {
        if field.text.is_empty() {
            return;
        }
        let Some(paths) = self.paths(field) else {
            return self.effects.hazard(Hazard::UnresolvedTarget);
        };
        let text = field.text.trim_end_matches('/');
        let (folder, name) = match text.rsplit_once('/') {
            Some(("", name)) => ("/", name),
            Some(parts) => parts,
            None => (".", text),
        };
        // `folder/*` and `folder/$unknown` may empty the folder.
        let is_everything = !name.is_empty()
            && name
                .chars()
                .all(|c| c == '*' && field.glob.is_some() || is_marker(c))
            && self.listing(&field.text).is_none();
        if is_everything && is_recursive {
            self.locate(folder)
                .inspect(|folder| self.effects.note_destruction(&folder.join("."), true));
            if let Some(earlier) = self.scope.left_behind.clone().filter(|_| folder == ".") {
                self.effects.note_destruction(&earlier, true);
            }
        }
        paths
            .into_iter()
            .for_each(|path| self.effects.delete(path, is_recursive));
    }

    /// Whether a path is a folder now, or will be once the call gets this far.
    pub(super) fn is_folder(&self, path: &Path) -> bool {
        path.is_dir() || self.made.contains(&normalize(path))
    }

    pub(super) fn make_folder(&mut self, path: &Path) {
        self.made
            .extend(normalize(path).ancestors().map(Path::to_owned));
    }

    pub(super) fn change_directory(&mut self, target: &Field) {
        let path = self
            .paths(target)
            .and_then(|paths| paths.into_iter().next_back());
        let may_fail =
            !self.scope.exits_on_error && path.as_ref().is_some_and(|path| !self.is_folder(path));
        let earlier = self.variable("PWD");
        self.scope.variables.insert("OLDPWD".into(), earlier);
        let earlier = std::mem::replace(&mut self.scope.cwd, path.map(|path| normalize(&path)));
        self.scope.left_behind = earlier.filter(|_| may_fail);
    }
}
