//! What the names in one rename add up to. The supervisor asks about a folder's entries one by one.

use interlock_host::paths::AbsPath;
use rustc_hash::FxHashMap;

use super::folders::Markers;

/// The rename that is being judged.
#[derive(Default)]
pub(in crate::supervision) struct Rename {
    /// The folder's old name and its new one. A folder that is not the host's has no old name.
    from: Option<AbsPath>,
    to: Option<AbsPath>,
    /// The last name that was moved away.
    leaving: Option<AbsPath>,
    markers: FxHashMap<AbsPath, Markers>,
}

impl Rename {
    pub(in crate::supervision) fn clear(&mut self) {
        if self.to.is_some() || self.leaving.is_some() {
            *self = Self::default();
        }
    }

    pub(super) fn note_leaving(&mut self, path: &AbsPath) {
        self.leaving = Some(path.clone());
    }

    /// Takes in the name that a whole folder gets. An exchange has two such.
    pub(super) fn note_folder(&mut self, to: &AbsPath) {
        self.from = self.leaving.take();
        self.to = Some(to.clone());
        self.markers.clear();
    }

    /// Takes in an entry of that folder, and says whether the entry's own folder is now seen to be a repository.
    pub(super) fn completes_a_repository(&mut self, entry: &AbsPath) -> bool {
        let Some(marker) = Markers::named(entry) else {
            return false;
        };
        let markers = self.markers.entry(entry.locate("..")).or_default();
        let was_one = markers.make_a_repository();
        *markers = markers.and(marker);
        !was_one && markers.make_a_repository()
    }

    /// Where something that arrives with the folder is on the host now.
    pub(super) fn origin(&self, arriving: &std::path::Path) -> Option<AbsPath> {
        let within = arriving.strip_prefix(self.to.as_ref()?).ok()?;
        Some(self.from.as_ref()?.locate(within))
    }
}
