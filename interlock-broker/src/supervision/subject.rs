//! What a person is asked about, and which calls one approval covers.

use interlock_host::paths::AbsPath;
use interlock_ir::Hash;

/// The thing that a review is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Scope {
    /// Any change to one file.
    File(AbsPath),
    /// Any change to a folder, and to what is in it.
    Tree(AbsPath),
    /// Temporary files in a folder.
    TemporariesIn(AbsPath),
    /// The one change that the review spells out.
    Exact(Hash),
    /// One start of one command.
    Command(Hash),
    /// Every connection to a host.
    Host(String),
    /// One update of a remote's ref, from one value to another.
    Push(Hash),
}

/// What a call needs an approval for.
#[derive(Clone, Debug)]
pub(super) enum Need {
    /// This scope, or a tree around it.
    Scope(Scope),
    /// A folder that is not there yet. An approved file may be on its way into it.
    NewDir(AbsPath),
    /// A temporary file. Its name differs at each try, so the review is about the file that is saved.
    Temporary {
        dir: AbsPath,
        saved: Option<AbsPath>,
    },
}

impl Need {
    /// What a review is filed about if no approval covers it.
    pub(super) fn scope(&self) -> Scope {
        match self {
            Self::Scope(scope) => scope.clone(),
            Self::NewDir(dir) => Scope::Tree(dir.clone()),
            Self::Temporary { dir, saved } => match saved {
                Some(file) => Scope::File(file.clone()),
                None => Scope::TemporariesIn(dir.clone()),
            },
        }
    }
}

impl Scope {
    /// Whether an approval of this lets a call with that need through.
    pub(super) fn covers(&self, need: &Need) -> bool {
        let own = need.scope();
        if *self == own {
            return true;
        }
        match (self, need, own.path()) {
            (Self::Tree(tree), _, Some(path)) if path.starts_with(tree) => true,
            (Self::File(path) | Self::Tree(path), Need::NewDir(dir), _) => path.starts_with(dir),
            (Self::File(file), Need::Temporary { dir, .. }, _) => file.parent() == Some(dir),
            _ => false,
        }
    }

    /// Whether an approval holds until the run ends.
    pub(super) fn lasts(&self) -> bool {
        matches!(self, Self::Host(_) | Self::Push(_))
    }

    fn path(&self) -> Option<&AbsPath> {
        match self {
            Self::File(path) | Self::Tree(path) | Self::TemporariesIn(path) => Some(path),
            Self::Exact(_) | Self::Command(_) | Self::Host(_) | Self::Push(_) => None,
        }
    }

    /// What a review's fingerprint is made from. A path need not be UTF-8.
    pub(super) fn identity(&self) -> (&'static str, &[u8]) {
        match self {
            Self::File(path) => ("file", path.as_os_str().as_encoded_bytes()),
            Self::Tree(path) => ("tree", path.as_os_str().as_encoded_bytes()),
            Self::TemporariesIn(path) => ("temporaries", path.as_os_str().as_encoded_bytes()),
            Self::Exact(hash) => ("exact", hash.as_str().as_bytes()),
            Self::Command(hash) => ("command", hash.as_str().as_bytes()),
            Self::Host(name) => ("host", name.as_bytes()),
            Self::Push(hash) => ("push", hash.as_str().as_bytes()),
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::path::Path;

    use super::*;

    fn at(path: &str) -> AbsPath {
        AbsPath::new(Path::new(path)).unwrap()
    }

    #[test]
    fn an_approval_covers_one_save_and_no_other_file() {
        let file = |path| Need::Scope(Scope::File(at(path)));
        let temporary = |dir| Need::Temporary {
            dir: at(dir),
            saved: None,
        };
        let [one, tree] = [Scope::File(at("/p/ci/a.yml")), Scope::Tree(at("/p/ci"))];
        for (need, by_one, by_tree) in [
            (file("/p/ci/a.yml"), true, true),
            (file("/p/ci/b.yml"), false, true),
            (file("/p/cix"), false, false),
            (temporary("/p/ci"), true, true),
            (temporary("/p"), false, false),
            (Need::NewDir(at("/p/ci")), true, true),
            (Need::NewDir(at("/p/ci/more")), false, true),
            (Need::Scope(Scope::Tree(at("/p/ci"))), false, true),
            (Need::Scope(Scope::Tree(at("/p"))), false, false),
        ] {
            let found = (one.covers(&need), tree.covers(&need));
            assert_eq!(found, (by_one, by_tree), "{need:?}");
        }
    }
}
