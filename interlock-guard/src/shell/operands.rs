//! From an argument to the paths that it names, and to what happens to them.

use std::path::{Component, Path, PathBuf};

use interlock_host::paths::normalize;
use interlock_ir::{Hazard, Operation};
use interlock_shell::WriteMode;

use super::field::Field;
use super::listing::{Listing, note_selected};
use super::markers::{ON_DISK, UNKNOWN, is_marker, widen_glob};
use super::state::Shell;
use crate::effects::{Certainty, Extent, Filter, Recursion};

/// No system opens a longer path.
const MAX_PATH_BYTES: usize = 4_096;

impl Shell<'_, '_> {
    /// A path as the shell would find it, if its start is known.
    pub(super) fn locate(&self, text: &str) -> Option<PathBuf> {
        match Path::new(text) {
            _ if text.is_empty() || text.starts_with(is_marker) || text.contains('\0') => None,
            path if path.has_root() => Some(path.into()),
            path => Some(self.scope.cwd.as_ref()?.join(path)),
        }
    }

    /// Text from a program that expands `~` itself.
    pub(super) fn with_home(&self, text: &str) -> String {
        match text.strip_prefix('~') {
            Some(rest) => format!("{}{rest}", self.effects.site.home.user.display()),
            None => text.into(),
        }
    }

    /// The paths that a glob matches. One that is relative needs a working directory.
    fn glob(&mut self, glob: &str) -> Vec<PathBuf> {
        let mut found = vec![self.scope.cwd.clone().unwrap_or_default()];
        for part in Path::new(glob).components() {
            let name = part.as_os_str().to_string_lossy();
            if matches!(part, Component::Normal(_))
                && name.contains(['*', '?', '['])
                && let Ok(pattern) = glob::Pattern::new(&name.replace("[^", "[!"))
            {
                found = self.entries_matching(&found, &pattern);
            } else {
                for path in &mut found {
                    path.push(part);
                }
            }
        }
        if glob.ends_with('/') {
            found.retain(|path| path.is_dir());
        } else {
            found.retain(|path| path.symlink_metadata().is_ok());
        }
        found.sort_unstable();
        found
    }

    fn entries_matching(&mut self, dirs: &[PathBuf], pattern: &glob::Pattern) -> Vec<PathBuf> {
        let options = glob::MatchOptions {
            require_literal_leading_dot: true,
            ..glob::MatchOptions::new()
        };
        let mut found = Vec::new();
        // What cannot be listed gives the real shell no matches either.
        for entry in dirs.iter().flat_map(std::fs::read_dir).flatten().flatten() {
            if !self.spend(1) {
                break;
            }
            if pattern.matches_with(&entry.file_name().to_string_lossy(), options) {
                found.push(entry.path());
            }
        }
        found
    }

    /// The words that a glob becomes. There is always at least one.
    pub(super) fn matches(&mut self, field: &Field) -> Vec<String> {
        let found = match &field.glob {
            Some(glob) if self.locate(&field.text).is_some() => self.glob(glob),
            _ => Vec::new(),
        };
        if found.is_empty() {
            return vec![field.text.clone()];
        }
        let start = match &self.scope.cwd {
            Some(cwd) if !Path::new(&field.text).has_root() => cwd,
            _ => Path::new(""),
        };
        let as_written = |path: &PathBuf| {
            path.strip_prefix(start)
                .unwrap_or(path)
                .to_string_lossy()
                .into()
        };
        found.iter().map(as_written).collect()
    }

    pub(super) fn match_all(&mut self, fields: &[Field]) -> Vec<String> {
        fields
            .iter()
            .flat_map(|field| self.matches(field))
            .collect()
    }

    /// The paths that an argument names, or `None` if they could be anywhere.
    ///
    /// Where part of the argument is not known, the last path is a placeholder with `_` for that part.
    pub(super) fn paths(&mut self, field: &Field) -> Option<Vec<PathBuf>> {
        if let Some((listing, rest)) = self.listing(&field.text) {
            let mut paths = listing.paths(self.effects)?;
            for path in &mut paths {
                path.as_mut_os_string().push(rest);
            }
            return Some(paths);
        }
        let path = self.locate(&field.text)?;
        // If the last `cd` has failed, the path is in another folder.
        self.effects.trusts_absence &= self.scope.left_behind.is_none();
        let glob = match &field.glob {
            Some(glob) => glob.clone(),
            None if field.is_known() => return Some(vec![path]),
            None => glob::Pattern::escape(&field.text),
        };
        let mut found = self.glob(&widen_glob(&glob));
        self.effects.trusts_absence &= field.is_known();
        if found.is_empty() || !field.is_known() {
            found.push(path.to_string_lossy().replace(is_marker, "_").into());
        }
        Some(found)
    }

    /// The path that an argument names, where a program takes only one.
    pub(super) fn last_path(&mut self, field: &Field) -> Option<PathBuf> {
        self.paths(field)?.pop()
    }

    /// Gives the text that reading it yields.
    pub(super) fn read(&mut self, field: &Field) -> String {
        if let Some((listing, _)) = self.listing(&field.text) {
            listing.note_read(self.effects);
            return format!("{UNKNOWN}{}", self.trace_listing(&listing));
        }
        let Some(paths) = self.paths(field) else {
            self.maybe_read(field);
            return format!("{UNKNOWN}{}", self.trace_by_name(&field.text));
        };
        let mut text = String::new();
        for (at, path) in paths.iter().enumerate() {
            // A name that is not known in full is no reason to suspect each file that it could be.
            if field.is_known() || at + 1 == paths.len() {
                self.note_read(path.clone());
            }
            let mut content = self.text_of(path);
            if content.starts_with(ON_DISK) {
                self.read_from_disk.push(path.clone());
                content += &self.trace_file(path);
            }
            if self.spend(content.len() / 1024) {
                text += &content;
            }
        }
        text
    }

    pub(super) fn read_all<'f>(&mut self, fields: impl IntoIterator<Item = &'f Field>) {
        for field in fields {
            self.read(field);
        }
    }

    /// Notes a search of each path. One whose start is not known passes, as any such read does.
    pub(super) fn search_all<'f>(
        &mut self,
        fields: impl IntoIterator<Item = &'f Field>,
        filter: &Filter,
    ) {
        for field in fields {
            if let Some((listing, _)) = self.listing(&field.text) {
                listing.note_read(self.effects);
            } else if let Some(paths) = self.paths(field) {
                for path in paths {
                    if self.held.is_some() && path.is_file() {
                        self.note_read(path);
                    } else {
                        self.effects.search(path, filter.clone());
                    }
                }
            }
        }
    }

    /// Notes that only the names of these paths are looked at.
    pub(super) fn glance_all<'f>(&mut self, fields: impl IntoIterator<Item = &'f Field>) {
        for field in fields {
            if let Some(path) = self.locate(&field.text) {
                self.effects
                    .path(Operation::Read, path, Extent::One, Certainty::Glance);
            }
        }
    }

    /// Notes a word that might be a path, or hold one after `=`, `@`, `:` or `,`.
    pub(super) fn maybe_read(&mut self, field: &Field) {
        let text = field.text.as_str();
        if text.contains('\n') || text.contains("://") {
            return;
        }
        self.maybe_read_piece(field);
        let pieces: Vec<_> = text.split(['=', '@', ':', ',']).collect();
        if pieces.len() > 1 && self.spend(pieces.len() / 16) {
            for piece in pieces {
                self.maybe_read_piece(&Field::literal(piece));
            }
        }
    }

    fn maybe_read_piece(&mut self, piece: &Field) {
        let text = piece.text.as_str();
        let is_prose = text.contains(' ') && !text.starts_with('/');
        if is_prose || text.starts_with('-') || text.len() > MAX_PATH_BYTES {
            return;
        }
        let after_start = text.strip_prefix([UNKNOWN, '~']);
        let spellings = match after_start.and_then(|rest| rest.strip_prefix('/')) {
            // An unknown start is often the project or the home folder.
            Some(rest) => vec![self.with_home(&format!("~/{rest}")), rest.into()],
            None => self.matches(piece),
        };
        for spelling in spellings {
            match self.locate(&spelling) {
                Some(path) if self.is_spelt_out(&path) => {
                    self.effects.read_no_values(path, Certainty::Maybe);
                }
                Some(path) => self.effects.maybe_read(path, &spelling),
                None => {}
            }
        }
    }

    pub(super) fn maybe_read_all<'f>(&mut self, fields: impl IntoIterator<Item = &'f Field>) {
        for field in fields {
            self.maybe_read(field);
        }
    }

    pub(super) fn write(&mut self, field: &Field) -> Vec<PathBuf> {
        self.change(field, Extent::One)
    }

    pub(super) fn write_all<'f>(&mut self, fields: impl IntoIterator<Item = &'f Field>) {
        for field in fields {
            self.write(field);
        }
    }

    /// Notes a write whose text is known, and remembers that text.
    pub(super) fn write_text(&mut self, field: &Field, text: &str, mode: WriteMode) {
        for path in self.write(field) {
            self.store(path, text, mode);
        }
    }

    /// Notes a write, and gives the paths that are known to be written.
    pub(super) fn change(&mut self, field: &Field, extent: Extent) -> Vec<PathBuf> {
        if let Some(Listing::Selected(roots)) = self.whole_listing(&field.text).as_deref() {
            note_selected(self.effects, roots, Operation::Write, Certainty::Sure);
            return Vec::new();
        }
        // A write to `"$FILE"` is too common to ask about. Only a delete of it is.
        let Some(mut paths) = self.paths(field) else {
            return Vec::new();
        };
        if !field.is_known() && self.listing(&field.text).is_none() {
            paths.drain(..paths.len().saturating_sub(1));
        }
        for path in &paths {
            self.effects.path(
                Operation::Write,
                path.clone(),
                extent.clone(),
                Certainty::Sure,
            );
        }
        paths
    }

    pub(super) fn delete(&mut self, field: &Field, recursion: Recursion) {
        if field.text.is_empty() {
            return;
        }
        let Some(paths) = self.paths(field) else {
            return self.effects.hazard(Hazard::UnresolvedTarget);
        };
        if matches!(recursion, Recursion::Recursive) && self.listing(&field.text).is_none() {
            self.note_emptied_dir(field);
        }
        for path in paths {
            self.effects.delete(path, recursion);
        }
    }

    pub(super) fn delete_all<'f>(
        &mut self,
        fields: impl IntoIterator<Item = &'f Field>,
        recursion: Recursion,
    ) {
        for field in fields {
            self.delete(field, recursion);
        }
    }

    /// A recursive delete of `dir/*` or `dir/$unknown` may empty the folder.
    fn note_emptied_dir(&mut self, field: &Field) {
        let text = field.text.trim_end_matches('/');
        let (dir, name) = match text.rsplit_once('/') {
            Some(("", name)) => ("/", name),
            Some(parts) => parts,
            None => (".", text),
        };
        let matches_anything = |c| c == '*' && field.glob.is_some() || is_marker(c);
        if name.is_empty() || !name.chars().all(matches_anything) {
            return;
        }
        if let Some(path) = self.locate(dir) {
            self.effects
                .note_destruction(&path.join("."), Recursion::Recursive);
        }
        if let Some(earlier) = &self.scope.left_behind
            && dir == "."
        {
            self.effects.note_destruction(earlier, Recursion::Recursive);
        }
    }

    pub(super) fn change_directory(&mut self, target: &Field) {
        let path = self.last_path(target);
        let may_fail =
            !self.scope.exits_on_error && path.as_ref().is_some_and(|path| !self.is_dir(path));
        self.scope
            .variables
            .insert("OLDPWD".into(), self.variable("PWD"));
        let earlier = std::mem::replace(&mut self.scope.cwd, path.map(|path| normalize(&path)));
        self.scope.left_behind = if may_fail { earlier } else { None };
    }
}
