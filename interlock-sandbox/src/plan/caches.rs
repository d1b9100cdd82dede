//! The build caches that are writable inside.

use std::path::Path;
use std::{env, fs};

use interlock_host::paths::{AbsPath, RealPath};

use super::baseline::PRIVATE_DIRS;
use crate::options::{Options, Tier};

/// Build caches in the home folder. Folders of installed programs are left out.
pub(super) const IN_HOME: &[&str] = &[
    ".cache",
    ".cargo/registry",
    ".cargo/git",
    ".npm",
    ".yarn/berry/cache",
    ".bun/install/cache",
    ".local/share/pnpm/store",
    ".pnpm-store",
    "go/pkg",
    ".gradle/caches",
    ".gradle/wrapper",
    ".m2/repository",
    ".nuget/packages",
    ".ccache",
];

/// Cargo's caches in its own folder, with the files by which it locks them and tracks their use.
pub(super) const IN_CARGO_HOME: &[&str] = &[
    "registry",
    "git",
    ".package-cache",
    ".package-cache-mutate",
    ".global-cache",
    ".global-cache-journal",
];

/// The folder that `XDG_CACHE_HOME` names, unless that holds more than caches.
pub(super) fn moved_cache_dir(options: &Options) -> Option<AbsPath> {
    let dir = AbsPath::new(Path::new(&env::var_os("XDG_CACHE_HOME")?))?;
    let real = RealPath::resolve(&dir);
    let home = RealPath::resolve(&options.home.user);
    // `/tmp` and `/run` hold other programs' sockets, and one in the work tree is writable as it is.
    let is_usable = !home.starts_with(&real)
        && !options.root.starts_with(&real)
        && !real.starts_with(&options.root)
        && !PRIVATE_DIRS
            .iter()
            .any(|private| Path::new(private).starts_with(&real));
    is_usable.then_some(dir)
}

/// Makes the user's folder of caches, if a mount will need it.
pub(crate) fn make_cache_dir(options: &Options) {
    if options.tier == Tier::Mounts {
        let usual = || options.home.user.join(".cache");
        // One that is missing is not writable, and a tool then says what it lacks.
        _ = fs::create_dir_all(moved_cache_dir(options).map_or_else(usual, Into::into));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use interlock_ir::packs;

    use super::*;

    /// The pack lists what an agent's tools may change without asking. This list is what a build
    /// must be able to write. A cache that is added to one has to be added to the other, or here.
    #[test]
    fn the_caches_are_those_of_the_default_pack_but_for_known_differences() {
        let policy = packs::CODING_AGENT.compile().policy;
        let resources = policy.rules().iter().flat_map(|rule| &rule.resources);
        let in_pack: BTreeSet<_> = resources
            .filter(|resource| resource.id == "caches")
            .flat_map(|resource| resource.patterns.iter())
            .map(|pattern| pattern.body().trim_end_matches('/'))
            .collect();
        let here: BTreeSet<_> = IN_HOME.iter().copied().collect();

        let only_in_pack = [
            // Only the hook covers this one.
            ".ivy2/cache",
            // These two hold installed programs too.
            ".pub-cache",
            ".yarn",
            // These two are on macOS, which has no sandbox.
            "Library/Caches",
            "Library/Developer/Xcode/DerivedData",
        ];
        assert_eq!(Vec::from_iter(&in_pack - &here), only_in_pack);
        // `gradlew` downloads Gradle into the first. The second is the part of `.yarn` that is a cache.
        assert_eq!(
            Vec::from_iter(&here - &in_pack),
            [".gradle/wrapper", ".yarn/berry/cache"]
        );
    }
}
